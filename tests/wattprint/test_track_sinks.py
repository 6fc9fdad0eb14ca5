"""What a sink is given and on which thread, and that a bad one harms nothing."""

import threading
from types import SimpleNamespace

import pytest

import wattprint
from tests.support.logged import logged
from tests.support.usage import scripted
from wattprint.tracking import steps
from wattprint.tracking.options import WindowOptions
from wattprint.tracking.sampler import SAMPLER
from wattprint.tracking.sinks import dispatch
from wattprint.tracking.sinks.run_log import RunLogSink
from wattprint.tracking.sinks.sink import SINKS, BuiltInSink
from wattprint.tracking.track_source import track_source
from wattprint_core import threads
from wattprint_core.threads import background_thread_ids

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
    yield lambda name: monkeypatch.setitem(SINKS, name, f"{__name__}:{name}")
    SEEN.release.set()
    for thread in sink_threads():
        thread.join(10)


def sink_threads():
    return [thread for thread in threads._running if isinstance(thread, dispatch._SinkThread)]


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
    assert thread not in (threading.get_native_id(), *background_thread_ids())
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
    assert not sink_threads()


def test_a_sink_that_cannot_be_imported_is_a_warning(add, usage):
    add("Missing")
    assert "sink_failed" in wattprint.track().start().stop().warning_codes
    assert len(logged()) == 1


def test_a_stuck_sink_holds_up_neither_the_job_nor_the_log(add, usage, monkeypatch):
    monkeypatch.setattr(dispatch, "PATIENCE_S", 0.05)
    add("Stuck")
    with wattprint.track() as run:
        run.step()
    assert "sink_failed" in run.result.warning_codes
    assert [line["id"] for line in logged()] == [run.result.id]


def test_a_sink_that_falls_behind_misses_steps_and_says_so(add, usage, monkeypatch):
    monkeypatch.setattr(dispatch, "MAX_BACKLOG", 3)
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
