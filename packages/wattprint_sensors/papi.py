"""Counters through python-papi, which brings PAPI's preset events.

Left to itself the library counts only the calling thread, and would miss every BLAS worker. So
each thread gets an event set of its own, which its future threads and children inherit.
"""

import ctypes
import functools
import threading
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from wattprint_core.bundle import Counting
from wattprint_core.run import feature_name
from wattprint_sensors import readings
from wattprint_sensors.finding import Unavailable
from wattprint_sensors.readings import Reading, Scope

# Events that mean the same to PAPI and perf keep one name, so that either can feed a profile.
_SHARED = {
    "instructions": "PAPI_TOT_INS",
    "cycles": "PAPI_TOT_CYC",
    "ref_cycles": "PAPI_REF_CYC",
    "branch_instructions": "PAPI_BR_INS",
    "branch_misses": "PAPI_BR_MSP",
    "cache_references": "perf::CACHE-REFERENCES",
    "cache_misses": "perf::CACHE-MISSES",
    "l1d_loads": "perf::L1-DCACHE-LOADS",
    "l1d_load_misses": "perf::L1-DCACHE-LOAD-MISSES",
    "llc_loads": "perf::LLC-LOADS",
    "llc_load_misses": "perf::LLC-LOAD-MISSES",
}
_SOFTWARE = {"task_clock": "perf::TASK-CLOCK", "page_faults": "perf::PAGE-FAULTS"}
_USE_PERF = "Use --counters perf, which needs no table of CPUs."
# From papi.h: options of PAPI_set_opt, and their values.
_DOMAIN, _INHERIT, _INHERIT_ALL = 5, 28, 1
_DOMAINS = {"user": 1, "user+kernel": 3}
_CPU_COMPONENT = 0


class PapiCounters:
    name = "papi"

    def __init__(self, events: Sequence[str], counting: Counting, sets: list[int]) -> None:
        self.events = tuple(events)
        self.counting = counting
        self._sets = sets
        self._closed = False
        self._lock = threading.Lock()

    def read(self) -> Reading:
        papi = _library()
        with self._lock, suppress(papi.exceptions.PapiError):
            if not self._closed:
                by_thread = [papi.papi_low.read(each) for each in self._sets]
                # PAPI gives no times. Its events are never multiplexed, so any rising pair serves.
                return tuple(
                    tuple((values[index],) * 3 for values in by_thread)
                    for index in range(len(self.events))
                )
        return (None,) * len(self.events)

    def between(self, start: Reading, end: Reading) -> dict[str, float]:
        return readings.counts_between(self.events, start, end)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            while self._sets:
                _discard(self._sets.pop())


def open_counters(
    names: Sequence[str], scope: Scope, counting: Counting, skip_threads: Collection[int]
) -> PapiCounters:
    """Events that do not fit beside the earlier ones are left out."""
    papi = _library()
    sets: list[int] = []
    try:
        events = _fitting(names, counting)
        if not events:
            raise Unavailable(
                f"PAPI can count none of: {', '.join(names)} ({counting} mode).",
                "`collector doctor` says whether the kernel offers and allows hardware counters.",
            )
        threads = readings.threads(scope, skip_threads)
        readings.check_room(len(threads) * len(events))
        for thread in threads:
            try:
                sets.append(_start(events, counting, thread or threading.get_native_id()))
            except papi.exceptions.PapiError:
                if not thread or Path(f"/proc/self/task/{thread}").exists():
                    raise
    except papi.exceptions.PapiError as error:
        for each in sets:
            _discard(each)
        raise Unavailable(f"PAPI cannot start counting: {error}", _USE_PERF) from None
    return PapiCounters(events, counting, sets)


def available_events() -> tuple[str, ...]:
    presets = [name for name in dir(_library().events) if name.startswith("PAPI_")]
    names = [*_SHARED, *(feature_name(name) for name in presets if name not in _SHARED.values())]
    return tuple(name for name in names if _fitting([name], "user"))


def counters_at_once() -> int | None:
    return len(_fitting([name for name in _SHARED if name != "ref_cycles"], "user")) or None


def _papi_name(name: str) -> str:
    return _SHARED.get(name) or _SOFTWARE.get(name) or name.upper()


def _fitting(names: Sequence[str], counting: Counting) -> list[str]:
    """Those of `names` that exist and run together. Only starting them shows that they do."""
    fitting: list[str] = []
    for name in filter(str.isascii, names):
        with suppress(_library().exceptions.PapiError):
            _discard(_start([*fitting, name], counting, threading.get_native_id()))
            fitting.append(name)
    return fitting


def _start(names: Sequence[str], counting: Counting, thread: int) -> int:
    low = _library().papi_low
    event_set: int = low.create_eventset()
    try:
        low.assign_eventset_component(event_set, _CPU_COMPONENT)
        low.attach(event_set, thread)
        _set_option(_INHERIT, event_set, _INHERIT_ALL)
        _set_option(_DOMAIN, event_set, 0, _DOMAINS[counting])
        for name in names:
            low.add_named_event(event_set, _papi_name(name))
        low.start(event_set)
        low.read(event_set)
    except BaseException:
        _discard(event_set)
        raise
    return event_set


def _discard(event_set: int) -> None:
    papi = _library()
    for step in ("stop", "cleanup_eventset", "destroy_eventset"):
        with suppress(papi.exceptions.PapiError):
            getattr(papi.papi_low, step)(event_set)


def _set_option(option: int, *fields: int) -> None:
    """python-papi's `set_opt` is not implemented, but its extension exports the C function."""
    papi = _library()
    value = (ctypes.c_int * 1024)(*fields)  # room for the largest member of PAPI_option_t
    status = ctypes.CDLL(papi._papi.__file__).PAPI_set_opt(option, value)
    papi.exceptions.papi_error(lambda: (status, None))()


@functools.cache
def _library() -> Any:
    try:
        import pypapi
    except ImportError:
        raise Unavailable("python-papi is not installed.", "pip install python-papi cffi") from None
    try:
        pypapi.papi_low.library_init()
    except pypapi.exceptions.PapiError as error:
        raise Unavailable(f"PAPI does not start: {error}", _USE_PERF) from None
    # On a CPU newer than its tables PAPI starts without complaint, and then refuses every event.
    component = pypapi.papi_low.get_component_info(_CPU_COMPONENT)
    if component.disabled:
        reason = component.disabled_reason.strip().rstrip(".")
        raise Unavailable(f"PAPI cannot use this CPU: {reason}.", _USE_PERF)
    return pypapi
