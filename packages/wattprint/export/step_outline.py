"""The steps of a report as an outline that stays short, however many steps there are."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from wattprint.runlog.nesting import Amount
from wattprint.runlog.step_totals import StepSum, StepSums, inclusive
from wattprint.runlog.step_tree import StepPath
from wattprint.runlog.unit_costs import add_units, costs
from wattprint_core.formats.tracked_result import without_numbers
from wattprint_core.metrics import UnitCost

OUTSIDE = "(outside any step)"
_MAX_DEPTH = 6
_MAX_NUMBERED = 10
"""More siblings than this whose names differ only in their numbers are shown as one."""
_VISIBLE = 0.0005
"""The rest of a step gets a line only if it is more than this fraction of the step."""


@dataclass(frozen=True)
class OutlineLine:
    """A step with all that is inside it, or what is left of a step beside those that are shown."""

    path: StepPath
    amount: Amount
    start_j: float
    """The energy of the lines above it, apart from those that contain it."""
    count: float = 0.0
    """How many steps it stands for. It is 0 for what is left of a step."""
    per_unit: Mapping[str, UnitCost] = field(default_factory=dict)
    is_rest: bool = False

    @property
    def name(self) -> str:
        name = " ".join(self.path[-1].split())
        return f"{name} ×{self.count:,.0f}" if self.count > 1 else name


def outline(steps: StepSums, limit: int) -> tuple[list[OutlineLine], bool]:
    """Return the lines of the largest `limit` steps, and whether any steps were put together."""
    merged = _with_numbered_merged(steps)
    whole = inclusive(merged)
    by_size = sorted(merged, key=lambda path: (-whole[path].energy.energy_j, len(path)))
    shown = set([path for path in by_size if len(path) <= _MAX_DEPTH][: limit + 1])
    inside: dict[StepPath, list[StepPath]] = defaultdict(list)
    for path in filter(None, by_size):
        inside[path[:-1]].append(path)

    def lines(parent: StepPath, start_j: float) -> Iterator[OutlineLine]:
        hidden = [whole[path] for path in inside[parent] if path not in shown]
        if parent and len(hidden) == len(inside[parent]):
            return
        for path in filter(shown.__contains__, inside[parent]):
            step = merged[path]
            yield OutlineLine(path, whole[path], start_j, step.count, costs(step.units))
            yield from lines(path, start_j)
            start_j += whole[path].energy.energy_j
        yield from _rest_lines(parent, hidden, merged[parent].own, whole[parent], start_j)

    return list(lines((), 0.0)), len(shown) < len(steps)


def _rest_lines(
    parent: StepPath, hidden: Sequence[Amount], own: Amount, whole: Amount, start_j: float
) -> Iterator[OutlineLine]:
    if hidden:
        smaller = Amount.sum(hidden)
        yield OutlineLine((*parent, f"({len(hidden):,} more)"), smaller, start_j, is_rest=True)
        start_j += smaller.energy.energy_j
    if not parent or own.energy.energy_j > _VISIBLE * whole.energy.energy_j:
        yield OutlineLine(
            (*parent, "(outside these)" if parent else OUTSIDE), own, start_j, is_rest=True
        )


def _with_numbered_merged(steps: StepSums) -> StepSums:
    """Add up "epoch 1" to "epoch 500" as "epoch #", and likewise the steps inside them."""
    levels: dict[int, list[StepPath]] = defaultdict(list)
    for path in filter(None, steps):
        levels[len(path)].append(path)
    renamed: dict[StepPath, StepPath] = {(): ()}
    for _, paths in sorted(levels.items()):
        names = {(renamed[path[:-1]], path[-1]) for path in paths}
        alike = Counter((parent, without_numbers(name)) for parent, name in names)
        for path in paths:
            parent, pattern = renamed[path[:-1]], without_numbers(path[-1])
            renamed[path] = (
                *parent,
                pattern if alike[parent, pattern] > _MAX_NUMBERED else path[-1],
            )
    merged: dict[StepPath, StepSum] = defaultdict(StepSum)
    for path, step in steps.items():
        total = merged[renamed[path]]
        total.own += step.own
        total.count += step.count
        add_units(total.units, step.units)
    return dict(merged)
