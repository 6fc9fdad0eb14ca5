"""Where a report says that the energy went, step by step."""

import json
import os
import pty
import re
import subprocess
import sys
from contextlib import suppress
from dataclasses import replace

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.support import needs, pages
from tests.support.commands import executable
from tests.support.logged import result
from tests.support.reports import (
    counting,
    data,
    groups,
    inside,
    log,
    log_lines,
    rank,
    report,
    rows,
    step,
)
from wattprint.runlog.writer import default_path

EPOCHS = (
    step("load", 10),
    *(step("epoch", 40), step("epoch/forward", 10), step("epoch/backward", 25)),
    *(step("epoch", 40), step("epoch/forward", 10), step("epoch/backward", 25)),
)
OWN_J = {"epoch": 10, "epoch > backward": 50, "epoch > forward": 20, "load": 10, "": 10}


def steps(*flags, field="energy_j"):
    return groups("--by", "step", *flags, field=field)


def outline(*flags):
    """The first two columns of the terminal's first table."""
    table = report(*flags).out.split("\n\n")[1].splitlines()[2:]
    return [found.groups() for line in table if (found := re.match(r"(.*?)  +([\d.]+%)", line))]


def test_rows_hold_each_joule_once():
    log(result(steps=EPOCHS))
    assert list(steps()) == list(OWN_J)
    assert steps() == pytest.approx(OWN_J)
    epoch, forward = (data("--by", "step")["groups"][index] for index in (0, 2))
    assert (epoch["count"], epoch["inclusive_j"], epoch["inclusive_s"]) == pytest.approx((2, 80, 8))
    assert (forward["step_path"], forward["low_j"]) == (["epoch", "forward"], pytest.approx(10))
    assert {row["step"]: float(row["energy_j"]) for row in rows("--by", "step")} == OWN_J


def test_the_terminal_shows_a_tree_with_shares():
    log(result("fit", steps=EPOCHS, tags={"team": "nlp"}), result("idle", start=20))
    assert outline("--by", "step", "--label", "fit") == [
        ("epoch ×2", "80%"),
        ("  backward ×2", "50%"),
        ("  forward ×2", "20%"),
        ("  (outside these)", "10%"),
        ("load", "10%"),
        ("(outside any step)", "10%"),
    ]
    by_team = outline("--by", "step,tag:team")
    assert (*by_team[:2], by_team[-1]) == (("nlp", "50%"), ("  epoch ×2", "40%"), ("(none)", "50%"))


def test_numbered_steps_are_shown_as_one_but_exported_singly():
    paths = (path for n in range(500) for path in ((f"epoch {n}", 0.18), (f"epoch {n}/fit", 0.1)))
    log(result(steps=tuple(step(*path) for path in paths)))
    assert outline("--by", "step")[:2] == [("epoch # ×500", "90%"), ("  fit ×500", "50%")]
    assert len(rows("--by", "step")) == 1001


def test_a_thousand_paths_give_a_short_table_that_still_adds_up():
    names = ["".join(chr(97 + int(digit)) for digit in f"{n:03}") for n in range(1000)]
    log(result(joules=2000, steps=tuple(step(name, 1, 0.001) for name in names)))
    lines = outline("--by", "step")
    assert (len(lines), lines[-2:]) == (27, [("(975 more)", "49%"), ("(outside any step)", "50%")])


def test_deep_recursion_is_cut_short():
    log(result(steps=tuple(step(["walk"] * depth, 100 - depth / 2) for depth in range(1, 150))))
    assert len(outline("--by", "step")) == 12
    assert sum(steps().values()) == pytest.approx(100)


def test_concurrent_steps_are_scaled_to_fit():
    requests = (step("a", 90), step("a/decode", 45), step("b", 60))
    log(result(steps=requests))
    assert steps() == pytest.approx({"a": 30, "a > decode": 30, "b": 40, "": 0})
    assert data("--by", "step")["warning_codes"] == ["steps_overlap"]


def test_a_step_whose_parent_is_missing_still_lies_in_it():
    log(result(steps=(step("a/b/c", 30),)))
    assert steps(field="inclusive_j") == pytest.approx(
        {"a": 30, "a > b": 30, "a > b > c": 30, "": 70}
    )


def test_steps_of_the_first_release_may_have_been_nested():
    line = result(steps=(step("epoch", 90), step("batch", 60))).to_dict()
    for logged in line["steps"]:
        del logged["parents"], logged["per_unit"]
    log_lines(line)
    assert steps() == pytest.approx({"epoch": 60, "batch": 40, "": 0})
    assert data("--by", "step")["warning_codes"] == ["steps_nesting_unknown"]


@pytest.mark.parametrize("name", ["runs.jsonl", "written/ranks.jsonl", "written/killed.jsonl"])
def test_released_logs_show_their_steps(name):
    path = needs.ROOT / "tests/releases/1.0" / name
    found = steps(path)
    assert sum(found.values()) == pytest.approx(data(path)["energy_j"])
    assert any(key.startswith("epoch") and joules > 0 for key, joules in found.items())


