"""The commands that a sweep or a calibration runs get the environment of whoever started it."""

import os
import subprocess
import sys

import pytest

from tests.support.commands import executable

WORKLOAD = """
from wattprint_collector.sudo import launch_keywords
from wattprint_collector.workloads.shell import command
command("cat /proc/$$/environ > seen", None, launch_keywords("."))()
"""
SWEEP = [
    "sweep",
    "--param=n=1",
    "--output=t.jsonl",
    "--",
    "cp",
    "-S{n}",
    "/proc/self/environ",
    "seen",
]


@pytest.mark.parametrize("locale", [{}, {"LC_CTYPE": "C"}], ids=["unset", "C"])
@pytest.mark.parametrize(
    "starter",
    [[executable("estimate"), *SWEEP], [sys.executable, "-c", WORKLOAD]],
    ids=["sweep", "calibration"],
)
def test_nothing_is_added_to_a_commands_environment(tmp_path, home, starter, locale):
    given = {"PATH": os.environ["PATH"], "WATTPRINT_HOME": str(home), **locale}
    subprocess.run(starter, env=given, cwd=tmp_path, check=True, capture_output=True)
    seen = (tmp_path / "seen").read_text().split("\0")[:-1]
    assert dict(entry.split("=", 1) for entry in seen) == given
