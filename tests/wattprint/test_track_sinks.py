"""What a sink is given and on which thread, and that a bad one harms nothing."""

import logging
import subprocess
import sys
import threading
import time
from types import SimpleNamespace

import pytest

import wattprint
from tests.support.differential import until
from tests.support.logged import logged
from tests.support.usage import scripted
from wattprint.tracking import steps
from wattprint.tracking.options import WindowOptions
from wattprint.tracking.sampler import SAMPLER
from wattprint.tracking.sinks import dispatch, worker
from wattprint.tracking.sinks.run_log import RunLogSink
from wattprint.tracking.sinks.sink import SINKS, BuiltInSink, check_sink_names
from wattprint.tracking.track_source import track_source
from wattprint_core.errors import InputError

SEEN = SimpleNamespace()


class Recording(BuiltInSink):
    wants_steps = True

    @classmethod
    def for_window(cls, options):
        SEEN.asked += 1
        return None if options.label == "unwanted" else cls()

    def step(self, value):
        SEEN.calls.append(value)
        SEEN.threads.add(threading.get_native_id())
        SEEN.called.set()

    checkpoint = finish = step


class Faulty(BuiltInSink):
    wants_steps = True

    @classmethod
    def for_window(cls, options):
        sink = cls()
        if options.label == "for_window":
            sink.fail()
        setattr(sink, options.label, sink.fail)
        return sink

    def fail(self, *_):
        raise ConnectionError("the server is down")


class Stuck(Recording):
    def step(self, value):
        SEEN.release.wait(30)


class Locking(Recording):
    def step(self, value):
        SEEN.calls.append(SAMPLER.guarded(lambda: "had the lock"))


@pytest.fixture
def usage(own_profile, monkeypatch):
    return scripted(monkeypatch)


@pytest.fixture
def add(monkeypatch):
    vars(SEEN).update(asked=0, calls=[], threads=set())
    SEEN.called, SEEN.release = threading.Event(), threading.Event()
    monkeypatch.setattr(worker, "PATIENCE_S", 30)  # however busy this machine is
    dispatch.WORKERS.clear()
    yield lambda name: monkeypatch.setitem(SINKS, name, f"{__name__}:{name}")
    SEEN.release.set()
    for thread in sink_threads():
        thread.join(10)
    dispatch.WORKERS.clear()


def sink_threads():
    return [each._thread for each in dispatch.WORKERS.values() if each._thread]


def test_steps_arrive_during_the_job_and_the_result_last_on_another_thread(add, usage):
    add("Recording")
    with wattprint.track() as run:
        run.step("first")
        usage.work(2, 1)
        run.step("second")
        usage.work(1, 0)
        usage.tick()
        assert SEEN.called.wait(10)
        assert [(step.name, step.energy_j) for step in SEEN.calls] == [("first", pytest.approx(52))]
        usage.work(1, 0)
    *steps, result = SEEN.calls
    assert result == run.result
    for sent, kept in zip(steps, result.steps, strict=True):
        assert (sent.name, sent.basis) == (kept.name, "calibrated")
        assert sent.metrics() == pytest.approx(kept.metrics())
    (thread,) = SEEN.threads
    assert thread != threading.get_native_id()
    until(lambda: not sink_threads())
    assert SEEN.asked == 1


def test_a_sink_gets_singly_the_steps_that_the_result_adds_up(add, usage):
    add("Recording")
    count = steps.MAX_SINGLE_STEPS + 50
    with wattprint.track() as run:
        for _ in range(count):
            run.step()
            usage.work(0.1, 0)
            usage.tick()
    assert [step.energy_j for step in SEEN.calls[:-1]] == pytest.approx([2] * count)
    assert run.result.steps[-1].count == 50


def test_a_sink_that_declines_a_window_gets_nothing(add, usage):
    add("Recording")
    with wattprint.track("unwanted") as run:
        run.step()
        assert not sink_threads()
    assert (SEEN.asked, SEEN.calls) == (1, [])


