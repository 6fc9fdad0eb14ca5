"""Hardware counters: open the events that the machine has, or say why it has none."""

import importlib
import sys
from collections.abc import Collection, Sequence
from typing import Protocol, cast

from wattprint_core.errors import InputError
from wattprint_core.formats.bundle import Counting
from wattprint_core.run import feature_name
from wattprint_sensors.availability import Availability, Unavailable
from wattprint_sensors.counters.snapshot import Reading as Reading
from wattprint_sensors.counters.snapshot import Scope

DEFAULT_EVENTS = (
    "instructions",
    "cycles",
    "cache_misses",
    "branch_misses",
    "cache_references",
    "branch_instructions",
    "l1d_loads",
    "l1d_load_misses",
    "llc_loads",
    "ref_cycles",
)
"""Most informative first. Few machines count them all at once."""

_BACKENDS = {"auto": "perf.backend", "perf": "perf.backend", "papi": "papi"}


class Counters(Protocol):
    name: str
    events: tuple[str, ...]
    """Those that really opened."""
    counting: Counting

    def read(self) -> Reading:
        """A raw snapshot, for `between`."""

    def between(self, start: Reading, end: Reading) -> dict[str, float]:
        """Counts, scaled for multiplexing. An event that did not run is absent."""

    def close(self) -> None: ...


class _Backend(Protocol):
    def open_counters(
        self, names: Sequence[str], scope: Scope, counting: Counting, skip_threads: Collection[int]
    ) -> Counters: ...

    def available_events(self) -> tuple[str, ...]: ...

    def counters_at_once(self) -> int | None: ...


def open_counters(
    events: Sequence[str],
    *,
    backend: str = "auto",
    scope: Scope = "process",
    counting: Counting | None = None,
    skip_threads: Collection[int] = (),
) -> Counters:
    """Start counting those of `events` that exist. A `SensorError` says why none can be counted.

    "process" covers every thread of this process but `skip_threads` (native ids), and the threads
    and children that they start. "launched" covers the commands that the calling thread starts.
    A given `counting` is met exactly; without one, the kernel's work is counted where allowed.
    """
    module = _backend(backend)
    names = list(dict.fromkeys(map(feature_name, events)))
    if counting is None:
        try:
            return module.open_counters(names, scope, "user+kernel", skip_threads)
        except Unavailable:
            counting = "user"
    return module.open_counters(names, scope, counting, skip_threads)


def available_events(backend: str = "auto") -> tuple[str, ...]:
    """Every hardware event that can be opened here. Empty with no PMU or no permission."""
    try:
        return _backend(backend).available_events()
    except Unavailable:
        return ()


def counters_at_once(backend: str = "auto") -> int | None:
    """How many events run without multiplexing, instructions and cycles included."""
    try:
        return _backend(backend).counters_at_once()
    except Unavailable:
        return None


def probe_counters() -> list[Availability]:
    """One finding for each back end. Nothing is changed."""
    return [_probe("perf"), _probe("papi")]


def _probe(backend: str) -> Availability:
    try:
        counters = open_counters(DEFAULT_EVENTS, backend=backend, scope="launched")
    except Unavailable as error:
        return error.availability(backend)
    counters.close()
    detail = f"Counts {len(available_events(backend))} events"
    if at_once := counters_at_once(backend):
        detail += f", {at_once} at once"
    if counters.counting == "user":
        fix = "To count the kernel's work too: sudo sysctl kernel.perf_event_paranoid=1"
        return Availability(backend, True, f"{detail}, in user mode only.", fix)
    return Availability(backend, True, f"{detail}, in user and kernel mode.")


def _backend(name: str) -> _Backend:
    if name not in _BACKENDS:
        raise InputError(f"No counter back end is named {name!r}. Choose {', '.join(_BACKENDS)}.")
    if not sys.platform.startswith("linux"):
        raise Unavailable("Hardware counters are read on Linux only.")
    return cast(_Backend, importlib.import_module(f"wattprint_sensors.counters.{_BACKENDS[name]}"))
