"""Tracking under meters that stall, jump, lag or may not be read. The test moves all time."""

import json
import os
import sys
from pathlib import Path

import pytest

import wattprint
from tests.support import sysfs
from tests.support.profiles import model, write_profile
from tests.support.usage import scripted
from wattprint.tracking import context
from wattprint.tracking.sampler import SAMPLER
from wattprint_core.readings import WATCH_S
from wattprint_sensors import sysfs as kernel_files
from wattprint_sensors.identity import this_machine
from wattprint_sensors.meters import channel_total, channels
from wattprint_sensors.meters.fallback import open_cpu_meters
from wattprint_sensors.meters.meter import GpuMeter
from wattprint_sensors.usage.process_identity import host_digest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")

FIRST, SECOND = "intel-rapl:0", "intel-rapl:1"
ONE_SOCKET = {FIRST: "package-0"}
TWO_SOCKETS = ONE_SOCKET | {SECOND: "package-1"}
UNKNOWN_UW = 4_294_967_295_000
SIMULATED = "meter_may_be_simulated"


class Machine:
    """A machine whose zones each draw 20 W, and which is the clock of its meters."""

    def __init__(self, root, monkeypatch):
        self.root, self.usage = root, scripted(monkeypatch)
        self.usage.counter_scope = lambda: None
        self.tree, self.watts, self.stopped, self.late = None, 20, set(), False
        self._now_s, self._unshown_j, self._amd_j, self._tick_s = 0.0, {}, None, 0.0
        self._update_s = self._updated_s = 0.0
        monkeypatch.setenv("WATTPRINT_SYSFS", str(root))
        for module in (channels, channel_total):
            monkeypatch.setattr(module, "time", self)

    def rapl(self, zones=ONE_SOCKET, update_s=0.0):
        self.tree, self._update_s = sysfs.Powercap(self.root, zones), update_s
        self._unshown_j = dict.fromkeys(zones, 0.0)

    def amd_energy(self):
        self._amd_j = 1.0
        self._hwmon({"name": "amd_energy", "energy1_label": "Esocket0", "energy1_input": 10**6})

    def acpi(self, microwatts):
        files = {"power1_average": microwatts, "power1_average_interval": 1000}
        self._hwmon({"name": "power_meter", **files})

    def _hwmon(self, files):
        SAMPLER.guarded(lambda: sysfs.write_files(self.root / "class/hwmon/hwmon0", files))

    def monotonic(self):
        return self._now_s

    def sleep(self, seconds):
        """Pass the time of a meter that waits, which the job's clock does not see."""
        if self.stopped:
            self._now_s += 0.02
        self._pass(0.02 if self._update_s and not self.stopped else seconds / 10)

    def _pass(self, seconds):
        self._now_s += seconds
        for zone in self._unshown_j.keys() - self.stopped:
            self._unshown_j[zone] += self.watts * seconds
        if self.tree and not self.late and self._now_s - self._updated_s >= self._update_s - 1e-9:
            self.tree.add(self._unshown_j)
            self._unshown_j, self._updated_s = dict.fromkeys(self._unshown_j, 0.0), self._now_s
        if self._amd_j:
            self._amd_j += self.watts * seconds
            self._hwmon({"energy1_input": round(self._amd_j * 1e6)})

    def work(self, seconds, *, stopped=(), step_s=WATCH_S):
        """Work, with the meter read as the sampler reads it, and an interval every 3 s."""

        def step():
            self.usage.work(step_s, step_s)
            self._pass(step_s)
            self.meter.read_j()

        self.stopped = set(stopped)
        for _ in range(round(seconds / step_s)):
            SAMPLER.guarded(step)
            if self.usage.now_s - self._tick_s > 2.999:
                self._tick_s = self.usage.now_s
                self.usage.tick()


@pytest.fixture
def machine(tmp_path, monkeypatch):
    machine = Machine(tmp_path / "sys", monkeypatch)

    def open_and_keep():
        machine.meter, notices = open_cpu_meters()
        return machine.meter, notices

    monkeypatch.setattr(context, "open_cpu_meters", open_and_keep)
    return machine


@pytest.fixture
def wall_profile(home):
    """A model of another boundary than the meter's: 100 W at the wall."""
    models = {"time": model({"wall_s": 100})}
    write_profile(home / "profiles/mine.toml", models, machine=this_machine(), domain="system")


def codes(result):
    return set(result.warning_codes) - {SIMULATED}


