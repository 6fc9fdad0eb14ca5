"""Finding the runs whose figures bear on one another, from a few numbers for each.

Runs are related if they have the same id or job, or overlapped on a host. Names are compared by
their hashes. A collision only puts two runs into one set, where they are compared in full.
"""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from wattprint.runlog.quick_line import QuickLine
from wattprint_core.formats.tracked_result import TrackedResult

_ROUNDING_S = 1e-6
_NO_UPTIME = (0.0, 0.0)


class RelatedRuns:
    """The sets of related runs. A run is known by its row, which counts those added before it."""

    def __init__(self) -> None:
        self._names, self._times = array("q"), array("d")
        self._sharing = array("q")
        """Pairs of a row, and the id of an older run that it names."""

    def __len__(self) -> int:
        return len(self._names) // 3

    def add(self, run: QuickLine | TrackedResult) -> None:
        for older in run.shared_j:
            self._sharing.fromlist([len(self), hash(older)])
        job = hash(run.job.id) or 1 if run.job else 0
        self._names.fromlist([hash(run.id), job, hash(run.host or run.node)])
        self._times.fromlist([run.started_unix_s, run.ended_unix_s, *(run.uptime_s or _NO_UPTIME)])

    @property
    def starts_unix_s(self) -> Sequence[float]:
        return memoryview(self._times)[::4]

    @property
    def ends_unix_s(self) -> Sequence[float]:
        return memoryview(self._times)[1::4]

    def leaders(self) -> "array[int]":
        """Return for each row the first row of its set, or -1 if it is related to no other."""
        leaders = array("l", [-1]) * len(self)

        def leader(row: int) -> int:
            while (above := leaders[row]) not in (-1, row):
                leaders[row] = leaders[above]
                row = above
            return row

        for pair in self._links():
            first, second = sorted(map(leader, pair))
            leaders[first] = leaders[second] = first
        for row, above in enumerate(leaders):
            if above >= 0:
                leaders[row] = leaders[above]  # That is an earlier row, and so is settled.
        return leaders

    def _links(self) -> Iterator[tuple[int, int]]:
        ids, jobs, hosts = (memoryview(self._names)[column::3] for column in range(3))
        for names in (ids, jobs):
            for rows in _rows_by_name(names):
                yield from pairwise(rows)
        named = set(self._sharing[1::2])
        rows_by_id = {name: row for row, name in enumerate(ids) if name in named} if named else {}
        for row, older in zip(self._sharing[::2], self._sharing[1::2], strict=True):
            yield row, rows_by_id.get(older, row)
        clocks = [memoryview(self._times)[column::4] for column in range(4)]
        for rows in _rows_by_name(hosts):
            yield from _overlaps(rows, *clocks[:2])
            yield from _overlaps(rows, *clocks[2:])  # The wall clock may have been set.


def _rows_by_name(names: Sequence[int]) -> Iterable[Sequence[int]]:
    """Return the rows of each name that several have. 0 is no name."""
    seen: set[int] = set()
    repeated = {name for name in filter(None, names) if name in seen or seen.add(name)}  # type: ignore[func-returns-value]
    del seen
    rows: dict[int, array[int]] = defaultdict(lambda: array("l"))
    for row, name in enumerate(names if repeated else ()):
        if name in repeated:
            rows[name].append(row)
    return rows.values()


def _overlaps(
    rows: Sequence[int], starts_s: Sequence[float], ends_s: Sequence[float]
) -> Iterator[tuple[int, int]]:
    """Pair each row that begins before an earlier one has ended with the row before it.

    Runs that merely touch are not paired, unless one is an instant, which the other can hold.
    """
    before, until_s = -1, float("-inf")
    for row in sorted(rows, key=starts_s.__getitem__):
        start_s, end_s = starts_s[row], ends_s[row]
        if not end_s:
            continue  # It has no uptime.
        margin_s = -_ROUNDING_S if end_s - start_s > 4 * _ROUNDING_S else 2 * _ROUNDING_S
        if start_s - margin_s < until_s:
            yield before, row
        before, until_s = row, max(until_s, end_s + margin_s)
