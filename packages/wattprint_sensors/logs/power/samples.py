"""A power log's samples, and the recorder through which each tool's reader gathers them."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import tzinfo
from pathlib import Path

from wattprint_core.errors import InputError
from wattprint_core.notice import Notice
from wattprint_core.option_names import option
from wattprint_core.parsing.times import log_time_reader
from wattprint_core.readings import is_plausible_w

MAX_SERIES = 4096
_STEP_BACK_S = 1.0
"""The largest step back that is taken for a time server's correction."""

Sample = tuple[str, float | None, str, float | None]
"""A field, its watts or None, the domain that sets its ceiling, and the device's power limit."""


@dataclass(frozen=True)
class PowerSeries:
    """The watts of one device and field over time."""

    times_s: Sequence[float]
    watts: Sequence[float]
    device: str = ""
    """A GPU's index or other identifier, or a rail's name."""
    field: str = ""


@dataclass(frozen=True)
class Trimmed:
    """The idle time that was cut from a log's two ends."""

    lead_in_s: float
    tail_s: float
    idle_w: float
    """The sum of each summed device's lowest power."""


@dataclass(frozen=True)
class PowerLog:
    """All the series in one tool's log, and which of them to add."""

    tool: str
    domain: str
    series: tuple[PowerSeries, ...]
    summed: tuple[PowerSeries, ...]
    """The series that make up the total. None of them contains another."""
    dated: bool
    """Whether the times are Unix times, or only count from the first sample."""
    interval_s: float | None
    """The time between samples, if that was given in place of the timestamps."""
    notices: tuple[Notice, ...]
    trimmed: Trimmed | None = None

    def with_notices(self, *notices: Notice) -> "PowerLog":
        return replace(self, notices=(*self.notices, *notices))


class Implausible:
    """The readings of one series that cannot be real. A few are passed over, and most refused."""

    def __init__(self) -> None:
        self.count, self._first = 0, ""

    def rejects(self, line: int, watts: float, domain: str, limit_w: float | None = None) -> bool:
        if is_plausible_w(watts, domain, limit_w=limit_w):
            return False
        if not self.count:
            device = f"device with a limit of {limit_w:g} W" if limit_w else "device"
            self._first = f"row {line}: no {device} draws {watts:,.7g} W."
        self.count += 1
        return True

    def notices(self, path: Path, usable: int) -> list[Notice]:
        """Return the warning, if any. Raise an error unless more readings than these are usable."""
        if not self.count:
            return []
        if self.count >= usable:
            advice = "Correct the row, or put the unit in the header."
            raise InputError(f"{path}, {self._first} {advice}")
        text = f"Power values left out as impossible: {self.count:,}. The first is in {self._first}"
        return [Notice("reading_implausible", text)]


def unreadable_time(stamp: str) -> str:
    return (
        f"{stamp[:40]!r} is not a clock time with seconds, or the clocks skipped it. "
        "Write it like 2026-03-14T09:26:53Z, or as Unix time with all its digits."
    )


@dataclass
class Recorder:
    """A collector of samples in the order of the file, which checks their times and watts."""

    path: Path
    zone: tzinfo | None
    interval_s: float | None

    def __post_init__(self) -> None:
        self._read_time = log_time_reader(self.zone)
        self._series: dict[tuple[str, str], tuple[array[float], array[float]]] = {}
        self._clocks: dict[str, tuple[int, float, float]] = {}
        """Each device's count of samples, and its first and latest timestamp."""
        self._missing: Counter[tuple[str, str]] = Counter()
        self._implausible: defaultdict[tuple[str, str], Implausible] = defaultdict(Implausible)
        self._dated = False

    def add(self, line: int, device: str, stamp: str | None, samples: Iterable[Sample]) -> None:
        """Record one row's samples."""
        time_s = self._time_s(line, device, stamp)
        for name, value, domain, limit_w in samples:
            if value is None:
                self._missing[device, name] += 1
                continue
            if self._implausible[device, name].rejects(line, value, domain, limit_w):
                continue
            if (device, name) not in self._series:
                if len(self._series) == MAX_SERIES:
                    raise self._error(line, f"over {MAX_SERIES} devices and fields. Split the log.")
                self._series[device, name] = array("d"), array("d")
            times_s, values = self._series[device, name]
            times_s.append(time_s)
            values.append(value)

    def series(self) -> tuple[PowerSeries, ...]:
        return tuple(PowerSeries(*columns, *key) for key, columns in self._series.items())

    def log(self, tool: str, domain: str, summed: Sequence[PowerSeries]) -> PowerLog:
        """Return what was recorded as a tool's log, in which `summed` makes up the total."""
        implausible = [
            notice
            for key, values in self._implausible.items()
            for notice in values.notices(self.path, len(self._series.get(key, ((), ()))[1]))
        ]
        if not self._series:
            raise InputError(
                f"{self.path} holds no power reading. "
                "If every value is [N/A], this device does not report its power."
            )
        notices = (*implausible, *self._doubts())
        return PowerLog(
            tool, domain, self.series(), tuple(summed), self._dated, self.interval_s, notices
        )

    def _doubts(self) -> Iterator[Notice]:
        if silent := sorted(self._clocks.keys() - {device for device, _ in self._series}):
            text = f"The total leaves out {', '.join(silent)}, with no reading."
            yield Notice("device_left_out", text)
        if missing := sum(self._missing[key] for key in self._series):
            text = f"Power values missing: {missing:,}. Their neighbours bridge them."
            yield Notice("readings_missing", text)
        count, first_s, last_s = max(self._clocks.values())
        if self.interval_s and self._dated and count > 1:
            nominal_s = (count - 1) * self.interval_s
            if abs(last_s - first_s - nominal_s) > max(1, 0.02 * nominal_s):
                yield Notice(
                    "interval_mismatch",
                    f"{option('interval')} makes the log {nominal_s:.4g} s long, but its "
                    f"timestamps span {last_s - first_s:.4g} s. Drop it to go by them.",
                )

    def _time_s(self, line: int, device: str, stamp: str | None) -> float:
        count, first_s, last_s = self._clocks.get(device, (0, 0.0, 0.0))
        if stamp is not None:
            self._dated = True
            last_s = self._stamp_s(line, stamp, last_s)
            first_s = first_s if count else last_s
        elif count and not self.interval_s:
            advice = f"Give the time between samples, as in {option('interval', '1000ms')}."
            raise self._error(line, f"it has no timestamp. {advice}")
        self._clocks[device] = count + 1, first_s, last_s
        return first_s + count * self.interval_s if self.interval_s else last_s

    def _stamp_s(self, line: int, stamp: str, last_s: float) -> float:
        if not (times_s := self._read_time(stamp)):
            advice = f"Name another zone with {option('timezone')}."
            raise self._error(line, f"{unreadable_time(stamp)} {advice}")
        for time_s in times_s:  # the order of the rows settles an hour that the clocks repeat
            if time_s >= last_s - _STEP_BACK_S:
                return max(time_s, last_s)
        raise self._error(
            line,
            f"the time goes back to {stamp}. Put the oldest row first, and keep each machine's "
            f"log apart. If the clocks changed there, name its zone with {option('timezone')}.",
        )

    def _error(self, line: int, problem: str) -> InputError:
        return InputError(f"{self.path}, row {line}: {problem}")
