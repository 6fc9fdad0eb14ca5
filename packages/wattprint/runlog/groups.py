"""Dividing a report's runs into groups, which add up to its total."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from wattprint.runlog.nesting import Amount, Nesting
from wattprint.runlog.selection import Grouping, Zone, group_key
from wattprint.runlog.step_totals import StepAdder, StepSums, inclusive
from wattprint.runlog.step_tree import StepPath
from wattprint.runlog.totals import RunTotals, add_up, rank_time_factors
from wattprint.runlog.unit_costs import costs, unit_sums
from wattprint_core.notice import Notice

PATH_SEPARATOR = " > "
_OF_WHOLE_RUNS = {"unfinished": 0, "failed": 0, "terminated": 0, "exited": 0}
_OF_WHOLE_RUNS |= {"counted_elsewhere_j": 0, "merged_j": 0, "overlap_j": 0}


class Group(NamedTuple):
    """The runs that have the same cells in the grouping columns."""

    key: tuple[str, ...]
    total: RunTotals
    steps: StepSums | None = None
    """Their steps, if the report is by step."""


def make_groups(nesting: Nesting, by: Grouping, zone: Zone) -> tuple[list[Group], list[Notice]]:
    """Return the groups in the order to show them, and any warnings about their steps."""
    key_of, members = group_key(by.columns, zone), defaultdict(list)
    for index, (entry, _) in enumerate(nesting.counted):
        members[key_of(entry)].append(index)
    groups, notices = [], []
    owns: dict[int, tuple[int, Amount]] = {}
    for number, (key, indices) in enumerate(members.items()):
        total = add_up([nesting.counted[index] for index in indices])
        if by.credits_inner_runs:
            amounts = _own_amounts(nesting, indices)
            total = _with_own_amounts(total, nesting, indices, Amount.sum(amounts))
            if by.steps:
                owns |= {i: (number, own) for i, own in zip(indices, amounts, strict=True)}
        if per_unit := costs(unit_sums(nesting, indices)):
            total = replace(total, per_unit=per_unit)
        groups.append(Group(key, total))
    if by.steps:
        adder = StepAdder(nesting, owns)
        groups = [group._replace(steps=adder.groups[n]) for n, group in enumerate(groups)]
        notices = list(adder.notices())
    if not by.in_time_order:
        groups.sort(key=lambda group: (-group.total.energy_j, -group.total.counted_elsewhere_j))
    return groups, notices


def all_steps(nesting: Nesting) -> tuple[StepSums, list[Notice]]:
    """Return the steps of all the runs together, and any warnings about them."""
    amounts = _own_amounts(nesting, range(len(nesting.counted)))
    adder = StepAdder(nesting, {index: (0, own) for index, own in enumerate(amounts)})
    return adder.groups[0], list(adder.notices())


def _own_amounts(nesting: Nesting, indices: Sequence[int]) -> list[Amount]:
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
    return replace(total, **vars(amount.energy), wall_s=amount.wall_s, co2e_g=amount.co2e_g, **more)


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
