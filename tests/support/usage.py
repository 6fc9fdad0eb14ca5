"""A usage source whose time the test moves, so that hours of tracking take an instant."""

import os

from wattprint.tracking import probe
from wattprint.tracking.sampler import SAMPLER, Sampler
from wattprint_sensors.usage.process_identity import this_process
from wattprint_sensors.usage.source import USAGE_SOURCES, UsageSource


class ScriptedUsage(UsageSource):
    """Work that may use every CPU, and uses what `work` says."""

    def __init__(self):
        self.now_s = self.busy_s = 0.0

    def work(self, wall_s, cpu_s):
        self.now_s, self.busy_s = self.now_s + wall_s, self.busy_s + cpu_s

    def tick(self):
        SAMPLER.guarded(lambda: Sampler.tick(SAMPLER))

    def clock_s(self):
        return self.now_s

    def cpu_s(self, thorough):
        return self.busy_s

    def identity(self):
        return this_process(os.getpid())

    def counter_scope(self):
        return "process"


def track_instead(source, monkeypatch):
    """Make `track()` take this source for the process."""
    monkeypatch.setitem(globals(), "_source", lambda: source)
    monkeypatch.setitem(USAGE_SOURCES, "process", f"{__name__}:_source")


def no_neighbours(monkeypatch):
    """Hide the machine's other load from tracking, as it is hidden from the simulated meter."""
    monkeypatch.setattr(probe, "machine_busy_s", lambda: 0.0)


def scripted(monkeypatch):
    """Return the scripted source that `track()` now takes. Only the test ends its intervals."""
    source = ScriptedUsage()
    track_instead(source, monkeypatch)
    monkeypatch.setattr(probe, "machine_busy_s", lambda: source.busy_s)
    monkeypatch.setattr(SAMPLER, "tick", lambda: True)
    return source
