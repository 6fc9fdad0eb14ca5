"""What every command shares: help, the spelling of options, terminals and pipes."""

import contextlib
import os
import pty
import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

from tests.support import needs
from tests.support.commands import cli, executable
from tests.support.installs import install

PACKAGES = {"estimate": "wattprint", "collector": "wattprint_collector"}
PACKAGES |= {"modeller": "wattprint_modeller"}
COMMANDS = [
    (program, *name)
    for program, package in PACKAGES.items()
    for name in [(), *zip(import_module(f"{package}.cli")._COMMANDS)]
]


@pytest.mark.parametrize("command", COMMANDS, ids=" ".join)
def test_help_fits_80_columns_and_shows_no_type_names(command, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    text = cli(*command, "-h").out
    assert text.startswith(f"Usage: {' '.join(command)} [OPTIONS]")
    assert max(map(len, text.splitlines())) <= 80
    assert not re.search(r"<\w+|\{BUNDLE|\[\[|\.\.\.\]\.\.\.| \n", text)
    assert ("-o, --out, --output" in text) == bool(re.search(r"^  (-o, )?--out\b", text, re.M))
    logs_by_default = "--log FILE" in text and command[-1] not in ("job", "import")
    assert logs_by_default == ("--no-log" in text)
    if len(command) == 1:
        assert text.index("Commands:") < text.index("Options:")


@pytest.mark.parametrize(
    "program", [[executable("wattprint")], [sys.executable, "-m", "wattprint"]]
)
def test_the_project_answers_to_its_name(program):
    def printed(*arguments):
        return subprocess.run([*program, *arguments], capture_output=True, text=True).stdout

    assert printed("grid", "DE", "--json") == cli("estimate", "grid", "DE", "--json").out
    assert printed("run", "-h").startswith("Usage: wattprint run")
    assert {"`collector", "`modeller"} <= set(printed("--help").split())


def test_a_program_given_without_run_is_not_run_but_shown_the_way():
    done = cli("estimate", sys.executable, "-c", "print(6 * 7)")
    assert (done.status, done.out) == (2, "")
    assert done.err.endswith(" -c 'print(6 * 7)'\n")
    assert "\nestimate run -- " in done.err


def test_the_list_of_profiles_is_narrow_and_ends_no_line_in_a_space():
    lines = cli("estimate", "profiles").out.splitlines()
    assert ["obelix96", "package", "+", "dram", "counters"] in [line.split()[:5] for line in lines]
    assert all(len(line) <= 80 and line == line.rstrip() for line in lines)


def on_a_terminal(*arguments, **variables):
    ours, theirs = pty.openpty()
    env = {**os.environ, "COLUMNS": "40", "TERM": "xterm", "NO_COLOR": "", **variables}
    subprocess.run([executable("estimate"), *arguments], stdout=theirs, stderr=theirs, env=env)
    os.close(theirs)
    shown = b""
    with contextlib.suppress(OSError), os.fdopen(ours, "rb", buffering=0) as screen:
        while chunk := screen.read(4096):
            shown += chunk
    return shown.decode()


def test_on_a_terminal_sentences_wrap_and_commands_stay_whole():
    sentences = on_a_terminal("--ins", "1G", NO_COLOR="1")
    assert "\x1b" not in sentences
    assert max(map(len, sentences.splitlines())) <= 40
    assert sentences.split() == cli("estimate", "--ins", "1G").err.split()
    coloured = on_a_terminal("true", *["argument"] * 8)
    assert "\x1b[31m" in coloured
    assert "estimate run -- true" + " argument" * 8 in coloured


@pytest.mark.heavy
def test_the_oldest_typer_and_rich_that_are_allowed(tmp_path):
    floors = re.findall(r'"(typer|rich)>=([\d.]+)"', (needs.ROOT / "pyproject.toml").read_text())
    assert len(floors) == 2
    install(Path(sys.executable).parent, "--target", tmp_path / "old", *map("==".join, floors))

    def estimate(*arguments):
        env = {**os.environ, "PYTHONPATH": str(tmp_path / "old")}
        command = [executable("estimate"), *arguments]
        return subprocess.run(command, capture_output=True, text=True, env=env)

    assert "Commands:" in estimate("--help").stdout
    assert "obelix96" in estimate("profiles").stdout
    assert estimate("run", "--budget", "1kWh", "true").returncode == 0
    assert "Missing argument 'LOG'" in estimate("log").stderr
