"""What a meter read in all, from its readings over windows that overlap."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable

from wattprint.runlog.entry import WholeReading

MOST_TIMES_MEAN = 2.0
"""The end of a window that no other covers is taken to draw at most this times its mean power."""


class MeterWindow:
    """A meter's reading between two times, and how much of it other windows have read."""

    __slots__ = ("_at_s", "_free_s", "_overlap_j", "end_s", "reading", "start_s", "wall_s")

    def __init__(self, start_s: float, end_s: float, reading: WholeReading) -> None:
        self.start_s, self.end_s, self.reading = start_s, end_s, reading
        self.wall_s = end_s - start_s
        self._at_s, self._free_s, self._overlap_j = start_s, 0.0, 0.0

    def advance(self, to_s: float, cover: "MeterWindow | None") -> None:
        """Note which other window, if any, has read the same devices since the last such call."""
        seconds, self._at_s = to_s - self._at_s, to_s
        if cover is None:
            self._free_s += seconds
        elif seconds:
            self._overlap_j += seconds * _overlap_w(self, cover)

    def added_j(self) -> float:
        most_j = MOST_TIMES_MEAN * self.reading.energy_j / self.wall_s * self._free_s
        return max(min(self.reading.energy_j - self._overlap_j, most_j), 0.0)


class _OpenWindows:
    """The windows on one set of devices that are open at a moment, each by its place in line."""

    __slots__ = ("narrower", "places", "wider")

    def __init__(self) -> None:
        self.places: list[int] = []
        self.wider: list[list[int]] = []
        """The `places` of each set that holds these devices and more, the largest first."""
        self.narrower: list[_OpenWindows] = []

    def advance(self, line: list[MeterWindow], to_s: float, first: int, stop: int) -> None:
        """Advance some of them. The last of a wider set covers each, or else the one before it."""
        wider = next(filter(None, self.wider), None)
        for at, place in enumerate(self.places[first:stop], first):
            cover = line[wider[-1]] if wider else line[self.places[at - 1]] if at else None
            line[place].advance(to_s, cover)


def read_in_all_j(windows: Iterable[MeterWindow]) -> float:
    """Return the energy over the time that any window covers.

    It is exact for windows that lie within one another. A log does not say when in a window the
    energy was drawn, so one that reaches beyond those with more devices or time adds an estimate.
    """
    line = [window for window in windows if window.wall_s > 0]
    line.sort(key=lambda window: (-len(window.reading.devices), -window.wall_s))
    by_devices = _nested_sets(window.reading.devices for window in line)
    edges = [(window.start_s, place) for place, window in enumerate(line)]
    edges += [(window.end_s, place) for place, window in enumerate(line)]
    for moment_s, place in sorted(edges):
        same = by_devices[line[place].reading.devices]
        at, ends = bisect_left(same.places, place), moment_s == line[place].end_s
        # Only the window itself, the next in line and those on fewer devices change their cover.
        same.advance(line, moment_s, at, at + 1 + ends)
        for fewer in same.narrower if at + ends == len(same.places) else ():
            fewer.advance(line, moment_s, 0, len(fewer.places))
        same.places[at : at + ends] = [] if ends else [place]
    return sum(window.added_j() for window in line)


def _nested_sets(largest_first: Iterable[frozenset[str]]) -> dict[frozenset[str], _OpenWindows]:
    by_devices = {devices: _OpenWindows() for devices in dict.fromkeys(largest_first)}
    holders: dict[str, list[frozenset[str]]] = defaultdict(list)
    for devices, fewer in by_devices.items():
        for more in holders[min(devices)]:
            if more > devices:
                fewer.wider.append(by_devices[more].places)
                by_devices[more].narrower.append(fewer)
        for device in devices:
            holders[device].append(devices)
    return by_devices


def _overlap_w(first: MeterWindow, second: MeterWindow) -> float:
    """Return the lower mean power, or idle power if neither run saw any of the other's work."""
    first_j, second_j = first.reading.idle_if_alone_j, second.reading.idle_if_alone_j
    if first_j is None or second_j is None:
        first_j, second_j = first.reading.energy_j, second.reading.energy_j
    return min(first_j / first.wall_s, second_j / second.wall_s)
