import csv
from dataclasses import replace

import numpy as np
import pytest

from tests.support import needs
from tests.support.bundled import bundle_of, imported, thesis_bundle
from tests.support.commands import cli
from tests.support.pages import parse
from wattprint_core.run import Run
from wattprint_modeller.methods.thesis import SplitScore, split


def thesis(bundle, *options):
    out = bundle.with_name("p.toml")
    return cli("modeller", "build", bundle, "--method", "thesis", "--out", out, "--json", *options)


def estimate(folder, *options):
    return cli("estimate", "--profile", folder / "p.toml", *options)


def linear_runs(count=40, intercept_j=2.0, j_per_instruction=1e-9):
    counts = np.random.default_rng(0).uniform(1e9, 2e9, (count, 2)).tolist()
    return [
        Run(
            "unlabelled",
            {"instructions": instructions, "cycles": cycles},
            {"package": intercept_j + j_per_instruction * instructions + 3e-9 * cycles},
        )
        for instructions, cycles in counts
    ]


@pytest.mark.parametrize(
    ("domain", "scaled", "joules", "r2", "rho"),
    [
        (
            "package",
            (0.00042871, 0.16071597, 0.84030965),
            (0.012565, 1.43376e-10, 2.27981e-9),
            0.9999,
            (0.862, 0.923),
        ),
        (
            "dram",
            (0.00153388, 0.18049153, 0.84543874),
            (0.002228, 6.70392e-12, 9.54980e-11),
            0.9925,
            (0.752, 0.870),
        ),
    ],
)
def test_the_thesis_is_reproduced_from_its_own_file(tmp_path, domain, scaled, joules, r2, rho):
    fit = thesis(thesis_bundle(tmp_path)).json()["domains"][domain]
    assert tuple(fit["scaled"].values()) == pytest.approx(scaled, abs=5e-9)
    intercept_j, *slopes = fit["joules"].values()
    assert intercept_j == pytest.approx(joules[0], abs=5e-7)
    assert slopes == pytest.approx(joules[1:], rel=5e-6, abs=0)
    assert tuple(fit["spearman"].values()) == pytest.approx(rho, abs=5e-4)
    assert [part["runs"] for part in fit["random_split"].values()] == [1568, 714, 571]
    assert fit["random_split"]["test"]["r2"] == pytest.approx(r2, abs=5e-5)


