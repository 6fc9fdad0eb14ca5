"""A sample and a scrape of a thousand cgroups, beside `find` and `cat` reading the same counts."""

import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from tests.benchmarks.timing import timed
from tests.support.cgroups import MadeUpTree, name_in_pod
from wattprint.service.metrics import exposition
from wattprint.service.monitor import Monitor, machine_context
from wattprint.service.workloads import WorkloadLedger
from wattprint_carbon.calculator import CarbonCalculator
from wattprint_carbon.options import CarbonOptions
from wattprint_models.host_options import HostOptions

PODS, REPEATS = 250, 9
LIMIT_RATIOS = {"a sample": 3, "a scrape": 5}


def cpu_s(action):
    started_s = time.process_time()
    action()
    return time.process_time() - started_s


def main():
    with tempfile.TemporaryDirectory() as folder:
        host = Path(folder)
        tree = MadeUpTree(host / "cgroup")
        for pod in range(PODS):
            for container in range(3):
                uid, container_id = f"{pod:032x}", f"{pod:062x}{container:02x}"
                tree.use(f"kubepods/burstable/pod{uid}/{container_id}", 1)
                name_in_pod(host, container_id, f"app-{container}", f"web-{pod}", uid=uid)
        ledger = WorkloadLedger(tree.top, host, 4 * PODS, 300)
        context = machine_context(None, HostOptions())
        peer = ["find", tree.top, "-name", "cpu.stat", "-exec", "cat", "{}", "+"]
        with closing(Monitor(context, CarbonCalculator(CarbonOptions()), ledger)) as monitor:
            runs = [
                (
                    cpu_s(lambda: monitor.advance(0)),
                    cpu_s(lambda: exposition(monitor)),
                    timed(peer)[0],
                )
                for _ in range(REPEATS)
            ]
            assert len(monitor.totals.workloads.amounts) == 4 * PODS
    *ours_s, peer_s = map(min, zip(*runs, strict=True))
    print(f"find and cat: {peer_s * 1e3:.0f} ms")
    missed = False
    for (name, limit), taken_s in zip(LIMIT_RATIOS.items(), ours_s, strict=True):
        print(f"{name}: {taken_s * 1e3:.0f} ms, {taken_s / peer_s:.1f} times that (limit {limit})")
        missed |= taken_s > limit * peer_s
    sys.exit(missed)


if __name__ == "__main__":
    main()
