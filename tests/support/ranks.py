"""Ranks as real processes. Run as a script, this is one of them."""

import json
import mmap
import os
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

RANKS = 4


def run_ranks(folder, *, variables=None, prefix=lambda rank: [], **plan):
    """Start four together. Each returns its result, and the meter's counter at both its ends."""
    board = folder / "cpu-seconds"
    board.write_bytes(bytes(8 * RANKS))
    with ExitStack() as stack:
        processes = []
        for rank in range(RANKS):
            own = {name: value[rank] for name, value in plan.items()}
            environment = os.environ | {"RANK": str(rank), "WORLD_SIZE": str(RANKS)}
            process = subprocess.Popen(
                [*prefix(rank), sys.executable, __file__, board, json.dumps(own)],
                env=environment
                | {"WATTPRINT_JOB": "four"}
                | (variables or {})
                | own.get("env", {}),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
            )
            processes.append(stack.enter_context(process))
        for process in processes:
            assert process.stdout.readline(), "a rank did not start"
        for process in processes:
            process.stdin.write(b"go\n")
            process.stdin.flush()
        return [json.loads(process.stdout.readline()) for process in processes]


def _counter_j():
    zone = Path(os.environ["WATTPRINT_SYSFS"], "class/powercap/intel-rapl:0")
    return int((zone / "energy_uj").read_text()) / 1e6 if zone.exists() else None


def _rank(board, delay_s=0.0, wall_s=4.0, busy=True, cpus=None, env=None):
    import wattprint
    from wattprint.tracking import probe

    if cpus:
        os.sched_setaffinity(0, cpus)
    with open(board, "r+b") as file:  # noqa: PTH123
        cpu_s = memoryview(mmap.mmap(file.fileno(), 0)).cast("d")
    # The simulated meter sees only the test's processes, so the kernel must see no others.
    probe.machine_busy_s = lambda: sum(cpu_s)
    wattprint.track(log=False).start().stop()
    print(flush=True)
    sys.stdin.readline()
    time.sleep(delay_s)
    with wattprint.track("train") as run:
        first_j, since_s, until_s = _counter_j(), time.process_time(), time.monotonic() + wall_s
        while time.monotonic() < until_s:
            time.sleep(0 if busy else 0.05)
            cpu_s[int(os.environ["RANK"])] = time.process_time() - since_s
            sum(range(5000))
        last_j = _counter_j()
    print(json.dumps(run.result.to_dict() | {"counter_j": [first_j, last_j]}), flush=True)
    sys.stdin.read()  # leaving takes CPU time, which the others' meter would read


if __name__ == "__main__":
    _rank(sys.argv[1], **json.loads(sys.argv[2]))
