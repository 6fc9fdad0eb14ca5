"""This machine's own meters, counters and GPUs, if any, through `collector doctor --test`."""

import json
import os
import subprocess

import pytest

from tests.support.commands import executable

pytestmark = pytest.mark.heavy


def test_this_machines_sensors_pass_every_check():
    environment = {name: v for name, v in os.environ.items() if name != "WATTPRINT_SYSFS"}
    command = [executable("collector"), "doctor", "--test", "--json"]
    ended = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert ended.stdout, ended.stderr
    report = json.loads(ended.stdout)
    if not report["checks"]:  # no install can supply hardware, so this is no failure in CI either
        pytest.skip("needs an energy meter, hardware counters or a GPU")
    assert [check for check in report["checks"] if check["status"] == "failed"] == []
    assert (ended.returncode, report["status"]) == (0, "passed")
    assert "meter_may_be_simulated" not in report["warning_codes"]
