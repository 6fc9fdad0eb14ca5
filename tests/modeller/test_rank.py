import numpy as np
import pytest

from tests.support.bundled import bundle_of, imported, thesis_bundle
from tests.support.commands import cli
from wattprint_core.run import Run


def ranked(bundle, domain="package"):
    return {
        r["feature"]: r for r in cli("modeller", "rank", bundle, "--json").json()["domains"][domain]
    }


def timed_runs():
    """Power follows `cause`. `bystander` and `steady` only grow with the duration."""
    rng = np.random.default_rng(1)
    for wall_s, cause, bystander in zip(
        np.geomspace(1, 1000, 200), *rng.uniform(1, 2, (2, 200)), strict=True
    ):
        rates = {"wall_s": 1, "cause": cause, "bystander": bystander, "steady": 0.1}
        features = {name: float(rate * wall_s) for name, rate in rates.items()}
        yield Run("w", features, {"package": float((10 + 5 * cause) * wall_s)})


def test_rates_tell_a_cause_from_a_bystander_where_totals_do_not(tmp_path):
    ranks = ranked(bundle_of(timed_runs(), tmp_path))
    assert list(ranks)[:2] == ["cause", "bystander"]
    assert ranks["cause"]["rho_rates"] == pytest.approx(1)
    assert abs(ranks["bystander"]["rho_rates"]) < 0.2
    assert ranks["bystander"]["rho_totals"] > 0.98
    assert ranks["steady"]["rho_rates"] is None
    assert ranks["wall_s"]["rho_rates"] is None


def test_the_table_leads_with_the_answer(tmp_path):
    out = cli("modeller", "rank", bundle_of(timed_runs(), tmp_path)).out
    assert out.startswith("package: cause leads on rates")
    assert max(map(len, out.splitlines())) <= 80


def test_a_counter_is_ranked_on_the_runs_that_have_it(tmp_path):
    runs = [
        Run("w", {"x": j, **({"y": 10 - j} if j % 2 else {})}, {"package": j}) for j in range(1, 9)
    ]
    ranks = ranked(bundle_of(runs, tmp_path))
    assert (ranks["y"]["runs"], ranks["y"]["rho_totals"]) == (4, pytest.approx(-1))


def test_two_runs_are_refused(tmp_path):
    bundle = bundle_of([Run("w", {"x": j}, {"package": j}) for j in (1, 2)], tmp_path)
    outcome = cli("modeller", "rank", bundle)
    assert outcome.status == 2
    assert "at least 3 runs" in outcome.err


def test_the_thesis_ranking_is_reproduced(tmp_path):
    result = cli("modeller", "rank", thesis_bundle(tmp_path), "--json").json()
    for domain, published in {"package": (0.923, 0.862), "dram": (0.870, 0.752)}.items():
        rho = {rank["feature"]: rank["rho_totals"] for rank in result["domains"][domain]}
        assert (rho["cycles"], rho["instructions"]) == pytest.approx(published, abs=5e-4)
    assert result["warning_codes"] == ["feature_restates_energy", "wall_time_missing"]
    assert "total_energy" in result["warnings"][0]


def test_counters_that_missed_the_program_are_not_ranked(tmp_path):
    bundle = imported("energy-languages/broken-counters.csv", tmp_path)
    assert set(ranked(bundle)) == {"cpu_s", "wall_s"}
