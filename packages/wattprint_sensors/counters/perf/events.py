"""The names of perf's events, and the code by which the kernel knows each."""

from collections.abc import Sequence
from pathlib import Path

from wattprint_core.run import feature_name
from wattprint_sensors import sysfs
from wattprint_sensors.counters.perf import pmu
from wattprint_sensors.counters.perf.syscall import CACHE, HARDWARE, SOFTWARE, Event

_HARDWARE = {
    "instructions": 1,
    "cycles": 0,
    "cache_references": 2,
    "cache_misses": 3,
    "branch_instructions": 4,
    "branch_misses": 5,
    "bus_cycles": 6,
    "stalled_cycles_frontend": 7,
    "stalled_cycles_backend": 8,
    "ref_cycles": 9,
}
_CACHES = ("l1d", "l1i", "llc", "dtlb", "itlb", "branch", "node")
_OPERATIONS = (
    ("loads", "load_misses"),
    ("stores", "store_misses"),
    ("prefetches", "prefetch_misses"),
)

GENERIC = {name: Event(HARDWARE, config) for name, config in _HARDWARE.items()} | {
    f"{cache}_{name}": Event(CACHE, which | operation << 8 | missed << 16)
    for which, cache in enumerate(_CACHES)
    for operation, names in enumerate(_OPERATIONS)
    for missed, name in enumerate(names)
}
SOFTWARE_EVENTS = {
    "task_clock": Event(SOFTWARE, 1),
    "page_faults": Event(SOFTWARE, 2),
    "context_switches": Event(SOFTWARE, 3),
}


def hardware_names(pmus: Sequence[Path]) -> list[str]:
    """List every name worth trying. Only opening an event shows that it exists."""
    named = [feature_name(name) for folder in pmus for name in pmu.event_names(folder)]
    return list(dict.fromkeys([*GENERIC, *named]))


def encodings(name: str, pmus: Sequence[Path]) -> list[Event]:
    """Return the event to open on each kind of core, or none if any kind lacks it."""
    if name in SOFTWARE_EVENTS:
        return [SOFTWARE_EVENTS[name]]
    if name in GENERIC and len(pmus) < 2:
        return [GENERIC[name]]
    events = [event for folder in pmus if (event := _on_pmu(name, folder))]
    return events if len(events) == len(pmus) else []


def _on_pmu(name: str, folder: Path) -> Event | None:
    if generic := GENERIC.get(name):
        kind = sysfs.integer(folder / "type")
        return None if kind is None else Event(generic.type, generic.config | kind << 32)
    spellings = {feature_name(spelling): spelling for spelling in pmu.event_names(folder)}
    return pmu.named_event(folder, spellings[name]) if name in spellings else None