@pytest.mark.parametrize(
    ("domain", "headline", "per_run", "by_energy"),
    [("package", 0.158, 90.5, 2.1), ("dram", 0.273, 156.1, 8.1)],
)
def test_the_published_errors_follow_from_the_published_predictions(
    domain, headline, per_run, by_energy
):
    with needs.shared("cpu/verma-i7-8565u/published-predictions.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["domain"] == domain]
    part = SplitScore(
        *(np.array([float(r[key]) for r in rows]) for key in ("measured_j", "predicted_j"))
    )
    assert round(100 * part.error_per_run, 1) == per_run
    assert round(100 * part.error_per_run / len(rows), 3) == headline
    assert round(100 * part.error, 1) == by_energy


def test_a_random_split_flatters_the_same_regression(tmp_path):
    bundle = imported("verma-i7-8565u/runs.csv", tmp_path)
    random_split = thesis(bundle).json()["domains"]["package"]["random_split"]["test"]["error"]
    default = cli("modeller", "build", bundle, "--out", tmp_path / "d.toml", "--json").json()
    held_out = default["baselines"]["package"]["ols"]
    assert 0.7 < held_out < 0.9
    assert held_out > 2 * random_split
    assert default["domains"]["package"]["models"]["ins-cyc"]["held_out_error"] < held_out / 2


def test_the_split_is_55_25_20_without_overlap():
    parts = split(200)
    assert list(map(len, parts)) == [110, 50, 40]
    assert sorted(np.concatenate(parts)) == list(range(200))


def test_an_estimate_applies_the_intercept_and_claims_no_measured_error(tmp_path):
    built = thesis(bundle_of(linear_runs(), tmp_path))
    assert "held_out" not in built.out + (tmp_path / "p.toml").read_text()
    result = estimate(tmp_path, "--ins", "1G", "--cyc", "2G", "--json").json()
    assert result["energy_j"] == pytest.approx(2 + 1 + 6)
    assert result["basis"] == "prior"
    assert result["domains"]["package"]["held_out_error"] is None
    assert result["warning_codes"][0] == "error_not_measured"
    half = estimate(tmp_path, "--ins", "1G", "--cyc", "2G", "--share", "0.5", "--json").json()
    assert half["energy_j"] == pytest.approx(1 + 1 + 6)
    assert "--cyc" in estimate(tmp_path, "--ins", "1G").err


def test_a_negative_estimate_is_refused(tmp_path):
    built = thesis(bundle_of(linear_runs(j_per_instruction=-1e-9), tmp_path)).json()
    assert built["warning_codes"][0] == "coefficient_negative"
    outcome = estimate(tmp_path, "--ins", "90G", "--cyc", "10G")
    assert outcome.status == 2
    assert "-58 J" in outcome.err


def test_its_profile_passes_no_gate_and_is_listed_without_an_error(tmp_path):
    bundle = bundle_of(linear_runs(), tmp_path)
    assert thesis(bundle, "--install").json()["name"] == "bench-thesis"
    assert cli("modeller", "check", "bench-thesis").status == 2
    listed = {each["name"]: each for each in cli("estimate", "profiles", "--json").json()}
    assert listed["bench-thesis"]["held_out_error"] == {}


def test_outliers_are_removed_only_on_request_and_listed(tmp_path):
    runs = linear_runs()
    row = split(len(runs))[0][0]
    runs[row] = replace(runs[row], energy_j={"package": 500.0})
    bundle = bundle_of(runs, tmp_path)
    kept, removed = thesis(bundle).json(), thesis(bundle, "--remove-outliers").json()
    assert kept["dropped"] == []
    assert kept["domains"]["package"]["joules"]["intercept"] != pytest.approx(2, abs=1)
    assert [(each["run"], each["reason"][:12]) for each in removed["dropped"]] == [
        (row + 1, "package_j is")
    ]
    assert removed["domains"]["package"]["joules"]["intercept"] == pytest.approx(2)


def test_its_terminal_output_and_report_say_that_the_error_is_unknown(tmp_path):
    options = ("--method", "thesis", "--out", tmp_path / "p.toml", "--report", tmp_path / "r.html")
    outcome = cli("modeller", "build", bundle_of(linear_runs(), tmp_path), *options)
    assert outcome.out.startswith("bench-thesis: its error on unseen workloads is unknown")
    page = parse((tmp_path / "r.html").read_text(encoding="utf-8"))
    assert "The error on unseen workloads is unknown." in page.texts
    assert "90% interval" not in page.text
    assert page.outside == []


@pytest.mark.parametrize(
    ("runs", "options", "message"),
    [
        (linear_runs(9), (), "at least 10"),
        ([Run("w", {"wall_s": 1}, {"package": 1})] * 20, (), "--column instructions"),
        ([replace(r, energy_j={"package": 1.0}) for r in linear_runs()], (), "constant"),
        (
            [Run("w", {"instructions": 2 * n, "cycles": n}, {"package": n}) for n in range(1, 21)],
            (),
            "fixed ratio",
        ),
        (linear_runs(), ("--max-error", "5"), "--max-error"),
        (linear_runs(), ("--method", "default", "--remove-outliers"), "--remove-outliers"),
    ],
)
def test_what_it_cannot_fit_is_named(tmp_path, runs, options, message):
    outcome = thesis(bundle_of(runs, tmp_path), *options)
    assert outcome.status == 2
    assert message in outcome.err
    assert not (tmp_path / "p.toml").exists()


def test_checking_or_showing_its_profile_says_that_it_has_no_error(tmp_path):
    bundle, profile = bundle_of(linear_runs(), tmp_path), tmp_path / "p.toml"
    thesis(bundle)
    checked = cli("modeller", "check", profile, "--against", bundle)
    assert (checked.status, "no held-out error" in checked.err) == (2, True)
    assert "90%" not in cli("estimate", "profiles", profile).out
    assert cli("estimate", "profiles", profile, "--json").json()["held_out_error"] == {}
