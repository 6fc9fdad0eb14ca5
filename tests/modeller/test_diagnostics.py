import json
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from statsmodels.regression.linear_model import WLS

from tests.support.made_up import LAW, calibration, lawful_j, lawful_runs, scaled
from tests.support.notices import codes
from wattprint_core import serialization
from wattprint_core.run import Run
from wattprint_modeller.build_profile import build
from wattprint_modeller.diagnostics.diagnosis import diagnose
from wattprint_modeller.diagnostics.findings import check_fit, review
from wattprint_modeller.diagnostics.sample import sample_of
from wattprint_modeller.prepare.dataset import tabulate
from wattprint_modeller.validate.build_result import Fit
from wattprint_models.profiles.linear import LinearModel
from wattprint_models.profiles.terms import Term

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
TERMS = tuple(map(Term, LAW))


def fit_of(runs, **changes):
    """A relative least-squares fit on the law's own terms, apart from how a build selects them."""
    design = np.array([[run.features[name] for name in LAW] for run in runs])
    measured_j = np.array([run.energy_j["package"] for run in runs])
    weights, units = measured_j**-2.0, np.array([*LAW.values()])
    values = np.abs(WLS(measured_j, design * units, weights).fit().params) * units
    fit = Fit(
        model=LinearModel(0.02, 1.05, 0.03, dict(zip(LAW, values.tolist(), strict=True))),
        data=tabulate(list(enumerate(runs))),
        measured_j=measured_j,
        weights=weights,
        fitted_j=design @ values,
        held_out_j=design @ values,
        workload_errors={"w0": 0.02},
        coverage=0.9,
    )
    return replace(fit, **changes)


def warnings_of(fit):
    return {found.notice.code: found.notice.text for found in check_fit(fit, diagnose(fit))}


def with_features(run, **features):
    features = {**run.features, **features}
    noise = run.energy_j["package"] / lawful_j(run.features)
    return replace(run, features=features, energy_j={"package": lawful_j(features) * noise})


@pytest.mark.parametrize("seed", range(5))
def test_a_clean_calibration_gets_no_warning(seed):
    assert warnings_of(fit_of(lawful_runs(seed))) == {}


def test_standard_errors_follow_a_regression_clustered_by_workload():
    fit = fit_of(lawful_runs(workload_noise=0.05))
    groups, units = fit.data.groups, np.array([*LAW.values()])
    regression = WLS(fit.measured_j, fit.data.design(TERMS) * units, fit.fitted_j**-2.0)
    clustered = regression.fit(cov_type="cluster", cov_kwds={"groups": groups}).bse * units
    errors = np.array([each.standard_error for each in diagnose(fit).coefficients])
    assert (errors[1:] > 0.95 * clustered[1:]).all()
    assert (errors[1:] < 3 * clustered[1:]).all()
    assert (errors[1:] > regression.fit().bse[1:] * units[1:]).all()


def test_standard_errors_cover_the_true_coefficients():
    t, covered = stats.t.ppf(0.95, 20), []
    for seed in range(40):
        fit = fit_of(lawful_runs(seed, workloads=20, repeats=3, workload_noise=0.05))
        found = diagnose(fit).coefficients
        covered.append([abs(c.value - LAW[c.term]) < t * c.standard_error for c in found])
    assert np.mean(covered, axis=0).min() >= 0.8
    assert np.mean(covered) < 0.99


def test_leaving_a_workload_out_equals_fitting_without_it():
    sample = sample_of(fit_of(lawful_runs(workload_noise=0.05)))
    with_all = sample.regress().params
    assert [sample.data.workloads[group] for group in sample.without_each_workload] == [
        f"w{i}" for i in range(8)
    ]
    for group, move in sample.without_each_workload.items():
        rest = sample.data.groups != group
        refit = np.linalg.lstsq(sample.unit_design[rest], sample.target[rest], rcond=None)[0]
        assert with_all + move == pytest.approx(refit, rel=1e-5)


