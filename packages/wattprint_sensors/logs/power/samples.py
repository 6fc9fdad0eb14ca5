"""A power log's samples, and the recorder through which each tool's reader gathers them."""

from array import array
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import tzinfo
from pathlib import Path

from wattprint_core.errors import InputError
from wattprint_core.notice import Notice
from wattprint_core.option_names import option
from wattprint_core.parsing.times import log_time_reader

MAX_WATTS = 1e4
MAX_SERIES = 4096
_STEP_BACK_S = 1.0
"""The largest step back that is taken for a time server's correction."""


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


def impossible_watts(watts: float) -> str:
    return f"no device draws {watts:g} W. Correct the row, or put the unit in the header."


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
        self._dated = False

    def add(
        self, line: int, device: str, stamp: str | None, watts: Mapping[str, float | None]
    ) -> None:
        """Record one row's watts by field. None is a missing reading."""
        time_s = self._time_s(line, device, stamp)
        for name, value in watts.items():
            if value is None:
                self._missing[device, name] += 1
                continue
            if not 0 <= value <= MAX_WATTS:
                raise self._error(line, impossible_watts(value))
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
        if not self._series:
            raise InputError(
                f"{self.path} holds no power reading. "
                "If every value is [N/A], this device does not report its power."
            )
        notices = tuple(self._doubts())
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
