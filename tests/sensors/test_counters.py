"""The arithmetic of counters, and PMUs that no emulator offers. See also test_real_pmu.py."""

import errno
import io
import struct

import pytest

from tests.support.sysfs import write_files
from wattprint_core.errors import InputError, SensorError
from wattprint_core.run import feature_name
from wattprint_sensors import sysfs
from wattprint_sensors.counters import backends, snapshot
from wattprint_sensors.counters.perf import events, pmu, syscall
from wattprint_sensors.counters.perf.syscall import Event

HYBRID = {
    "cpu_core/type": 4,
    "cpu_core/cpus": "0-7",
    "cpu_core/format/event": "config:0-7",
    "cpu_core/format/umask": "config:8-15",
    "cpu_core/events/mem-stores": "event=0xcd,umask=0x2",
    "cpu_core/events/slots": "event=0x00,umask=0x4",
    "cpu_atom/type": 10,
    "cpu_atom/cpus": "8-15",
    "cpu_atom/format/event": "config:0-7",
    "cpu_atom/format/umask": "config:8-15",
    "cpu_atom/events/mem-stores": "event=0xd0,umask=0x6",
    "uncore_imc/type": 12,
    "uncore_imc/cpumask": 0,
}


def between(start, end):
    return snapshot.counts_between(["cycles"], (start,), (end,))


@pytest.mark.parametrize(
    ("start", "end", "expected"),
    [
        ([(100, 10, 10)], [(400, 20, 20)], 300),
        ([(9000, 50, 50)], [(9100, 90, 60)], 400),
        ([(0, 0, 0), (0, 0, 0)], [(100, 10, 10), (10, 40, 10)], 140),
        ([(0, 0, 0), (0, 0, 0)], [(300, 30, 30), (0, 10, 0)], 400),
        ([(70, 10, 10)], [(70, 10, 10)], 0),
        ([(70, 10, 10)], [(70, 20, 20)], 0),
    ],
    ids=["whole", "on-deltas", "by-thread", "thread-unseen", "asleep", "never-happened"],
)
def test_counts_are_scaled_for_the_time_without_a_counter(start, end, expected):
    assert between(start, end) == {"cycles": pytest.approx(expected)}


@pytest.mark.parametrize("end", [[(70, 20, 10)], None], ids=["no-turn", "unreadable"])
def test_an_event_that_did_not_run_is_missing(end):
    assert between([(70, 10, 10)], end) == {}


class Kernel:
    """Stands in for perf_event_open. Each open event reads what `counts` holds for it."""

    def __init__(self):
        self.counts, self.files, self.failures = {}, [], {}

    def open_event(self, event, *, pid=0, cpu=-1, flags=0):
        if code := self.failures.get(pid) or (event not in self.counts and errno.ENOENT):
            raise OSError(code, "refused")
        kernel = self

        class File(io.RawIOBase):
            def read(self, size):
                return struct.pack("=QQQ", *kernel.counts[event])

        self.files.append(File())
        return self.files[-1]


@pytest.fixture
def kernel(tmp_path, monkeypatch):
    kernel = Kernel()
    monkeypatch.setattr("sys.platform", "linux")
    monkeypatch.setattr(sysfs, "SYS", tmp_path)
    monkeypatch.setattr(syscall, "open_event", kernel.open_event)
    monkeypatch.setattr(snapshot, "threads", lambda scope, skip: [11, 12])
    return kernel


@pytest.mark.parametrize(("atom_running_ns", "expected"), [(40, 1000), (20, 1250)])
def test_hybrid_cores_are_summed_and_then_scaled_once(kernel, tmp_path, atom_running_ns, expected):
    write_files(tmp_path / sysfs.PMUS, HYBRID)
    core, atom, core_only = Event(0, 4 << 32 | 1), Event(0, 10 << 32 | 1), Event(0, 4 << 32 | 9)
    kernel.counts = dict.fromkeys([core, atom, core_only], (0, 0, 0))
    opened = backends.open_counters(["instructions", "ref_cycles"])
    start = opened.read()
    kernel.counts |= {core: (800, 100, 60), atom: (200, 100, atom_running_ns)}
    assert opened.events == backends.available_events() == ("instructions",)
    assert opened.between(start, opened.read()) == {"instructions": 2 * expected}


