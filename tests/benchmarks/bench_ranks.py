"""`estimate report` on hosts with many runs at once, beside as many runs on hosts with few."""

import os
import sys
import tempfile
from pathlib import Path
from statistics import median

from tests.support.commands import cli
from tests.support.logged import write_log
from tests.support.shared_hosts import LAYOUTS, host_results

RESULTS, FEW, MANY = 1024, 8, 512
LIMIT_RATIO, REPEATS = 2, 3


def log_of(path, per_host, layout, as_ranks):
    for host in range(RESULTS // per_host):
        write_log(path, *host_results(per_host, *layout, host=f"host {host}", as_ranks=as_ranks))
    return path


def cpu_us_per_result(log):
    """The command runs in this process, so that its start does not hide a difference."""
    before_s = sum(os.times()[:4])
    total = cli("estimate", "report", log, "--json").json()
    cpu_s = sum(os.times()[:4]) - before_s
    assert total["runs"] == RESULTS
    return 1e6 * cpu_s / RESULTS


def ratio(name, layout, as_ranks):
    with tempfile.TemporaryDirectory() as folder:
        logs = [log_of(Path(folder, f"{n}.jsonl"), n, layout, as_ranks) for n in (FEW, MANY)]
        turns = [[cpu_us_per_result(log) for log in logs] for _ in range(REPEATS)]
    few_us, many_us = map(median, zip(*turns, strict=True))
    found = median(many / few for few, many in turns)
    print(f"  {name}: {few_us:.0f} and {many_us:.0f} µs, {found:.1f} times (limit {LIMIT_RATIO})")
    return found


def main():
    ratios = []
    for as_ranks, runs in ((True, "ranks"), (False, "separate jobs")):
        print(f"CPU time for a result, with {FEW} and with {MANY} {runs} on each host:")
        ratios += [ratio(name, layout, as_ranks) for name, layout in LAYOUTS.items()]
    sys.exit(max(ratios) > LIMIT_RATIO)


if __name__ == "__main__":
    main()