def test_runs_without_steps_are_told_how_to_have_some():
    log(result())
    assert steps() == {"": 100}
    assert data("--by", "step")["warning_codes"] == ["steps_missing"]


def test_the_steps_of_a_window_inside_a_command():
    command = result("python", 150, 0, 15)
    log(command, inside(command, "fit", 100, 2, 12, steps=EPOCHS))
    assert steps() == pytest.approx(OWN_J | {"": 60})
    assert groups("--by", "label,step")["python|"] == pytest.approx(50)
    assert steps(field="wall_s")[""] == pytest.approx(6)


def test_an_inner_run_whose_checkpoint_is_later_than_the_outer_ones():
    command = result("python", 100, status="running")
    log(command, inside(command, "fit", 100, 1, 11, status="running", steps=(step("epoch", 80),)))
    assert steps() == pytest.approx({"epoch": 80, "": 30})


def test_an_inner_run_lies_in_the_only_step_that_can_hold_it():
    outer = result("all", 100, steps=(step("train", 70), step("test", 25)))
    fit = inside(outer, "fit", 68, 0, 6.8, steps=(step("epoch", 60),))
    log(outer, fit, inside(outer, "score", 20, 7, 9, steps=(step("batch", 15),)))
    expected = {"train": 10, "train > epoch": 60, "test": 10, "test > batch": 15, "": 5}
    assert steps() == pytest.approx(expected)


def test_an_inner_run_that_could_lie_in_either_step_is_not_guessed():
    outer = result("all", 100, steps=(step("train", 50), step("test", 40)))
    log(outer, inside(outer, "fit", 20, 1, 3, steps=(step("epoch", 15),)))
    assert steps() == pytest.approx({"train": 50, "test": 40, "": 10})
    assert data("--by", "step")["warning_codes"] == ["steps_left_out"]


def test_a_request_that_falls_within_another_is_no_step_of_it():
    first = result("request", 100, pid=1, steps=(step("decode", 100, token=10),))
    fields = {"pid": 1, "shared_j": {first.id: 40.0}, "steps": (step("decode", 40, token=10),)}
    log(first, result("request", 40, 2, 6, **fields))
    assert steps() == pytest.approx({"decode": 100, "": 0})
    assert steps(field="per_unit")["decode"]["token"]["energy_j"] == pytest.approx(5)


@pytest.mark.parametrize("is_launched_by_a_command", [False, True])
def test_merged_ranks_share_their_idle_power_and_their_time(is_launched_by_a_command):
    """Each of the 4 logs 420 J. Together they used 320 J idle and 400 J more."""
    epoch = (step("epoch", 210, 5, token=10),)
    ranks = [counting(replace(rank(n), steps=epoch, ancestors=(1,)), token=10) for n in range(4)]
    log(*ranks)
    if is_launched_by_a_command:
        log(result("torchrun", 900, -1, 11, pid=1, node="h", host="h"))
    found = data("--by", "step")
    row = found["groups"][0]
    assert (row["energy_j"], row["wall_s"], row["count"]) == pytest.approx((360, 5, 4))
    assert row["per_unit"]["token"]["energy_j"] == pytest.approx(9)
    assert found["per_unit"]["token"]["energy_j"] == pytest.approx(18)
    assert found["per_unit"]["token"]["count"] == 40


def test_a_ranks_steps_keep_their_own_time():
    log(*(replace(rank(n), steps=(step("epoch", 210, 5),)) for n in range(4)))
    assert groups("--by", "rank,step", field="wall_s")["2|epoch"] == pytest.approx(5)


def test_runs_side_by_side_lose_the_same_part_of_each_step():
    runs = (replace(rank(n), job=None, host_use=None, steps=(step("fit", 210, 5),)) for n in (0, 1))
    log(*runs)
    assert steps() == pytest.approx({"fit": 260, "": 260})
    assert steps(field="overlap_j") == pytest.approx({"fit": 0, "": 320})


def test_new_carbon_follows_energy_and_embodied_carbon_follows_time():
    log(result(joules=3600, steps=(step("fit", 2700, 2, token=10),)))
    flags = ("--intensity", "1000", "--embodied", "3153.6", "--lifespan-years", "1")
    assert steps(*flags, field="co2e_g") == pytest.approx({"fit": 0.75 + 0.2, "": 0.25 + 0.8})
    assert steps(*flags, field="per_unit")["fit"]["token"]["co2e_g"] == pytest.approx(0.095)


