"""Grouping and filtering a report by tags."""

import pytest

from tests.support.logged import result
from tests.support.reports import data, groups, inside, log, log_lines, report, rows, step


@pytest.fixture
def teams():
    log(
        result("a", 100, 0, tags={"team": "nlp", "Env": "prod"}),
        result("b", 40, 20, tags={"team": "nlp-2", "Env": "dev"}),
        result("c", 20, 40, tags={"team": "vision", "Env": "prod"}),
        result("d", 10, 60),
    )


def test_untagged_runs_are_a_group_of_their_own(teams):
    assert groups("--by", "tag:team") == {"nlp": 100, "nlp-2": 40, "vision": 20, "": 10}
    assert groups("--by", "TAG:Env,Day") == {
        "prod|2026-03-01": 120,
        "dev|2026-03-01": 40,
        "|2026-03-01": 10,
    }
    assert [row["tag:Env"] for row in rows("--by", "tag:Env")] == ["prod", "dev", ""]
    assert "\n(none) " in report("--by", "tag:team").out


@pytest.mark.parametrize(
    ("tags", "labels"),
    [
        (["team=nlp"], "a"),
        (["team=nlp*"], "ab"),
        (["team=nlp", " team = vision"], "ac"),
        (["team=nlp*", "Env=prod"], "a"),
        (["team=*"], "abc"),
        (["team="], "d"),
        (["team=", "team=vision"], "cd"),
    ],
)
def test_filters(teams, tags, labels):
    assert "".join(groups(*(f"--tag={tag}" for tag in tags))) == labels


def test_a_statement_is_of_the_filtered_runs(teams):
    assert "emissions: 0.002\n" in report("--tag", "team=vision", "--format", "model-card").out


def test_a_key_that_no_run_has_names_those_that_there_are(teams):
    outcome = report("--by", "tag:env", "--json")
    assert outcome.json()["warning_codes"] == ["tag_unknown"]
    assert "Env, team" in outcome.err
    assert data("--tag", "env=")["warning_codes"] == ["tag_unknown"]


@pytest.mark.parametrize(
    ("flags", "cited"),
    [
        (["--tag", "env=prod"], "Env, team"),
        (["--tag", "team=audio"], "nlp, nlp-2, vision"),
        (["--tag", "team"], "KEY=VALUE"),
        (["--tag", "=nlp"], "KEY=VALUE"),
        (["--by", "tag"], "tag:team"),
        (["--by", "tag:"], "tag:team"),
        (["--by", "tag:team=nlp"], "--tag team=nlp"),
    ],
)
def test_bad_input(teams, flags, cited):
    outcome = report(*flags)
    assert (outcome.status, outcome.out) == (2, "")
    assert cited in outcome.err


def test_a_tagged_window_inside_a_command_has_its_own_energy():
    command = result("python", 100)
    log(command, inside(command, "fit", 70, 1, 8, tags={"team": "nlp"}))
    assert groups("--by", "tag:team") == pytest.approx({"nlp": 70, "": 30})
    assert groups("--by", "tag:team", field="co2e_g") == pytest.approx({"nlp": 0.007, "": 0.003})
    assert groups("--by", "label,tag:team") == pytest.approx({"fit|nlp": 70, "python|": 30})
    assert groups("--tag", "team=nlp") == {"fit": 70}
    assert groups() == {"python": 100, "fit": 0}


def test_a_window_inherits_the_tags_that_it_does_not_set():
    command = result("python", 100, tags={"team": "nlp", "phase": "all"})
    fit = inside(command, "fit", 70, 1, 8, tags={"phase": "fit"}, steps=(step("epoch", 60),))
    log(command, fit, result("other", 5, 20))
    assert groups("--by", "tag:team,tag:phase") == pytest.approx(
        {"nlp|fit": 70, "nlp|all": 30, "|": 5}
    )
    assert groups("--tag", "team=nlp", "--by", "step") == pytest.approx({"epoch": 60, "": 40})
    assert groups("--tag", "team=nlp", "--label", "fit") == {"fit": 70}
    assert groups("--tag", "team=") == {"other": 5}


def test_a_window_in_the_same_process_is_found_within_the_innermost():
    outer = result("outer", 100, pid=1)
    middle = result("middle", 60, 2, 8, pid=1, shared_j={outer.id: 60.0}, tags={"k": "m"})
    inner = result("inner", 20, 3, 5, pid=1, shared_j={outer.id: 20.0}, tags={"k": "i"})
    log(inner, middle, outer)
    assert groups("--by", "tag:k") == pytest.approx({"": 40, "m": 40, "i": 20})


def test_an_inner_run_has_the_caveats_of_the_figure_that_it_is_a_part_of():
    command = result("python", 100, warnings=("Shared.",), warning_codes=("machine_shared",))
    log(command, inside(command, "fit", 70, 1, 8, tags={"team": "nlp"}))
    assert groups("--by", "tag:team", field="caveats")["nlp"] == ["machine_shared"]
    assert groups("--by", "tag:team", field="interval_assumed")["nlp"]


def test_the_table_says_what_can_be_asked_for():
    log(result("plain"))
    assert "more with" not in report().out
    log(result("a", start=20, tags={"team": "nlp", "$x": "1"}, steps=(step("epoch", 5),)))
    assert report().out.endswith("\nmore with: --by step or --by 'tag:$x,tag:team'\n")
    assert "more with" not in report("--by", "step,tag:team,tag:$x").out


@pytest.mark.parametrize(
    "damage",
    [
        {"tags": ["team"]},
        {"tags": {"team": 3}},
        {"tags": "team=nlp"},
        {"per_unit": {"token": 5}},
        {"per_unit": {"token": {"count": -1}}},
        {"per_unit": {"token": {"count": 1e-320}}},
        {"per_unit": {"token": {"count": float("nan")}}},
        {"steps": "epoch"},
        {"steps": {"name": "epoch"}},
        {"steps": 3},
        {"steps": [None]},
        {"steps": [{"name": "epoch"}]},
        {"steps": [{"name": 1, "count": 1, "wall_s": 1, "energy_j": 1}]},
        {"steps": [{"name": "e", "count": 1, "wall_s": 1, "energy_j": float("inf")}]},
        {"steps": [{"name": "e", "count": 1, "wall_s": 1, "energy_j": 1, "parents": "abc"}]},
        {"steps": [{"name": "e", "count": 1, "wall_s": 1, "energy_j": 1, "per_unit": [1]}]},
    ],
    ids=str,
)
def test_a_damaged_detail_costs_no_run_its_energy(damage):
    log_lines(result("damaged", 30, 20).to_dict() | damage)
    log(result("whole", 100, tags={"team": "nlp"}, steps=(step("epoch", 60),)))
    flags = ("--by", "tag:team,step", "--region", "FR")
    assert groups(*flags) == pytest.approx({"nlp|epoch": 60, "nlp|": 40, "|": 30})
    assert "log_details_damaged" in data(*flags)["warning_codes"]
    assert data()["energy_j"] == 130
