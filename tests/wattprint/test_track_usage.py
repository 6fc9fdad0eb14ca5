"""Tracking a usage source other than this process."""

import os
import subprocess
import sys
import time

import pytest

import wattprint
from tests.support.logged import endings, logged
from tests.support.usage import ScriptedUsage
from tests.support.work import burn, burning
from wattprint.runlog.writer import default_path
from wattprint.tracking.options import WindowOptions
from wattprint.tracking.track_source import track_source
from wattprint_core.errors import InputError
from wattprint_sensors.usage.process_identity import ProcessIdentity
from wattprint_sensors.usage.source import USAGE_SOURCES, open_source


class Container(ScriptedUsage):
    def __init__(self, name):
        super().__init__()
        self._name = name

    def identity(self):
        return ProcessIdentity(self._name)

    def allowed_cpus(self):
        return 0.5


def test_one_line_in_the_table_gives_an_ordinary_result(own_profile, monkeypatch):
    monkeypatch.setitem(USAGE_SOURCES, "container", f"{__name__}:Container")
    source = open_source("container", "db")
    with wattprint.track(), track_source(source, WindowOptions("db", log=default_path())) as window:
        source.work(10, 4)
    result = window.final
    assert result.energy_j == pytest.approx(20 * 10 * 0.5 / os.cpu_count() + 12 * 4)
    assert (result.node, result.pid, result.ancestors) == ("db", 0, ())
    assert result.shared_j == {}  # this process's window does not count the container's work
    assert logged()[0] == result.to_dict()


def test_an_exception_passes_through_and_the_result_is_saved():
    options = WindowOptions("db", log=default_path())
    with pytest.raises(ZeroDivisionError), track_source(Container("db"), options):
        _ = 1 / 0
    assert endings() == [("db", "failed")]


def test_an_unknown_source_names_those_that_exist():
    with pytest.raises(InputError, match="process, command, machine"):
        open_source("cgroups")


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")
def test_each_source_counts_its_own_work():
    sources = {name: open_source(name) for name in ("process", "command", "machine")}
    start_s = time.process_time()
    before_s = {name: source.cpu_s(thorough=True) for name, source in sources.items()}
    burn(0.3)
    subprocess.run([sys.executable, "-Sc", burning(0.2)], check=True)
    used_s = {name: sources[name].cpu_s(thorough=True) - before_s[name] for name in sources}
    own_s = time.process_time() - start_s  # with what other tests left running here
    assert used_s["command"] == pytest.approx(0.2, abs=0.08)
    assert 0.45 < used_s["process"] < own_s + 0.3
    assert used_s["machine"] > 0.35


def test_a_plain_start_imports_nothing_for_meters_ranks_or_commands(monkeypatch):
    for name in ("SLURM_JOB_ID", "MASTER_PORT", "PMIX_NAMESPACE"):
        monkeypatch.delenv(name, raising=False)
    code = "import sys, wattprint; assert wattprint.track().start().stop(); print(*sys.modules)"
    names = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    unused = {"meter_attribution", "idle_power", "host_use", "forecast", "child_process"}
    assert "wattprint.tracking.window" in names
    assert not {f"wattprint.tracking.{name}" for name in unused} & set(names)


def test_a_job_that_a_neighbour_slows_pays_for_more_idle_time_and_the_same_work(own_profile):
    results = []
    for wall_s in (10, 20):
        source = Container("job")
        with track_source(source, WindowOptions()) as window:
            source.work(wall_s, 4)
        results.append(window.final)
    alone, slowed = results
    assert slowed.dynamic_j == pytest.approx(alone.dynamic_j)
    assert slowed.static_j == pytest.approx(2 * alone.static_j)
