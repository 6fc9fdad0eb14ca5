"""Tracking one test for the pytest plugin, and holding it to its budget."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import pytest

from wattprint.budget import Budget, parse_budget
from wattprint.text.terms import basis_text
from wattprint.tracking.tracker import Tracker, track
from wattprint_core.errors import InputError
from wattprint_core.formats.tracked_result import TrackedResult
from wattprint_report import units

_USAGE = 'Write it like @pytest.mark.energy(budget="50J").'


class TrackedTest:
    """The tracker of one test. It covers the test's function, and not its fixtures."""

    def __init__(self, name: str, mark: pytest.Mark | None, clocks: Mapping[str, object]) -> None:
        self._name, self._clocks = name, clocks
        self._budget = _budget_of(mark) if mark else None
        self._result: TrackedResult | None = None
        self._is_running = self.has_ended = False
        self._trackers = [self._new_tracker()]

    def for_fixture(self) -> Tracker:
        """Return a tracker for the test to use. It is a second one, since the test may stop it."""
        if len(self._trackers) == 1:
            self._trackers.append(self._new_tracker())
            if self._is_running:
                self.start()
        return self._trackers[1]

    def start(self) -> None:
        self._is_running = True
        with self._real_clocks():
            for tracker in self._trackers:
                tracker.start()

    def stop(self, has_failed: bool) -> None:
        status = "failed" if has_failed else "completed"
        with self._real_clocks():
            self._result, *_ = [tracker.stop(status) for tracker in self._trackers]
        self._is_running, self.has_ended = False, True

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

    def _new_tracker(self) -> Tracker:
        """A first start reads the settings. Do that before a fixture changes the environment."""
        tracker = track(self._name, log=False, report_to="none")
        with self._real_clocks():
            tracker.start().stop()
        return tracker

    @contextmanager
    def _real_clocks(self) -> Iterator[None]:
        """Set aside a test's mocks of `time`, whose values and counts of calls are the test's."""
        mocked = {n: vars(time)[n] for n, real in self._clocks.items() if vars(time)[n] is not real}
        vars(time).update({name: self._clocks[name] for name in mocked})
        try:
            yield
        finally:
            vars(time).update(mocked)


def _budget_of(mark: pytest.Mark) -> Budget | None:
    given = [*mark.args, *mark.kwargs.values()]
    problem = "The marker takes one budget, and nothing else."
    if len(given) <= 1 and mark.kwargs.keys() <= {"budget"}:
        try:
            return None if given in ([], [None]) else parse_budget(str(given[0]))
        except InputError as error:
            problem = str(error)
    pytest.fail(f"{problem} {_USAGE}", pytrace=False)
