import json
import os
import signal
import subprocess
import sys
from types import SimpleNamespace

import psutil
import pytest

from tests.support import needs
from tests.support.commands import cli, executable
from tests.support.logged import endings
from tests.support.work import burning
from wattprint.budget import Budget, parse_budget
from wattprint.tracking import child_process
from wattprint.tracking.options import WindowOptions
from wattprint.tracking.run_command import run_command
from wattprint.tracking.window import Window
from wattprint_core.errors import InputError
from wattprint_sensors.usage import cpu_time, process_tree

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")
RUN = [executable("estimate"), "run"]


def run(*arguments, **options):
    command = [*RUN, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=60, **options)


def test_streams_and_arguments_are_the_commands_own(own_profile, tmp_path, home):
    script = 'cat; echo "$@"; echo noise >&2'
    options = ("--region", "FR", "--output", tmp_path / "r.json")
    done = run(*options, "--", "sh", "-c", script, "sh", "--help", "$HOME; x", input="in\n")
    assert (done.returncode, done.stdout) == (0, "in\n--help $HOME; x\n")
    assert done.stderr.startswith("noise\n")
    assert "calibrated: mine, " in done.stderr
    result = json.loads((tmp_path / "r.json").read_text())
    assert result == json.loads((home / "runs.jsonl").read_text())
    assert (result["label"], result["intensity"]["region"]) == ("sh", "FR")


def test_signal_dispositions_and_descriptors_are_inherited():
    read_end, write_end = os.pipe()
    command = [
        "bash",
        "-c",
        f"echo x >&{write_end}; exec grep -E '^Sig(Blk|Ign)' /proc/self/status",
    ]
    direct = subprocess.check_output(command, text=True, pass_fds=[write_end])
    tracked = run("--", *command, pass_fds=[write_end]).stdout
    assert direct == tracked
    assert os.read(read_end, 10) == b"x\nx\n"
    os.close(read_end)
    os.close(write_end)


@pytest.mark.parametrize(
    ("script", "budget", "status"),
    [("exit 0", "1MJ", 0), ("exit 0", "0J", 1), ("exit 3", "0J", 3), ("kill -9 $$", "0g", -9)],
)
def test_a_budget_exits_1_but_the_commands_failure_wins(script, budget, status):
    done = run("--budget", budget, "--json", "--", "sh", "-c", script)
    is_over = "over_budget" in json.loads(done.stderr)["warning_codes"]
    assert (done.returncode, is_over) == (status, budget != "1MJ")