def test_parts_add_up_and_a_vif_is_the_textbooks():
    fit = fit_of(lawful_runs())
    diagnosis = diagnose(fit)
    columns = fit.data.design(TERMS) / fit.fitted_j[:, None]
    columns /= np.linalg.norm(columns, axis=0)
    vifs = np.linalg.inv(columns.T @ columns).diagonal()
    assert [each.vif for each in diagnosis.coefficients] == pytest.approx(vifs)
    assert diagnosis.condition_number == pytest.approx(np.linalg.cond(columns))
    assert sum(part.share for part in diagnosis.parts) == pytest.approx(1)


def test_counters_that_move_together_are_named():
    rng = np.random.default_rng(0)
    runs = [
        with_features(run, instructions=run.features["cycles"] * rng.normal(1, 0.03))
        for run in lawful_runs()
    ]
    text = warnings_of(fit_of(runs))["features_collinear"]
    assert "instructions" in text
    assert "cycles" in text


def test_noisy_short_runs_ask_for_longer_ones():
    rng = np.random.default_rng(0)
    runs = scaled(
        lawful_runs(repeats=20), lambda r: np.exp(rng.normal(0, 0.2 / r.features["wall_s"]))
    )
    assert "longer runs" in warnings_of(fit_of(runs))["errors_heteroscedastic"]


def test_a_long_tail_names_its_workload():
    runs = lawful_runs(repeats=20)
    spoiled = [run for run in runs if run.workload == "w3"][:3]
    runs = scaled(runs, lambda run: 1.4 if run in spoiled else 1)
    assert "w3" in warnings_of(fit_of(runs))["errors_long_tailed"]


def test_a_workload_that_pulls_the_fit_is_named():
    runs = scaled(lawful_runs(), lambda run: 0.6 if run.workload == "w5" else 1)
    assert "w5" in warnings_of(fit_of(runs))["workload_influential"]


def test_drift_is_measured():
    runs = lawful_runs()
    end_s = runs[-1].conditions["started_s"]
    fit = fit_of(scaled(runs, lambda run: 1.1 ** (run.conditions["started_s"] / end_s)))
    assert diagnose(fit).drift.change == pytest.approx(0.1, abs=0.015)
    assert "more" in warnings_of(fit)["energy_drifts"]


def test_the_order_of_workloads_does_not_pass_for_drift():
    runs = sorted(lawful_runs(), key=lambda run: run.workload)
    runs = [replace(run, conditions={"started_s": float(i)}) for i, run in enumerate(runs)]
    fit = fit_of(scaled(runs, lambda run: 1.2 if run.workload > "w3" else 1))
    assert "energy_drifts" not in warnings_of(fit)


def test_drift_is_untested_without_start_times():
    assert diagnose(fit_of([replace(run, conditions={}) for run in lawful_runs()])).drift is None


def test_held_out_failures_warn():
    fit = fit_of(lawful_runs(), workload_errors={"easy": 0.01, "hard": 0.4}, coverage=0.6)
    warnings = warnings_of(fit)
    assert "hard (40%)" in warnings["workload_error_high"]
    assert "easy" not in warnings["workload_error_high"]
    assert "60%" in warnings["coverage_low"]
    rough = replace(fit, model=replace(fit.model, held_out_error=0.9))
    assert list(warnings_of(rough)) == ["model_rough"]


def test_a_meter_that_does_not_repeat_warns():
    rng = np.random.default_rng(0)
    measured = calibration(scaled(lawful_runs(workloads=4), lambda _: rng.uniform(0.7, 1.3)))
    findings = review(measured, build(measured)).findings
    assert "energy_not_additive" in codes(finding.notice for finding in findings)


@pytest.mark.parametrize(
    "runs",
    [
        lawful_runs(workloads=3, repeats=1),
        lawful_runs(workloads=3, noise=0),
        [Run(name, {"wall_s": 1.0}, {"package": 5.0}) for name in "abc" * 9],
        [
            Run(n, {"wall_s": 1.0}, {"package": j}, {"started_s": 0.0})
            for n in "abc" * 3
            for j in (4, 5)
        ],
    ],
    ids=["three runs", "exact", "identical", "two values"],
)
def test_degenerate_runs_give_finite_figures(runs):
    diagnoses = review(calibration(runs), build(calibration(runs))).diagnoses
    assert json.loads(json.dumps(serialization.dump(diagnoses), allow_nan=False))["package"]
