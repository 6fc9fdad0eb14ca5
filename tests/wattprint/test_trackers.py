"""The sinks for MLflow, TensorBoard and W&B, offline, read back from each library's own store."""

import getpass
import json
import os
import platform
import socket
import subprocess
import sys
import textwrap
import threading
from pathlib import Path

import pytest

import wattprint
from tests.support import needs, trackers
from tests.support.commands import executable
from tests.support.differential import until
from tests.support.logged import logged
from wattprint.tracking.sampler import SAMPLER
from wattprint.tracking.sinks import worker, writer_process

pytestmark = [pytest.mark.heavy, pytest.mark.filterwarnings("ignore")]
FIGURES = ("energy_j", "low_j", "high_j", "power_w", "co2e_g", "wall_s")
TRAIN = """
import sys, wattprint
with wattprint.track("train", region="SE", tags={"team": "<b>nlp</b>"}, report_to=SINK) as run:
    for epoch in range(3):
        with run.step(f"epoch {epoch + 1}"):
            for batch in range(2):
                with run.step("batch"):
                    run.count(sum(range(10**4)) and 5, "token (%)")
"""


@pytest.fixture(autouse=True)
def offline(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith(("MLFLOW_", "WANDB_"))]:
        monkeypatch.delenv(name)
    for name, value in trackers.offline(tmp_path).items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(worker, "PATIENCE_S", 60)  # however busy this machine is
    yield
    trackers.finish_sinks()


@pytest.fixture
def mlflow():
    needs.library("mlflow")
    import mlflow

    return mlflow


