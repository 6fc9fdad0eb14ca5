"""A job's identity, and the arithmetic of merging its ranks, on round figures."""

from dataclasses import replace

import pytest

from tests.support.commands import cli
from tests.support.logged import write_log
from tests.support.reports import rank
from wattprint.runlog.totals import exclusive_results
from wattprint.tracking.launchers import find_job
from wattprint_core.estimate import DomainEstimate, Footprint
from wattprint_core.formats.tracked_result import DistributedJob, HostUse, UsageSample

SRUN = {"SLURM_JOB_ID": "7", "SLURM_PROCID": "1", "SLURM_STEP_NUM_TASKS": "2"}
TORCH = {"MASTER_ADDR": "gpu-7", "MASTER_PORT": "29500", "RANK": "5", "WORLD_SIZE": "8"}


@pytest.mark.parametrize(
    ("environment", "job"),
    [
        ({}, None),
        ({"MASTER_PORT": "1", "WATTPRINT_JOB": " "}, None),
        (SRUN, DistributedJob("slurm-7", 1, 2)),
        (
            {"SLURM_JOB_ID": "7", "SLURM_PROCID": "0", "SLURM_NTASKS": "8"},
            DistributedJob("slurm-7"),
        ),
        (SRUN | TORCH, DistributedJob("slurm-7", 5, 8)),
        (
            SRUN | {"WATTPRINT_JOB": "mine", "RANK": "x", "WORLD_SIZE": "2"},
            DistributedJob("mine", 1, 2),
        ),
        (TORCH | {"TORCHELASTIC_RUN_ID": "big"}, DistributedJob("torch-big", 5, 8)),
    ],
)
def test_the_job_and_rank_come_from_the_launcher(environment, job):
    assert find_job(None, environment) == job


def test_torchruns_default_id_gives_way_to_a_digest_of_the_meeting_point():
    default = TORCH | {"TORCHELASTIC_RUN_ID": "none"}
    first, second = (find_job(None, default | {"MASTER_ADDR": a}).id for a in ("gpu-7", "gpu-8"))
    assert first != second
    assert "gpu" not in first
    assert find_job("given", default | {"WATTPRINT_JOB": "set"}) == DistributedJob("given", 5, 8)


def report(tmp_path, ranks, *options):
    return cli("estimate", "report", write_log(tmp_path / "log", *ranks), "--json", *options).json()


@pytest.mark.parametrize(
    ("ranks", "idle_j", "wall_s"),
    [
        ([rank(n) for n in range(4)], 320, 10),
        ([rank(n, 5 * n) for n in range(4)], 800, 25),
        ([rank(n, 20 * n) for n in range(4)], 1280, 40),
        ([rank(n, host="ab"[n % 2]) for n in range(4)], 640, 10),
        ([rank(n, job="ab"[n % 2]) for n in range(4)], 320, 20),
        ([rank(n, cpus=4, mask="f" + "0" * n) for n in range(4)], 160, 10),
        ([rank(n, cpus=6, quota_cpus=6.0, quota_group="pod") for n in range(4)], 60, 10),
        ([rank(n, cpus=6, quota_cpus=6.0, quota_group=str(n)) for n in range(4)], 240, 10),
    ],
)
def test_idle_power_is_that_of_the_cpus_held_between_them(tmp_path, ranks, idle_j, wall_s):
    total = report(tmp_path, ranks, "--by", "rank")
    assert (total["energy_j"], total["wall_s"]) == pytest.approx((idle_j + 400, wall_s))
    assert total["co2e_g"] == pytest.approx(total["energy_j"] / 1e4)
    assert sum(group["energy_j"] for group in total["groups"]) == pytest.approx(idle_j + 400)
    assert sum(one.energy_j for one in exclusive_results(ranks)) == pytest.approx(idle_j + 400)


def test_embodied_carbon_counts_once(tmp_path):
    footprint = Footprint(0.042, embodied_g=1.0)
    ranks = [replace(rank(n), co2e_g=1.042, footprint=footprint) for n in range(4)]
    assert report(tmp_path, ranks)["co2e_g"] == pytest.approx(1.072)


def test_a_report_names_the_missing_ranks_of_the_chosen_job(tmp_path):
    total = report(tmp_path, [rank(1), rank(0, job="other")], "--job", "j")
    assert total["runs"] == 1
    assert total["warning_codes"] == ["ranks_missing"]
    assert "(0, 2-3)" in total["warnings"][0]


def test_an_impossible_rank_is_skipped(tmp_path):
    total = report(tmp_path, [rank(0), rank(1, mask="0"), rank(2, mask="xyz"), rank(9)])
    assert total["runs"] == 1
    assert total["warning_codes"] == ["log_lines_skipped", "ranks_missing"]
    assert all(f"line {number}" in total["warnings"][0] for number in (2, 3, 4))


@pytest.mark.parametrize(("first_half_j", "is_exact"), [((0, 1000), True), ((0, 0), False)])
def test_a_time_in_which_a_ranks_meter_stalled_is_not_merged_as_zero(
    tmp_path, first_half_j, is_exact
):
    """The machine draws 200 W throughout, of which one rank, or each, missed the first 5 s."""

    def metered(number, read_j):
        marks = (
            UsageSample(5.0, 5.0, 10.0, {"package": read_j} if read_j else {}),
            UsageSample(10.0, 10.0, 20.0, {"package": read_j + 1000.0}),
        )
        use = HostUse(cpu_mask="ffffffff", marks=marks, idle_w={"package": (100.0, 100.0, 100.0)})
        domain = DomainEstimate(1500.0, 1000.0, 2000.0, "measured", static_j=1000.0)
        made = replace(rank(number), host_use=use, domains={"package": domain}, static_j=1000.0)
        return replace(made, energy_j=1500.0, low_j=1000.0, high_j=2000.0, basis="measured")

    total = report(tmp_path, [metered(*pair) for pair in enumerate(map(float, first_half_j))])
    assert total["energy_j"] == pytest.approx(2000)
    assert (total["low_j"] == pytest.approx(total["high_j"])) == is_exact