def test_the_text_cites_the_budget_that_was_exceeded():
    assert "against 0 J" in run("--budget", "0J", "true").stderr


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGUSR1])
def test_a_signal_reaches_the_command(number):
    code = (
        f"import os, signal, time; signal.signal({int(number)}, lambda *_: os._exit(42));"
        "print(flush=True); time.sleep(60)"
    )
    with subprocess.Popen(
        [*RUN, "--json", sys.executable, "-c", code],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        process.stdout.readline()
        process.send_signal(number)
        assert json.loads(process.communicate(timeout=30)[1])["exit_status"] == 42
    assert process.returncode == 42


def test_a_fault_in_tracking_leaves_the_commands_status(monkeypatch):
    monkeypatch.setattr(Window, "result", lambda *arguments: 1 / 0)
    outcomes = [cli("estimate", "run", "--", "sh", "-c", f"exit {status}") for status in (0, 3)]
    assert [outcome.status for outcome in outcomes] == [0, 3]
    assert "figures were lost" in outcomes[0].err
    assert cli("estimate", "run", "--budget", "1J", "true").status == 2


def test_on_windows_a_short_commands_time_is_read_before_it_ends(monkeypatch):
    """As there, a child that has ended leaves no record."""
    for module in (child_process, process_tree):
        monkeypatch.setattr(module, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(cpu_time, "waited_cpu_s", lambda: 0.0)
    result = run_command([sys.executable, "-Sc", burning(0.5)], WindowOptions())
    assert 0.3 < result.inputs["cpu_s"] < 0.6
    assert "children_uncounted" in result.warning_codes


def test_the_signals_still_arrive_if_the_witness_is_killed():
    code = "import time; print(flush=True); time.sleep(60)"
    with subprocess.Popen([*RUN, sys.executable, "-c", code], stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        children = psutil.Process(process.pid).children()
        (witness,) = (child for child in children if "signal_witness.py" in child.cmdline())
        witness.kill()
        process.terminate()
    assert (process.returncode, endings()[0][1]) == (-signal.SIGTERM, "terminated")


def test_short_lived_and_orphaned_children_count_but_wattprint_does_not():
    burn = f"{sys.executable} -Sc '{burning(0.2)}'"
    result = json.loads(run("--json", "sh", "-c", f"{burn}; ({burn} &) | cat").stderr)
    assert 0.39 < result["inputs"]["cpu_s"] < 0.5


def test_the_commands_own_affinity_sets_the_share(own_profile):
    cpu = min(os.sched_getaffinity(0))
    result = json.loads(run("--json", needs.program("taskset"), "-c", cpu, "true").stderr)
    assert result["share"] == pytest.approx(1 / os.cpu_count())


@pytest.mark.parametrize(
    "options",
    [
        ("--region", "Atlantis"),
        ("--profile", "nope"),
        ("--profile", "~no-such-user/x.toml"),
        ("--budget", "lots"),
        ("--budget", ""),
        ("--output", "/"),
        ("--output", "x" * 300),
        ("--log", "/"),
        ("--log", os.devnull + "/runs.jsonl"),
    ],
)
def test_bad_settings_fail_before_the_job_starts(options, tmp_path):
    assert cli("estimate", "run", *options, "--", "touch", tmp_path / "ran").status == 2
    assert not (tmp_path / "ran").exists()


def test_output_to_a_redirected_stream_keeps_what_the_command_wrote(tmp_path):
    with (tmp_path / "out").open("w") as out:
        subprocess.run([*RUN, "--output", "/dev/stdout", "echo", "mine"], stdout=out, check=True)
    first, rest = (tmp_path / "out").read_text().split("\n", 1)
    assert (first, json.loads(rest)["label"]) == ("mine", "echo")


def test_a_standard_error_that_is_gone_changes_neither_output_nor_status(monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    read_end, write_end = os.pipe()
    os.close(read_end)
    for options in ({"stderr": write_end}, {"preexec_fn": lambda: os.close(2)}):
        done = subprocess.run([*RUN, "echo", "mine"], stdout=subprocess.PIPE, **options)
        assert (done.returncode, done.stdout) == (0, b"mine\n")
    os.close(write_end)


@pytest.mark.parametrize("counts", [("--ins", "4G", "--cyc", "4G"), ("--csv", "runs.csv")])
def test_a_reader_that_left_is_no_failure_but_a_full_disk_is(counts, tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    (tmp_path / "runs.csv").write_text("instructions,cycles\n4e9,4e9\n")
    command = [executable("estimate"), "--profile", "i7-8565U", *counts]
    read_end, write_end = os.pipe()
    os.close(read_end)
    outcomes = []
    for out in (write_end, os.open("/dev/full", os.O_WRONLY)):
        done = subprocess.run(command, stdout=out, stderr=subprocess.PIPE, cwd=tmp_path, text=True)
        outcomes.append((done.returncode, done.stderr))
        os.close(out)
    assert outcomes == [(0, ""), (2, "Cannot go on: [Errno 28] No space left on device.\n")]


def test_the_label_names_the_script_and_no_other_argument(tmp_path):
    (tmp_path / "job.sh").touch()
    done = run("--json", "sh", "-u", tmp_path / "job.sh", "secret")
    assert json.loads(done.stderr)["label"] == "sh job.sh"


def test_a_carbon_budget_is_not_met_without_a_carbon_figure():
    assert Budget(10, True).excess(SimpleNamespace(co2e_g=None)).code == "over_budget"


def test_a_missing_program_is_an_error_and_is_not_logged(home):
    done = run("--", "no-such-program")
    assert (done.returncode, "'no-such-program'" in done.stderr) == (2, True)
    assert not (home / "runs.jsonl").exists()


@pytest.mark.parametrize(
    ("text", "budget"),
    [
        ("500", Budget(500, False)),
        ("5kJ", Budget(5000, False)),
        ("2 KWH", Budget(7.2e6, False)),
        ("1e3J", Budget(1000, False)),
        ("2MJ", Budget(2e6, False)),
        ("2mJ", Budget(0.002, False)),
        ("10g", Budget(10, True)),
        ("1,5 kg CO2e", Budget(1500, True)),
    ],
)
def test_budgets(text, budget):
    assert parse_budget(text) == budget


@pytest.mark.parametrize("text", ["-1J", "5kW", "2mj", "J", "5 J CO2e", "1,500J"])
def test_unclear_budgets(text):
    with pytest.raises(InputError, match="budget") as caught:
        parse_budget(text)
    assert caught.value.fields == ("budget",)
