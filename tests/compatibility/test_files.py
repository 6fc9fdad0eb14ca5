"""The files that the first release wrote open whole. Recorded command lines read them too."""

import base64
import json
from pathlib import Path

import tomli

import wattprint
from tests.compatibility import api
from tests.compatibility.commands import calibrating
from tests.compatibility.comparing import assert_agrees
from tests.support.commands import cli

JOB = ["sh", "-c", "echo accuracy=0.9{depth}{repeat}"]
"""The command of the sweep that wrote trials.jsonl."""


def lines(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def test_a_sweep_reads_every_value_of_its_trials(folder):
    written = lines("trials.jsonl")
    answer = wattprint.sweep(
        JOB, {"depth": "1,2"}, metric="accuracy", repeats=2, output="trials.jsonl"
    )
    assert_agrees([json.loads(json.dumps(trial.to_dict())) for trial in answer.trials], written)
    assert lines("trials.jsonl") == written


def test_a_sweep_of_a_command_resumes_with_only_the_missing_trials(folder):
    written = lines("trials.jsonl")
    options = "--param depth=1,2,3 --repeats 2 --metric accuracy -o trials.jsonl --json"
    answer = cli("estimate", "sweep", *options.split(), "--", *JOB).json()
    now = lines("trials.jsonl")
    assert now[:4] == written
    assert [str(trial["params"]["depth"]) for trial in now[4:]] == ["3", "3"]
    assert answer["spent"]["trials"] == 6


def test_a_sweep_of_a_function_resumes_with_only_the_missing_trials(folder):
    ran, path = [], "function-trials.jsonl"
    answer = wattprint.sweep(
        api.score, {"depth": [1, 2, 3]}, metric="score", output=path, progress=ran.append
    )
    assert [trial.params for trial in ran] == [{"depth": 3}]
    assert len(answer.trials) == 3


def test_a_calibration_resumes_and_keeps_the_journals_runs(folder):
    settings, *entries = lines("interrupted.bundle.journal")
    with calibrating():
        cli("collector", "calibrate", "--resume", "--out", "interrupted.bundle", "--json").json()
    envelope = json.loads(Path("interrupted.bundle").read_text())
    bundle = json.loads(base64.b64decode(envelope["payload"]))
    assert_agrees(bundle["runs"][: len(entries)], [entry["run"] for entry in entries])
    assert len(bundle["runs"]) > len(entries)
    assert_agrees(bundle["sensors"], settings["sensors"])
    assert (bundle["machine"]["name"], bundle["plan"]["seed"]) == ("made-up", settings["seed"])


def test_a_checkpoint_counts_as_an_unfinished_run(folder):
    (checkpoint,) = folder.glob("killed.jsonl.*.running")
    written = lines("killed.jsonl") + lines(checkpoint)
    report = cli("estimate", "report", "killed.jsonl", "--json").json()
    energy_j = sum(line["energy_j"] for line in written)
    assert_agrees(report, {"runs": 2, "unfinished": 1, "energy_j": energy_j})


def test_a_log_of_ranks_takes_a_new_result_and_keeps_its_lines(folder):
    written = lines("ranks.jsonl")
    assert [len(line["steps"]) for line in written] == [3, 3]
    wattprint.track("later", log="ranks.jsonl").start().stop()
    assert lines("ranks.jsonl")[:2] == written
    assert cli("estimate", "report", "ranks.jsonl", "--json").json()["runs"] == 3


def test_thesis_and_kernel_profiles_install_whole(folder):
    for name in ("thesis", "kernels"):
        path = cli("estimate", "profiles", "--add", f"{name}.toml", "--json").json()["path"]
        installed, written = (tomli.loads(Path(p).read_text()) for p in (path, f"{name}.toml"))
        assert_agrees(installed, written)
        assert cli("estimate", "profiles", written["name"], "--json").status == 0
