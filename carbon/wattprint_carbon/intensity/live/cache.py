"""The disk cache of a grid service's figures, for other processes and later days.

A cache that cannot be read is empty, and one that cannot be written is skipped.
"""

import encodings.utf_8_sig  # noqa: F401 (or the fetching thread would import it)
import hashlib
import json
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from wattprint_carbon.intensity.live.lease import CLOCK_SKEW_S, Lease
from wattprint_carbon.intensity.series import IntensitySeries, Point
from wattprint_core import serialization
from wattprint_core.errors import InputError
from wattprint_core.files import MIB, read_text, write_atomic
from wattprint_core.parsing.units import DAY_S

FRESH_S = 15 * 60.0
SETTLED_S = 2 * DAY_S
"""The age at which a figure is final. Services revise theirs for about this long."""
LIMIT_POINTS = 30_000

_FORMAT = "grid-cache"
T = TypeVar("T")


@dataclass(frozen=True)
class Fetch:
    """A span of time that a service was asked about, and when."""

    start_s: float
    end_s: float
    at_s: float
    refusal: str | None = None
    """The service's reason, if it turned down one of the fetch's requests."""

    def is_current(self, now_s: float) -> bool:
        settled = self.end_s < self.at_s - SETTLED_S and self.refusal is None
        return settled or self.is_fresh(now_s)

    def is_fresh(self, now_s: float) -> bool:
        return -CLOCK_SKEW_S < now_s - self.at_s < FRESH_S


@dataclass(frozen=True)
class FetchedSeries:
    """The figures that a service has given, and the fetches that brought them."""

    series: IntensitySeries = field(default_factory=IntensitySeries)
    fetches: tuple[Fetch, ...] = ()

    def covering(self, start_s: float, end_s: float, now_s: float) -> Fetch | None:
        """Return a fetch that makes another for this span needless.

        An old fetch does so only where there are figures, since a service may fill a gap later.
        """
        for fetch in reversed(self.fetches):
            if not (fetch.start_s <= start_s and end_s <= fetch.end_s and fetch.is_current(now_s)):
                continue
            if (
                fetch.is_fresh(now_s)
                or self.series.mean(start_s, max(end_s, start_s + 1)) is not None
            ):
                return fetch
        return None

    def merged_with(self, other: "FetchedSeries") -> "FetchedSeries":
        """Combine two copies. The one with the later fetch wins, or else this one."""
        older, newer = sorted(
            (other, self), key=lambda c: max((f.at_s for f in c.fetches), default=0)
        )
        if not older.series.points:
            return newer
        fetches = tuple(dict.fromkeys(older.fetches + newer.fetches))
        return FetchedSeries(older.series.updated(newer.series.points), fetches)


@dataclass(frozen=True)
class _Figures:
    """The contents of one zone's cache file."""

    actual: tuple[tuple[float, float, float], ...]
    forecast: tuple[tuple[float, float, float], ...]
    fetches: tuple[Fetch, ...]


@dataclass(frozen=True)
class _Pause:
    """The contents of the file that says until when a service wants no requests."""

    until_s: float


class GridCache:
    """The files of one zone's figures, and of the pause that holds for all a service's zones."""

    def __init__(self, folder: Path, service: str, base_url: str, zone: str) -> None:
        stem = f"{service.lower().replace(' ', '-')}-{_digest(base_url)}"
        self._figures = folder / f"{stem}-{_digest(zone)}.json"
        self._pause = folder / f"{stem}-pause.json"
        self.lease = Lease(self._figures.with_suffix(".lease"))
        self._loaded: tuple[object, FetchedSeries] = None, FetchedSeries()

    def load(self) -> FetchedSeries:
        """Return the stored figures. It is the same object until the file changes."""
        version, loaded = None, self._loaded
        with suppress(OSError):
            status = self._figures.stat()
            version = status.st_ino, status.st_mtime_ns, status.st_size
        if version != loaded[0]:
            loaded = self._loaded = version, self._read()
        return loaded[1]

    def _read(self) -> FetchedSeries:
        stored = _load(self._figures, _Figures) or _Figures((), (), ())
        points = [Point(*row, True) for row in stored.forecast] + [Point(*r) for r in stored.actual]
        return FetchedSeries(IntensitySeries(points), stored.fetches)

    def save(self, fetched: FetchedSeries, now_s: float) -> None:
        points = fetched.series.points[-LIMIT_POINTS:]
        cut_s = points[0].start_s if len(fetched.series.points) > LIMIT_POINTS else 0
        fetches = [f for f in fetched.fetches if f.is_current(now_s) and f.start_s >= cut_s]
        actual = tuple(point[:3] for point in points if not point.forecast)
        forecast = tuple(point[:3] for point in points if point.forecast)
        _save(self._figures, _Figures(actual, forecast, tuple(fetches[-100:])))

    def paused_until_s(self) -> float:
        return (_load(self._pause, _Pause) or _Pause(0)).until_s

    def pause(self, until_s: float) -> None:
        _save(self._pause, _Pause(until_s))


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:12]


def _load(path: Path, record: type[T]) -> T | None:
    with suppress(ValueError, RecursionError):
        data = json.loads(read_text(path, "a cache", 16 * MIB))
        serialization.check_version(data, _FORMAT, 1)
        return serialization.load(record, data)
    return None


def _save(path: Path, record: object) -> None:
    data = serialization.versioned(_FORMAT, 1) | serialization.dump(record)
    with suppress(InputError):
        write_atomic(path, json.dumps(data))
