import os

import pytest

from tests.support.meter import simulated_meter


@pytest.fixture(scope="module")
def running_meter(tmp_path_factory):
    with simulated_meter(tmp_path_factory.mktemp("sys")) as running:
        yield running


@pytest.fixture
def meter(running_meter, monkeypatch):
    """A meter of the tests' own processes, so that a busy machine changes no reading."""
    monkeypatch.setenv("WATTPRINT_SYSFS", str(running_meter.root))
    return running_meter


@pytest.fixture
def two_cpus():
    """Keep a plan the same size on a large machine."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(allowed)[:2])
    yield min(len(allowed), 2)
    os.sched_setaffinity(0, allowed)
