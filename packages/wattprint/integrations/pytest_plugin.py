"""The pytest plugin: a marker with a budget, a fixture, and a table of the tests that used most.

It loads in every pytest run, so it imports the tracker only for a test that asks. The marker, the
fixture and the option are each named `wattprint_energy`, and also `energy` unless that is taken.
"""

from __future__ import annotations

import time
from collections.abc import Generator
from inspect import getattr_static
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from wattprint.tracking.tracker import Tracker

_SHORT_OPTION, _OPTION = "--energy", "--wattprint-energy"
_MARKER_HELP = "(budget=None): track the test, and fail it above a budget such as '50J' or '1g'."
_REAL_CLOCKS = {name: value for name, value in vars(time).items() if callable(value)}
"""The functions of `time`, from before any test could replace them."""
_TRACKED_TEST = "_wattprint_test"
"""The attribute in which a test's item keeps its `TrackedTest`."""


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("wattprint", "energy of tests")
    group.addoption(
        _OPTION,
        action="store_true",
        help=f"Track every test, and list those that used most energy. {_SHORT_OPTION} is short "
        "for this, unless a conftest.py or another plugin has that option.",
    )


@pytest.hookimpl(hookwrapper=True)
def pytest_load_initial_conftests(
    parser: pytest.Parser, args: list[str]
) -> Generator[None, Any, None]:
    """Accept the short option if nothing else has it. Declaring it twice would stop pytest."""
    yield
    if _SHORT_OPTION in args and _SHORT_OPTION in parser.parse_known_and_unknown_args(args)[1]:
        args[:] = [_OPTION if word == _SHORT_OPTION else word for word in args]


@pytest.hookimpl(trylast=True)
def pytest_configure(config: pytest.Config) -> None:
    if not _is_marker_taken(config):
        config.addinivalue_line("markers", f"energy{_MARKER_HELP}")
    config.addinivalue_line("markers", f"wattprint_energy{_MARKER_HELP}")
    if config.getoption("wattprint_energy") and not hasattr(config, "workerinput"):
        from wattprint.integrations.pytest_summary import EnergySummary

        config.pluginmanager.register(EnergySummary())


@pytest.hookimpl(trylast=True)
def pytest_sessionstart(session: pytest.Session) -> None:
    """Add the fixture's short name, unless that would hide another plugin's fixture."""
    plugins = session.config.pluginmanager
    if not any(map(_has_energy_fixture, plugins.get_plugins())):
        plugins.register(_ShortFixtureName())


@pytest.fixture
def wattprint_energy(request: pytest.FixtureRequest) -> Tracker:
    """The wattprint tracker of this test, with `result`, `step()` and `count()`."""
    return _tracker_of(request)


class _ShortFixtureName:
    """The plugin that holds the fixture `energy`."""

    @pytest.fixture
    def energy(self, request: pytest.FixtureRequest) -> Tracker:
        """The wattprint tracker of this test, with `result`, `step()` and `count()`."""
        return _tracker_of(request)


def pytest_runtest_setup(item: pytest.Item) -> None:
    marks = [mark for mark in item.iter_markers() if mark.name in ("energy", "wattprint_energy")]
    if marks and _is_marker_taken(item.config):
        marks = [mark for mark in marks if mark.name != "energy" or _has_budget(mark)]
    if marks or item.config.getoption("wattprint_energy"):
        _track(item, marks[0] if marks else None)


@pytest.hookimpl(hookwrapper=True, trylast=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, Any, None]:
    if test := getattr(item, _TRACKED_TEST, None):
        test.start()
    outcome = yield
    if test := getattr(item, _TRACKED_TEST, None):  # the test may have asked for the fixture
        test.stop(has_failed=outcome.excinfo is not None)


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_makereport(
    item: pytest.Item, call: pytest.CallInfo[None]
) -> Generator[None, Any, None]:
    test = getattr(item, _TRACKED_TEST, None)
    has_ended = test and call.when == "call" and test.has_ended  # a subtest reports earlier
    if test and has_ended and call.excinfo is None:
        call.excinfo = pytest.CallInfo.from_call(test.check_budget, "call").excinfo
    outcome = yield
    if test and has_ended:
        outcome.get_result().wattprint = test.figures()  # pytest-xdist sends this to its controller
    elif test and call.when == "teardown":
        delattr(item, _TRACKED_TEST)


def _track(item: pytest.Item, mark: pytest.Mark | None) -> None:
    from wattprint.integrations.pytest_tracking import TrackedTest

    setattr(item, _TRACKED_TEST, TrackedTest(item.nodeid, mark, _REAL_CLOCKS))


def _tracker_of(request: pytest.FixtureRequest) -> Tracker:
    if not hasattr(request.node, _TRACKED_TEST):
        _track(request.node, None)
    tracker: Tracker = getattr(request.node, _TRACKED_TEST).for_fixture()
    return tracker


def _has_energy_fixture(plugin: object) -> bool:
    """Look through a plugin without running any of its code. pytest has no list to ask."""
    for name, value in (*getattr(plugin, "__dict__", {}).items(), *vars(type(plugin)).items()):
        fixture = getattr_static(value, "_pytestfixturefunction", value)  # before pytest 8.4
        is_fixture = type(fixture).__name__.startswith("FixtureFunction")
        if is_fixture and (getattr(fixture, "name", None) or name) == "energy":
            return True
    return False


def _is_marker_taken(config: pytest.Config) -> bool:
    """Say whether the project or another plugin has declared a marker named `energy`."""
    others = (line for line in config.getini("markers") if not line.endswith(_MARKER_HELP))
    return any(line.split(":")[0].split("(")[0].strip() == "energy" for line in others)


def _has_budget(mark: pytest.Mark) -> bool:
    """Say whether a mark is plainly ours: it has `budget=`, or only an amount with its unit."""
    if "budget" in mark.kwargs:
        return True
    if len(mark.args) != 1 or not isinstance(text := mark.args[0], str) or not text[-1:].isalpha():
        return False
    from wattprint.budget import parse_budget
    from wattprint_core.errors import InputError

    try:
        parse_budget(text)
    except InputError:
        return False
    return True
