"""A report on a long log, whose batches and sums must give what one pass over all runs gives."""

import json
from dataclasses import replace

import pytest

from tests.support.fleet_log import SIZES, write_fleet_log
from tests.support.logged import GRID, NOON, result
from tests.support.reports import counting, data, groups, inside, log, log_lines, rank, report
from wattprint.runlog import writer
from wattprint.runlog.left_out import LeftOut, append_left_out, left_out_path
from wattprint.runlog.scan import alike, log_index
from wattprint.runlog.scan.related import RelatedRuns
from wattprint_core.formats.tracked_result import DistributedJob


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    path = tmp_path_factory.mktemp("fleet") / "runs.jsonl"
    write_fleet_log(path, 400, dict.fromkeys(SIZES, 1) | {"imported": 4, "lone": 6}, steps=True)
    return path


def flat(value, place=""):
    """Every figure by its place. Rows are found by their words, since ties have no order."""
    if isinstance(value, dict):
        for key in value.keys() - {"made", "logged_warnings"}:
            yield from flat(value[key], f"{place}.{key}")
    elif isinstance(value, list):
        for item in value:
            words = item.values() if isinstance(item, dict) else [item]
            yield from flat(item, f"{place}{[word for word in words if isinstance(word, str)]}")
    elif isinstance(value, int | float):
        yield place, float(value)
    else:
        yield f"{place}={value}", 0.0


@pytest.mark.parametrize(
    "flags",
    [
        "--by month,tag:team",
        "--by tag:team,step --functional-unit token",
        "--by origin,status --tag team=n* --tag team=vision --since 2026-05-01",
        "--by basis --region FR --pue 1.3 --embodied server",
        "--by label,job,rank --label job-1*",
    ],
)
def test_sums_and_batches_change_no_figure(fleet, flags, monkeypatch):
    added_up, sums = alike.AlikeRuns.added_up, []
    monkeypatch.setattr(alike.AlikeRuns, "added_up", lambda *a: sums.append(1) or added_up(*a))
    monkeypatch.setattr(log_index, "BATCH_ROWS", 7)
    in_parts = data(fleet, *flags.split())
    assert sums
    monkeypatch.setattr(alike, "_MAX_KINDS", 0)
    monkeypatch.setattr(log_index, "BATCH_ROWS", 10**9)
    at_once = data(fleet, *flags.split())
    assert dict(flat(in_parts)) == pytest.approx(dict(flat(at_once)), rel=1e-9, abs=1e-6)
    cells = [[[row[c] for c in one["by"]] for row in one["groups"]] for one in (in_parts, at_once)]
    assert cells[0] == cells[1] or "step" in flags


def test_unrelated_runs_add_up_to_what_they_logged(tmp_path):
    count, logged_j = write_fleet_log(tmp_path / "runs.jsonl", 300, {"imported": 1, "lone": 1})
    found = data(tmp_path / "runs.jsonl", "--by", "tag:env")
    assert (found["runs"], found["energy_j"]) == (count, pytest.approx(logged_j))


def leaders(*runs):
    related = RelatedRuns()
    for run in runs:
        related.add(run)
    return list(related.leaders())


def test_which_runs_are_related():
    first = result()
    assert leaders(first, result(start=10), result(node="b")) == [-1, -1, -1]
    assert leaders(first, result(start=20), result(start=9, end=21)) == [0, 0, 0]
    assert leaders(first, result(start=50), replace(first, node="b")) == [0, -1, 0]
    assert leaders(rank(0), rank(1, start=99, host="other"), rank(0, 50, job="k")) == [0, 0, -1]
    assert leaders(result(start=50, shared_j={first.id: 1.0}), first) == [0, 0]
    set_back = result(uptime_s=(5.0, 15.0)), result(start=-3600, uptime_s=(7.0, 9.0))
    assert leaders(*set_back) == [0, 0]
    assert leaders(first, result(start=10, end=10)) == [0, 0]
    assert leaders(result(start=0, end=0), first) == [0, 0]


def test_an_instant_at_the_end_of_a_run_is_inside_it(monkeypatch):
    monkeypatch.setattr(log_index, "BATCH_ROWS", 1)
    outer = result()
    log(outer, inside(outer, "instant", 5, 10, 10))
    assert data()["energy_j"] == 100


def test_a_warning_about_nesting_does_not_depend_on_the_batches(monkeypatch):
    monkeypatch.setattr(log_index, "BATCH_ROWS", 1)
    outer = result()
    log(outer, inside(outer, "inner", 5, 2, 4, intensity=replace(GRID, region="FR")))
    assert data()["warning_codes"] == []
    log(counting(result(start=60), token=5))
    assert data()["warning_codes"] == ["nested_grid_unused"]


