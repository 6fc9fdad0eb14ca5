"""One measurement of one tracker, in a process of its own: `tracker_probe.py TRACKER MEASURE`.

It runs under each tracker's own interpreter, so it imports nothing else of this project.
"""

import json
import os
import subprocess
import sys
import time
import warnings

BURN = "import time\nwhile time.process_time() < {}: pass"


class Wattprint:
    def __init__(self, mode, save=False):
        import wattprint

        self._run = wattprint.track(region="DE", log=save)

    def start(self):
        self._run.start()

    def stop(self):
        """Joules: in all, and of the CPU's work."""
        result = self._run.stop()
        return result.energy_j, result.dynamic_j

    def pair(self):
        return self._run.start().stop().energy_j

    def step(self):
        self._run.step("batch")


class CodeCarbon:
    def __init__(self, mode, save=False):
        from codecarbon import OfflineEmissionsTracker

        self._tracker = OfflineEmissionsTracker(
            country_iso_code="DEU", save_to_file=save, log_level="critical", tracking_mode=mode
        )

    def start(self):
        self._tracker.start()

    def stop(self):
        self._tracker.stop()
        data = self._tracker.final_emissions_data
        return data.energy_consumed * 3.6e6, data.cpu_energy * 3.6e6

    def pair(self):
        self._tracker.start_task()
        return self._tracker.stop_task().energy_consumed


def resident_mib():
    with open("/proc/self/statm") as file:  # noqa: PTH123 (pathlib would be part of the measure)
        return int(file.read().split()[1]) * os.sysconf("SC_PAGESIZE") / 2**20


def tracked(kind, mode, work):
    tracker = kind(mode)
    tracker.start()
    started_s = time.perf_counter()
    work()
    wall_s = time.perf_counter() - started_s
    return (*tracker.stop(), wall_s)


def first(kind):
    before_mib, started_s = resident_mib(), time.perf_counter()
    tracked(kind, "machine", lambda: None)
    return {"first_s": time.perf_counter() - started_s, "added_mib": resident_mib() - before_mib}


def pair(kind):
    """Each tracker gets the same time, so that a slow moment weighs on neither more."""
    tracker, times_s = kind("machine"), []
    end_s = time.perf_counter() + 2
    while (started_s := time.perf_counter()) < end_s:
        tracker.pair()
        times_s.append(time.perf_counter() - started_s)
    return {"pair_s": sorted(times_s)[len(times_s) // 2]}


def logged_pair(kind):
    """A new tracker each time, which writes its result to a file: what the defaults do."""
    times_s = []
    for _ in range(21):
        started_s = time.perf_counter()
        tracker = kind("machine", save=True)
        tracker.start()
        tracker.stop()
        times_s.append(time.perf_counter() - started_s)
    return {"pair_s": sorted(times_s)[10]}


def estimate(kind):
    import wattprint

    times_s = []
    for count in range(2001):
        started_s = time.perf_counter()
        wattprint.estimate("i7-8565U", instructions=4.2e11 + count, cycles=3.9e11, region="DE")
        times_s.append(time.perf_counter() - started_s)
    return {"call_s": sorted(times_s)[1000]}


def overhead(kind):
    tracker = kind("machine")
    tracker.start()
    time.sleep(1)
    started_s = time.process_time()
    time.sleep(30)
    used_s = time.process_time() - started_s
    tracker.stop()
    return {"core_fraction": used_s / 30}


def steps(kind):
    tracker, resident = kind("machine"), []
    tracker.start()
    for count in (100_000, 1_000_000):
        started_s = time.perf_counter()
        for _ in range(count):
            tracker.step()
        resident.append(resident_mib())
    return {
        "step_s": (time.perf_counter() - started_s) / count,
        "growth_mib": resident[1] - resident[0],
    }


def counts(kind):
    import wattprint

    run = wattprint.track(log=False).start()
    plain = {}

    def add(n, unit):
        plain[unit] = plain.get(unit, 0) + n

    times_s = {}
    for name, call in {"count_s": run.count, "plain_s": add}.items():
        started_s = time.perf_counter()
        for _ in range(1_000_000):
            call(5, "token")
        times_s[name] = (time.perf_counter() - started_s) / 1e6
    return times_s


def sleeping(kind):
    energy_j, _, wall_s = tracked(kind, "machine", lambda: time.sleep(5))
    return {"watts": energy_j / wall_s}


def own_work(kind):
    def work():
        end_s = time.process_time() + 5
        while time.process_time() < end_s:
            pass

    return {"cpu_j": tracked(kind, "process", work)[1]}


def children(kind):
    def work():
        for _ in range(10):
            subprocess.run([sys.executable, "-c", BURN.format(0.5)], check=True)

    return {"cpu_j": tracked(kind, "process", work)[1]}


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    kinds = {"wattprint": Wattprint, "release": Wattprint, "codecarbon": CodeCarbon}
    print(json.dumps(globals()[sys.argv[2]](kinds[sys.argv[1]])))
