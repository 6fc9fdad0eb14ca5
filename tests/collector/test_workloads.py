import itertools
import time
from importlib import import_module

import pytest

from tests.support import needs
from tests.support.commands import cli
from wattprint_collector.workloads import arrays, catalogue, micro
from wattprint_collector.workloads.catalogue import BUILT_IN, Host
from wattprint_core.formats.envelope import read_bundle

HOST = Host(6, (32 << 10, 1 << 20, 8 << 20), 8 << 30)


def variants(name, host=HOST):
    return BUILT_IN[name](name, host)


@pytest.mark.parametrize(
    ("cpus", "counts"), [(1, [1]), (2, [1, 2]), (6, [1, 2, 4, 6]), (8, [1, 2, 4, 8])]
)
def test_every_workload_runs_at_powers_of_two_and_at_all_cpus(cpus, counts):
    for name in BUILT_IN:
        made = variants(name, Host(cpus, HOST.cache_bytes, HOST.free_bytes))
        assert sorted({v.processes * v.threads for v in made}) == counts


def test_variant_names_are_unique_and_spreading_loses_none():
    made = [variants(name) for name in BUILT_IN]
    names = [variant.name for each in catalogue.spread(made, HOST.cpus) for variant in each]
    assert sorted(names) == sorted({variant.name for each in made for variant in each})


def test_working_sets_fit_their_cache_and_overflow_the_one_before():
    l1, l2, l3 = HOST.cache_bytes
    bounds = {"l1-cache": (0, l1), "l2-cache": (l1, l2), "l3-cache": (l2, l3)}
    for name, (low, high) in bounds.items():
        assert all(low < v.tasks[0].arguments["size_bytes"] < high for v in variants(name))
    for variant in (*variants("dram-bandwidth"), *variants("dram-latency")):
        assert variant.processes * variant.tasks[0].arguments["size_bytes"] >= 4 * l3


def test_a_variant_that_would_exhaust_the_memory_is_not_run():
    small = Host(6, HOST.cache_bytes, 2 << 30)
    assert {v.processes for v in variants("svm") if catalogue.fits_memory(v, small)} == {1, 2}


def test_the_chase_is_one_cycle_through_every_cache_line():
    step = arrays.chase(64 * 101)  # a prime number of lines, so steps reach them all in turn
    assert {step() for _ in range(101)} == set(range(0, 8 * 101, 8))


def test_a_duty_cycle_is_busy_for_no_more_than_its_share():
    start_cpu_s, start_s = time.thread_time(), time.perf_counter()
    micro.duty_cycle(25)()
    assert 0 < time.thread_time() - start_cpu_s < 0.035
    assert time.perf_counter() - start_s >= 0.08


@pytest.mark.parametrize("name", [name for name in BUILT_IN if name != "torch"])
def test_every_workload_does_the_same_work_each_step(name):
    task = variants(name)[0].tasks[0]
    module, _, function = task.factory.partition(":")
    step = getattr(import_module(module), function)(**task.arguments)
    first, second = step(), step()
    if module.endswith("learning"):
        assert len(first) == task.arguments["rows"]
        assert len(set(first)) > 1
    if name != "dram-latency":  # which goes on from where it was
        assert first == pytest.approx(second)


@pytest.mark.heavy
def test_pytorch_trains_where_it_is_installed(meter, two_cpus, tmp_path):
    needs.library("torch")
    options = ("--only", "torch", "--run-seconds", "0.5", "--max-other-load", "10000")
    options += ("--minutes", "0.3", "--timeout", "300", "--out", tmp_path / "t.bundle")
    assert cli("collector", "calibrate", *options, "--json").json()["failed"] == {}
    bundle = read_bundle(tmp_path / "t.bundle").bundle
    assert any(run.workload == "torch" and run.features["cpu_s"] > 0.01 for run in bundle.runs)
    assert "torch" in bundle.plan["versions"]


@pytest.mark.parametrize("tick_hz", [100, 250, 300, 1000])
def test_the_kernels_ticks_count_a_duty_cycle_right_whenever_it_starts(monkeypatch, tick_hz):
    for variant in BUILT_IN["duty-cycle"]("duty-cycle", HOST)[::4]:
        clock, spun_s = itertools.count(0, 1e-5), []
        with monkeypatch.context() as patch:
            patch.setattr(time, "perf_counter", clock.__next__)
            patch.setattr(time, "sleep", lambda _, c=clock, spun=spun_s: spun.append(next(c)))
            micro.duty_cycle(**variant.tasks[0].arguments)()
        ticks = spun_s[0] * tick_hz
        assert ticks == pytest.approx(round(ticks), abs=0.05)