@pytest.mark.parametrize(
    "damage",
    [{"energy_j": -1}, {"host_cpus": 0}, {"machine": 3}, {"basis": "guessed"}],
)
def test_damaged_lines_among_like_ones_are_skipped(damage):
    lines = [json.loads(writer.line(result(start=60 * n))) for n in range(6)]
    log_lines(*(line | damage if n in (0, 4) else line for n, line in enumerate(lines)))
    found = data()
    assert (found["runs"], found["energy_j"]) == (4, 400)
    assert "Skipped 2 lines" in found["warnings"][0]
    assert "line 1 is" in found["warnings"][0]


@pytest.mark.parametrize("damage", [{"cpu_mask": "zz"}, {"quota_cpus": -1}, {"ancestors": "x"}])
def test_a_damaged_line_after_a_sound_one_is_skipped_under_any_grouping(damage):
    first, second = (json.loads(writer.line(result(start=60 * n))) for n in range(2))
    log_lines(first, second | damage)
    assert data()["runs"] == data("--by", "run")["runs"] == 1


def slurm_job(start=0, end=100, number=7):
    job = DistributedJob(f"slurm-{number}")
    fields = {"origin": "slurm", "job": job, "tags": {"account": "physics"}}
    return result("job", 1000, start, end, node=f"import {number} {start}", **fields)


def test_a_job_that_was_both_tracked_and_imported_counts_once():
    command = result("run", 600, 5, 95, job=DistributedJob("slurm-7", 0, 4), tags={"team": "nlp"})
    log(slurm_job(), command, inside(command, "fit", 200, 10, 40, job=command.job))
    found = data()
    assert (found["energy_j"], found["wall_s"], found["counted_elsewhere_j"]) == (1000, 100, 800)
    assert "ranks_missing" not in found["warning_codes"]
    by_tags = groups("--by", "tag:account,tag:team")
    assert by_tags == pytest.approx({"physics|nlp": 600, "physics|": 400})


def test_a_job_id_that_is_used_again_much_later_is_another_job():
    log(slurm_job(), result("later", 50, 30 * 86400, job=DistributedJob("slurm-7")))
    assert groups() == {"job": 1000, "later": 50}


def test_a_report_states_the_selected_usage_that_could_not_be_priced():
    def unpriced(name, hours, team, days=0):
        return LeftOut(name, "bill", "x9", NOON + days * 86400, hours, "Unknown.", {"team": team})

    def hours(*flags):
        return [part["hours"] for part in data(*flags)["audit"]["left_out"]["unpriced"]]

    log_lines()
    path = writer.default_path()
    append_left_out(path, [unpriced("a", 1, "nlp"), unpriced("b", 2, "web")])
    assert "could be priced. Unknown." in report(path).err
    log(result(tags={"team": "nlp"}))
    append_left_out(path, [unpriced("c", 4, "nlp", days=40), unpriced("d", 8, "nlp")])
    append_left_out(path, [unpriced("d", 0, "nlp"), unpriced("b", 2.5, "web")])
    assert hours() == hours(path, left_out_path(path)) == [7.5]
    assert hours("--tag", "team=nlp") == [5]
    assert hours("--until", "2026-03-31") == [3.5]
    assert "7.5 hours" in report("--format", "csv").err


def test_unpriced_usage_is_found_through_a_link_and_damage_to_it_is_stated(tmp_path):
    path, link = log(result()), tmp_path / "link.jsonl"
    link.symlink_to(path)
    append_left_out(path, [LeftOut("a", "bill", "x9", NOON, 3, "Unknown.", {})])
    with left_out_path(path).open("a") as file:
        file.write('{"id": "b", "hou')
    found = data(link)["audit"]["left_out"]
    assert [part["hours"] for part in found["unpriced"]] == [3]
    assert found["skipped"] == [
        f"Skipped 1 line of {left_out_path(path)}: line 2 is cut short or damaged."
    ]


@pytest.mark.parametrize("flags", [(), ("--pue", "2")])
def test_runs_under_a_series_keep_their_own_grid_figures(flags):
    def run(number):
        grid = replace(GRID, g_per_kwh=360.0 * number, method="series", start=str(number))
        return result(joules=10_000, start=60 * number, intensity=grid, co2e_g=float(number))

    log(*map(run, (1, 2, 3)))
    found = data(*flags)
    assert found["co2e_g"] == pytest.approx(12 if flags else 6)
    assert [grid["g_per_kwh"] for grid in found["audit"]["grids"]] == [pytest.approx(720)]
