"""`modeller build` on 10,000 runs × 60 counters, against a tenth of the runs.

The runs are simulated, so this measures cost and says nothing about accuracy.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.support.commands import executable
from tests.support.synthetic import linear, synthetic_runs

RUNS, COUNTERS, WORKLOADS = 10_000, 60, 25
LIMIT_S, LIMIT_MIB, LIMIT_RATIO = 60, 1024, 12
NAMES = [f"event_{number:02}" for number in range(COUNTERS - 2)]


def law(features):
    """Each domain needs four counters, so that selection takes all its steps."""
    events = sum(features[name] / 2**rank for rank, name in enumerate(NAMES[:4]))
    return {"package": linear(features) + 4e-7 * events, "dram": features["wall_s"] + 4e-8 * events}


def write_runs(count, path):
    runs = synthetic_runs(
        law, workloads=WORKLOADS, each=count // WORKLOADS, cpus=16, counters=NAMES
    )
    lines = [["workload", *runs[0].features, "package_j", "dram_j"]]
    lines += [[run.workload, *run.features.values(), *run.energy_j.values()] for run in runs]
    path.write_text("".join(",".join(map(str, line)) + "\n" for line in lines))


def build(count, folder):
    """Wall seconds, CPU seconds and peak MiB of the build's own process."""
    runs, bundle, result = folder / "runs.csv", folder / "bundle", folder / "result.json"
    write_runs(count, runs)
    imports = [executable("collector"), "import", runs, "--machine", "bench", "--out", bundle]
    subprocess.run(imports, check=True, capture_output=True)
    command = [executable("modeller"), "build", bundle, "--out", folder / "out.toml", "--json"]
    started = time.perf_counter()
    with result.open("w") as out:
        _, status, usage = os.wait4(subprocess.Popen(command, stdout=out).pid, 0)
    wall_s = time.perf_counter() - started
    assert status == 0
    inputs = json.loads(result.read_text())["domains"]["package"]["models"]["counters"]["inputs"]
    assert set(NAMES[:4]) <= set(inputs), inputs
    cpu_s, peak_mib = usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024
    print(f"{count:>6,} runs: {wall_s:.1f} s ({cpu_s:.1f} CPU seconds), {peak_mib:.0f} MiB")
    return wall_s, cpu_s, peak_mib


def main():
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    with tempfile.TemporaryDirectory() as folder:
        os.environ["WATTPRINT_HOME"] = folder
        _, small_cpu_s, _ = build(RUNS // 10, Path(folder))
        large_s, large_cpu_s, peak_mib = build(RUNS, Path(folder))
    ratio = large_cpu_s / small_cpu_s
    print(f"Ten times the runs cost {ratio:.1f} times the CPU time.")
    print(f"Limits: {LIMIT_S} s, {LIMIT_MIB} MiB, {LIMIT_RATIO} times.")
    sys.exit(int(large_s > LIMIT_S or peak_mib > LIMIT_MIB or ratio > LIMIT_RATIO))


if __name__ == "__main__":
    main()
