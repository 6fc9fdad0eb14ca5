import random
from dataclasses import replace

import numpy as np
import pytest

from tests.support.synthetic import built, linear, synthetic_runs, with_features
from wattprint_modeller.prepare.dataset import folds
from wattprint_modeller.validate.held_out import interval


def selected(result, domain="package"):
    fit = result.fits[domain].get("counters")
    return fit.model.inputs - {"wall_s", "cpu_s", "instructions", "cycles"} if fit else set()


def two_counters(f):
    return linear(f) + 3e-7 * f["a"] + 1e-7 * f["b"]


def test_the_counters_that_draw_power_are_selected_and_noise_is_not():
    result = built(synthetic_runs(two_counters, workloads=12, each=4, counters="abcde"))
    assert selected(result) == {"a", "b"}
    assert {"a", "b"} <= set(result.profile.untested)


def test_a_counter_that_repeats_another_is_not_selected_beside_it():
    rng = random.Random(0)
    runs = [
        with_features(run, twin=run.features["a"] * rng.gauss(2, 0.02))
        for run in synthetic_runs(two_counters, workloads=8, each=4, counters="ab")
    ]
    # The twin's own noise draws power too, so only the collinearity bound keeps it out.
    runs = [
        replace(run, energy_j={"package": two_counters(f) + 1.5e-7 * f["twin"]})
        for run in runs
        if (f := run.features)
    ]
    assert len(selected(built(runs)) & {"a", "twin"}) == 1


def test_all_domains_together_use_no_more_counters_than_the_pmu_has():
    def law(f):
        return {"package": two_counters(f), "dram": f["wall_s"] + 1e-7 * f["c"]}

    runs = synthetic_runs(law, workloads=8, each=4, counters="abc")
    few_slots, many_slots = built(runs, counters_at_once=3), built(runs, counters_at_once=6)
    assert selected(few_slots) | selected(few_slots, "dram") == {"a"}
    assert (selected(many_slots), selected(many_slots, "dram")) == ({"a", "b"}, {"c"})


def test_counters_that_took_turns_are_selected_together():
    runs = []
    for index, run in enumerate(synthetic_runs(two_counters, workloads=8, each=4, counters="ab")):
        skipped = "ab"[index // 2 % 2 if run.workload != "idle" else index]
        features = {name: value for name, value in run.features.items() if name != skipped}
        variant = f"{run.workload} x{round(features['cpu_s'] / features['wall_s'])}"
        runs.append(replace(run, features=features, tags={"variant": variant}))
    result = built(runs)
    assert selected(result) == {"a", "b"}
    assert len(result.fits["package"]["counters"].data.runs) == len(runs)


def test_a_counter_that_is_not_additive_is_left_out():
    runs = [
        replace(run, tags={"variant": f"v{index}"})
        for index, run in enumerate(synthetic_runs(two_counters, each=4, counters="ab"))
    ]
    both = {name: runs[2].features[name] + runs[6].features[name] for name in runs[2].features}
    both["a"] *= 1.5
    result = built([*runs, replace(runs[2], features=both, tags={"first": "v2", "second": "v6"})])
    assert "v2 then v6" in result.left_out["a"]
    assert "a" not in selected(result)
    assert result.profile.untested == ()


def test_folds_hold_out_every_workload_once_and_whole_but_never_idle():
    groups = np.repeat(np.arange(46), 3)
    held = np.array(folds(groups, groups == 7))
    assert len(held) == 20
    assert held.sum(axis=0).tolist() == (groups != 7).tolist()
    assert all(len(set(fold.reshape(46, 3).sum(axis=1)) - {0, 3}) == 0 for fold in held)


def test_intervals_cover_nine_in_ten_when_errors_come_by_workload():
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(8), 30)
    claimed, fresh = [], []
    for _ in range(300):
        misses = rng.normal(0, 0.1, 8)[groups] + rng.normal(0, 0.02, len(groups))
        factor, coverage = interval(np.exp(misses), np.ones(len(groups)), groups)
        claimed.append(coverage)
        fresh.append(np.mean(np.abs(rng.normal(0, np.hypot(0.1, 0.02), 100)) < np.log(factor)))
    assert np.mean(fresh) == pytest.approx(0.9, abs=0.03)
    assert np.mean(claimed) == pytest.approx(np.mean(fresh), abs=0.02)
