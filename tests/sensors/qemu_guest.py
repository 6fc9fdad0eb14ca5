"""Runs inside the emulated machine, and reports what the sensors read for test_real_pmu.py."""

import ctypes
import dataclasses
import itertools
import json
import os
import resource
import struct
import subprocess
import threading
import time
from pathlib import Path

import trees

from wattprint_collector.doctor import counter_checks
from wattprint_core.errors import SensorError
from wattprint_sensors import identity
from wattprint_sensors.counters import backends
from wattprint_sensors.counters.backends import open_counters
from wattprint_sensors.meters import backends as meters
from wattprint_sensors.usage import cpu_time

BASIC = ("instructions", "cycles")
LONG = 1_000_000
SHELL_LOOP = ["/busybox", "sh", "-c", "i=0; while [ $i -lt 500 ]; do i=$((i+1)); done"]


def loop(iterations=200_000):
    """It allocates nothing, so that every iteration costs the same."""
    bit = 0
    for _ in itertools.repeat(None, iterations):
        bit ^= 1


def count(work, events=BASIC, counting="user", **options):
    opened = open_counters(events, counting=counting, **options)
    start = opened.read()
    work()
    counts = opened.between(start, opened.read())
    opened.close()
    return counts


def new_thread():
    thread = threading.Thread(target=loop)
    thread.start()
    thread.join()


def existing_thread(skip, **options):
    go = threading.Event()
    thread = threading.Thread(target=lambda: go.wait() and loop())
    thread.start()
    return count(
        lambda: (go.set(), thread.join()), skip_threads=[thread.native_id] * skip, **options
    )


def in_child(work):
    """What `work` returns in a forked child, which may give up privileges."""
    reader, writer = os.pipe()
    if (pid := os.fork()) == 0:
        os.write(writer, json.dumps(work()).encode())
        os._exit(0)
    os.close(writer)
    with os.fdopen(reader) as pipe:
        result = json.load(pipe)
    os.waitpid(pid, 0)
    return result


def multiplexed():
    """Twelve events on seven counters; first for too short a time for all to have a turn."""
    sets = [open_counters(BASIC, counting="user") for _ in range(6)]
    results = {}
    for name, iterations in (("instant", 0), ("long", LONG)):
        starts = [each.read() for each in sets]
        loop(iterations)
        ends = [each.read() for each in sets]
        results[name] = [
            each.between(*pair) for each, *pair in zip(sets, starts, ends, strict=True)
        ]
    results["raw"] = [
        end[0][0][0] - start[0][0][0] for start, end in zip(starts, ends, strict=True)
    ]
    for each in sets:
        each.close()
    return results


def attempt(work):
    try:
        return work()
    except SensorError as error:
        return str(error)


def permissions():
    finding = backends.probe_counters()[0]
    return {
        "best": attempt(lambda: open_counters(BASIC).counting),
        "kernel": attempt(lambda: open_counters(BASIC, counting="user+kernel").counting),
        "papi": attempt(lambda: open_counters(BASIC, backend="papi").counting),
        "meter": attempt(lambda: meters.open_meter("perf").name),
        "finding": dataclasses.asdict(finding),
    }


def as_nobody(paranoid):
    Path("/proc/sys/kernel/perf_event_paranoid").write_text(str(paranoid))
    os.setuid(65534)
    return permissions()


def under_seccomp():
    """As in Docker's default profile: perf_event_open, call 241, fails with EPERM."""
    steps = [(0x20, 0, 0, 0), (0x15, 0, 1, 241), (0x06, 0, 0, 0x50001), (0x06, 0, 0, 0x7FFF0000)]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    assert ctypes.CDLL(None).prctl(22, 2, struct.pack("HP", 4, ctypes.addressof(code))) == 0
    return permissions()


def with_few_files():
    for _ in range(10):
        threading.Thread(target=time.sleep, args=(100,), daemon=True).start()
    resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32))
    return attempt(lambda: open_counters(BASIC).name)


