"""Finding the distributed jobs of which a report lacks some ranks."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise

from msgspec import structs

from wattprint.runlog.overlap import CountedRun
from wattprint_core.caveats import caveat_codes
from wattprint_core.notice import Notice
from wattprint_core.option_names import option

_MAX_NAMED = 5


class MissingRanks:
    """The jobs of which some ranks are not logged."""

    def __init__(self) -> None:
        self._named: list[Notice] = []
        self._jobs = 0

    def noted(self, counted: Sequence[CountedRun]) -> Sequence[CountedRun]:
        """Give the caveat to the ranks that are logged, so that each group with one has it."""
        logged: dict[tuple[str, int], set[int]] = defaultdict(set)
        for entry, _ in counted:
            if (job := entry.job) and job.rank is not None and job.ranks:
                logged[job.id, job.ranks].add(job.rank)
        # A job that was imported is whole, however few of its ranks were tracked.
        whole = {entry.job.id for entry, _ in counted if entry.job and entry.is_allocation}
        incomplete = set()
        for (name, size), ranks in logged.items():
            if len(ranks) < size and name not in whole:
                incomplete.add(name)
                self._jobs += 1
                if self._jobs <= _MAX_NAMED:
                    self._named.append(_missing_ranks(name, size, ranks))
        return [
            (structs.replace(entry, caveats=caveat_codes((*entry.caveats, "ranks_missing"))), part)
            if entry.job and entry.job.id in incomplete
            else (entry, part)
            for entry, part in counted
        ]

    def notices(self) -> Iterator[Notice]:
        yield from self._named
        if (more := self._jobs - _MAX_NAMED) > 0:
            advice = f"`{option('job')}` shows one at a time."
            yield Notice("ranks_missing", f"{more:,} more jobs lack ranks. {advice}")


def _missing_ranks(name: str, size: int, ranks: set[int]) -> Notice:
    edges = pairwise([-1, *sorted(ranks), size])
    gaps = [range(low + 1, high) for low, high in edges if high > low + 1]
    named = [f"{gap[0]}-{gap[-1]}" if gap[1:] else str(gap[0]) for gap in gaps[:_MAX_NAMED]]
    numbers = ", ".join([*named, "..."] if len(gaps) > _MAX_NAMED else named)
    return Notice(
        "ranks_missing",
        f"Job {name} lacks {size - len(ranks):,} of its {size:,} ranks ({numbers}), so its "
        "total may be too low. Track every rank, and give every node's log.",
    )