def test_a_stop_waits_for_the_last_steps_without_the_samplers_lock(add, usage):
    add("Locking")
    with wattprint.track() as run:
        run.step()
    assert (SEEN.calls, run.result.warning_codes.count("sink_failed")) == (
        ["had the lock", run.result],
        0,
    )


@pytest.mark.parametrize("method", ["for_window", "step", "checkpoint", "finish"])
def test_a_sink_that_raises_is_one_warning_and_the_others_go_on(add, usage, method, capfd):
    add("Faulty")
    add("Recording")
    with track_source(None, WindowOptions(method)) as window:
        for _ in range(2):
            window.begin_step("epoch")
        window.sinks.send("checkpoint", SAMPLER.so_far(window))
    (notice,) = window.final.notices
    assert notice.code == "sink_failed"
    assert "Faulty" in notice.text
    assert "the server is down" in notice.text
    assert [getattr(call, "status", "step") for call in SEEN.calls] == [
        "running",
        "step",
        "step",
        "completed",
    ]
    assert capfd.readouterr() == ("", "")


def test_a_checkpoint_that_cannot_be_written_is_no_fault_of_the_result(tmp_path):
    (tmp_path / "file").touch()
    sink = RunLogSink(tmp_path / "file" / "runs.jsonl")
    sink.save(wattprint.track(log=False).start().stop(), 1.0)
    assert list(tmp_path.rglob("*.running")) == []


def test_a_checkpoint_never_follows_the_result(add, usage):
    add("Recording")
    result = wattprint.track("unwanted").start().stop()
    sinks = dispatch.WindowSinks(WindowOptions())
    sinks.send("finish", result)
    sinks.send("checkpoint", result)
    sinks.close()
    assert (SEEN.calls, sinks.notices()) == ([result], [])


def test_a_window_that_a_sensor_fails_leaves_no_thread(add, usage):
    add("Recording")
    with wattprint.track() as run:
        usage.cpu_s = lambda thorough: 1 / 0
    assert run.result is None
    until(lambda: not sink_threads())


def test_a_sink_that_cannot_be_imported_is_a_warning(add, usage):
    add("Missing")
    assert "sink_failed" in wattprint.track().start().stop().warning_codes
    assert len(logged()) == 1


def test_a_stuck_sink_holds_up_neither_the_job_nor_the_log(add, usage, monkeypatch):
    monkeypatch.setattr(worker, "PATIENCE_S", 0.05)
    add("Stuck")
    with wattprint.track() as run:
        run.step()
    assert "sink_incomplete" in run.result.warning_codes
    assert [line["id"] for line in logged()] == [run.result.id]


@pytest.fixture
def waits_s(monkeypatch):
    """The time that each wait for a sink's thread was allowed to take."""
    allowed_s, wait_for = [], worker.SinkWorker._wait_for

    def noted(self, acquire, release, deadline_s):
        allowed_s.append(max(deadline_s - time.monotonic(), 0))
        return wait_for(self, acquire, release, deadline_s)

    monkeypatch.setattr(worker.SinkWorker, "_wait_for", noted)
    return allowed_s


def test_a_stuck_sink_costs_one_wait_and_one_thread_and_can_recover(
    add, usage, monkeypatch, waits_s
):
    monkeypatch.setattr(worker, "PATIENCE_S", 0.1)
    add("Stuck")
    threads = set()
    for _ in range(30):
        with wattprint.track(log=False) as run:
            run.step()
        threads.update(sink_threads())
    assert (len(threads), set(waits_s[1:])) == (1, {0})
    SEEN.release.set()
    dispatch.end_workers()
    assert (len(SEEN.calls), SEEN.calls[-1].id) == (30, run.result.id)


