"""Which source tracking takes, and whose joules a meter's are."""

import sys
import time
from types import MappingProxyType

import pytest
from hypothesis import given
from hypothesis import strategies as st

import wattprint
from tests.support.meter import simulated_meter
from tests.support.profiles import model, write_profile
from tests.support.usage import ScriptedUsage, scripted, track_instead
from wattprint.tracking import context, probe
from wattprint_core.energy import Power
from wattprint_models.meter_share import job_share_of_reading
from wattprint_sensors.counters import backends
from wattprint_sensors.identity import this_machine
from wattprint_sensors.meters.fallback import FallbackMeter

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")


class ThisProcessAlone(ScriptedUsage):
    def clock_s(self):
        return time.perf_counter()

    def cpu_s(self, thorough):
        return time.process_time()

    def counter_scope(self):
        return None


@pytest.fixture
def meter(tmp_path, monkeypatch):
    """A machine on which only this test runs, as both meter and kernel see it."""
    monkeypatch.setattr(probe, "machine_busy_s", time.process_time)
    with simulated_meter(tmp_path / "sys") as simulated:
        monkeypatch.setenv("WATTPRINT_SYSFS", str(simulated.root))
        # The simulated meter is this process's child, but no part of the job.
        track_instead(ThisProcessAlone(), monkeypatch)
        yield simulated


def nap(seconds):
    with wattprint.track() as run:
        time.sleep(seconds)
    return run.result


def test_alone_under_a_meter_the_reading_is_the_figure(meter):
    result = nap(1)
    assert (result.basis, result.boundary, result.alone) == ("measured", ("package",), True)
    assert result.energy_j == result.machine_j == result.low_j == result.high_j
    assert result.energy_j == pytest.approx(meter.energy_j(**_times(result)), rel=0.1)
    assert (result.profile, result.warning_codes) == (None, ("meter_may_be_simulated",))


def _times(result):
    return {name: result.inputs[name] for name in ("wall_s", "cpu_s")}


def test_a_stale_profile_shows(meter, own_profile):
    own_profile.write_text(own_profile.read_text().replace("wall_s = 20", "wall_s = 40"))
    result = nap(1.1)
    assert (result.basis, result.profile) == ("measured", "mine")
    assert result.disagreement["package"] == pytest.approx(1, abs=0.25)
    assert "profile_disagrees_with_meter" in result.warning_codes


@given(
    st.lists(st.tuples(st.floats(0.01, 1), st.floats(0.2, 50)), min_size=2, max_size=6),
    st.floats(100, 5000),
    st.floats(1, 200),
)
def test_parts_of_a_reading_add_up_to_it(jobs, reading_j, idle_w):
    cpus, busy_s = (sum(column) for column in zip(*jobs, strict=True))
    idle = Power(idle_w, idle_w / 2, idle_w * 2)
    parts = [
        job_share_of_reading(reading_j, 10, cpu, busy_s - cpu, n / cpus, idle) for n, cpu in jobs
    ]
    assert sum(part.energy_j for part in parts) == pytest.approx(reading_j)
    assert all(part.low_j <= part.energy_j <= part.high_j <= reading_j for part in parts)


class Scripted:
    """A machine whose clock, meter and counters the test moves by hand."""

    name, poll_s, counting, events = "scripted", 1000, "user", ("cycles", "instructions")
    domains, covers = ("package",), MappingProxyType({"package": ""})

    def __init__(self, monkeypatch, *, meter, counters):
        self.usage, self.package_j, self.cycles = scripted(monkeypatch), 0.0, 0.0
        self.neighbours_s = 0.0
        monkeypatch.setattr(probe, "machine_busy_s", lambda: self.usage.busy_s + self.neighbours_s)
        if counters:
            monkeypatch.setattr(backends, "open_counters", lambda *args, **options: self)
        else:
            self.usage.counter_scope = lambda: None
        if meter:
            monkeypatch.setattr(context, "open_cpu_meters", lambda: (FallbackMeter([self]), []))

    def work(self, seconds, *, watts=0, hertz=0, cpus=1, neighbours_cpus=0):
        self.usage.work(seconds, cpus * seconds)
        self.neighbours_s += neighbours_cpus * seconds
        self.package_j += watts * seconds
        self.cycles += hertz * seconds
        self.usage.tick()

    def read_j(self):
        return {"package": self.package_j}

    def read(self):
        return self.cycles

    def between(self, start, end):
        return dict.fromkeys(self.events, end - start) if end > start else {}

    def close(self):
        pass