def python(source, *command):
    command = [*command, sys.executable, "-c", textwrap.dedent(source)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done


def stored(sink):
    if sink == "mlflow":
        return trackers.mlflow_runs(os.environ["MLFLOW_TRACKING_URI"])
    return trackers.wandb_runs(".") if sink == "wandb" else [trackers.tensorboard_run("events")]


def wait_for_writers():
    """On a busy machine, a writer may need longer than the exit waits for it."""
    until(lambda: not list(Path().glob("wattprint-*")))


def checkpoint(run):
    SAMPLER._checkpoint_now(run._window)
    run._window.sinks._workers.copy().popitem()[1].caught_up()(float("inf"))


def assert_holds_the_training(run):
    (result,) = logged()
    epochs = [step for step in result["steps"] if not step["parents"]]
    for name in FIGURES:
        assert run.values(f"wattprint/train/{name}") == pytest.approx([result[name]])
        assert run.steps(f"wattprint/train/epoch/{name}") == [1, 2, 3]
    for name in ("energy_j", "low_j", "high_j", "co2e_g"):
        expected = [epoch[name] for epoch in epochs]
        assert run.values(f"wattprint/train/epoch/{name}") == pytest.approx(expected, rel=1e-3)
    assert run.steps("wattprint/train/epoch/batch/energy_j") == list(range(6))
    assert run.values("wattprint/train/energy_j_per_token") == pytest.approx(
        [result["energy_j"] / 30]
    )
    texts = {
        "basis": result["basis"],
        "epoch/basis": result["basis"],
        "boundary": ", ".join(result["boundary"]),
        "interval_assumed": json.dumps(result["interval_assumed"]),
        "status": "completed",
        "tags/team": "<b>nlp</b>",
    }
    assert {name: run.texts[f"wattprint/train/{name}"] for name in texts} == texts


@pytest.mark.parametrize("sink", ["mlflow", "tensorboard", "wandb"])
def test_a_short_script_with_no_run_gets_one_in_the_default_store(sink, tmp_path, monkeypatch):
    needs.library(sink)
    for name in ("MLFLOW_TRACKING_URI", "WATTPRINT_TENSORBOARD_DIR", "WANDB_SILENT"):
        monkeypatch.delenv(name)
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    done = python(TRAIN.replace("SINK", repr(sink)) + f"assert {sink!r} not in sys.modules")
    assert (done.stdout, done.stderr) == ("", "")
    wait_for_writers()
    if sink == "tensorboard":
        (file,) = tmp_path.glob("runs/wattprint-*/*")
        run, recorded = trackers.tensorboard_run(file.parent), file.name
    elif sink == "mlflow":
        (run,) = trackers.mlflow_runs(f"sqlite:///{tmp_path}/mlflow.db")
        recorded = " ".join(run.texts.values())
        assert (run.name, run.status) == ("train", "FINISHED")
    else:
        (run,) = stored(sink)
        recorded = run.texts["host"]
        assert (run.name, run.status) == ("train", 0)
        assert list(tmp_path.glob("wandb/*/files/*")) == []
    assert_holds_the_training(run)
    assert {platform.node(), getpass.getuser()}.isdisjoint(
        [*recorded.split(), *recorded.split(".")]
    )


def test_the_job_can_create_mlflows_database_while_its_writer_does(tmp_path, monkeypatch):
    needs.library("mlflow")
    monkeypatch.delenv("MLFLOW_TRACKING_URI")
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    python(
        """
        import glob, time, mlflow, wattprint
        wattprint.track("tracked", report_to="mlflow").start().stop()
        while not glob.glob("**/*.db", recursive=True): time.sleep(0.01)
        mlflow.start_run(run_name="mine")
        """
    )
    wait_for_writers()
    runs = {run.name: run for run in trackers.mlflow_runs(f"sqlite:///{tmp_path}/mlflow.db")}
    assert runs.keys() == {"mine", "tracked"}
    assert runs["tracked"].values("wattprint/tracked/energy_j") == [logged()[0]["energy_j"]]


def test_estimate_run_reports_to_all_three_and_counts_none_of_their_work(tmp_path, monkeypatch):
    for sink in (sinks := ("mlflow", "tensorboard", "wandb")):
        needs.library(sink)
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", "mine")
    monkeypatch.setenv("WANDB_RUN_ID", "ofthejob")
    flags = ["--label", "job", "--tag", "team=nlp", "--report-to", ",".join(sinks)]
    siblings = "import os, psutil; print(len(psutil.Process(os.getppid()).children()))"
    done = python(siblings, executable("estimate"), "run", *flags, "--")
    assert done.stdout == "2\n"  # the command, and the witness of signals
    wait_for_writers()
    for sink in sinks:
        (run,) = stored(sink)
        assert run.values("wattprint/job/energy_j") == pytest.approx([logged()[0]["energy_j"]])
        assert run.texts["wattprint/job/tags/team"] == "nlp"
    assert stored("mlflow")[0].texts["experiment"] == "mine"
    assert not list(tmp_path.glob("wandb/*ofthejob"))


def test_mlflows_active_run_has_the_values_when_the_block_ends(mlflow):
    with mlflow.start_run(run_name="mine") as mine:
        exec(TRAIN.replace("SINK", "'mlflow'"), {})
        (run,) = stored("mlflow")
        assert mlflow.active_run() is mine
    assert (run.name, run.status, writer_process._processes) == ("mine", "RUNNING", {})
    assert_holds_the_training(run)


@pytest.mark.parametrize("with_steps", [False, True])
def test_an_mlflow_run_that_starts_and_ends_inside_the_block_gets_everything(mlflow, with_steps):
    with mlflow.start_run(run_name="earlier"):
        pass
    with wattprint.track(report_to="mlflow") as tracker:
        if with_steps:
            tracker.step("load").stop()
            checkpoint(tracker)
        with mlflow.start_run(run_name="mine"):
            if with_steps:
                tracker.step("epoch")
    earlier, mine = stored("mlflow")
    assert (earlier.series, mine.status) == ({}, "FINISHED")
    assert mine.values("wattprint/run/energy_j") == [tracker.result.energy_j]
    counts = [len(mine.series[f"wattprint/run/{name}/energy_j"]) for name in ("load", "so_far")]
    assert counts == ([1, 2] if with_steps else [0, 0])


def test_windows_in_one_mlflow_run_continue_or_keep_apart_their_series(mlflow):
    with mlflow.start_run():
        for label in ("train", "test", "train"):
            with wattprint.track(label, report_to="mlflow") as tracker:
                tracker.step("epoch 1")
    (run,), joules = stored("mlflow"), [line["energy_j"] for line in logged()]
    assert run.series["wattprint/train/energy_j"] == [(0, joules[0]), (1, joules[2])]
    assert run.series["wattprint/test/energy_j"] == [(0, joules[1])]
    assert run.steps("wattprint/train/epoch/energy_j") == [1, 2]


def test_each_thread_reports_to_its_own_mlflow_run(mlflow):
    def trial(label):
        with wattprint.track(label, report_to="mlflow"), mlflow.start_run(run_name=label):
            both_have_runs.wait(30)

    both_have_runs = threading.Barrier(2)
    mlflow.MlflowClient().search_experiments()  # which creates the store
    threads = [threading.Thread(target=trial, args=[label]) for label in "ab"]
    for act in (threading.Thread.start, threading.Thread.join):
        list(map(act, threads))
    labels = {run.name: {name.split("/")[1] for name in run.series} for run in stored("mlflow")}
    assert labels == {"a": {"a"}, "b": {"b"}}


def test_ranks_share_the_given_mlflow_run_and_start_none(mlflow, monkeypatch):
    def rank(number):
        monkeypatch.setenv("RANK", str(number))
        return wattprint.track("train", job="job", report_to="mlflow").start().stop().energy_j

    monkeypatch.setenv("WORLD_SIZE", "2")
    rank(1)
    run_id = mlflow.MlflowClient().create_run("0").info.run_id
    monkeypatch.setenv("MLFLOW_RUN_ID", run_id)
    joules = [rank(0), rank(1)]
    (run,) = stored("mlflow")
    assert [run.values(f"wattprint/train/rank_{n}/energy_j")[0] for n in (0, 1)] == joules
    assert (run.status, mlflow.active_run(), os.getenv("MLFLOW_RUN_ID")) == (
        "RUNNING",
        None,
        run_id,
    )


def test_windows_with_one_label_and_tags_share_a_run_and_a_refusal_is_a_warning(
    mlflow, monkeypatch
):
    for size in (1, 2, 1):
        wattprint.track(tags={"size": size}, report_to="mlflow").start().stop("failed")
    runs = [(run.status, run.steps("wattprint/run/energy_j")) for run in stored("mlflow")]
    assert runs == [("FAILED", [0, 1]), ("FAILED", [0])]
    monkeypatch.setenv("MLFLOW_RUN_ID", "0" * 32)
    result = wattprint.track(report_to="mlflow").start().stop()
    assert (result.warning_codes[-1], "not found" in result.warnings[-1]) == ("sink_failed", True)


def test_a_killed_jobs_run_keeps_its_checkpoint(mlflow, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    job = """if True:
        import os, time, wattprint
        from wattprint.tracking import sampler
        sampler.CHECKPOINT_S = 0.1
        run = wattprint.track(report_to="mlflow").start()
        while not run._window.sinks._sinks["mlflow"]._process._sent: time.sleep(0.01)
        os.kill(os.getpid(), 9)
    """
    assert subprocess.run([sys.executable, "-c", job], timeout=60).returncode == -9
    wait_for_writers()
    (run,) = stored("mlflow")
    assert (run.status, run.values("wattprint/run/so_far/energy_j")[0] > 0) == ("KILLED", True)


def test_a_server_that_never_answers_holds_up_no_window_after_the_first(mlflow, monkeypatch):
    monkeypatch.setattr(worker, "PATIENCE_S", 0.2)
    monkeypatch.setattr(worker, "BLOCKED_S", 1.5)
    monkeypatch.setattr(worker, "LONGEST_WAIT_S", 3600)  # only its idleness can end the wait
    with socket.create_server(("127.0.0.1", 0)) as server:
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{server.getsockname()[1]}")
        results = [wattprint.track(report_to="mlflow").start().stop() for _ in range(20)]
        (process,) = writer_process._processes.values()
        server.settimeout(60)
        with server.accept()[0]:
            trackers.finish_sinks()
            assert process.is_alive()
            process._process.kill()
    until(lambda: not process.is_alive())
    with pytest.raises(wattprint.WattprintError, match="has ended"):
        process.end(0)
    assert {result.warning_codes[-1] for result in results} == {"sink_incomplete"}
    assert not process._spool.exists()


def test_tensorboards_folder_is_the_arguments_and_a_dead_writer_is_replaced(tmp_path):
    needs.library("tensorboard")
    with wattprint.track(report_to="tensorboard:lost") as run:
        (process,) = writer_process._processes.values()
        process._process.kill()
        until(lambda: not process.is_alive())
    assert "has ended" in run.result.warnings[-1]
    labels = ("train", "test", "train")
    joules = [
        wattprint.track(n, report_to="tensorboard:a b").start().stop().energy_j for n in labels
    ]
    run = trackers.tensorboard_run(tmp_path / "a b")
    assert run.series["wattprint/train/energy_j"] == [
        (0, pytest.approx(joules[0])),
        (1, pytest.approx(joules[2])),
    ]
    assert run.values("wattprint/test/energy_j") == pytest.approx([joules[1]])
    for folder, words in (
        ("s3://bucket/logs", "Give a local folder"),
        ("/dev/null/x", "/dev/null"),
    ):
        assert (
            words in wattprint.track(report_to=f"tensorboard:{folder}").start().stop().warnings[-1]
        )


def test_the_jobs_wandb_runs_keep_their_steps_and_get_every_point():
    needs.library("wandb")
    done = python(
        """
        import time, wandb, wattprint
        from wattprint.tracking.interval import MIN_INTERVAL_S
        from wattprint.tracking.sampler import SAMPLER
        from wattprint.tracking.sinks import dispatch, worker
        worker.PATIENCE_S = 60

        def train(run, is_slow=False):
            for epoch in range(3):
                run.step(f"epoch {epoch + 1}")
                if is_slow:  # as if each epoch outlasted an interval
                    time.sleep(MIN_INTERVAL_S)
                    SAMPLER._checkpoint_now(run._window)
                    dispatch.WORKERS["wandb"].caught_up()(float("inf"))
                wandb.log({"loss": sum(range(10**4))}, step=epoch, commit=True)

        for name in ("quick", "slow"):
            with wandb.init(name=name) as mine:
                with wattprint.track("train", report_to="wandb") as run:
                    train(run, name == "slow")
                print(mine.step, mine.summary["wattprint/train/energy_j"] == run.result.energy_j)
        with wattprint.track("train", report_to="wandb") as run:
            with wandb.init(name="inside"):
                train(run)
            run.step("afterwards")
        print(run.result.warning_codes[-1])
        wandb.init(name="left open")
        train(wattprint.track("train", report_to="wandb").start())
        """
    )
    assert done.stdout.splitlines() == ["3 True", "3 True", "sink_incomplete"]
    runs = {run.name: run for run in stored("wandb")}
    assert runs.keys() == {"quick", "slow", "inside", "left open"}
    for name, result in zip(("quick", "slow", "inside", "left open"), logged(), strict=True):
        run, epochs_j = runs[name], [step["energy_j"] for step in result["steps"]]
        assert run.steps("loss") == [0, 1, 2]
        assert 0 < run.values("wattprint/train/energy_j")[0] <= result["energy_j"]
        assert run.texts["wattprint/train/basis"] == result["basis"]
        points = run.series["wattprint/train/epoch/energy_j"]
        if name != "slow":
            table = run.texts["wattprint/train/epoch/table"]
            assert table["columns"][:2] == ["step", "energy_j"]
            points = [tuple(row[:2]) for row in table["data"]]
        assert [step for step, _ in points] == [1, 2, 3]
        if name in ("quick", "slow"):
            assert [value for _, value in points] == pytest.approx(epochs_j, rel=1e-3)