def test_a_named_event_needs_an_encoding_on_every_kind_of_core(tmp_path):
    write_files(tmp_path / sysfs.PMUS, HYBRID)
    pmus = pmu.core_pmus(tmp_path)
    assert events.encodings("mem_stores", pmus) == [Event(10, 0x6D0), Event(4, 0x2CD)]
    assert events.encodings("slots", pmus) == []


@pytest.mark.parametrize(
    ("terms", "expected"),
    [
        ("event=0x1c0,umask=0x03", Event(4, 0x1_0000_03C0)),
        ("event=0xcd,inv,ldlat=3", Event(4, 0x8000CD, 3)),
        ("config=0x1234", Event(4, 0x1234)),
        ("event=0x01,umask=?", None),
        ("event=0x01,unknown=1", None),
    ],
)
def test_sysfs_terms_are_laid_into_their_bits(tmp_path, terms, expected):
    formats = {
        "format/event": "config:0-7,32-35",
        "format/umask": "config:8-15",
        "format/inv": "config:23",
        "format/ldlat": "config1:0-15",
    }
    write_files(tmp_path, {"type": 4, "events/some": terms, "events/some.scale": 2} | formats)
    assert pmu.named_event(tmp_path, "some") == expected
    assert pmu.event_names(tmp_path) == ["some"]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("l1d_load_misses", Event(3, 0x10000)),
        ("llc_loads", Event(3, 0x2)),
        ("dtlb_store_misses", Event(3, 0x10103)),
        ("branch_misses", Event(0, 5)),
    ],
)
def test_generic_events_have_the_kernels_numbers(name, expected):
    assert events.encodings(name, []) == [expected]


def test_event_names_are_already_feature_names():
    assert all(feature_name(name) == name for name in events.GENERIC)
    assert set(backends.DEFAULT_EVENTS) <= set(events.GENERIC)


def test_other_spellings_open_one_event(kernel):
    kernel.counts = {Event(0, 0): (0, 0, 0)}
    assert backends.open_counters(["CPU-Cycles", "PAPI_TOT_CYC", "cyc"]).events == ("cycles",)


def test_context_switches_are_not_a_false_zero_in_user_mode(kernel):
    kernel.counts = dict.fromkeys(events.SOFTWARE_EVENTS.values(), (0, 0, 0))
    names = ("task_clock", "context_switches")
    assert backends.open_counters(names, counting="user+kernel").events == names
    assert backends.open_counters(names, counting="user").events == ("task_clock",)


def test_a_thread_that_ends_while_counters_open_is_passed_over(kernel):
    kernel.counts, kernel.failures = {Event(0, 0): (5, 1, 1)}, {11: errno.ESRCH}
    assert backends.open_counters(["cycles"]).read() == (((5, 1, 1),),)


@pytest.mark.parametrize(
    ("code", "words"),
    [(errno.EMFILE, "ulimit -n"), (errno.EBUSY, "Another profiler"), (errno.ENOSYS, "sandbox")],
)
def test_a_failure_half_way_is_explained_and_leaves_nothing_open(kernel, code, words):
    kernel.counts, kernel.failures = {Event(0, 0): (0, 0, 0)}, {12: code}
    with pytest.raises(SensorError, match=words):
        backends.open_counters(["cycles"])
    assert kernel.files
    assert all(file.closed for file in kernel.files)


def test_with_no_pmu_nothing_is_offered(kernel):
    with pytest.raises(SensorError, match="no PMU"):
        backends.open_counters(backends.DEFAULT_EVENTS)
    assert backends.available_events() == ()
    assert backends.counters_at_once() is None


def test_an_unknown_back_end_lists_the_known():
    with pytest.raises(InputError, match="auto, perf, papi"):
        backends.open_counters(["cycles"], backend="likwid")
