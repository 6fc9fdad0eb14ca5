"""The pytest plugin, as installed, in a real pytest run of a small project."""

import os
import re
import subprocess
import sys
import textwrap

import pytest

from wattprint.runlog.writer import default_path

BURN = """
import time, pytest

def burn(cpu_s):
    end_s = time.process_time() + cpu_s
    while time.process_time() < end_s:
        pass
"""


@pytest.fixture
def run(tmp_path, own_profile):
    """Runs pytest on some tests, on a machine of 20 W idle and 12 W a busy CPU."""

    def run(tests, *flags, **files):
        files = {"pytest.ini": "[pytest]", **files, "test_it.py": BURN + textwrap.dedent(tests)}
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(textwrap.dedent(text))
        environment = {k: v for k, v in os.environ.items() if not k.startswith("PYTEST_")}
        environment["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"  # others are slow to import
        line = [sys.executable, "-m", "pytest", "-v", "-Werror", "--strict-markers", *flags]
        line += ["-p", "wattprint"]
        done = subprocess.run(line, cwd=tmp_path, env=environment, capture_output=True, text=True)
        return done.stdout + done.stderr

    return run


def outcomes(output):
    return dict(re.findall(r"::(\S+) (PASSED|FAILED|ERROR|XFAIL|SKIPPED)", output))


def test_it_does_nothing_and_imports_nothing_unless_asked(run):
    tests = """
        import sys, threading

        def test_quiet(request):
            assert request.config.pluginmanager.has_plugin("wattprint")
            ours = {name for name in sys.modules if name.startswith("wattprint")}
            plugin = "wattprint.integrations.pytest_plugin"
            assert ours == {"wattprint", "wattprint.integrations", plugin}
            assert not {"psutil", "rich", "typer", "numpy", "requests"} & sys.modules.keys()
            assert threading.active_count() == 1
        """
    output = run(tests)
    assert outcomes(output) == {"test_quiet": "PASSED"}, output
    assert "most energy" not in output


def test_budgets_and_the_fixture(run):
    tests = """
        import unittest

        @pytest.fixture
        def costly():
            burn(0.3)

        @pytest.mark.energy(budget="50kJ")
        def test_within(): burn(0.02)

        @pytest.mark.energy("10mJ")
        def test_over(): burn(0.02)

        @pytest.mark.energy(budget="1e-9g")
        def test_carbon(): burn(0.02)

        @pytest.mark.energy("10mJ")
        def test_own_failure(): burn(0.02); raise KeyError("its own")

        @pytest.mark.energy("10mJ")
        def test_skips(): burn(0.02); pytest.skip()

        @pytest.mark.xfail(strict=True)
        @pytest.mark.energy("10mJ")
        def test_known(): burn(0.02)

        @pytest.mark.energy("10mJ")
        class TestClass(unittest.TestCase):
            def test_inherits(self): burn(0.02)

            @pytest.mark.energy("50kJ")
            def test_overrides(self): burn(0.02)

        @pytest.mark.energy("50 watts")
        def test_bad(): pass

        @pytest.mark.energy(limit="50J")
        def test_misspelt(): pass

        def test_fixture(energy, costly):
            with energy.step("work"):
                burn(0.02)
            result = energy.stop()
            assert 0.02 <= result.inputs["cpu_s"] < 0.3
            assert (result.label, result.steps[0].name) == ("test_it.py::test_fixture", "work")
        """
    output = run(tests)
    assert outcomes(output) == {
        "test_within": "PASSED",
        "test_over": "FAILED",
        "test_carbon": "FAILED",
        "test_own_failure": "FAILED",
        "test_skips": "SKIPPED",
        "test_known": "XFAIL",
        "TestClass::test_inherits": "FAILED",
        "TestClass::test_overrides": "PASSED",
        "test_bad": "ERROR",
        "test_misspelt": "ERROR",
        "test_fixture": "PASSED",
    }, output
    assert re.search(r"Over budget: \S+ m?J against 10.0 mJ", output)
    for words in ("KeyError: 'its own'", "budget is '50 watts'", "takes one budget"):
        assert words in output
    assert not default_path().exists()


@pytest.mark.parametrize(
    "flags", [(), pytest.param(("-p", "xdist", "-n2"), marks=pytest.mark.heavy)]
)
def test_the_table_lists_the_tests_that_used_most(run, flags):
    tests = """
        @pytest.mark.parametrize("n", range(11))
        def test_small(n): pass

        @pytest.mark.energy("10mJ")
        def test_large(): burn(0.3)
        """
    output = run(tests, "--energy", *flags)
    rows = re.findall(r"^ *[\d.]+ .?J .* test_it.py::(\S+)$", output, re.MULTILINE)
    assert (rows[0], len(rows)) == ("test_large", 10), output
    for words in ("12 tests used", "estimated from a calibrated profile", "1 failed, 11 passed"):
        assert words in output
    assert not default_path().exists()


THEIRS = """
    import pytest

    def pytest_addoption(parser):
        parser.addoption("--energy", default="1")

    def pytest_configure(config):
        config.addinivalue_line("markers", "energy(level): of the beam")

    @pytest.fixture(scope="session", name="energy")
    def beam_energy(request):
        return request.config.getoption("energy")
    """


@pytest.mark.parametrize(("file", "flags"), [("conftest.py", ()), ("theirs.py", ("-p", "theirs"))])
def test_a_project_keeps_its_own_option_marker_and_fixture(run, file, flags):
    tests = """
        import sys

        @pytest.mark.energy(1e-9)
        def test_theirs(energy):
            assert energy == "13.6" and "wattprint.tracking" not in sys.modules

        @pytest.mark.energy("high")
        def test_their_word(): pass

        @pytest.mark.energy("10mJ")
        def test_plainly_ours(): burn(0.02)

        @pytest.mark.wattprint_energy("50kJ")
        def test_ours(wattprint_energy): assert wattprint_energy.result.status == "running"
        """
    output = run(tests, "--energy", "13.6", *flags, **{file: THEIRS})
    assert list(outcomes(output).values()) == ["PASSED", "PASSED", "FAILED", "PASSED"], output
    assert "most energy" not in output


def test_an_option_that_a_subfolder_declares_late_does_not_clash(run):
    test = "def test_deep(energy): assert energy == '1'"
    output = run("", "--wattprint-energy", **{"a/conftest.py": THEIRS, "a/test_deep.py": test})
    assert outcomes(output) == {"test_deep": "PASSED"}, output
    assert "1 test used" in output


def test_a_tests_mocks_of_the_clock_are_left_to_it(run):
    tests = """
        from unittest import mock

        @pytest.fixture
        def clock():
            with mock.patch("time.time", side_effect=[1.0]) as mocked:
                yield mocked

        @pytest.mark.energy("1kJ")
        def test_mocked(clock, energy):
            assert (time.time(), clock.call_count) == (1.0, 1)
        """
    output = run(tests, "--energy", "-p", "no:logging")
    assert outcomes(output) == {"test_mocked": "PASSED"}, output


def test_a_budget_holds_for_the_whole_test_even_if_it_stops_its_tracker(run):
    tests = """
        @pytest.mark.energy("2J")
        def test_stops(energy):
            energy.stop()
            burn(0.2)
        """
    output = run(tests)
    assert outcomes(output) == {"test_stops": "FAILED"}, output
    assert "Over budget" in output
