"""The schedule, which picks the most informative run that still fits the time. It does no I/O."""

import math
import random
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from wattprint_collector.settings import Settings
from wattprint_collector.workloads.catalogue import IDLE_VARIANT
from wattprint_collector.workloads.variant import Variant
from wattprint_core.run import FLAG, IDLE, Run
from wattprint_core.statistics import student_t

REPEATS = 3
MAX_PAIR_REPEATS = 10
CONVERGED_WITHIN = 0.025
"""A mean has converged when its 95% interval is within this fraction of it."""

_ESSENTIAL = 6
"""The number of workloads, from the top of the list, that run before the others."""
_BACKGROUND_PER_S = 1e5
"""An event that is rarer than this is the system's noise, and never settles."""

Pair = tuple[Variant, Variant, Variant]


@dataclass(frozen=True)
class JournalEntry:
    """The outcome of one scheduled run, which is one line of the journal."""

    workload: str
    variant: str
    cost_s: float
    """The time that it took of the budget, with set-up and retakes."""
    takes: int = 1
    run: Run | None = None
    """The measurement, or None if the workload crashed or hung."""
    steps: Mapping[str, int] = field(default_factory=dict)
    started_unix_s: float = 0.0
    hung: bool = False
    out_of_memory: bool = False
    """Whether the variant did not fit in memory. Its workload's others stay in the plan."""


@dataclass(frozen=True)
class Slot:
    """One run that a full calibration would make."""

    variant: Variant
    repeat: int
    """The number of the repeat, from 0, which picks the group of events."""
    until_converged: str | None = None
    """The compound whose pair this run serves, if it is needed only until that pair converges."""


def order_slots(
    workloads: Sequence[Sequence[Variant]], pairs: Sequence[Pair], groups: int, seed: int
) -> list[Slot]:
    """List every run of a full calibration, in blocks of falling worth, each block shuffled."""
    shuffle = random.Random(seed).shuffle
    slots, seen = [], set()
    for block in _blocks(workloads, pairs, groups):
        shuffle(block)
        for slot in block:
            if (slot.variant.name, slot.repeat) not in seen:
                slots.append(slot)
                if slot.until_converged is None:
                    seen.add((slot.variant.name, slot.repeat))
    return slots


def _blocks(
    workloads: Sequence[Sequence[Variant]], pairs: Sequence[Pair], groups: int
) -> Iterator[list[Slot]]:
    def tier(rank: int, repeats: Iterable[int]) -> Iterator[list[Slot]]:
        for repeat in repeats:
            yield [Slot(variants[rank], repeat) for variants in workloads if rank < len(variants)]

    def rounds(which: Sequence[Pair], repeats: Iterable[int]) -> Iterator[list[Slot]]:
        for repeat in repeats:
            extra = repeat >= REPEATS * groups
            yield [Slot(v, repeat, pair[2].name if extra else None) for pair in which for v in pair]

    repeats, pair_repeats = max(REPEATS, groups), REPEATS * groups
    yield [Slot(variants[0], 0) for variants in workloads[:_ESSENTIAL]]
    yield from tier(0, range(groups))  # every workload, with every event
    yield from tier(1, [0])  # at another size and load
    yield from rounds(pairs[:1], range(pair_repeats))
    yield from tier(0, range(max(2, groups)))
    yield from rounds(pairs[1:], range(groups))
    yield from tier(1, range(max(2, groups)))
    yield from rounds(pairs[1:], range(pair_repeats))
    later_ranks = range(2, max(map(len, workloads), default=0))
    later = [
        *tier(0, [repeats - 1]),
        *tier(1, [repeats - 1]),
        *(block for rank in later_ranks for block in tier(rank, range(groups))),
        *(block for rank in later_ranks for block in tier(rank, range(groups, repeats))),
    ]
    converging = list(rounds(pairs, range(pair_repeats, MAX_PAIR_REPEATS * groups)))
    for index in range(max(len(later), len(converging))):  # in turns, so that neither starves
        yield from converging[index : index + 1] + later[index : index + 1]


def has_converged(runs: Sequence[Run]) -> bool:
    """Return whether the repeats of one variant pin down the mean of each feature and energy."""
    samples = defaultdict(list)
    for run in runs:
        if FLAG not in run.tags:
            for name, value in (*run.features.items(), *run.energy_j.items()):
                samples[name].append(value)
    if not samples:
        return False
    noise = _BACKGROUND_PER_S * statistics.fmean(samples["wall_s"])
    counts = {name for run in runs for name in run.features} - {"wall_s", "cpu_s"}
    for name, values in samples.items():
        if len(values) < REPEATS:
            return False
        mean = statistics.fmean(values)
        standard_error = statistics.stdev(values) / math.sqrt(len(values))
        too_wide = student_t(len(values) - 1, 0.95) * standard_error > CONVERGED_WITHIN * mean
        if too_wide and not (name in counts and mean < noise):
            return False
    return True


