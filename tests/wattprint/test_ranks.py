"""Four real processes as the ranks of one job, and what a report makes of them."""

import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import needs
from tests.support.commands import cli, executable
from tests.support.logged import logged
from tests.support.meter import simulated_meter
from tests.support.nvml import Board, stand_in
from tests.support.profiles import model, write_profile
from tests.support.ranks import run_ranks
from wattprint.runlog.writer import default_path
from wattprint_sensors.identity import this_machine
from wattprint_sensors.usage.cpu_limits import allowed_cpus

pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or allowed_cpus().limited_by != "machine",
    reason="needs Linux, and all of the machine's CPUs",
)
heavy = pytest.mark.heavy
STAGGERED = {"delay_s": [0, 0.4, 0.8, 1.2], "wall_s": [2, 1, 2.8, 3.2]}


def pinned():
    cpus = sorted(os.sched_getaffinity(0))
    return [cpus[rank::4] or [cpus[rank % len(cpus)]] for rank in range(4)]


def report(*options):
    return cli("estimate", "report", "--json", *options).json()


def elapsed_s(ranks):
    ends_s = [rank["started_unix_s"] + rank["inputs"]["wall_s"] for rank in ranks]
    return max(ends_s) - min(rank["started_unix_s"] for rank in ranks)


@pytest.fixture
def meter(tmp_path, monkeypatch):
    with simulated_meter(tmp_path / "sys", range_j=1e6) as simulated:
        monkeypatch.setenv("WATTPRINT_SYSFS", str(simulated.root))
        yield simulated


def assert_adds_up_to_the_meter(ranks):
    counters_j = [joules for rank in ranks for joules in rank["counter_j"]]
    reading_j, total = max(counters_j) - min(counters_j), report("--by", "job")
    assert total["energy_j"] == pytest.approx(reading_j, rel=0.1)
    assert 0.7 * reading_j < total["low_j"] < 1.1 * reading_j
    assert 0.9 * reading_j < total["high_j"] < 1.3 * reading_j
    assert total["energy_j"] + total["merged_j"] == pytest.approx(sum(r["energy_j"] for r in ranks))
    assert total["co2e_g"] / total["energy_j"] == pytest.approx(
        ranks[0]["co2e_g"] / ranks[0]["energy_j"]
    )
    assert total["wall_s"] == pytest.approx(elapsed_s(ranks), rel=0.1)
    assert (total["basis"], total["warnings"]) == ("measured", [])
    assert [(group["job"], group["runs"]) for group in total["groups"]] == [("four", 4)]
    return total


def test_four_ranks_add_up_to_the_meters_reading(meter, tmp_path):
    total = assert_adds_up_to_the_meter(run_ranks(tmp_path))
    assert total["merged_j"] > 0.5 * meter.idle_w * total["wall_s"]


@heavy
@pytest.mark.parametrize(
    "kind", ["pinned", "staggered", "pinned and staggered", "asleep", "uneven"]
)
def test_however_the_ranks_run(meter, home, tmp_path, kind):
    if kind == "uneven":
        # Readings that span the busy rank's end are divided by the idle power. Without a profile,
        # that is the prior's guess for the real CPU, which has no bearing on a simulated meter.
        law = model({"wall_s": meter.idle_w, "cpu_s": meter.core_w})
        write_profile(home / "profiles/mine.toml", {"time": law}, machine=this_machine())
    plans = {
        "pinned": {"cpus": pinned()},
        "staggered": STAGGERED,
        "asleep": {"busy": [False] * 4},
        "uneven": {"busy": [False, True, False, False], **STAGGERED},
        # Between them, those that run hold every CPU at all times.
        "pinned and staggered": STAGGERED | {"cpus": [None, *pinned()[1:3], None]},
    }
    assert_adds_up_to_the_meter(run_ranks(tmp_path, **plans[kind]))


@heavy
def test_ranks_in_containers_of_their_own(meter, tmp_path):
    container = [needs.program("unshare"), "-rpf", "--mount-proc"]
    needs.require(subprocess.run([*container, "true"]).returncode == 0, "needs user namespaces")
    ranks = run_ranks(tmp_path, prefix=lambda rank: container)
    assert [len({rank[key] for rank in ranks}) for key in ("node", "host", "pid")] == [4, 1, 1]
    assert_adds_up_to_the_meter(ranks)


@pytest.mark.parametrize("pin", [False, pytest.param(True, marks=heavy)])
def test_without_a_meter_idle_power_and_a_term_with_a_knot_count_once(home, tmp_path, pin):
    terms = {"wall_s": 20, "min(cpu_s, 0.02*wall_s)": 1000, "cpu_s": 12}
    write_profile(home / "profiles/mine.toml", {"time": model(terms)}, machine=this_machine())
    ranks = run_ranks(tmp_path, cpus=pinned() if pin else [None] * 4, wall_s=[1.5] * 4)
    expected_j = (20 + 20) * elapsed_s(ranks) + 12 * sum(rank["inputs"]["cpu_s"] for rank in ranks)
    total = report()
    assert total["energy_j"] == pytest.approx(expected_j, rel=0.05)
    assert total["high_j"] == pytest.approx(1.2 * total["energy_j"])


@heavy
@pytest.mark.parametrize(
    ("visible", "watts"),
    [
        (["0,1,2,3"] * 4, 1500),
        (["0", "1", "2", "3"], 1500),
        (["0", "0", "2", "2"], 500),
        (["1", "3,2,1", "1,2,3", "2"], 1400),
    ],
)
def test_each_gpu_counts_once(tmp_path, visible, watts):
    boards = stand_in(tmp_path, [Board(100), Board(200), Board(400), Board(800)])
    seen = [{"CUDA_VISIBLE_DEVICES": devices} for devices in visible]
    ranks = run_ranks(tmp_path, variables=boards, env=seen, busy=[False] * 4, wall_s=[2] * 4)
    header, *rows = cli("estimate", "report", "--format", "codecarbon").out.splitlines()
    column = header.split(",").index("gpu_energy")
    gpu_j = sum(float(row.split(",")[column]) for row in rows) * 3.6e6
    assert gpu_j == pytest.approx(watts * elapsed_s(ranks), rel=0.1)
    # What the host draws for the GPUs' sake counts as often as they do, and not once for each rank.
    alone = [line["domains"] for line in logged()]
    per_gpu_j = [
        domains["host"]["parts_j"]["gpu"] / domains["gpu"]["energy_j"] for domains in alone
    ]
    cpus_j = sum(d["host"]["energy_j"] - d["host"]["parts_j"]["gpu"] for d in alone)
    host_j = cli("estimate", "report", "--json").json()["energy_j"] - gpu_j
    assert min(per_gpu_j) * gpu_j <= host_j <= max(per_gpu_j) * gpu_j + cpus_j
    log = default_path().read_text()
    assert "GPU-" not in log
    assert Path("/proc/sys/kernel/random/boot_id").read_text().strip() not in log
    assert f'"{socket.gethostname()}"' not in log


def test_estimate_run_names_the_job_for_its_command_too():
    cpu = min(os.sched_getaffinity(0))
    job = f"import os, wattprint; os.sched_setaffinity(0, [{cpu}]); wattprint.track().start()"
    command = [executable("estimate"), "run", "--job", "j1", "--", sys.executable, "-c", job]
    subprocess.run(command, check=True, capture_output=True)
    lines = logged()
    assert [(line["job"]["id"], line["host_use"]["cpu_mask"]) for line in lines] == [
        ("j1", f"{1 << cpu:x}")
    ] * 2
    assert report()["energy_j"] == pytest.approx(lines[-1]["energy_j"])
