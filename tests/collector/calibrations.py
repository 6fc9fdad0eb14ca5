"""Small calibrations, real and simulated."""

import time
from dataclasses import replace

import psutil

from wattprint_collector.plan.schedule import Schedule
from wattprint_collector.run.measure import Measurement
from wattprint_collector.run.runner import run_schedule
from wattprint_collector.settings import Settings
from wattprint_collector.workloads import catalogue
from wattprint_core.formats.bundle import Sensors
from wattprint_core.machine import Machine
from wattprint_core.run import Run

# Short runs, and no retakes, however busy the machine that runs the tests.
QUICK = ("--run-seconds", "0.2", "--max-other-load", "10000")
NAP = ("--only", "nap", "--workload", "nap=sleep 0.1")


def schedule(cpus=16, workloads=tuple(catalogue.BUILT_IN), **changes):
    settings = Settings(Machine("m"), Sensors(), 600, 2.5, 120, 0.2, 1, workloads)
    host = catalogue.Host(cpus, (32 << 10, 1 << 20, 32 << 20), 1 << 40)
    made = catalogue.spread([catalogue.BUILT_IN[name](name, host) for name in workloads], cpus)
    pairs = catalogue.additivity_pairs([variant for each in made for variant in each])
    return Schedule(replace(settings, **changes), made, pairs)


class Simulation:
    """Stands in for the measurer, the clock and the terminal. `alter` edits each measurement."""

    def __init__(self, plan, monkeypatch, alter=lambda taken, number: taken, set_up=1.0):
        self.plan, self.alter, self.set_up = plan, alter, set_up
        self.now_s, self.taken, self.notices, self.kept = 0.0, [], [], []
        with monkeypatch.context() as patch:
            patch.setattr(time, "monotonic", lambda: self.now_s)
            run_schedule(plan, self.measure, self.kept.append, self)
        self.runs = [entry.run for entry in self.kept if entry.run]

    def measure(self, variant, events, steps):
        settings = self.plan.settings
        wall_s = sum(settings.window_s(task.name) for task in variant.tasks)
        self.now_s += wall_s + settings.warm_s + self.set_up * variant.set_up_s
        features = {"wall_s": wall_s, "cpu_s": wall_s, **dict.fromkeys(events, 1e9)}
        tags = {"variant": variant.name}
        run = Run(variant.workload, features, {"package": 30 * wall_s}, {"other_cpu_s": 0}, tags)
        self.taken.append(variant.name)
        counts = {task.name: steps.get(task.name, 10) for task in variant.tasks}
        return self.alter(Measurement(run, counts, self.now_s), len(self.taken))

    def starting(self, variant, done, planned, left_s):
        pass

    def finished(self, entry):
        pass

    def warn(self, notice):
        self.notices.append(notice)


def wait_until(condition, timeout_s=60):
    deadline_s = time.monotonic() + timeout_s
    while not condition():
        assert time.monotonic() < deadline_s, "it never happened"
        time.sleep(0.02)


def is_alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