def power_pmu():
    meter = meters.open_meter()
    time.sleep(2)
    joules = meter.read_j()
    meter.close()
    return {"name": meter.name, "joules": joules}


def system_calls():
    with open("/dev/zero", "rb", buffering=0) as zeros:  # noqa: PTH123
        for _ in range(100):
            zeros.read(1 << 16)


def grandchild_cpu_s():
    """This kernel lists each thread's children, which some do not."""
    inner = f"{SHELL_LOOP[-1]}; echo done; exec /busybox sleep 100"
    command = ["/busybox", "sh", "-c", '/busybox sh -c "$0"; true', inner]
    before_s = cpu_time.tree_cpu_s(os.getpid()) - cpu_time.own_cpu_s()
    opened = open_counters(["task_clock"], scope="launched")
    start = opened.read()
    subprocess.Popen(command, stdout=subprocess.PIPE).stdout.readline()
    time.sleep(0.1)
    return {
        "tree": cpu_time.tree_cpu_s(os.getpid()) - cpu_time.own_cpu_s() - before_s,
        "task_clock": opened.between(start, opened.read())["task_clock"] / 1e9,
    }


def with_papi():
    return {
        "loop": count(loop, backend="papi"),
        "new_thread": count(new_thread, backend="papi"),
        "existing_thread": existing_thread(skip=False, backend="papi"),
        "skipped_thread": existing_thread(skip=True, backend="papi"),
        "child": count(lambda: in_child(loop), backend="papi"),
        "calls_user": count(system_calls, backend="papi"),
        "calls_kernel": count(system_calls, counting="user+kernel", backend="papi"),
        "available": backends.available_events("papi"),
        "at_once": backends.counters_at_once("papi"),
    }


def doctors_checks():
    counter_checks.ITERATIONS = 20_000  # the emulator is slow
    return [vars(check) for check in counter_checks.check_counters(["perf", "papi"])]


def main():
    trees.power_pmu(Path("/tmp/sys"), cpumask="0,0")  # one CPU stands in for two sockets
    os.environ["WATTPRINT_SYSFS"] = "/tmp/sys"
    files_before = len(list(Path("/proc/self/fd").iterdir()))
    results = {
        "loop": count(loop),
        "double_loop": count(lambda: loop(400_000)),
        "long_loop": count(lambda: loop(LONG)),
        "sleep": count(lambda: time.sleep(0.5)),
        "new_thread": count(new_thread),
        "existing_thread": existing_thread(skip=False),
        "skipped_thread": existing_thread(skip=True),
        "child": count(lambda: in_child(loop)),
        "command": count(lambda: subprocess.run(SHELL_LOOP)),
        "launched": count(lambda: (loop(), subprocess.run(SHELL_LOOP)), scope="launched"),
        "nothing_launched": count(loop, scope="launched"),
        "calls_user": count(system_calls),
        "calls_kernel": count(system_calls, counting="user+kernel"),
        "defaults": count(loop, backends.DEFAULT_EVENTS),
        "named": count(loop, ["inst_retired"]),
        "no_such_event": attempt(lambda: count(loop, ["cache_misses", "nonsense"])),
        "multiplexed": multiplexed(),
        "available": backends.available_events(),
        "at_once": backends.counters_at_once(),
        "power_pmu": power_pmu(),
        "paranoid": {level: in_child(lambda at=level: as_nobody(at)) for level in (3, 2, 1, 0)},
        "papi": in_child(with_papi),
        "doctor": in_child(doctors_checks),
        "seccomp": in_child(under_seccomp),
        "few_files": in_child(with_few_files),
        "machine": dataclasses.asdict(identity.this_machine()),
        "files_leaked": len(list(Path("/proc/self/fd").iterdir())) - files_before,
        "grandchild_cpu_s": grandchild_cpu_s(),
    }
    print("RESULT", json.dumps(results))


if __name__ == "__main__":
    main()
