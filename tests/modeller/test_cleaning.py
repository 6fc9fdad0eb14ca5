from dataclasses import replace

import pytest

from tests.support.notices import codes
from tests.support.synthetic import built, synthetic_runs, with_energy, with_features
from wattprint_core.errors import InputError
from wattprint_core.machine import Machine
from wattprint_core.run import Run
from wattprint_modeller.prepare.implausible_runs import clean
from wattprint_modeller.prepare.impute_counters import join_repeats
from wattprint_modeller.prepare.pool_short_runs import batches, pool


def time_model(result):
    return result.fits["package"]["time"].model


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda run: with_energy(run, 0), "0 J"),
        (lambda run: with_energy(run, 1e6), "e+07 W"),
        (lambda run: replace(run, conditions={"frequency_hz": 1800, "voltage_v": 1}), "1800 Hz"),
        (lambda run: replace(run, conditions={"voltage_v": 1e300}), "1e+300 V"),
        (lambda run: Run("w1", {"cpu_s": 1}, {"package": 1e300}), "package_j is 1e+300"),
        (lambda run: with_features(run, cpu_s=30.0), "30 CPU seconds"),
        (lambda run: with_features(run, instructions=1e12), "a cycle"),
        (lambda run: with_features(run, cycles=900.0, instructions=800.0), "900 cycles"),
    ],
)
def test_an_impossible_run_leaves_the_fit_and_the_score(spoil, reason):
    runs = synthetic_runs(counters="a", workloads=4)
    result = built([*runs, spoil(runs[4])], logical_cpus=2)
    [dropped] = result.dropped
    assert dropped.number == len(runs) + 1
    assert reason in dropped.reason
    assert time_model(result) == time_model(built(runs))


@pytest.mark.parametrize("factor", [0.01, 0.4, 3, 50])
def test_an_outlier_leaves_the_fit_but_stays_in_the_score(factor):
    runs = synthetic_runs()
    result, clean = built([*runs, with_energy(runs[4], factor)]), built(runs)
    assert [outlier.number for outlier in result.outliers] == [len(runs) + 1]
    assert result.dropped == ()
    fit, clean_fit = (each.fits["package"]["time"] for each in (result, clean))
    assert fit.fitted_j[:-1] == pytest.approx(clean_fit.fitted_j, rel=0.005)
    assert fit.workload_errors["w1"] > 5 * clean_fit.workload_errors["w1"]


def test_a_workload_that_differs_as_a_whole_is_no_outlier():
    runs = [with_energy(run, 2) if run.workload == "w1" else run for run in synthetic_runs()]
    assert built(runs).outliers == ()


def test_a_flagged_run_is_scored_but_not_fitted():
    runs = synthetic_runs()
    result = built([*runs, replace(with_energy(runs[4], 1.2), tags={"flag": "disturbed"})])
    (outlier,) = result.outliers
    assert "disturbed" in outlier.reason
    assert time_model(result).coefficients == time_model(built(runs)).coefficients
    assert time_model(result).held_out_error > time_model(built(runs)).held_out_error


def test_where_every_run_is_flagged_they_are_all_fitted():
    result = built([replace(run, tags={"flag": "disturbed"}) for run in synthetic_runs()])
    assert result.outliers == ()
    assert time_model(result).held_out_error < 0.02


def test_counters_that_missed_the_program_give_no_model_and_a_reason():
    runs = [
        with_features(run, cycles=2e5 + index, instructions=3e4)
        for index, run in enumerate(synthetic_runs(counters="a"))
    ]
    result = built(runs)
    assert list(result.fits["package"]) == ["time"]
    assert result.dropped == ()
    assert codes(result.notices) == ["counters_missed_program"]


@pytest.mark.parametrize(
    ("energy_j", "kept"),
    [
        ({"system": 50, "package": 40, "dram": 20}, {"package", "dram"}),
        ({"package": 40, "core": 60}, {"core"}),
        ({"package": 40, "psys": 5}, {"package", "psys"}),
        ({"system": 30_000, "package": 11_000, "gpu": 16_000}, {"system", "package", "gpu"}),
        ({"system": 4_294_967, "package": 40}, {"package"}),
    ],
)
def test_a_whole_below_its_parts_is_dropped_and_a_big_machine_is_not(energy_j, kept):
    [(_, run)] = clean([Run("w", {"wall_s": 1.0}, energy_j)], Machine("m", "cpu")).runs
    assert set(run.energy_j) == kept


