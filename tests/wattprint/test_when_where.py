import json

import pytest

from tests.support.commands import cli
from tests.support.grid_server import Reply, job, neso_body, serving, set_clock, unix

NOON = unix("2025-06-10T12:00")
FORECAST = [300, 300, 200, 100, 140, 400, 50, 50]


@pytest.fixture
def server(monkeypatch):
    set_clock(monkeypatch, "2025-06-10T12:00")
    with serving(monkeypatch) as running:
        running.routes = {"fw48h": neso_body(NOON, [(None, g) for g in FORECAST])}
        yield running


def estimate(line, *more):
    return cli("estimate", *line.split(), *more)


@pytest.mark.parametrize("deadline", ["3h", "16:00", "2025-06-10T15:00Z", "2025-06-10 16:00"])
def test_the_cleanest_start_that_ends_by_the_deadline(server, deadline):
    line = "when GB --live neso --duration 1h --power 2kW --pue 1.5 --timezone Europe/London --json"
    plan = estimate(line, "--deadline", deadline).json()
    assert (plan["start"], plan["wait_s"]) == ("2025-06-10T13:30:00Z", 5400)
    assert (plan["intensity"]["g_per_kwh"], plan["saving"]) == (120, pytest.approx(0.6))
    assert (plan["co2e_g"], plan["saving_g"], plan["warnings"]) == (360, 540, [])


def test_when_for_people(server):
    out = estimate("when --live neso --duration 1h --deadline 3h --timezone Europe/London").out
    assert out.splitlines() == [
        "Start at 2025-06-10 14:30 BST, in 1 h 30 min: 60% less carbon",
        "120 g/kWh, against 300 g/kWh for starting now",
        "ends: 2025-06-10 15:30 BST",
        "grid: United Kingdom, 120 g/kWh (NESO, live, forecast), direct",
    ]


def test_now_may_be_best(server):
    out = estimate("when --live neso --duration 30m --deadline 1h").out
    assert out.startswith("Start now: no later start is cleaner")


def test_a_forecast_that_stops_short_is_said_to(server):
    plan = estimate("when --live neso --duration 1h --json").json()
    assert plan["start"] == "2025-06-10T15:00:00Z"
    assert (plan["warning_codes"], "21 h of the 25 h" in plan["warnings"][0]) == (
        ["forecast_gap"],
        True,
    )


def test_with_no_forecast_no_saving_is_claimed(server):
    server.routes = {"": Reply(status=500)}
    plan = estimate("when --live neso --duration 1h --energy 1kWh --json").json()
    assert (plan["wait_s"], plan["saving"], plan["saving_g"]) == (0, None, None)
    assert plan["warning_codes"] == ["live_grid_failed", "grid_gap", "forecast_missing"]


def test_a_series_is_planned_by_its_forecast_column(tmp_path):
    series = tmp_path / "grid.csv"
    rows = "2024-01-01T00:00Z,300,30\n2024-01-01T01:00Z,100,900\n"
    series.write_text(f"time,forecast,actual\n{rows}")
    line = "when --duration 1h --deadline 2h --start 2024-01-01T00:00Z --json --series"
    assert estimate(line, series).json()["wait_s"] == 3600


def test_where_ranks_by_intensity_times_pue():
    line = (
        "where eu-central-1 europe-west3 FR Germany DE --region DE --pue 1.2 --energy 2kWh --json"
    )
    rows = estimate(line).json()["regions"]
    assert [row["region"] for row in rows] == ["FR", "gcp:europe-west3", "DE", "aws:eu-central-1"]
    expected = [2 * 329.65 * pue for pue in (1.1, 1.2, 1.35)]
    assert [row["co2e_g"] for row in rows[1:]] == pytest.approx(expected)
    assert [row["current"] for row in rows] == [False, False, True, False]
    assert rows[1]["saving"] == pytest.approx(1 - 1.1 / 1.2)


def test_where_for_people_keeps_the_current_region_and_flags_its_scope():
    outcome = estimate("where --region us-east-1 --top 2")
    lines = outcome.out.splitlines()
    assert [line.split()[0] for line in lines[5:8]] == [
        "gcp:northamerica-northeast1",
        "azure:canadaeast",
        "aws:us-east-1",
    ]
    assert "scope: life-cycle; * direct" in lines
    assert max(map(len, lines)) <= 80
    ranking = estimate("where --region us-east-1 --top 2 --json").json()
    assert ranking["warning_codes"] == ["mixed_scopes"]
    assert ranking["warnings"][0] in outcome.err


def test_an_own_figure_is_one_site_among_the_others():
    rows = estimate("where DE FR --intensity 100 --json").json()["regions"]
    assert [row["region"] for row in rows] == ["FR", "custom", "DE"]


def test_a_group_leaves_out_what_has_no_figure_for_the_year():
    ranking = estimate("where aws --year 2020 --json").json()
    assert len(ranking["regions"]) == 30
    assert ranking["warning_codes"] == ["regions_left_out"]
    assert "8 regions" in ranking["warnings"][0]


def test_where_by_live_figures(server):
    def answer(seen):
        figure = {"de": 90, "fr": 110}[seen.query["country"]]
        return {"unix_seconds": [NOON, NOON + 3600], "co2eq": None, "co2eq_forecast": [figure, 500]}

    server.routes = {"/co2eq": answer}
    rows = estimate("where FR DE --live energy-charts --json").json()["regions"]
    assert [(row["region"], row["co2e_g"]) for row in rows] == [("DE", 90), ("FR", 110)]


def test_a_job_like_an_earlier_one(tmp_path):
    earlier = tmp_path / "result.json"
    earlier.write_text(json.dumps(job(wall_s=1800).to_dict()))
    ranking = estimate("where DE --duration 1h --json --like", earlier).json()
    assert ranking["regions"][0]["co2e_g"] == 2 * 329.65


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("when --region DE --duration 4h", "--live PROVIDER"),
        ("when --live neso", "--duration 4h"),
        ("when --live neso --duration 4x", "--duration"),
        ("when --live neso --duration 4h --deadline 3h", "job of 4 h"),
        ("when --live neso --duration 4h --deadline soon", "--deadline"),
        ("where DE Georgia", "US-GA"),
        ("where DE --power 3kW", "--duration"),
        ("where DE --energy 12", "kWh"),
        ("where DE --energy 12mwh", "kWh"),
        ("where DE --energy 1kWh --power 1W", "--energy and --power"),
        ("where DE --embodied server", "--duration"),
        ("where DE --like README.md", "README.md"),
        ("where aws --live electricitymaps", "up to 10"),
    ],
)
def test_bad_input(server, line, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "README.md").write_text("# Notes")
    outcome = estimate(line)
    assert (outcome.status, outcome.out, server.seen) == (2, "", [])
    assert message in outcome.err


@pytest.mark.parametrize("spelling", ["region", "Region"])
def test_where_by_each_regions_mix(spelling):
    (row,) = estimate("where DE --json --mix", spelling).json()["regions"]
    assert (row["region"], row["co2e_g"]) == ("DE", pytest.approx(312.14, abs=0.1))


def test_zones_of_one_country_are_ranked_by_name(server):
    figures = {"regionid/16": 20, "regionid/17": 200}
    server.routes = {path: neso_body(NOON, [(None, g)] * 4) for path, g in figures.items()}
    lines = estimate("where Scotland --region Wales --live neso").out.splitlines()
    assert lines[:2] == [
        "Great Britain, Scotland: 20.0 g CO2e for 1.00 kWh",
        "90% less than Great Britain, Wales",
    ]
