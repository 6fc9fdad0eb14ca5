"""What is written to one run of an experiment tracker, and the base of the classes that do it."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple


class SeriesPoint(NamedTuple):
    """The figures of one step or result. Each is stored as `series/name`."""

    series: str
    step: int | None
    """Its place on the x axis. Until a `RunWriter` has numbered it, this is only a wish."""
    unix_s: float
    values: Mapping[str, float]

    def named_values(self) -> dict[str, float]:
        return {f"{self.series}/{name}": value for name, value in self.values.items()}


class RunWriter:
    """One run in a tracker's store, which several windows may write to."""

    def __init__(self) -> None:
        self._last_steps: dict[str, int] = {}
        self._texts: dict[str, str] = {}

    def write(self, points: Iterable[SeriesPoint], texts: Mapping[str, str]) -> None:
        """Store points, each after the last of its series, and those texts that have changed."""
        numbered = []
        for point in points:
            step = max(self._last_steps.get(point.series, -1) + 1, point.step or 0)
            self._last_steps[point.series] = step
            numbered.append(point._replace(step=step))
        changed = {name: text for name, text in texts.items() if self._texts.get(name, "") != text}
        self._store(numbered, changed)
        self._texts |= changed

    def set_status(self, status: str) -> None:
        """Note a window's status in a run of wattprint's own. More windows may follow."""

    def close(self) -> None:
        """End a run of wattprint's own."""

    def _store(self, points: Sequence[SeriesPoint], texts: Mapping[str, str]) -> None:
        raise NotImplementedError
