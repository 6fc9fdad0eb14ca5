"""Tracking one test for the pytest plugin, and holding it to its budget."""

from typing import Any

import pytest

from wattprint.budget import Budget, parse_budget
from wattprint.text.terms import basis_text
from wattprint.tracking.tracker import track
from wattprint_core.errors import InputError
from wattprint_core.formats.tracked_result import TrackedResult
from wattprint_report import units

_USAGE = 'Write it like @pytest.mark.energy(budget="50J").'


class TrackedTest:
    """The tracker of one test. It covers the test's function, and not its fixtures."""

    def __init__(self, name: str, mark: pytest.Mark | None) -> None:
        self._budget = _budget_of(mark) if mark else None
        self._result: TrackedResult | None = None
        self.has_ended = False
        self.tracker = track(name, log=False, report_to="none")
        # A first start reads the settings. Do that before a fixture changes folder or environment.
        self.tracker.start().stop()

    def start(self) -> None:
        self.tracker.start()

    def stop(self, has_failed: bool) -> None:
        self._result = self.tracker.stop("failed" if has_failed else "completed")
        self.has_ended = True

    def check_budget(self) -> None:
        """Fail the test if it is over its budget, or has no figure to hold against it."""
        if self._budget is None:
            return
        if (result := self._result) is None:
            pytest.fail("The budget is not met: the test could not be tracked.", pytrace=False)
        if excess := self._budget.excess(result):
            bounds = f", {units.joules_interval(*result.joules)}," if result.has_interval else ""
            basis = f"The energy{bounds} is {basis_text(result.basis, result.profile)}."
            pytest.fail("\n".join((excess.text, basis, *result.warnings)), pytrace=False)

    def figures(self) -> dict[str, Any] | None:
        """Return what the summary needs, in the plain types that pytest-xdist can send."""
        if (result := self._result) is None:
            return None
        return {
            "joules": list(result.joules),
            "wall_s": result.wall_s,
            "co2e_g": result.co2e_g,
            "basis": basis_text(result.basis, result.profile),
            "boundary": list(result.boundary),
            "warnings": dict(zip(result.warning_codes, result.warnings, strict=True)),
        }


def _budget_of(mark: pytest.Mark) -> Budget | None:
    given = [*mark.args, *mark.kwargs.values()]
    problem = "The marker takes one budget, and nothing else."
    if len(given) <= 1 and mark.kwargs.keys() <= {"budget"}:
        try:
            return None if given in ([], [None]) else parse_budget(str(given[0]))
        except InputError as error:
            problem = str(error)
    pytest.fail(f"{problem} {_USAGE}", pytrace=False)