@pytest.mark.parametrize("zones", [ONE_SOCKET, TWO_SOCKETS], ids=["one", "one-of-two"])
@pytest.mark.parametrize(
    ("before_s", "stall_s", "after_s"),
    [(0, 1, 0), (0, 0.3, 0.7), (0.3, 2.2, 0), (0.4, 0.2, 0.4), (0.9, 0.1, 0), (0.3, 7, 0)],
)
def test_a_stall_in_the_first_interval_goes_to_the_model(
    machine, wall_profile, zones, before_s, stall_s, after_s
):
    machine.rapl(zones)
    with wattprint.track(log=False) as run:
        machine.work(before_s)
        machine.work(stall_s, stopped=[FIRST])
        if after_s:
            machine.work(after_s)
    result = run.result
    assert (result.basis, result.boundary, codes(result)) == (
        "calibrated",
        ("system",),
        {"meter_stalled"},
    )
    assert result.energy_j == pytest.approx(100 * (before_s + stall_s + after_s))


@pytest.mark.parametrize(
    ("before_s", "stall_s", "after_s"),
    [(3.5, 0.5, 0), (4, 0.3, 5), (2.9, 3, 4), (0.3, 1, 8), (0, 5, 5), (3, 60, 0)],
)
def test_a_stall_beside_sound_intervals_is_scaled_from_them(
    machine, wall_profile, before_s, stall_s, after_s
):
    machine.rapl(TWO_SOCKETS)
    with wattprint.track(log=False) as run:
        machine.work(before_s)
        machine.work(stall_s, stopped=[SECOND])
        if after_s:
            machine.work(after_s)
    result, true_j = run.result, 40 * (before_s + stall_s + after_s)
    assert (result.basis, result.boundary, codes(result)) == (
        "calibrated",
        ("package",),
        {"meter_gap"},
    )
    assert result.energy_j == pytest.approx(true_j, rel=0.03)
    assert 0.49 * true_j < result.low_j < true_j < result.high_j < 2.05 * true_j


def test_a_stall_since_the_last_reading_shows_at_the_stop(machine, wall_profile):
    machine.rapl()
    with wattprint.track(log=False) as run:  # as when the job keeps the sampler from running
        machine.work(0.3, step_s=0.3)
        machine.usage.work(0.7, 0.7)
        machine._pass(0.1)
        machine.stopped = {FIRST}
        machine._pass(0.6)
    assert (run.result.basis, codes(run.result)) == ("calibrated", {"meter_stalled"})


@pytest.mark.parametrize(("stall_s", "basis"), [(3, "measured"), (30, "calibrated")])
def test_a_late_stall_in_a_long_job_is_not_lost_in_it(machine, wall_profile, stall_s, basis):
    machine.rapl()
    with wattprint.track(log=False) as run:
        machine.work(900, step_s=3)
        machine.work(stall_s, stopped=[FIRST], step_s=3)
    assert (run.result.basis, codes(run.result)) == (basis, {"meter_gap"})
    assert run.result.energy_j == pytest.approx(20 * (900 + stall_s), rel=0.001)


def test_the_next_meter_of_the_domain_stands_in(machine, wall_profile):
    machine.rapl()
    machine.amd_energy()
    with wattprint.track(log=False) as run:
        machine.work(0.3)
        machine.work(4.2, stopped=[FIRST])
    result = run.result
    assert (result.basis, codes(result)) == ("measured", {"meter_stalled"})
    assert result.joules == pytest.approx((90, 90, 90), rel=0.01)


def test_memory_alone_does_not_pass_for_the_total(machine, wall_profile):
    machine.rapl(sysfs.TWO_SOCKETS)
    with wattprint.track(log=False) as run:
        machine.work(1, stopped=[FIRST])
    assert (run.result.boundary, run.result.energy_j) == (("system",), pytest.approx(100))


def test_a_counter_that_jumps_is_no_reading(machine, wall_profile):
    machine.rapl()
    with wattprint.track(log=False) as run:
        machine.work(4)
        machine.tree.add({FIRST: 50_000})
        machine.work(5)
    assert run.result.energy_j == pytest.approx(180, rel=0.01)
    assert codes(run.result) == {"reading_implausible", "meter_gap"}


@pytest.mark.parametrize("step_s", [WATCH_S, 2.5])
def test_a_sound_meter_is_not_called_stalled_however_seldom_it_is_read(
    machine, wall_profile, step_s
):
    machine.rapl(TWO_SOCKETS)
    with wattprint.track(log=False) as run:
        for machine.watts in (200, 0.5):
            machine.work(5, step_s=step_s)
    assert (run.result.basis, codes(run.result)) == ("measured", set())
    assert run.result.joules == pytest.approx([2005] * 3, rel=0.001)


