"""Adding up perf's lines for intervals, CPUs, kinds of core and privileges, event by event."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from statistics import fmean

from wattprint_core.errors import InputError
from wattprint_core.machine import Counting
from wattprint_core.run import feature_name
from wattprint_sensors.logs.perf_stat.lines import CountLine

USER, KERNEL, BOTH = "u", "k", "uk"
MAIN_EVENTS = ("instructions", "cycles")
_TO_SI = {"msec": 1e-3, "ns": 1e-9, "KiB": 2.0**10, "MiB": 2.0**20, "GiB": 2.0**30}
_TO_SI |= {"KB": 1e3, "MB": 1e6, "GB": 1e9}
_CORE_PMU = re.compile(r"tool|software|cpu(?:_core|_atom|_lowpower)?|armv\d\w*|apple_\w+_pmu")
_MODIFIERS = re.compile(r"(?:(?<=/)|:)([ukhIGHpPSDWebRX]+)(?=/?$)")
_MOST_PERCENT = 105
"""A process is on one kind of core at a time, so its percentages add up to 100 and rounding."""


@dataclass(frozen=True)
class EventTotal:
    """An event's whole count, in SI units."""

    value: float
    percent: float
    """How much of the time it was being counted. perf has scaled the value up for the rest."""


def by_event(counts: Iterable[CountLine], *, per_cpu: bool) -> dict[str, dict[str, EventTotal]]:
    """Total the counts by feature and privilege level. `per_cpu`: the counters stayed on CPUs."""
    places: defaultdict[tuple[str, str], defaultdict[object, list[CountLine]]]
    places = defaultdict(lambda: defaultdict(list))
    for count in counts:
        if count.value is not None:
            name, level, _ = event_parts(count.event)
            # Elapsed time is the same on every CPU and in every thread.
            where = () if name == "duration_time" else (count.cpus, count.thread)
            places[name, level][count.time_s, where].append(count)
    found: defaultdict[str, dict[str, EventTotal]] = defaultdict(dict)
    for (name, level), by_place in places.items():
        parts = [_across_pmus(same_place, per_cpu) for same_place in by_place.values()]
        value, percent = sum(part.value for part in parts), fmean(part.percent for part in parts)
        found[name][level] = EventTotal(value, percent)
    return dict(found)


def at_widest_level(
    found: Mapping[str, Mapping[str, EventTotal]],
) -> tuple[Counting | None, dict[str, EventTotal]]:
    """Return the widest privilege level that instructions and cycles share, and its events."""
    main = [found[name] for name in MAIN_EVENTS if name in found]
    level = BOTH if all(_at_level(by_level, BOTH) for by_level in main) else USER
    if not all(_at_level(by_level, level) for by_level in main):
        raise InputError(
            "its instructions and cycles are not both counted in user space, or both in user "
            "space and the kernel. Run perf stat with -e instructions,cycles."
        )
    events = {}
    for name, by_level in found.items():
        if total := _at_level(by_level, level) or _at_level(by_level, BOTH) or by_level.get(USER):
            events[name] = total
    counting: Counting = "user" if level == USER else "user+kernel"
    return counting if main else None, events


def _at_level(by_level: Mapping[str, EventTotal], level: str) -> EventTotal | None:
    """Return the total at one privilege level. `cycles:u` and `cycles:k` together are `cycles`."""
    if level == BOTH and BOTH not in by_level and {USER, KERNEL} <= by_level.keys():
        user, kernel = by_level[USER], by_level[KERNEL]
        return EventTotal(user.value + kernel.value, min(user.percent, kernel.percent))
    return by_level.get(level)


@lru_cache(maxsize=1024)
def event_parts(event: str) -> tuple[str, str, str]:
    """Split an event such as "cpu_atom/cycles/u" into feature, privilege level and kind of core."""
    modifiers = _MODIFIERS.search(event)
    levels = "".join(letter for letter in "ukh" if modifiers and letter in modifiers[1])
    level = levels if levels == "h" else levels.removesuffix("h") or BOTH
    bare = _MODIFIERS.sub("", event)
    pmu, _, name = bare.partition("/")
    if name and _CORE_PMU.fullmatch(pmu):
        return feature_name(name), level, pmu
    return feature_name(bare), level, ""


def _across_pmus(counts: Sequence[CountLine], per_cpu: bool) -> EventTotal:
    """Join a hybrid CPU's kinds of core.

    For a process, perf scales each kind's count up as if the whole run had been spent on that
    kind, so the counts are averaged by their percentages. Counts of whole CPUs are added.
    """
    by_pmu = defaultdict(list)
    for count in counts:
        by_pmu[event_parts(count.event)[2]].append(count)
    # An event that stands in two groups is printed twice.
    kinds = [max(repeats, key=lambda count: count.percent) for repeats in by_pmu.values()]
    values = [(count.value or 0) * _TO_SI.get(count.unit, 1) for count in kinds]
    percents = [count.percent for count in kinds]
    if per_cpu or len(kinds) == 1 or not 0 < sum(percents) <= _MOST_PERCENT:
        return EventTotal(sum(values), fmean(percents))
    weighted = sum(value * percent for value, percent in zip(values, percents, strict=True))
    return EventTotal(weighted / sum(percents), sum(percents))
