"""A real Ray cluster of two nodes. The scenario itself is in ray_scenario.py."""

import json
import sys
from pathlib import Path

import pytest

from tests.support import needs
from tests.support.commands import cli, executable
from tests.support.isolation import run_isolated
from tests.support.profiles import model, write_profile
from wattprint_sensors.identity import this_machine

pytestmark = pytest.mark.heavy
IDLE_W = {"small": 10, "large": 1000}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    needs.library("ray")
    folder = tmp_path_factory.mktemp("cluster")
    for name, watts in IDLE_W.items():
        models = {"time": model({"wall_s": watts, "cpu_s": 1})}
        write_profile(folder / f"{name}.toml", models, machine=this_machine())
    ended = run_isolated(folder, sys.executable, Path(__file__).with_name("ray_scenario.py"))
    assert ended.returncode == 0, ended.stderr
    return folder


def outcome(folder, loss):
    lines = (folder / f"{loss}.jsonl").read_text().splitlines()
    return json.loads((folder / "found.json").read_text())[loss], [*map(json.loads, lines)]


def test_both_nodes_are_on_loopback(folder):
    assert json.loads((folder / "found.json").read_text())["addresses"] == ["127.0.0.1"] * 2


def test_each_trial_has_its_own_nodes_profile_and_one_cpus_share(folder):
    _, trials = outcome(folder, "worker")
    assert {trial["profile"] for trial in trials} == set(IDLE_W)
    for trial in trials:
        assert trial["share"] == pytest.approx(1 / trial["host_cpus"], rel=0.05)
        idle_j = IDLE_W[trial["profile"]] * trial["inputs"]["wall_s"] * trial["share"]
        assert trial["static_j"] == pytest.approx(idle_j, rel=0.05)
        assert trial["intensity"]["region"] == "FR"


def test_a_killed_workers_trial_is_retried_and_its_energy_stays(folder):
    found, trials = outcome(folder, "worker")
    (lost,) = [trial for trial in trials if trial["status"] != "completed"]
    completed = [trial for trial in trials if trial is not lost]
    assert (lost["status"], lost["id"]) == ("terminated", found["report"]["id"])
    assert lost["energy_j"] >= found["report"]["energy_j"] > 0
    assert sorted(trial["params"]["n"] for trial in completed) == [1, 2, 3, 4]
    total_j = lost["energy_j"] + sum(trial["energy_j"] for trial in completed)
    assert found["answer"]["spent"]["energy_j"] == pytest.approx(total_j)
    assert [each["runs"] for each in found["answer"]["configurations"]] == [1] * 4
    assert not found["orphan"]
    assert not list(folder.glob("*.running"))
    report = cli("estimate", "report", folder / "worker.jsonl", "--json").json()
    assert report["energy_j"] == pytest.approx(total_j)


def test_a_lost_nodes_trial_moves_to_the_other(folder):
    found, trials = outcome(folder, "node")
    (lost,) = [trial for trial in trials if trial["status"] == "terminated"]
    assert lost["profile"] == "large"
    assert lost["inputs"]["wall_s"] > 2
    ended = sorted((t["params"]["n"], t["status"], t["profile"]) for t in trials if t is not lost)
    assert ended == [(1, "completed", "small"), (2, "completed", "small"), (3, "failed", "small")]
    assert found["answer"]["spent"]["energy_j"] == pytest.approx(sum(t["energy_j"] for t in trials))
    assert found["still_joined"]


def test_no_cluster_is_a_message(tmp_path):
    needs.library("ray")
    arguments = ["sweep", "--ray", "--param=n=1", "--output=t.jsonl", "--", "echo", "{n}"]
    ended = run_isolated(tmp_path, executable("estimate"), *arguments)
    assert ended.returncode == 2
    assert "ray start --head" in ended.stderr
    assert "Traceback" not in ended.stderr