class Schedule:
    """The runs that are made and those that remain.

    It depends only on the settings and the entries so far, so replaying a journal restores it.
    """

    def __init__(
        self,
        settings: Settings,
        workloads: Sequence[Sequence[Variant]],
        pairs: Sequence[Pair],
        slots: Sequence[Slot] = (),
    ) -> None:
        self.settings = settings
        self.pairs = pairs
        self.variants = [variant for group in (*workloads, *pairs) for variant in group]
        self.entries: list[JournalEntry] = []
        self.spent_s = 0.0
        self.steps = dict(settings.earlier.steps)
        self.converged = set(settings.earlier.tight)
        self.failed: dict[str, str] = {}
        self.repeats = Counter(settings.earlier.repeats)
        self._slots = slots or order_slots(
            workloads, pairs, len(settings.event_groups), settings.seed
        )
        self._costs_s: dict[str, float] = {}
        self._overheads_s: dict[str, float] = {}
        self._slowness = 1.0

    def record(self, entry: JournalEntry) -> None:
        self.entries.append(entry)
        self.spent_s += entry.cost_s
        if entry.out_of_memory:
            self.failed[entry.variant] = "out of memory"
            return
        if entry.run is None:
            self.failed[entry.workload] = "hung" if entry.hung else "crashed"
            return
        self.repeats[entry.variant] += 1
        self.steps |= entry.steps
        self._costs_s[entry.variant] = entry.cost_s / entry.takes
        # Whatever outlasts the planned window, such as a long command, counts as overhead.
        planned_s = sum(map(self.settings.window_s, entry.steps))
        self._overheads_s[entry.workload] = max(entry.cost_s / entry.takes - planned_s, 0)
        ratios = [
            self._overheads_s[variant.workload] / self._guess_s(variant)
            for variant in {v.workload: v for v in self.variants}.values()
            if variant.workload in self._overheads_s and not variant.tasks[0].external
        ]
        self._slowness = statistics.median(ratios) if len(ratios) >= REPEATS else 1.0
        for pair in self.pairs:
            if all(has_converged(self.runs_of(variant.name)) for variant in pair):
                self.converged.add(pair[2].name)

    def runs_of(self, variant: str) -> list[Run]:
        return [entry.run for entry in self.entries if entry.run and entry.variant == variant]

    def has_workload_run(self) -> bool:
        return any(entry.run and entry.workload != IDLE for entry in self.entries)

    def cost_s(self, variant: Variant) -> float:
        """Return the time that a run of this variant is expected to take, with its set-up."""
        if variant.name in self._costs_s:
            return self._costs_s[variant.name]
        windows_s = sum(self.settings.window_s(task.name) for task in variant.tasks)
        guess_s = self._guess_s(variant) * self._slowness
        return windows_s + self._overheads_s.get(variant.workload, guess_s)

    def wanted(self) -> list[Slot]:
        """List the runs that are still worth making, whatever the time left."""
        pending: dict[tuple[str, int], Slot] = {}
        for slot in self._slots:
            variant = slot.variant
            names = (variant.workload, variant.name, *variant.parts)
            broken = not self.failed.keys().isdisjoint(names)
            done = slot.repeat < self.repeats[variant.name]
            if not (broken or done or slot.until_converged in self.converged):
                pending.setdefault((variant.name, slot.repeat), slot)
        return list(pending.values())

    def forecast(self) -> list[Variant]:
        """List the runs that are expected to fit, in order, idle ones included."""
        idle_s, idles = self.cost_s(IDLE_VARIANT), self._idle_runs()
        idles_done = len(self.runs_of(IDLE))
        left_s = self.settings.budget_s - self.spent_s - idle_s * max(idles - idles_done, 1)
        fitting, wanted = [], self.wanted()
        for slot in wanted:
            if self.cost_s(slot.variant) <= left_s:
                left_s -= self.cost_s(slot.variant)
                fitting.append(slot.variant)
        if not fitting and self.entries and not self.has_workload_run():
            fitting = [slot.variant for slot in wanted[:1]]  # a late bundle is better than none
        if idles_done >= idles and self.entries[-1].workload == IDLE and not fitting:
            return []
        at_s = self.spent_s
        end_s = at_s + sum(map(self.cost_s, fitting)) + idle_s * (idles - idles_done - 1)
        runs = []
        for variant in fitting:
            middle_s = at_s + self.cost_s(variant) / 2
            if idles_done < idles - 1 and middle_s >= end_s * idles_done / (idles - 1):
                runs.append(IDLE_VARIANT)
                idles_done, at_s = idles_done + 1, at_s + idle_s
            runs.append(variant)
            at_s += self.cost_s(variant)
        return runs + [IDLE_VARIANT] * max(idles - idles_done, 1)

    def left_out(self, planned: Iterable[Variant] = ()) -> dict[str, int]:
        """Count, for each variant, its runs that are neither made nor `planned`."""
        wanted = Counter(slot.variant.name for slot in self.wanted() if not slot.until_converged)
        return dict(wanted - Counter(variant.name for variant in planned))

    def _guess_s(self, variant: Variant) -> float:
        """Guess the time outside the measured window, for a workload that has not run yet."""
        return variant.set_up_s + self.settings.warm_s * len(variant.tasks)

    def _idle_runs(self) -> int:
        """Return the number of idle runs: three, or more to cover many groups of events."""
        affordable = int(self.settings.budget_s / 20 / self.settings.run_s)
        return max(3, min(len(self.settings.event_groups), affordable) | 1)