_PATHS = st.lists(st.sampled_from("abc"), min_size=1, max_size=3)
_STEPS = st.builds(step, _PATHS, st.integers(0, 200), st.integers(0, 12), token=st.integers(0, 9))
_RUNS = st.fixed_dictionaries(
    {
        "joules": st.integers(0, 200),
        "start": st.integers(0, 10),
        "wall_s": st.integers(0, 12),
        "pid": st.integers(1, 3),
        "steps": st.lists(_STEPS, max_size=4).map(tuple),
        "tags": st.sampled_from([{}, {"k": "x"}, {"k": "y"}]),
    }
)


@pytest.mark.heavy
@settings(max_examples=300, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.lists(_RUNS, min_size=1, max_size=6))
def test_rows_add_up_however_runs_and_steps_overlap(runs):
    default_path().unlink(missing_ok=True)
    for run in map(dict, runs):
        end, ancestors = run["start"] + run.pop("wall_s"), tuple(range(run["pid"] - 1, 0, -1))
        log(counting(result(end=end, ancestors=ancestors, **run), token=5))
    for by in ("step", "tag:k", "run,step", "tag:k,step"):
        found = data("--by", by)
        for field in ("energy_j", "low_j", "high_j", "wall_s", "co2e_g", "counted_elsewhere_j"):
            assert sum(row[field] for row in found["groups"]) == pytest.approx(
                found[field], abs=1e-9
            )
            assert min(row[field] for row in found["groups"]) >= 0
        assert all(row.get("inclusive_j", 0) <= found["energy_j"] + 1e-9 for row in found["groups"])
        assert report("--by", by).status == 0


@pytest.fixture
def odd_names():
    names = ["<script>$\\frac{$</script>", "[red]a\x1b[2J\nb", "=1+1", "long " * 40, "\udcff", " "]
    logged = tuple(step(["outer", name], 10, **{"=unit<b>": 4}) for name in names)
    run = result(steps=(step("outer", 90), step("@top", 5), *logged), tags={"k": "=$x$<i>"})
    log(counting(run, **{"=unit<b>": 24}), result(start=20))


def test_users_names_stay_text(odd_names, tmp_path):
    assert "[red]a\ufffd[2J b" in report("--by", "tag:k,step").out
    table = rows("--by", "tag:k,step")
    assert not [text for row in table for text in (*row, *row.values()) if text[:1] in [*"=@"]]
    assert report("--by", "tag:k", "-o", tmp_path / "r.html").status == 0
    page = pages.parse((tmp_path / "r.html").read_text(encoding="utf-8"))
    assert {"script", "i", "b"}.isdisjoint(page.tags)
    assert page.texts.count("<script>$\\frac{$</script>") == 2  # in the chart and in the table
    assert {"Energy by step", "Per =unit<b>", "=$x$<i>"} <= set(page.texts)


@pytest.mark.heavy
def test_the_tree_fits_a_terminal_of_80_columns(odd_names):
    ours, theirs = pty.openpty()
    command = [executable("estimate"), "report", "--by", "tag:k,step"]
    with subprocess.Popen(command, stdout=theirs, env=os.environ | {"COLUMNS": "80"}):
        os.close(theirs)
        output = b""
        with suppress(OSError):
            while more := os.read(ours, 4096):
                output += more
    os.close(ours)
    lines = re.sub(r"\x1b\[\d*m", "", output.decode()).splitlines()
    assert max(map(len, lines)) <= 80
    assert [line for line in lines if re.match(r"    long long.*….* 5\.0% ", line)]


@pytest.mark.heavy
@pytest.mark.parametrize("width", [390, 1280])
def test_the_page_fits_a_browser(odd_names, tmp_path, width):
    needs.library("playwright")
    from playwright.sync_api import sync_playwright

    assert report("--by", "tag:k,step", "-o", tmp_path / "r.html").status == 0
    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=needs.program("chromium"))
        page = browser.new_page(viewport={"width": width, "height": 800})
        page.goto((tmp_path / "r.html").as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") == width
        assert page.get_by_role("img", name="Energy by step").is_visible()
        indents = page.locator("td.outline").evaluate_all(
            "cells => cells.map(cell => parseFloat(getComputedStyle(cell).paddingLeft))"
        )
    assert indents[0] < indents[1] < indents[2]


@pytest.mark.heavy
def test_a_real_window_inside_a_real_command():
    job = """if True:
        import json, wattprint
        with wattprint.track("fit", tags={"team": "nlp"}) as run:
            with run.step("epoch"):
                run.count(sum(range(10**7)) > 0, "token")
        print(json.dumps(run.result.to_dict()))
    """
    command = [executable("estimate"), "run", "--tag", "env=ci", "--", sys.executable, "-c", job]
    inner = json.loads(subprocess.check_output(command))
    found = groups("--by", "tag:env,tag:team,step")
    assert found["ci|nlp|epoch"] == pytest.approx(inner["steps"][0]["energy_j"])
    assert sum(found.values()) == pytest.approx(data()["energy_j"])
    assert data()["per_unit"]["token"]["energy_j"] == pytest.approx(inner["energy_j"])
