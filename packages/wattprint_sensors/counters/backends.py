"""The interface of hardware counters, and opening them through perf or PAPI."""

import importlib
import sys
from collections.abc import Callable, Collection, Sequence
from types import ModuleType
from typing import Protocol

from wattprint_core.errors import InputError
from wattprint_core.machine import Counting
from wattprint_core.run import feature_name
from wattprint_sensors.availability import Availability, Unavailable
from wattprint_sensors.counters.snapshot import Reading, Scope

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
"""The events to count, most informative first. Few machines count them all at once."""

_BACKENDS = {"auto": "perf.backend", "perf": "perf.backend", "papi": "papi"}
"""Each back end's module, which has `open_counters`, `available_events` and `counters_at_once`."""


class Counters(Protocol):
    """A set of hardware events that are being counted."""

    name: str
    events: tuple[str, ...]
    """The events that really opened."""
    counting: Counting

    def read(self) -> Reading:
        """Take a raw snapshot, for `between`."""

    def between(self, start: Reading, end: Reading) -> dict[str, float]:
        """Return the counts, scaled for multiplexing. An event that did not run is absent."""

    def close(self) -> None: ...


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
    start: Callable[..., Counters] = _backend(backend).open_counters
    names = list(dict.fromkeys(map(feature_name, events)))
    if counting is None:
        try:
            return start(names, scope, "user+kernel", skip_threads)
        except Unavailable:
            counting = "user"
    return start(names, scope, counting, skip_threads)


def available_events(backend: str = "auto") -> tuple[str, ...]:
    """List the hardware events that can be opened here: none without a PMU or permission."""
    try:
        return tuple(_backend(backend).available_events())
    except Unavailable:
        return ()


def counters_at_once(backend: str = "auto") -> int | None:
    """Return how many events run without multiplexing, instructions and cycles included."""
    try:
        return int(_backend(backend).counters_at_once()) or None
    except Unavailable:
        return None


def probe_counters() -> list[Availability]:
    """Say of each back end whether it works here, or why not. Nothing is changed."""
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


def _backend(name: str) -> ModuleType:
    if name not in _BACKENDS:
        raise InputError(f"No counter back end is named {name!r}. Choose {', '.join(_BACKENDS)}.")
    if not sys.platform.startswith("linux"):
        raise Unavailable("Hardware counters are read on Linux only.")
    return importlib.import_module(f"wattprint_sensors.counters.{_BACKENDS[name]}")
