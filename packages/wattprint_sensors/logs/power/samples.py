"""A log's samples: watts over time, for each device and field."""

import re
from array import array
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from wattprint_core.errors import InputError
from wattprint_core.notice import Notice

MAX_WATTS = 1e4
MAX_SERIES = 4096
_STEP_BACK_S = 1.0
"""Time servers correct a clock by less than this."""
_SECONDS = re.compile(r"(?<=\d:\d\d:)[0-5]\d(?:[.,]\d+)?")

ReadTime = Callable[[str], Sequence[float]]
"""The Unix times that a text can mean: none if it is no time, two where the clocks go back."""


@dataclass(frozen=True)
class PowerSeries:
    device: str
    """A GPU's index or other identifier, or a rail's name."""
    field: str
    times_s: Sequence[float]
    watts: Sequence[float]


@dataclass(frozen=True)
class PowerLog:
    tool: str
    domain: str
    series: tuple[PowerSeries, ...]
    summed: tuple[PowerSeries, ...]
    """Those that make up the total. None of them contains another."""
    dated: bool
    """Whether the times are Unix times, or only count from the first sample."""
    notices: tuple[Notice, ...] = ()


class Recorder:
    """Gathers samples in the order of the file. With `interval_s`, that sets their pace."""

    def __init__(self, path: Path, read_time: ReadTime, interval_s: float | None) -> None:
        self._path, self._interval_s = path, interval_s
        self._read_time = lru_cache(maxsize=16)(read_time)
        self._series: dict[tuple[str, str], tuple[array[float], array[float]]] = {}
        self._clocks: dict[str, tuple[int, float, float]] = {}
        """By device: how many samples it has had, and its first and latest timestamp."""
        self._missing: Counter[tuple[str, str]] = Counter()
        self.dated = False

    def add(
        self, line: int, device: str, stamp: str | None, watts: dict[str, float | None]
    ) -> None:
        time_s = self._time_s(line, device, stamp)
        for field, value in watts.items():
            if value is None:
                self._missing[device, field] += 1
                continue
            if not 0 <= value <= MAX_WATTS:
                raise self._error(line, f"no device draws {value:g} W. Correct or delete the row.")
            if (device, field) not in self._series:
                if len(self._series) == MAX_SERIES:
                    raise self._error(line, f"over {MAX_SERIES} devices and fields. Split the log.")
                self._series[device, field] = array("d"), array("d")
            times_s, values = self._series[device, field]
            times_s.append(time_s)
            values.append(value)

    def series(self) -> tuple[PowerSeries, ...]:
        if not self._series:
            raise InputError(
                f"{self._path} holds no power reading. "
                "If every value is [N/A], this device does not report its power."
            )
        return tuple(PowerSeries(*key, *columns) for key, columns in self._series.items())

    def notices(self) -> list[Notice]:
        found = []
        if silent := self._clocks.keys() - {device for device, _ in self._series}:
            found.append(
                Notice(
                    "device_left_out",
                    f"The total leaves out {', '.join(sorted(silent))}, with no reading.",
                )
            )
        if missing := sum(self._missing[key] for key in self._series):
            found.append(
                Notice(
                    "readings_missing",
                    f"Power values missing: {missing:,}. Their neighbours bridge them.",
                )
            )
        count, first_s, last_s = max(self._clocks.values())
        if self._interval_s and self.dated and count > 1:
            nominal_s = (count - 1) * self._interval_s
            if abs(last_s - first_s - nominal_s) > max(1, 0.02 * nominal_s):
                found.append(
                    Notice(
                        "interval_mismatch",
                        f"--interval makes the log {nominal_s:.4g} s long, but its timestamps span "
                        f"{last_s - first_s:.4g} s. Drop --interval to go by them.",
                    )
                )
        return found

    def _time_s(self, line: int, device: str, stamp: str | None) -> float:
        count, first_s, last_s = self._clocks.get(device, (0, 0.0, 0.0))
        if stamp is not None:
            self.dated = True
            last_s = self._stamp_s(line, stamp, last_s)
            first_s = first_s if count else last_s
        elif count and not self._interval_s:
            raise self._error(
                line, "it has no timestamp. Give the time between samples, as in --interval 1000ms."
            )
        self._clocks[device] = count + 1, first_s, last_s
        return first_s + count * self._interval_s if self._interval_s else last_s

    def _stamp_s(self, line: int, stamp: str, last_s: float) -> float:
        minute, seconds = stamp[:60], 0.0
        if found := _SECONDS.search(minute):  # reading a date is slow, so do it once a minute
            seconds = float(found[0].replace(",", "."))
            minute = f"{minute[: found.start()]}00{minute[found.end() :]}"
        known = found or (":" not in stamp and stamp.replace(".", "").isdecimal())
        if not known or not (starts_s := self._read_time(minute)):
            raise self._error(
                line,
                f"{stamp[:40]!r} is not a date and time with seconds, such as "
                "2026/03/14 09:26:53.120, or the clocks skipped it. Use the log as its tool "
                "wrote it, with --timezone if it comes from another zone.",
            )
        for start_s in starts_s:
            if start_s + seconds >= last_s - _STEP_BACK_S:
                return max(start_s + seconds, last_s)
        raise self._error(
            line,
            f"the time goes back to {stamp}. Put the oldest row first, and keep each machine's "
            "log apart. If the clocks changed there, name the log's zone with --timezone.",
        )

    def _error(self, line: int, problem: str) -> InputError:
        return InputError(f"{self._path}, row {line}: {problem}")
