"""Dividing a report's runs into groups, which add up to its total."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from wattprint.runlog.carbon_bounds import carbon_fields
from wattprint.runlog.nesting import Amount, Nesting
from wattprint.runlog.selection import Grouping, Zone, group_key
from wattprint.runlog.step_totals import StepAdder, StepSum, StepSums, add_steps, inclusive
from wattprint.runlog.step_tree import StepPath
from wattprint.runlog.totals import RunTotals, add_up, rank_time_factors
from wattprint.runlog.unit_costs import UnitSum, add_units, costs, unit_sums

PATH_SEPARATOR = " > "
_OF_WHOLE_RUNS = {"unfinished": 0, "failed": 0, "terminated": 0, "exited": 0}
_OF_WHOLE_RUNS |= {"counted_elsewhere_j": 0, "merged_j": 0, "overlap_j": 0}


class Group(NamedTuple):
    """The runs that have the same cells in the grouping columns."""

    key: tuple[str, ...]
    total: RunTotals
    steps: StepSums | None = None
    """Their steps, if the report is by step."""


@dataclass(slots=True)
class _GroupSum:
    """A group's sums so far."""

    first_unix_s: float
    total: RunTotals
    units: dict[str, UnitSum]
    steps: dict[StepPath, StepSum] | None


class GroupSums:
    """The groups of a report, to which its runs are added a batch at a time."""

    def __init__(self, by: Grouping, zone: Zone) -> None:
        self._by, self._key_of = by, group_key(by.columns, zone)
        self._sums: dict[tuple[str, ...], _GroupSum] = {}
        self.step_doubts: Counter[str] = Counter()

    def add(self, nesting: Nesting) -> None:
        members = defaultdict(list)
        for index, (entry, _) in enumerate(nesting.counted):
            members[self._key_of(entry)].append(index)
        owns: dict[int, tuple[int, Amount]] = {}
        for number, (key, indices) in enumerate(members.items()):
            total = add_up([nesting.counted[index] for index in indices])
            if self._by.steps or (self._by.credits_inner_runs and nesting.touches(indices)):
                amounts = own_amounts(nesting, indices)
                total = _with_own_amounts(total, nesting, indices, Amount.sum(amounts))
                owns |= {i: (number, own) for i, own in zip(indices, amounts, strict=True)}
            first_unix_s, units = nesting.entries[indices[0]].started_unix_s, {}
            if known := self._sums.get(key):
                known.first_unix_s = min(known.first_unix_s, first_unix_s)
                known.total, units = known.total.plus(total), known.units
            else:
                steps: dict[StepPath, StepSum] | None = {} if self._by.steps else None
                self._sums[key] = _GroupSum(first_unix_s, total, units, steps)
            add_units(units, unit_sums(nesting, indices))
        if self._by.steps:
            adder = StepAdder(nesting, owns)
            for number, key in enumerate(members):
                if (steps := self._sums[key].steps) is not None:
                    add_steps(steps, adder.groups[number])
            self.step_doubts += adder.doubts()

    def units(self, key: tuple[str, ...]) -> Mapping[str, UnitSum]:
        return self._sums[key].units

    def groups(self) -> list[Group]:
        """Return the groups in the order to show them."""
        groups = [
            Group(key, replace(s.total, per_unit=costs(s.units)) if s.units else s.total, s.steps)
            for key, s in sorted(self._sums.items(), key=lambda item: item[1].first_unix_s)
        ]
        if not self._by.in_time_order:
            groups.sort(key=lambda group: (-group.total.energy_j, -group.total.counted_elsewhere_j))
        return groups


def own_amounts(nesting: Nesting, indices: Sequence[int]) -> list[Amount]:
    """Return what each run used outside its inner runs. Ranks that ran at once share their time."""
    outermost = [nesting.outermost(index) for index in indices]
    timed = {*outermost, *indices}
    factors = rank_time_factors([nesting.counted[index] for index in timed])
    amounts = []
    for index, outer in zip(indices, outermost, strict=True):
        own, job = nesting.own(index), nesting.entries[outer].job
        amounts.append(replace(own, wall_s=own.wall_s * factors.get(job.id, 1)) if job else own)
    return amounts


def _with_own_amounts(
    total: RunTotals, nesting: Nesting, indices: Sequence[int], own: Amount
) -> RunTotals:
    """Give a group these figures, and the caveats of the outer runs that they are a part of."""
    outermost = {nesting.outermost(index) for index in indices}.difference(indices)
    if outermost:
        both = add_up([nesting.counted[index] for index in (*indices, *sorted(outermost))])
        total = replace(total, caveats=both.caveats, interval_assumed=both.interval_assumed)
    return _with_amount(total, own)


def _with_amount(total: RunTotals, amount: Amount, **more: Any) -> RunTotals:
    carbon = carbon_fields(amount.co2e_g, amount.below_g, amount.above_g)
    return total.with_fields(vars(amount.energy) | carbon | {"wall_s": amount.wall_s} | more)


def step_rows(total: RunTotals, steps: StepSums) -> Iterator[tuple[StepPath, RunTotals, Amount]]:
    """Yield each path with its own figures, and what it used with the steps inside it.

    A step comes before those inside it, and larger steps first. Last is what lay outside any step,
    which also has the group's figures that no step has a part in.
    """
    whole = inclusive(steps)
    order: dict[StepPath, tuple[int, ...]] = {(): ()}
    for place, path in enumerate(sorted(steps, key=lambda p: (len(p), -whole[p].energy.energy_j))):
        if path:
            order[path] = (*order[path[:-1]], place)
    for path in sorted(steps, key=order.__getitem__)[1:]:
        step = steps[path]
        counts = {"runs": step.runs, "per_unit": costs(step.units), **_OF_WHOLE_RUNS}
        yield path, _with_amount(total, step.own, **counts), whole[path]
    yield (), _with_amount(total, steps[()].own, per_unit={}), steps[()].own