@pytest.mark.parametrize("late", [(False, True, False), (False, False, True)])
def test_a_counter_that_is_late_and_catches_up_has_lost_nothing(machine, wall_profile, late):
    machine.rapl()
    with wattprint.track(log=False) as run:
        for machine.late in late:
            machine.work(0.5)
        machine.late = False
    assert (run.result.energy_j, codes(run.result)) == (pytest.approx(30, rel=0.01), set())


@pytest.mark.parametrize(
    ("wall_s", "basis", "expected"),
    [
        (0.5, "calibrated", {"window_too_short"}),
        (1.9, "measured", {"window_too_short"}),
        (3.5, "measured", {"window_too_short"}),
        (12.5, "measured", set()),
    ],
)
def test_a_slow_counter_is_not_called_stalled(machine, wall_profile, wall_s, basis, expected):
    machine.rapl(update_s=1)
    with wattprint.track(log=False) as run:
        machine.work(wall_s)
    assert (run.result.basis, codes(run.result)) == (basis, expected)
    assert basis != "measured" or run.result.low_j < 20 * wall_s < run.result.high_j


@pytest.mark.parametrize("update_s", [0.06, 0.1])
def test_a_counter_of_middling_speed_shows_its_lag(machine, wall_profile, update_s):
    machine.rapl(update_s=update_s)
    with wattprint.track(log=False) as run:
        machine.work(0.3, step_s=0.02)
    assert (run.result.basis, codes(run.result)) == ("measured", {"window_too_short"})
    assert run.result.low_j < 20 * 0.3 < run.result.high_j


def test_a_file_that_is_being_rewritten_is_read_again(machine, wall_profile, monkeypatch):
    machine.rapl()
    empty, read = [""] * 5, kernel_files.read
    with wattprint.track(log=False) as run:
        machine.work(1)
        monkeypatch.setattr(kernel_files, "read", lambda path: empty.pop() if empty else read(path))
    assert (run.result.basis, codes(run.result), empty) == ("measured", set(), [])


def test_a_slow_counter_can_stall_too(machine, wall_profile):
    machine.rapl(update_s=1)
    with wattprint.track(log=False) as run:
        machine.work(6)
        machine.work(9, stopped=[FIRST])
    assert (run.result.basis, codes(run.result)) == ("calibrated", {"meter_gap"})