def test_a_meter_that_always_reads_zero_gives_no_domain():
    result = built([replace(r, energy_j={**r.energy_j, "dram": 0.0}) for r in synthetic_runs()])
    assert (list(result.fits), result.dropped) == (["package"], ())
    assert codes(result.notices) == ["domain_reads_zero"]
    assert "dram" in result.notices[0].text


def test_short_runs_are_pooled_within_their_workload_and_nothing_is_lost():
    short = [Run(name, {"wall_s": 0.03}, {"package": 1.0}) for name in "ab" * 9]
    long = Run("a", {"wall_s": 5.0}, {"package": 100.0})
    pooled = [run for _, run in pool(enumerate([*short, long]))]
    assert [(run.workload, run.energy_j["package"]) for run in pooled] == [
        ("a", 4),
        ("b", 4),
        ("a", 5),
        ("b", 5),
        ("a", 100),
    ]


@pytest.mark.parametrize(
    ("sizes", "expected"),
    [([1, 2, 3], [[1, 2], [3]]), ([3, 1, 2, 1], [[3], [1, 2, 1]]), ([1, 1], [[1, 1]])],
)
def test_batches_reach_their_size_and_a_remainder_joins_the_last(sizes, expected):
    assert batches(sizes, float, least=3) == expected


def test_without_a_time_runs_are_pooled_to_a_joule():
    runs = [Run("a", {"cycles": 1e6}, {"package": 0.25})] * 8
    assert [run.features["cycles"] for _, run in pool(enumerate(runs))] == [4e6, 4e6]


def test_repeats_lend_each_other_counters_at_their_rate_per_instruction():
    def run(variant, **features):
        return Run("w", features, {"package": 1.0}, tags={"variant": variant})

    runs = [run("x", instructions=100, a=10), run("x", instructions=200, b=8), run("y", cycles=1)]
    assert [dict(run.features) for _, run in join_repeats(list(enumerate(runs)))] == [
        {"instructions": 100, "a": 10, "b": 4},
        {"instructions": 200, "a": 20, "b": 8},
        {"cycles": 1},
    ]


def test_microjoules_taken_for_joules_are_named_as_the_cause():
    with pytest.raises(InputError, match=r"38 runs.*e\+0\d W"):
        built([with_energy(run, 1e6) for run in synthetic_runs()])


@pytest.mark.parametrize("cycles", [1e10, 1e7], ids=["long", "pooled"])
def test_readings_of_zero_without_durations_do_not_drag_the_fit_to_zero(cycles):
    runs = [
        Run(f"w{w}", {"cycles": n * cycles}, {"package": n * cycles * 2e-9 * (w > 1), "dram": n})
        for w in range(6)
        for n in (cycles / 1e10, cycles / 5e9)
    ]
    model = built(runs).fits["package"]["ins-cyc"].model
    assert model.coefficients == {"cycles": pytest.approx(2e-9)}


def test_a_column_of_row_numbers_is_no_counter():
    runs = [with_features(run, id=float(n)) for n, run in enumerate(synthetic_runs())]
    assert built(runs).left_out.keys() == {"id"}


def test_an_error_on_only_some_workloads_is_said_to_be_so():
    runs = [
        replace(run, features={n: run.features[n] for n in ("wall_s", "cpu_s")})
        if run.workload in ("w1", "w2")
        else run
        for run in synthetic_runs(counters="a")
    ]
    [note] = [n.text for n in built(runs).notices if n.code == "workloads_not_scored"]
    assert "4 of the 6" in note
    assert "ins-cyc" in note
    assert "time" not in note


def test_a_noisy_power_column_is_refused_by_its_name():
    runs = [with_features(run, avg_power_w=40.0) for run in synthetic_runs()]
    with pytest.raises(InputError, match="--ignore avg_power_w"):
        built(runs)
