"""The units of work, such as tokens, that a job counts while a window is open."""

from wattprint_core.energy import added
from wattprint_core.job_errors import reraise_if_the_jobs
from wattprint_core.notice import Notice
from wattprint_core.threads import thread_id

MAX_UNITS, MAX_UNIT_LENGTH = 100, 64
_SMALLEST, _LARGEST = 1e-9, 1e30


class UnitCounts:
    """Running totals by unit. Each thread adds to its own, so none waits for a lock."""

    def __init__(self) -> None:
        self._by_thread: dict[int, dict[str, float]] = {}
        self._units: dict[str, None] = {}
        """The units in the order in which they were first counted."""
        self.notice: Notice | None = None

    def add(self, amount: float, unit: str) -> None:
        """Count some units. What is no count is left out, with a warning in the result."""
        try:
            number = float(amount)
            if number and not _SMALLEST <= number <= _LARGEST:
                raise ValueError(f"{number:g} is no count")
            if unit not in self._units:
                self._admit(unit)
            own = self._by_thread.setdefault(thread_id(), {})
            own[unit] = own.get(unit, 0.0) + number
        except Exception as error:
            reraise_if_the_jobs(error)
            self.notice = self.notice or Notice(
                "count_ignored",
                f"A call of count() was left out ({error!s:.100}), so a figure per unit may be "
                "too high. Give a number and a name, as in count(128, 'token').",
            )

    def totals(self) -> dict[str, float]:
        totals: dict[str, float] = dict.fromkeys(self._units.copy(), 0.0)
        for own in self._by_thread.copy().values():
            totals = added(totals, own.copy())
        return totals

    def _admit(self, unit: str) -> None:
        is_name = isinstance(unit, str) and unit.isprintable() and unit.strip()
        if not is_name or len(unit) > MAX_UNIT_LENGTH:
            raise ValueError(f"{unit!r:.40} is no name of up to {MAX_UNIT_LENGTH} characters")
        if len(self._units) >= MAX_UNITS:
            raise ValueError(f"there are more than {MAX_UNITS} kinds of unit")
        self._units[unit] = None