@pytest.mark.parametrize(("wall_s", "warned"), [(0.5, True), (3, True), (30, False)])
def test_an_averaging_meter_gives_an_interval_that_holds_the_truth(machine, wall_s, warned):
    machine.acpi(100_000_000)
    with wattprint.track(log=False) as run:
        for tenth in range(round(10 * wall_s)):  # the job draws 300 W from its start
            machine.acpi(round(1e6 * (100 + 200 * min(tenth // 10, 1))))
            machine.work(0.1)
    result = run.result
    assert (result.basis, codes(result)) == ("measured", {"window_too_short"} if warned else set())
    assert result.energy_j < 300 * wall_s <= result.high_j <= 300 * wall_s + 1000


def test_a_meter_that_reads_unknown_is_not_used_or_cached(machine, wall_profile, home):
    machine.acpi(UNKNOWN_UW)
    with wattprint.track(log=False) as run:
        machine.usage.work(2, 0)
    assert (run.result.energy_j, codes(run.result)) == (pytest.approx(200), {"reading_implausible"})
    assert not list(home.glob("cache/idle-*"))


@pytest.mark.parametrize(("bad_s", "basis"), [(1, "measured"), (7, "calibrated")])
def test_unknown_readings_in_a_run_are_bridged(machine, wall_profile, bad_s, basis):
    machine.acpi(262_000_000)
    with wattprint.track(log=False) as run:
        for seconds, microwatts in ((4, 262_000_000), (bad_s, UNKNOWN_UW), (7, 262_000_000)):
            machine.acpi(microwatts)
            machine.work(seconds, step_s=1)
    assert run.result.energy_j == pytest.approx(262 * (11 + bad_s))
    assert (run.result.basis, "reading_implausible" in codes(run.result)) == (basis, True)


def test_a_gauge_that_holds_one_value_for_long_is_doubted(machine):
    machine.acpi(262_000_000)
    with wattprint.track(log=False) as run:
        machine.work(70, step_s=1)
    assert codes(run.result) == {"sensor_stuck"}


def test_an_impossible_idle_power_in_the_cache_is_not_believed(machine, home):
    cache = home / "cache" / f"idle-{host_digest()}.json"
    cache.parent.mkdir(parents=True)
    cache.write_text(json.dumps({"system": {"load": 0, "watts": 4294967.295, "unix_s": 4e9}}))
    machine.acpi(262_000_000)
    with wattprint.track(log=False) as run:
        machine.work(3, step_s=1)
    assert run.result.static_j < 0.99 * run.result.energy_j
    assert json.loads(cache.read_text())["system"]["watts"] == pytest.approx(262)


class Board(GpuMeter):
    """A GPU that draws 300 W."""

    def __init__(self, usage, sharing=None, doubt=None):
        super().__init__(["Board"], ["board"])
        self._usage, self.sharing, self.sharing_doubt = usage, lambda: sharing, lambda: doubt

    def read_j(self):
        return {"gpu": 300 * self._usage.now_s}


@pytest.mark.parametrize(("lagging", "margin_j"), [(None, 0), ("gauge", 300), ("gpu", 140)])
def test_a_step_of_a_long_window_shows_the_lag_at_its_own_ends(
    machine, monkeypatch, lagging, margin_j
):
    machine.acpi(100_000_000) if lagging == "gauge" else machine.rapl()
    if lagging == "gpu":
        board = Board(machine.usage)
        board.limit_w, board.lag_s = 700, 0.2
        monkeypatch.setattr(context, "open_gpus", lambda: (board, []))
    with wattprint.track(log=False) as run:
        machine.work(12)
        with run.step():
            machine.work(1)
    (step,) = run.result.steps
    assert step.high_j - step.energy_j == pytest.approx(margin_j, rel=0.01)
    assert (step.low_j < step.energy_j) == bool(lagging)


def test_the_wall_is_never_below_the_gpu_within_it(machine, monkeypatch):
    machine.acpi(120_000_000)
    monkeypatch.setattr(context, "open_gpus", lambda: (Board(machine.usage), []))
    with wattprint.track(log=False) as run:
        machine.work(12, step_s=1)
    result = run.result
    assert (result.boundary, codes(result)) == (("system",), {"reading_implausible"})
    assert (result.energy_j, result.low_j) == pytest.approx((3600, 3600))
    assert result.high_j >= 3600 + 1440


@pytest.mark.parametrize(
    ("board", "alone"), [({}, True), ({"doubt": "hidden"}, None), ({"sharing": "seen"}, False)]
)
def test_alone_has_three_answers(machine, monkeypatch, board, alone):
    machine.rapl()
    monkeypatch.setattr(context, "open_gpus", lambda: (Board(machine.usage, **board), []))
    with wattprint.track(log=False) as run:
        machine.work(2)
    assert run.result.alone is alone


@pytest.mark.parametrize(("other_meter", "count"), [(False, 1), (True, 0)])
def test_forbidden_rapl_is_mentioned_once_if_nothing_else_works(
    machine, monkeypatch, other_meter, count
):
    def read(path, real=kernel_files.read):
        if str(path).endswith("energy_uj"):
            raise PermissionError(13, "Permission denied", str(path))
        return real(path)

    machine.rapl(sysfs.TWO_SOCKETS)
    if other_meter:
        machine.amd_energy()
    monkeypatch.setattr(kernel_files, "read", read)
    with wattprint.track(log=False) as run:
        for _ in range(3):
            machine.usage.work(3, 3)
            machine.usage.tick()
    told = [notice.text for notice in run.result.notices if notice.code == "meter_forbidden"]
    assert len(told) == count
    assert all("energy_uj" in text and "sudo" in text and "\n" not in text for text in told)


@pytest.mark.parametrize("is_real", [False, True])
def test_only_a_tree_that_is_not_the_kernels_may_be_simulated(machine, monkeypatch, is_real):
    machine.rapl()
    if is_real:
        monkeypatch.setattr(kernel_files, "is_real", lambda _: True)
    with wattprint.track(log=False) as run:
        machine.work(1)
    assert (SIMULATED in run.result.warning_codes) != is_real


@pytest.mark.skipif(not Path("/sys/kernel").is_dir(), reason="needs sysfs")
def test_a_real_sysfs_is_known_under_any_name(tmp_path):
    (tmp_path / "host").symlink_to("/sys")
    paths = (tmp_path / "host/kernel", tmp_path, "/proc/self", tmp_path / "missing")
    assert list(map(kernel_files.is_real, paths)) == [True, False, False, False]


def test_no_descriptor_stays_open_between_readings(machine):
    machine.rapl(sysfs.TWO_SOCKETS)
    machine.amd_energy()
    with wattprint.track(log=False):
        machine.work(1)
        links = SAMPLER.guarded(
            lambda: list(map(os.path.realpath, Path("/proc/self/fd").iterdir()))
        )
    assert not [link for link in links if link.startswith(str(machine.root))]
