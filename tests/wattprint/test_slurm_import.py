"""`estimate import` on the samples of `sacct`, and on a real Slurm."""

import json
import os
import shlex
import sys
from pathlib import Path

import pytest

from tests.support import needs
from tests.support.commands import cli
from tests.support.slurm import run_on_slurm
from wattprint import estimate_job
from wattprint.importers.slurm.attempt import SACCT_LINE
from wattprint_models.prior.constants import LOADS, constants

NODES = """region = "DE"
meter = "ipmi"
cpu = "EPYC 7763"
sockets = 2
threads = 128
memory = 512
[nodes.gpu03]
gpu = "T4"
"""
INPUTS = ("wall_s", "allocated_cpu_s", "cpu_s", "allocated_gpu_s")
REAL_TOTALS = {
    ("physics", "cpu"): (12, 340, 988, 25.76, 0),
    ("physics", "cpu-long-queue"): (1, 63, 126, 0, 0),
    ("vision-language-lab", "gpu"): (5, 179, 767, 10.09, 157 + 116),
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("nodes.toml").write_text(NODES)
    return tmp_path


def run_import(*files, log="log.jsonl", hardware=("--nodes", "nodes.toml")):
    return cli("estimate", "import", *files, "--log", log, "--timezone=UTC", "--json", *hardware)


def logged(log="log.jsonl"):
    return [json.loads(line) for line in Path(log).read_text().splitlines()]


def totals(results):
    return len(results), *(sum(r["inputs"].get(name, 0) for r in results) for name in INPUTS)


def report(by):
    return cli("estimate", "report", "log.jsonl", "--by", by, "--json").json()


def real(name):
    return needs.shared(f"fleet/sacct-real/{name}")


@pytest.mark.parametrize("name", ["full.psv", "jobs.json", "allocations.psv"])
def test_real_exports_give_their_right_totals(name):
    summary = run_import(real(name)).json()
    assert (summary["priced"]["rows"], summary["unpriced"]["rows"]) == (18, 1)
    assert summary["unreadable"]["rows"] == 0
    groups = report("tag:account,tag:partition")["groups"]
    assert len(groups) == len(REAL_TOTALS)
    for group in groups:
        account, partition = group["tag:account"], group["tag:partition"]
        runs, wall_s, allocated_s, cpu_s, gpu_s = REAL_TOTALS[account, partition]
        cpu_s = 0 if name == "allocations.psv" else cpu_s
        results = [r for r in logged() if r["tags"]["partition"] == partition]
        assert totals(results) == pytest.approx((runs, wall_s, allocated_s, cpu_s, gpu_s), abs=0.02)
        assert (group["runs"], group["wall_s"]) == (runs, wall_s)
        assert group["energy_j"] == pytest.approx(sum(result["energy_j"] for result in results))
    boards_j = sum(r["domains"]["gpu"]["energy_j"] for r in logged() if "gpu" in r["domains"])
    each = (estimate_job(gpu=gpu, duration=s) for gpu, s in (("A100", 157), ("V100", 116)))
    assert boards_j == pytest.approx(sum(job.domains["gpu"].energy_j for job in each))


def test_overlapping_exports_in_any_layout_count_each_attempt_once():
    run_import(real("no-duplicates.psv")).json()
    assert totals(logged())[:3] == (17, 562, 1841)
    for name in ("jobs.json", "full.psv"):
        run_import(real(name)).json()
        total = report("label")
        assert (total["runs"], total["wall_s"]) == (18, 582)
    assert "a|b" in [group["label"] for group in total["groups"]]


def test_the_text_and_the_json_give_the_very_same_figures():
    figures = []
    for name in ("full.psv", "jobs.json"):
        run_import(real(name), log=f"{name}.jsonl").json()
        figures.append({r["id"]: (r["inputs"], r["energy_j"]) for r in logged(f"{name}.jsonl")})
    assert figures[0] == figures[1]


@pytest.mark.parametrize("name", ["default.txt", "fixed-width.txt"])
def test_exports_without_times_are_refused_with_the_line_to_run(name):
    done = run_import(real(name))
    assert (done.status, Path("log.jsonl").exists()) == (2, False)
    assert SACCT_LINE in done.err.splitlines()


def test_long_jobs_give_their_right_totals():
    run_import(needs.shared("fleet/sacct-written/long.psv")).json()
    assert totals(logged()) == (7, *(3600 * hours for hours in (86.75, 20297, 13908, 42.75)))
    jobs = {group["label"]: group for group in report("label")["groups"]}
    assert [name for name, job in jobs.items() if job["basis"] == "measured"] == ["9001"]
    assert jobs["9001"]["energy_j"] == 72 * 3.6e6
    node = {"cpu": "EPYC 7763", "sockets": 2, "threads": 128, "memory": 512, "region": "DE"}
    usage = {
        "9002": {"duration": "10h", "cpus": 32, "cpu_util": 0.25, "gpu": "H100", "gpus": 4},
        "9003": {"duration": "45min", "cpus": 4, "cpu_util": "1/6", "gpu": "T4"},
        "9004": {"duration": "2h", "cpus": 2, "cpu_util": 0.375, "gpu": "A100", "gpus": "3/7"},
        "9005_1": {"duration": "1h", "cpus": 1, "cpu_util": 1},
        "9005_2": {"duration": "1h", "cpus": 1, "cpu_util": 1},
        "9006": {"duration": "12h", "count": 3},
    }
    for name, described in usage.items():
        expected = estimate_job(**node, **described)
        figures = [jobs[name][key] for key in ("energy_j", "low_j", "high_j", "co2e_g")]
        assert figures == pytest.approx([*expected.joules, expected.co2e_g]), name


_OFF_THE_LINE = [part - load for part, load in zip(constants().server.shape, LOADS, strict=True)]
BEND = max(_OFF_THE_LINE) - min(_OFF_THE_LINE)
TRACKED_JOB = """import json, time, wattprint
with wattprint.track("work", host_cpus={threads}, idle_watts={idle_w}, full_watts={full_w}) as run:
    before_s = time.process_time()
    while time.process_time() < before_s + {work_s}:
        sum(range(10**5))
print(json.dumps(run.result.to_dict() | {{"process_s": time.process_time()}}))
"""


@pytest.mark.heavy
def test_a_job_on_a_real_slurm_is_the_same_tracked_and_imported(folder, monkeypatch):
    """The host's own watts describe it, so the figures do not depend on the CPU that runs this."""
    threads, idle_w, full_w, work_s = max(128, os.cpu_count()), 200, 600, 6
    Path("job.py").write_text(TRACKED_JOB.format(**locals()))
    monkeypatch.setenv("WATTPRINT_SYSFS", str(folder / "no-meters"))
    run_on_slurm(
        folder,
        f"""sbatch -J 'a|b' -c 1 -o tracked.json -e daemons/job.log \\
          --wrap {shlex.quote(shlex.join([sys.executable, "job.py"]))}
        # Both the job and its step have an end.
        has_ended() {{ test "$(sacct -n -P -j 1 -o End | grep -c ^2)" = 2; }}
        wait_for has_ended
        {SACCT_LINE} > printed.psv
        TZ=UTC sacct -a -D -p -o ALL > all.psv
        sacct -a -D --json > jobs.json""",
    )
    tracked = json.loads(Path("tracked.json").read_text())
    wall_s, cpu_s = tracked["inputs"]["wall_s"], tracked["inputs"]["cpu_s"]
    flags = [
        "--cpu=EPYC 7763",
        "--threads",
        threads,
        "--idle-watts",
        idle_w,
        "--full-watts",
        full_w,
    ]
    ids = set()
    for name in ("printed.psv", "all.psv", "jobs.json"):
        run_import(name, log=f"{name}.jsonl", hardware=flags).json()
        (imported,) = logged(f"{name}.jsonl")
        ids.add(imported["id"])
        assert (imported["job"]["id"], imported["label"]) == (tracked["job"]["id"], "a|b")
        assert (imported["tags"]["cluster"], imported["tags"]["partition"]) == ("test", "cpu")
        assert imported["share"] == pytest.approx(tracked["share"], rel=0.2)
        # Slurm also counts the interpreter's start and end, and the shell around it.
        elapsed_s, total_cpu_s = imported["inputs"]["wall_s"], imported["inputs"]["cpu_s"]
        assert work_s - 0.1 < cpu_s < total_cpu_s + 0.1
        assert total_cpu_s == pytest.approx(tracked["process_s"], rel=0.25)
        assert elapsed_s > wall_s - 1
        assert imported["started_unix_s"] <= tracked["started_unix_s"]
        # The energies may differ by the seconds that only one has, and by Slurm's rounding. And
        # tracking sees an uneven load, whose power can be off that of the mean by the curve's bend.
        margin_j = idle_w * (abs(elapsed_s - wall_s) + 1)
        margin_j += (full_w - idle_w) * (abs(total_cpu_s - cpu_s) + BEND * max(elapsed_s, wall_s))
        assert imported["energy_j"] == pytest.approx(tracked["energy_j"], abs=margin_j / threads)
    assert len(ids) == 1
