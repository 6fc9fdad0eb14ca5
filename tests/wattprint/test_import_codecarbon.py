"""Importing CodeCarbon's emissions.csv, whose figures stay its own."""

import csv

import pytest

from tests.support.bills import Fleet, cur
from tests.support.commands import cli
from wattprint.export.csv import CODECARBON_COLUMNS


@pytest.fixture
def fleet(tmp_path):
    return Fleet(tmp_path)


def run(minutes=60, run_id="8c1f-1", **changes):
    """A run that started at 08:00 and drew 600 W, at 400 g/kWh."""
    kwh = minutes / 100
    return dict.fromkeys(CODECARBON_COLUMNS, "") | {
        "timestamp": f"2026-02-10T{8 + minutes // 60:02}:{minutes % 60:02}:00",
        "project_name": "fit",
        "run_id": run_id,
        "duration": minutes * 60,
        "emissions": kwh * 0.4,
        "energy_consumed": kwh,
        "cpu_energy": kwh * 0.3,
        "gpu_energy": kwh * 0.6,
        "ram_energy": kwh * 0.1,
        "country_iso_code": "DEU",
        "pue": 1.0,
        **changes,
    }


def test_its_figures_are_kept_and_marked(fleet):
    fleet.add([run()], "--region", "FR", "--pue", "2", "--timezone", "Europe/Berlin")
    (line,) = fleet.lines()
    figures = [line[name] for name in ("energy_j", "low_j", "high_j", "co2e_g")]
    assert figures == pytest.approx([0.6 * 3.6e6] * 3 + [240])
    assert (line["origin"], line["profile"], line["basis"]) == ("codecarbon", "codecarbon", "prior")
    assert (line["label"], line["boundary"]) == ("fit", ["package", "dram", "gpu"])
    assert (line["intensity"]["region"], line["intensity"]["source"]) == ("DE", "CodeCarbon")
    assert (line["started_unix_s"] % 86400, line["ended_unix_s"] % 86400) == (7 * 3600, 8 * 3600)
    assert "codecarbon_figure" in fleet.report()["caveats"]


def test_the_pue_is_taken_out_of_the_energy_and_comes_back_in_an_export(fleet):
    fleet.add([run(pue=1.5)])
    (line,) = fleet.lines()
    assert (line["energy_j"], line["co2e_g"]) == pytest.approx((0.4 * 3.6e6, 240))
    assert line["footprint"]["overhead_g"] == pytest.approx(80)
    exported = cli("estimate", "report", fleet.log, "--format", "codecarbon").out
    (row,) = csv.DictReader(exported.splitlines())
    for name in ("energy_consumed", "gpu_energy", "emissions", "duration"):
        assert float(row[name]) == pytest.approx(run()[name])


def test_the_rows_of_a_flushed_run_count_once(fleet):
    summary = fleet.add([run(10), run(30), run(5, "8c1f-2"), run(20)])
    assert (summary["repeated"]["rows"], summary["priced"]["rows"]) == (2, 2)
    assert fleet.add([run(30), run(60)])["replaced"]["results"] == 1
    assert fleet.report()["energy_j"] == pytest.approx(0.65 * 3.6e6)
    before = fleet.written()
    fleet.add([run(10), run(5, "8c1f-2")])
    for zone in ("Asia/Tokyo", "America/Chicago"):
        fleet.add([run(60)], "--timezone", zone)
    assert fleet.written() == before


def test_a_run_grows_although_a_task_restarts_its_duration(fleet):
    for minutes in (10, 20):
        fleet.add([run(minutes, duration=600)])
    assert fleet.report()["energy_j"] == pytest.approx(0.2 * 3.6e6)


def test_the_first_versions_columns(fleet):
    names = ("timestamp", "experiment_id", "project_name", "duration", "emissions")
    rows = [{name: run(m)[name] for name in (*names, "energy_consumed")} for m in (10, 20)]
    for _ in range(2):
        fleet.add(rows)
    assert [line["co2e_g"] for line in fleet.lines()] == pytest.approx([40, 80])
    assert fleet.hours("boundary") == {"unstated": 0.5}


def test_a_row_without_emissions_gets_those_of_its_region(fleet):
    fleet.add([run(emissions="", cloud_provider="aws", cloud_region="eu-north-1")])
    grid = fleet.lines()[0]["intensity"]
    assert (grid["region"], grid["source"] != "CodeCarbon") == ("aws:eu-north-1", True)


@pytest.mark.parametrize(
    "odd", [{"energy_consumed": -1}, {"duration": 9e9}, {"pue": 0.2}, {"timestamp": ""}]
)
def test_an_impossible_row_is_left_out(fleet, odd):
    summary = fleet.add([run(), run(run_id="8c1f-2", **odd)])
    assert (summary["priced"]["rows"], summary["unreadable"]["rows"]) == (1, 1)


def test_tasks_are_not_added_to_the_run_that_holds_them(fleet):
    summary = fleet.add([run()], [{"task_name": "load", **run(10)}], status=2)
    assert summary["priced"]["hours"] == 1
    assert "emissions.csv" in next(iter(summary["file_errors"].values()))


def test_a_log_that_is_given_its_own_export_stays_as_it_is(fleet):
    cli("estimate", "job", "--instance", "m5.large", "--duration", "1h", "--log", fleet.log)
    fleet.add([cur()], [run()])
    before, exported = fleet.written(), fleet.folder / "emissions.csv"
    assert not cli("estimate", "report", fleet.log, "--format", "codecarbon", "-o", exported).status
    assert (fleet.add(exported)["already_logged"]["rows"], fleet.written()) == (3, before)
