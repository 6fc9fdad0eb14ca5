"""Finding the runs that the additivity test compares: repeats, and pairs with their parts."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from wattprint_core.run import FIRST, SECOND, VARIANT, Run
from wattprint_modeller.prepare.pool_short_runs import set_frequency_hz

SAME_FREQUENCY = 1.03
"""Runs of one variant are repeats only if the frequencies set for them are within this factor."""


def find_repeats(runs: Sequence[Run]) -> Iterator[list[int]]:
    """Yield groups of rows that did the same thing. Rows with no variant may be anything."""
    groups: dict[tuple[str | None, ...], list[tuple[float, int]]] = defaultdict(list)
    for index, run in enumerate(runs):
        key = (run.tags.get(VARIANT), run.tags.get(FIRST), run.tags.get(SECOND))
        if any(key):
            groups[(run.workload, *key)].append((set_frequency_hz(run) or 0.0, index))
    for members in groups.values():
        bands: list[list[int]] = []
        top_hz = -1.0
        for frequency_hz, index in sorted(members):
            if frequency_hz > top_hz:
                bands.append([])
                top_hz = frequency_hz * SAME_FREQUENCY
            bands[-1].append(index)
        yield from (band for band in bands if len(band) > 1)


def find_pairs(runs: Sequence[Run]) -> tuple[dict[str, list[list[int]]], list[str]]:
    """Return the rows of A, of B and of A then B by the pair's label, and the incomplete pairs."""
    alone: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    compounds: dict[tuple[str, str, str], list[int]] = defaultdict(list)
    for index, run in enumerate(runs):
        if FIRST in run.tags or SECOND in run.tags:
            first, second = run.tags.get(FIRST, "?"), run.tags.get(SECOND, "?")
            compounds[run.workload, first, second].append(index)
        else:
            alone[run.tags.get(VARIANT, run.workload)][run.workload].append(index)

    def part(variant: str, workload: str) -> list[int]:
        found = alone.get(variant, {})
        return found.get(workload) or (next(iter(found.values())) if len(found) == 1 else [])

    pairs, incomplete = {}, []
    for (workload, first, second), rows in compounds.items():
        label = f"{first} then {second}"
        if label in pairs:
            label += f" ({workload})"
        triple = [part(first, workload), part(second, workload), rows]
        if all(triple):
            pairs[label] = triple
        else:
            incomplete.append(label)
    return pairs, incomplete