def test_a_sleeping_job_takes_no_part_of_a_busy_neighbour(monkeypatch):
    """The machine draws 20 W, and 12 W for a busy CPU. Tracking keeps 1% of a CPU busy."""
    machine = Scripted(monkeypatch, meter=True, counters=False)
    with wattprint.track() as first:
        machine.work(2, watts=20.12, cpus=0.01)
    with wattprint.track() as second:
        machine.work(2, watts=32.12, cpus=0.01, neighbours_cpus=1)
    alone, beside = first.result, second.result
    assert (alone.energy_j, alone.alone) == (pytest.approx(40.24), True)
    assert beside.energy_j == pytest.approx(alone.energy_j, rel=0.01)
    assert (beside.machine_j, beside.alone) == (pytest.approx(64.24), False)
    assert beside.low_j < beside.energy_j < beside.high_j


def install(home, models, **fields):
    return write_profile(home / "profiles/mine.toml", models, machine=this_machine(), **fields)


TIME = {"time": model({"wall_s": 20, "cpu_s": 12}, error=0.1)}
COUNTED = {"ins-cyc": model({"cycles": 1e-8, "instructions": 1e-8}, error=0.03)}


@pytest.mark.parametrize(
    ("counters", "hertz", "name", "energy_j"),
    [(True, 2e9, "ins-cyc", 80), (False, 0, "time", 64), (True, 1e3, "time", 64)],
)
def test_counters_are_used_where_they_work(home, monkeypatch, counters, hertz, name, energy_j):
    install(home, TIME | COUNTED)
    machine = Scripted(monkeypatch, meter=False, counters=counters)
    with wattprint.track() as run:
        machine.work(2, hertz=hertz)
    part = run.result.domains["package"]
    assert (part.model, part.energy_j) == (name, pytest.approx(energy_j))


@pytest.mark.parametrize(("counters", "basis"), [(True, "calibrated"), (False, "prior")])
def test_a_profile_that_needs_counters(home, monkeypatch, counters, basis):
    install(home, COUNTED)
    machine = Scripted(monkeypatch, meter=False, counters=counters)
    with wattprint.track() as run:
        machine.work(2, hertz=2e9)
        machine.work(2)
    assert run.result.basis == basis
    assert (run.result.energy_j == pytest.approx(160)) == counters


def test_a_profile_fills_in_the_domain_that_the_meter_lacks(home, monkeypatch):
    install(home, TIME, domain="dram")
    machine = Scripted(monkeypatch, meter=True, counters=False)
    with wattprint.track() as run:
        machine.work(2, watts=50)
    parts = {name: (part.basis, round(part.energy_j)) for name, part in run.result.domains.items()}
    assert parts == {"package": ("measured", 100), "dram": ("calibrated", 64)}
    assert run.result.basis == "calibrated"


def test_a_meter_that_stops_is_bridged_and_never_zero(home, monkeypatch):
    install(home, TIME)
    machine = Scripted(monkeypatch, meter=True, counters=False)
    with wattprint.track() as run:
        machine.work(2, watts=50)
        machine.work(2)
    result = run.result
    assert (result.energy_j, result.basis) == (pytest.approx(200), "calibrated")
    assert result.low_j < 200 < result.high_j
    assert "meter_gap" in result.warning_codes


def test_a_window_shorter_than_the_meters_update_uses_the_model(home, monkeypatch):
    install(home, TIME)
    machine = Scripted(monkeypatch, meter=True, counters=False)
    with wattprint.track() as run:
        machine.work(0.02)
    assert (run.result.energy_j, run.result.machine_j) == (pytest.approx(0.64), None)
    assert run.result.warning_codes[0] == "window_too_short"


def test_steps_get_their_own_readings(monkeypatch):
    machine = Scripted(monkeypatch, meter=True, counters=False)
    with wattprint.track() as run:
        for watts in (30, 90):
            with run.step():
                machine.work(0.25, watts=watts)
    assert [step.energy_j for step in run.result.steps] == pytest.approx([7.5, 22.5])
