"""A real Ray node with two stand-in GPUs, which its tasks can see whether or not they have one."""

import json
import sys

import pytest

from tests.support import needs
from tests.support.isolation import run_isolated
from tests.support.nvml import Board, stand_in

pytestmark = pytest.mark.heavy
SCENARIO = """
import json, os, sys, time, ray, wattprint

def nap(n=0):
    time.sleep(0.3)
    return 1.0

def tracked():
    with wattprint.track(log=False) as run:
        nap()
    return run.result.to_dict()

def trial(name, job, **options):
    wattprint.sweep(job, {"n": [1]}, metric="m", output=f"{name}.jsonl", ray=True, **options)
    return json.loads(open(f"{name}.jsonl").readline())

ray.init(num_cpus=1, num_gpus=2, include_dashboard=False, object_store_memory=80_000_000)
command = ["sh", "-c", "sleep 0.3; env > env; echo m={n}"]
found = {
    "driver": tracked(),
    "task": ray.get(ray.remote(tracked).remote()),
    "function": trial("function", nap),
    "command": trial("command", command),
    "environment": open("env").read(),
    "gpu_task": ray.get(ray.remote(num_gpus=1)(tracked).remote()),
    "gpu_command": trial("gpu_command", command, ray_gpus=1),
}
json.dump(found, open("found.json", "w"))
"""


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    needs.library("ray")
    folder = tmp_path_factory.mktemp("node")
    boards = stand_in(folder, [Board(100), Board(100)])
    ended = run_isolated(folder, sys.executable, "-c", SCENARIO, **boards)
    assert ended.returncode == 0, ended.stderr
    return json.loads((folder / "found.json").read_text())


@pytest.mark.parametrize("job", ["function", "command", "task"])
def test_a_job_that_was_given_no_gpu_pays_for_none_and_says_so(found, job):
    assert "gpu" not in found[job]["domains"]
    assert "gpu_left_out" in found[job]["warning_codes"]


def test_the_gpus_are_not_hidden_from_the_trial(found):
    assert "CUDA_VISIBLE_DEVICES" not in found["environment"]


@pytest.mark.parametrize(
    ("job", "watts"), [("gpu_task", 100), ("gpu_command", 100), ("driver", 200)]
)
def test_other_jobs_pay_for_the_boards_that_they_have(found, job, watts):
    power_w = found[job]["domains"]["gpu"]["energy_j"] / found[job]["inputs"]["wall_s"]
    assert power_w == pytest.approx(watts, rel=0.3)
    assert "gpu_left_out" not in found[job]["warning_codes"]
