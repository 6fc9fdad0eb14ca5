"""The checks of hardware counters: that counts grow with work, and that back ends agree."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from itertools import pairwise, repeat

from wattprint_collector.doctor.checks import Check, agree, judged
from wattprint_report.units import significant
from wattprint_sensors.availability import Unavailable
from wattprint_sensors.counters.backends import open_counters

EVENTS = ("instructions", "cycles")
"""Back ends are compared on the first, whose count depends on nothing but the work."""
ITERATIONS = 2_000_000
_TIMES_THE_WORK = 4
_GROWTH = (2, 8)
"""The least and the most by which a count may then grow. Cycles vary with what else runs."""
_REPEATS = 3


def check_counters(backends: Sequence[str]) -> Iterator[Check]:
    counted: dict[str, float] = {}
    for backend in backends:
        try:
            short, long = _count(backend, ITERATIONS), _count(backend, _TIMES_THE_WORK * ITERATIONS)
        except Unavailable as error:
            yield Check("counts_grow", backend, "failed", error.detail)
            continue
        yield from (_grows(backend, event, short, long) for event in EVENTS)
        if EVENTS[0] in long:
            counted[backend] = long[EVENTS[0]]
    for (first, first_count), (second, second_count) in pairwise(counted.items()):
        detail = f"{EVENTS[0]} {_shown(first_count)} and {_shown(second_count)} for the same work."
        holds = first_count > 0 and agree(first_count, second_count)
        yield judged("sources_agree", f"{first} and {second}", holds, detail)


def _count(backend: str, iterations: int) -> dict[str, float]:
    """Count a loop in user mode. Of several tries the least is taken, as others only add to it."""
    tries = []
    with closing(open_counters(EVENTS, backend=backend, counting="user")) as counters:
        for _ in range(_REPEATS):
            start, bit = counters.read(), 0
            for _ in repeat(None, iterations):
                bit ^= 1
            tries.append(counters.between(start, counters.read()))
    return {
        event: min(counts)
        for event in counters.events
        if (counts := [each[event] for each in tries if event in each])
    }


def _grows(
    backend: str, event: str, short: Mapping[str, float], long: Mapping[str, float]
) -> Check:
    name, sensor = "counts_grow", f"{backend} {event}"
    if event not in short or event not in long:
        return Check(name, sensor, "failed", "It was not counted.")
    (least, most), before, after = _GROWTH, short[event], long[event]
    detail = f"{_shown(before)}, and {_shown(after)} for {_TIMES_THE_WORK} times the work."
    return judged(name, sensor, 0 < least * before <= after <= most * before, detail)


def _shown(count: float) -> str:
    return significant(count, 3)