def test_a_slow_sink_gets_a_share_of_the_time_and_loses_nothing(add, usage, monkeypatch):
    monkeypatch.setattr(worker, "PATIENCE_S", 0.05)
    monkeypatch.setattr(worker, "WAITING_SHARE", 0)
    monkeypatch.setattr(Recording, "finish", lambda _, r: SEEN.calls.append(time.sleep(0.02) or r))
    add("Recording")
    results = [wattprint.track(log=False).start().stop() for _ in range(10)]
    assert dispatch.WORKERS["Recording"]._credit_s == 0
    dispatch.end_workers()
    assert [sent.id for sent in SEEN.calls] == [result.id for result in results]


@pytest.mark.parametrize(("limit", "seconds"), [("STALL_S", 0.05), ("BLOCKED_S", 0.5)])
def test_the_exit_gives_up_on_a_call_that_has_stalled(add, usage, monkeypatch, limit, seconds):
    monkeypatch.setattr(worker, limit, seconds)
    add("Stuck")
    with wattprint.track() as run:
        run.step()
    assert "stopped answering" in run.result.warnings[-1]
    dispatch.end_workers()
    assert SEEN.calls == []


def test_a_sink_that_is_far_behind_is_given_no_more_windows(add, usage, monkeypatch):
    monkeypatch.setattr(worker, "PATIENCE_S", 0.01)
    monkeypatch.setattr(worker, "MAX_BACKLOG", 30)
    add("Stuck")
    for _ in range(10):
        with wattprint.track(log=False) as run:
            run.step()
    assert (SEEN.asked, "missed this result" in run.result.warnings[-1]) == (3, True)


def test_a_fault_after_the_window_goes_to_the_logger(add, usage, monkeypatch, caplog):
    monkeypatch.setattr(worker, "PATIENCE_S", 0.01)
    monkeypatch.setattr(Stuck, "finish", lambda *_: sys.exit("no server"))
    caplog.set_level(logging.INFO, "wattprint")
    add("Stuck")
    with wattprint.track() as run:
        run.step()
    SEEN.release.set()
    dispatch.end_workers()
    assert caplog.messages == ["The Stuck sink failed: SystemExit('no server')."]


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("mlfow", "no sink. Give one of mlflow, tensorboard, wandb"),
        ("run log", "no sink"),
        ("mlflow:x", "takes nothing after a colon"),
        ("wandb", "pip install wandb"),
    ],
)
def test_a_name_that_cannot_be_used_is_an_error_or_a_warning(name, words, monkeypatch):
    monkeypatch.setitem(sys.modules, "wandb", None)
    with pytest.raises(InputError, match=words):
        check_sink_names([name])
    result = wattprint.track(report_to=name).start().stop()
    (notice,) = (notice for notice in result.notices if notice.code == "sink_failed")
    assert words in notice.text
    assert len(logged()) == 1


def test_a_window_without_report_to_imports_no_other_sink():
    code = "import sys, wattprint; wattprint.track().start().stop(); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    sinks = {name.rpartition(".")[2] for name in modules if ".sinks." in name}
    assert sinks == {"dispatch", "run_log", "sink"}
    assert "importlib.metadata" not in modules


def test_a_sink_that_falls_behind_misses_steps_and_says_so(add, usage, monkeypatch):
    monkeypatch.setattr(worker, "MAX_BACKLOG", 3)
    add("Stuck")
    with wattprint.track() as run:
        for _ in range(10):
            run.step()
            usage.work(1, 0)
            usage.tick()
        assert "sink_failed" in run.result.warning_codes
        SEEN.release.set()


@pytest.mark.parametrize("order", [("save", "finish"), ("finish", "save")])
def test_the_run_log_keeps_no_checkpoint_of_a_finished_window(tmp_path, order):
    result = wattprint.track(log=False).start().stop()
    sink = RunLogSink(tmp_path / "log/runs.jsonl")
    calls = {"save": lambda: sink.save(result, 1.0), "finish": lambda: sink.finish(result)}
    for method in order:
        calls[method]()
    assert [path.name for path in (tmp_path / "log").iterdir()] == ["runs.jsonl"]
