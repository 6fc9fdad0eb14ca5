"""Where a result's tags come from, and what is refused."""

import getpass
import json
import platform
import sys
from pathlib import Path

import numpy as np
import pytest

import wattprint
from tests.support.commands import cli
from wattprint.runlog.writer import default_path

JOB = ("job", "--cpu", "EPYC 7763", "--duration", "1h", "--json")


def tracked(**options):
    return wattprint.track(**options).start().stop()


def test_the_keyword_wins_over_the_environment_and_that_over_the_project(tmp_path, monkeypatch):
    table = '[tool.wattprint.tags]\nteam = "cv"\nsite = "a"\nbatch = 32\nold = "x"\n'
    (tmp_path / "pyproject.toml").write_text(table)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("WATTPRINT_TAGS", " site = b, team=speech ,gpus=0,1,")
    result = tracked(tags={"team": "nlp", "old": None, "amp": np.True_, "lr": 0.001})
    assert result.tags == {
        "team": "nlp",
        "site": "b",
        "batch": "32",
        "gpus": "0,1",
        "amp": "true",
        "lr": "0.001",
    }
    assert json.loads(default_path().read_text())["tags"] == result.tags
    described = wattprint.estimate_job(cpu="EPYC 7763", duration="1h", tags={"batch": 8})
    assert (described.tags["site"], described.tags["batch"]) == ("b", "8")


def test_a_flag_gives_one_tag_as_it_was_typed(monkeypatch):
    monkeypatch.setenv("WATTPRINT_TAGS", "site=b,team=cv")
    flags = ("--tag", "team=", "--tag", "note=lr=1,batch=2", "--tag", "Équipe=$(x) <b>")
    wanted = {"site": "b", "note": "lr=1,batch=2", "Équipe": "$(x) <b>"}
    assert cli("estimate", *JOB, *flags).json()["tags"] == wanted
    done = cli("estimate", "run", *flags, "--json", "--", sys.executable, "-c", "")
    assert json.loads(done.err)["tags"] == wanted


def test_a_flag_may_list_tags_as_the_variable_does():
    found = cli("estimate", *JOB, "--tag", "team=nlp,gpus=0,1", "--tag", "note=a,b,").json()
    assert found["tags"] == {"team": "nlp", "gpus": "0,1", "note": "a,b,"}


def test_a_machine_and_a_user_are_named_only_if_asked(monkeypatch):
    monkeypatch.setattr(platform, "node", lambda: "secret-box")
    monkeypatch.setattr(getpass, "getuser", lambda: "secret-person")
    tracked(tags={"host": "{host}", "note": "on {hostname}"})
    assert "secret" not in default_path().read_text()
    asked = tracked(tags={"host": "{hostname}", "by": "{user}"})
    assert asked.tags == {"host": "secret-box", "by": "secret-person"}


@pytest.mark.parametrize(
    ("tags", "cause"),
    [
        (["team"], "takes KEY=VALUE"),
        (["=nlp"], "has the key ''"),
        (["my team=nlp"], "has the key 'my team'"),
        (["team=a", "team=b"], "gives team twice"),
        ([f"team={'x' * 257}"], "more than 256 characters"),
        ([f"k{n}=v" for n in range(65)], "more than 64 tags"),
    ],
)
def test_a_bad_flag_is_refused_before_the_command_runs(tmp_path, tags, cause):
    flags = [word for tag in tags for word in ("--tag", tag)]
    done = cli("estimate", "run", *flags, "--", "touch", tmp_path / "ran")
    assert done.status == 2
    assert done.err.startswith("--tag ")
    assert cause in done.err
    assert not Path(tmp_path / "ran").exists()


@pytest.mark.parametrize("bad", [{"a b": 1}, {3: 1}, {"sizes": [1, 2]}])
def test_track_keeps_the_other_tags_and_warns(bad):
    result = tracked(tags={**bad, "team": "nlp"})
    assert result.tags == {"team": "nlp"}
    assert "defaults_used" in result.warning_codes


def test_a_bad_setting_is_named(monkeypatch):
    monkeypatch.setenv("WATTPRINT_TAGS", "nlp")
    assert "WATTPRINT_TAGS takes KEY=VALUE" in cli("estimate", *JOB).err
    assert any("WATTPRINT_TAGS" in text for text in tracked().warnings)
