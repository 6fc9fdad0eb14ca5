"""The cost of a counted unit, such as a token, in a report."""

import pytest

from tests.support import pages
from tests.support.logged import result
from tests.support.reports import counting, data, groups, inside, log, report, rows, step
from wattprint.runlog.recompute_carbon import CarbonRecomputer
from wattprint_carbon.options import CarbonOptions


@pytest.fixture
def served():
    log(
        counting(result("small", 100), token=1000),
        counting(result("large", 500, 20), token=1000, request=5),
        result("build", 9000, 40),
    )


def per_token(*flags):
    return {key: costs["token"]["energy_j"] for key, costs in counted(*flags).items()}


def counted(*flags):
    return {key: costs for key, costs in groups(*flags, field="per_unit").items() if costs}


def test_runs_that_counted_none_do_not_inflate_the_cost(served):
    per_unit = data()["per_unit"]
    token = {"energy_j": 0.3, "low_j": 0.15, "high_j": 0.6, "count": 2000, "co2e_g": 3e-5}
    assert (per_unit["token"], per_unit["request"]["energy_j"]) == (pytest.approx(token), 100)
    assert per_token() == pytest.approx({"large": 0.5, "small": 0.1})


def test_every_format_has_the_cost(served, tmp_path):
    text = report().out
    assert "per token: 300 mJ (150 to 600 mJ), 30 µg CO2e; 2,000 counted\n" in text
    assert "small token 1,000 100 mJ 50 to 200 mJ 10 µg" in " ".join(text.split())
    assert text.endswith("more with: --functional-unit token\n")
    build, large, _ = rows()
    names = ("energy_j_per_token", "low_j_per_token", "co2e_g_per_token", "request_count")
    assert [large[name] for name in names] == ["0.5", "0.25", "5e-05", "5"]
    assert [build[name] for name in names] == [""] * 4
    assert report("-o", tmp_path / "r.html").status == 0
    page = pages.parse((tmp_path / "r.html").read_text(encoding="utf-8"))
    assert "Per token 300 mJ 150 to 600 mJ, 30 µg CO2e" in page.text
    assert "small token 1,000 100 mJ" in page.text


def test_a_unit_of_a_nested_window_costs_that_windows_energy():
    command = result("python", 100)
    log(command, counting(inside(command, "fit", 40, 2, 6), token=10))
    assert per_token() == per_token("--label", "fit") == pytest.approx({"fit": 4})
    assert data()["per_unit"]["token"]["co2e_g"] == pytest.approx(4e-4)


def test_a_nested_window_costs_no_more_than_the_run_around_it():
    command = result("python", 100)
    log(command, counting(inside(command, "fit", 400, 2, 6), token=10))
    assert per_token() == pytest.approx({"fit": 10})


def test_joules_that_two_counting_runs_share_count_once():
    outer = counting(result("outer", 100), token=15)
    log(outer, counting(inside(outer, "inner", 40, 2, 6), token=10))
    assert data()["per_unit"]["token"]["energy_j"] == pytest.approx(4)
    assert per_token() == pytest.approx({"outer": 100 / 15, "inner": 4})


@pytest.mark.parametrize("is_inside_a_command", [False, True])
def test_concurrent_windows_count_their_common_time_once(is_inside_a_command):
    fields = {"pid": 2, "ancestors": (1,)}
    first = counting(result("a", 100, **fields), token=10)
    log(first, counting(result("b", 100, 5, shared_j={first.id: 50.0}, **fields), token=20))
    if is_inside_a_command:
        log(result("server", 1000, -10, 90, pid=1))
    assert data()["per_unit"]["token"]["energy_j"] == pytest.approx(5)
    assert per_token() == pytest.approx({"a": 10, "b": 5})


def test_a_steps_unit_costs_the_steps_that_counted_it():
    epochs = (step("epoch", 50), step("epoch", 40, token=10), step("epoch/forward", 20, token=10))
    log(counting(result(steps=epochs), token=10))
    assert per_token("--by", "step") == pytest.approx({"epoch": 4, "epoch > forward": 2})
    assert "epoch > forward token 10 2.0 J" in " ".join(report("--by", "step").out.split())


def test_concurrent_steps_count_each_unit_once():
    log(counting(result(steps=(step("request", 100, token=50),) * 4), token=50))
    token = counted("--by", "step")["request"]["token"]
    assert (token["energy_j"], token["count"]) == pytest.approx((2, 50))


def test_the_functional_unit_uses_the_logged_counts(served):
    found = data("--functional-unit", "token")
    assert (found["per_unit_g"], found["sci_g_per_unit"]) == (pytest.approx(3e-5), None)
    assert "SCI score also needs `--embodied`" in report("--functional-unit", "token").out
    flags = ("--functional-unit", "token", "--embodied", "3153.6", "--lifespan-years", "1")
    found = data(*flags)
    assert (
        found["sci_g_per_unit"]
        == found["per_unit"]["token"]["co2e_g"]
        == pytest.approx(2.06 / 2000)
    )
    assert "(SCI): 1.0 mg CO2e per token" in report(*flags).out


def test_a_given_count_divides_the_whole_total(served):
    assert data("--functional-unit", "token", "--unit-count", "96")["per_unit_g"] == pytest.approx(
        0.01
    )


def test_a_settings_count_is_not_that_of_the_log(served, monkeypatch):
    monkeypatch.setenv("WATTPRINT_UNIT_COUNT", "7")
    assert data("--functional-unit", "token")["per_unit_g"] == pytest.approx(3e-5)


def test_a_unit_that_no_run_counted_is_refused(served):
    outcome = report("--functional-unit", "image")
    assert (outcome.status, outcome.out) == (2, "")
    assert "token, request" in outcome.err
    assert "--unit-count" in outcome.err


def test_a_units_carbon_is_missing_only_if_that_of_its_runs_is():
    log(counting(result("bare", co2e_g=None, intensity=None), token=10))
    log(counting(result("known", start=20), image=10))
    per_unit = data()["per_unit"]
    assert (per_unit["token"]["co2e_g"], per_unit["image"]["co2e_g"]) == (None, pytest.approx(1e-3))
    assert data("--intensity", "720")["per_unit"]["token"]["co2e_g"] == pytest.approx(2e-3)


def test_a_recomputed_result_has_the_new_carbon_per_unit():
    recomputer = CarbonRecomputer(CarbonOptions(intensity=720), ["intensity"])
    assert recomputer.apply(counting(result(), token=10)).per_unit["token"].co2e_g == pytest.approx(
        2e-3
    )
