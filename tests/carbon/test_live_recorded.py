"""The services' recorded replies, replayed over HTTP."""

import json

import pytest

from tests.support import needs
from tests.support.commands import cli
from tests.support.grid_server import Reply, account, set_clock

POUNDS = 0.45359237


def reply(name, status=200):
    return Reply(needs.shared(f"carbon/api-responses/{name}").read_bytes(), status)


def body(name):
    return json.loads(reply(name).body)


def mean(values):
    return pytest.approx(sum(values) / len(values))


@pytest.mark.parametrize("name", ["v3-latest", "v4-latest", "v3-past"])
def test_electricity_maps_latest(server, monkeypatch, name):
    recorded = body(f"electricitymaps/{name}.json")
    set_clock(monkeypatch, recorded["datetime"][:14] + "34")
    server.routes = {
        "latest": reply(f"electricitymaps/{name}.json"),
        "": reply("electricitymaps/v4-error-not-in-plan.json", 401),
    }
    result = account(region=recorded["zone"], live="electricitymaps")
    assert (result.co2e_g, result.warnings) == (recorded["carbonIntensity"], ())


@pytest.mark.parametrize("name", ["v3-history", "v4-history"])
def test_electricity_maps_history(server, monkeypatch, name):
    recorded = body(f"electricitymaps/{name}.json")
    rows = recorded["history"]
    set_clock(monkeypatch, rows[-1]["datetime"][:14] + "34")
    server.routes = {"history": reply(f"electricitymaps/{name}.json")}
    result = account(
        23 * 3600, region=recorded["zone"], live="electricitymaps", start=rows[0]["datetime"]
    )
    assert result.co2e_g == mean([row["carbonIntensity"] for row in rows[:23]])


def test_when_by_an_electricity_maps_forecast(server, monkeypatch):
    set_clock(monkeypatch, "2026-08-22T17:00")
    server.routes = {"forecast": reply("electricitymaps/v4-forecast.json")}
    rows = body("electricitymaps/v4-forecast.json")["forecast"]
    sums = [sum(row["carbonIntensity"] for row in rows[i : i + 4]) for i in range(21)]
    line = "when DK-DK2 --live electricitymaps --duration 4h --deadline 24h --json"
    plan = cli("estimate", *line.split()).json()
    assert plan["wait_s"] == 3600 * sums.index(min(sums))
    assert plan["saving"] == pytest.approx(1 - min(sums) / sums[0])


@pytest.mark.parametrize(
    ("name", "zone", "column"),
    [
        ("national-24h", None, "actual"),
        ("national-current", None, "actual"),
        ("national-forecast-null-actual", None, "forecast"),
        ("regional-forecast-postcode", "BH1", "forecast"),
    ],
)
def test_neso(server, name, zone, column):
    server.routes = {"": reply(f"neso/{name}.json")}
    rows = body(f"neso/{name}.json")["data"]
    rows = rows["data"] if zone else rows
    result = account(1800 * len(rows), live="neso", zone=zone, start=rows[0]["from"])
    figures = [row["intensity"][column] or row["intensity"]["forecast"] for row in rows]
    assert (result.co2e_g, result.warnings) == (mean(figures), ())


def test_energy_charts_and_its_null(server):
    server.routes = {"/co2eq": reply("energy-charts/co2eq.json")}
    recorded = body("energy-charts/co2eq.json")
    start = str(recorded["unix_seconds"][0])
    result = account(7200, region="DE", live="energy-charts", start=start)
    assert result.co2e_g == mean([figure or 329.65 for figure in recorded["co2eq"]])
    assert result.intensity.coverage == 7 / 8


@pytest.mark.parametrize(
    ("name", "now"), [("historical", "2022-08-01"), ("forecast", "2022-07-15")]
)
def test_watttime(server, monkeypatch, name, now):
    set_clock(monkeypatch, now)
    server.routes = {"login": reply("watttime/login.json"), name: reply(f"watttime/{name}.json")}
    rows = body(f"watttime/{name}.json")["data"]
    result = account(600, region="CAISO_NORTH", live="watttime", start=rows[0]["point_time"])
    assert result.co2e_g == mean([row["value"] * POUNDS for row in rows])
    assert result.intensity.forecast_share == (name == "forecast")


@pytest.mark.parametrize(
    ("name", "status", "message"),
    [
        ("electricitymaps/v3-error-invalid-token.json", 401, "Invalid auth-token"),
        ("electricitymaps/v3-error-forecast-not-in-plan.json", 401, "unauthorized"),
        ("electricitymaps/v4-error-not-in-plan.json", 401, "do not have access"),
        ("electricitymaps/v3-error-no-recent-data.json", 200, "No recent data"),
        ("electricitymaps/v3-error-no-recent-data.json", 404, "No recent data"),
        ("electricitymaps/v3-history-null.json", 200, "no figures"),
        ("electricitymaps/v3-home-assistant-no-data.json", 200, "no sense"),
        ("electricitymaps/v3-latest.json", 200, "another zone"),
        ("neso/error-bad-date.json", 400, "valid date"),
        ("neso/error-bad-path.json", 400, "valid path"),
        ("neso/error-range-too-long.json", 400, "date range"),
        ("neso/factors.json", 200, "no sense"),
        ("watttime/error-403.html", 403, "HTTP 403"),
        ("watttime/error-invalid-scope.json", 403, "Invalid scope"),
        ("watttime/error-no-coverage.json", 404, "No coverage"),
        ("watttime/signal-index.json", 200, "marginal pounds"),
    ],
)
def test_an_error_is_quoted_and_the_table_used(server, name, status, message):
    provider = name.partition("/")[0]
    server.routes = {"login": reply("watttime/login.json"), "": reply(name, status)}
    place = {"electricitymaps": {"region": "DE"}, "neso": {}, "watttime": {"zone": "PSCO"}}
    result = account(live=provider, **place[provider])
    assert result.intensity.method == "annual"
    assert message in result.warnings[0]
