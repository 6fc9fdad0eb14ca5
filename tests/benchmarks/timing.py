"""Timing whole commands beside a peer's."""

import os
import subprocess
import sys
import time


def timed(command):
    """Wall seconds, or CPU seconds where those are fewer, as on a busy machine."""
    started, before = time.perf_counter(), os.times()
    done = subprocess.run(command, check=True, capture_output=True)
    wall_s, after = time.perf_counter() - started, os.times()
    cpu_s = sum(after[2:4]) - sum(before[2:4])
    return min(wall_s, cpu_s or wall_s), done.stdout


def cpu_and_memory(command):
    """A command's CPU seconds, its peak memory in MiB, and its output."""
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        printed = process.stdout.read()
        _, status, used = os.wait4(process.pid, 0)
    assert status == 0, command
    peak_mib = used.ru_maxrss / (1 << 20 if sys.platform == "darwin" else 1 << 10)
    return used.ru_utime + used.ru_stime, peak_mib, printed


def time_in_turn(commands, repeats):
    """Give each command's seconds and output, for each repeat."""
    return [{name: timed(command) for name, command in commands.items()} for _ in range(repeats)]


def misses_limits(runs, ours, peer, limit_s, limit_ratio):
    """Print the best times beside that of the command named "peer", and say if any is too slow."""
    best_s = {name: min(run[name][0] for run in runs) for name in runs[0]}
    peer_s = best_s.pop("peer")
    print(f"{peer}: {peer_s:.2f} s")
    for name, taken_s in best_s.items():
        print(
            f"{ours}, {name}: {taken_s:.2f} s (limit {limit_s:g}), "
            f"{taken_s / peer_s:.1f} times that (limit {limit_ratio})"
        )
    return max(best_s.values()) > min(limit_s, limit_ratio * peer_s)
