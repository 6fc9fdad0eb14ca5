"""Units that are counted as the work happens, and the nesting of steps."""

import asyncio
import json
import math
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import wattprint
from tests.support.commands import cli
from tests.support.usage import scripted
from wattprint.runlog.writer import default_path
from wattprint.tracking import steps, unit_counts


@pytest.fixture
def clock(own_profile, monkeypatch):
    """20 W when idle, and 12 W more for a busy CPU."""
    return scripted(monkeypatch)


def test_each_unit_divides_the_whole_energy_and_carbon(clock):
    with wattprint.track(intensity=360) as run:
        clock.work(5, 0)
        run.count(150, "token")
        run.count(np.int64(50), "token")
        run.count(unit="request")
        assert run.result.per_unit["token"].count == 200
    token, request = run.result.per_unit.values()
    assert (token.energy_j, token.co2e_g) == pytest.approx((0.5, 0.01 / 200))
    assert (token.low_j, token.high_j) == pytest.approx((0.5 / 1.2, 0.5 * 1.2))
    assert (request.count, request.energy_j) == (1, pytest.approx(100))
    assert run.result.to_dict()["per_unit"]["token"]["count"] == 200


def test_a_step_has_what_was_counted_while_it_was_open(clock):
    with wattprint.track(intensity=360) as run:
        run.count(7, "token")
        with run.step("epoch"):
            for tokens in (10, 40):
                with run.step("batch") as step:
                    step.count(tokens / 2, "token")
                    clock.work(1, 0)
                    clock.tick()
                    run.count(tokens / 2, "token")
        with run.step("save"):
            clock.work(2, 0)
    epoch, first, second, save = run.result.steps
    costs = [step.per_unit["token"] for step in (epoch, first, second)]
    assert [cost.count for cost in costs] == [50, 10, 40]
    assert [cost.energy_j for cost in costs] == pytest.approx([0.8, 2, 0.5])
    assert costs[0].co2e_g == pytest.approx(0.8e-4)
    assert save.per_unit == {}
    assert run.result.per_unit["token"].count == 57
    assert epoch.co2e_g + save.co2e_g == pytest.approx(run.result.co2e_g)


def test_steps_get_embodied_carbon_by_time(clock):
    with wattprint.track(intensity=360, embodied="server") as run:
        with run.step("busy"):
            clock.work(1, 1)
        with run.step("idle"):
            clock.work(3, 0)
    embodied_g = run.result.footprint.embodied_g
    assert [step.co2e_g for step in run.result.steps] == pytest.approx(
        [32e-4 + embodied_g / 4, 60e-4 + embodied_g * 3 / 4]
    )


def test_no_count_is_lost_among_threads():
    def work(_):
        for _ in range(20_000):
            run.count(3, "token")

    interval_s = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with wattprint.track() as run, run.step("serve"), ThreadPoolExecutor(8) as pool:
            for _ in pool.map(work, range(8)):
                assert run.result
    finally:
        sys.setswitchinterval(interval_s)
    assert run.result.per_unit["token"].count == 480_000
    assert run.result.steps[0].per_unit["token"].count == 480_000


@pytest.mark.parametrize(
    ("options", "unit", "count"),
    [
        ({}, "token", 200),
        ({"functional_unit": "request"}, "request", 4),
        ({"functional_unit": "request", "unit_count": 8}, "request", 8),
        ({"functional_unit": "run"}, "run", 1),
    ],
)
def test_the_sci_is_of_the_counted_unit(clock, options, unit, count):
    with wattprint.track(embodied="server", **options) as run:
        clock.work(5, 0)
        run.count(200, "token")
        run.count(4, "request")
    footprint = run.result.footprint
    assert footprint.functional_unit == unit
    assert footprint.sci_g_per_unit == pytest.approx(run.result.co2e_g / count)
    assert "unit_count_missing" not in run.result.warning_codes


def test_a_functional_unit_that_was_not_counted_has_no_figure(clock):
    with wattprint.track(functional_unit="image") as run:
        run.count(200, "token")
    assert run.result.footprint.per_unit_g is None
    assert "unit_count_missing" in run.result.warning_codes
    assert "counted token, and not its functional unit, image" in " ".join(run.result.warnings)


def test_a_command_is_told_its_count():
    flags = ("--functional-unit", "request", "--unit-count", 1000)
    done = cli("estimate", "run", *flags, "--json", "--", sys.executable, "-c", "")
    assert '"per_unit": {"request": {' in done.err
    assert '"count": 1000.0' in done.err


@pytest.mark.parametrize(
    "arguments",
    [
        (-1, "token"),
        (math.nan, "token"),
        (math.inf, "token"),
        (10**400, "token"),
        ("token", 5),
        ([1, 2], "token"),
        (None, "token"),
        (5, ""),
        (5, None),
        (5, ["x"]),
        (5, "a\nb"),
    ],
)
def test_what_is_no_count_gives_a_warning_and_spoils_nothing(arguments):
    with wattprint.track() as run:
        run.count(*arguments)
        run.count(2, "token")
    assert {unit: cost.count for unit, cost in run.result.per_unit.items()} == {"token": 2}
    assert "count_ignored" in run.result.warning_codes


def test_the_kinds_of_unit_are_limited():
    with wattprint.track() as run:
        for index in range(1000):
            run.count(1, f"user {index}")
    assert len(run.result.per_unit) == unit_counts.MAX_UNITS
    assert "count_ignored" in run.result.warning_codes


def test_counts_belong_to_one_open_window():
    run = wattprint.track()
    run.count(1, "token")
    with run:
        run.count(0, "token")
    run.count(1, "token")
    assert run.result.per_unit == {}
    with run:
        run.count(5, "token")
    assert run.result.per_unit["token"].count == 5


def paths(result):
    return [(*step.parents, step.name) for step in result.steps]


def test_steps_name_those_that_they_ran_inside():
    with wattprint.track() as run:
        with run.step("epoch"):
            with run.step("train"):
                run.step("batch")
                run.step("batch")
            run.step("validate")
        run.step("save")
    assert paths(run.result) == [
        ("epoch",),
        ("epoch", "train"),
        *[("epoch", "train", "batch")] * 2,
        ("epoch", "validate"),
        ("save",),
    ]


def test_steps_of_concurrent_tasks_stand_side_by_side():
    async def handle():
        with run.step("request"):
            await asyncio.sleep(0)
            with run.step("decode"):
                await asyncio.sleep(0)

    async def serve():
        async with run:
            with run.step("serve"):
                await asyncio.gather(handle(), handle())

    run = wattprint.track()
    asyncio.run(serve())
    inner = [("serve", "request")] * 2 + [("serve", "request", "decode")] * 2
    assert paths(run.result) == [("serve",), *inner]


def test_steps_of_concurrent_threads_stand_side_by_side():
    def handle():
        with run.step("request"):
            begun.release()
            may_end.wait(10)

    begun, may_end = threading.Semaphore(0), threading.Event()
    with wattprint.track() as run, run.step("serve"), ThreadPoolExecutor(3) as pool:
        for _ in range(3):
            pool.submit(handle)
            assert begun.acquire(timeout=10)
        may_end.set()
    assert paths(run.result) == [("serve",), *[("serve", "request")] * 3]


@pytest.mark.parametrize("kinds", [3, 30])
def test_steps_that_are_added_up_keep_their_nesting(clock, kinds):
    with wattprint.track() as run:
        for epoch in range(300):
            with run.step(f"epoch {epoch}"):
                for kind in range(kinds):
                    run.step(f"part {kind}")
                    clock.work(0.01, 0)
                    run.count()
            clock.tick()
    kept, known = run.result.steps, set(paths(run.result))
    assert len(kept) <= steps.MAX_SINGLE_STEPS + steps.MAX_PATHS + 2 * steps.MAX_NAMES
    assert all(step.parents in known for step in kept if step.parents)
    for depth in (0, 1):
        level = [step for step in kept if len(step.parents) == depth]
        assert sum(step.energy_j for step in level) == pytest.approx(run.result.energy_j)
        assert sum(step.per_unit["item"].count for step in level) == 300 * kinds


def test_a_task_runs_inside_the_step_that_created_it_and_no_other():
    async def handle(name):
        with run.step(name):
            await asyncio.sleep(0)

    async def serve():
        earlier = asyncio.create_task(handle("request"))
        with run.step("batch"):
            await asyncio.create_task(handle("embed"))
            await earlier

    with wattprint.track() as run:
        asyncio.run(serve())
    assert paths(run.result) == [("batch",), ("request",), ("batch", "embed")]


def test_a_step_that_outlasts_another_is_no_part_of_it():
    def upload():
        with run.step("upload"):
            with run.step("connect"):
                pass
            begun.set()
            may_end.wait(10)

    begun, may_end = threading.Event(), threading.Event()
    with wattprint.track() as run, run.step("epoch"), ThreadPoolExecutor(1) as pool:
        with run.step("save"):
            pool.submit(upload)
            assert begun.wait(10)
        may_end.set()
    assert paths(run.result)[2:] == [("epoch", "upload"), ("epoch", "upload", "connect")]


def test_steps_that_windows_leave_open_are_not_kept():
    for _ in range(5):
        with wattprint.track(log=False) as run:
            run.step("last")
    assert len(steps._BEGUN_HERE.get()) == 1


def test_numbered_steps_leave_room_for_a_later_one():
    with wattprint.track() as run:
        for index in range(900):
            with run.step(f"iter {index}"):
                for part in range(8):
                    run.step(f"part {part}")
        run.step("evaluate")
    assert {("iter #",), ("iter #", "part #"), ("evaluate",)} <= set(paths(run.result))
    assert steps.OTHER_STEPS not in {step.name for step in run.result.steps}


def test_overlapping_calls_of_a_decorated_function_keep_their_own_counts():
    run, together = wattprint.track("handler"), threading.Barrier(3)

    @run
    def handle(tokens):
        together.wait(10)
        run.count(tokens, "token")
        run.step(f"for {tokens}")

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(handle, (1, 2, 3)))
    logged = [json.loads(line) for line in default_path().read_text().splitlines()]
    found = {(r["per_unit"]["token"]["count"], r["steps"][0]["name"]) for r in logged}
    assert found == {(1, "for 1"), (2, "for 2"), (3, "for 3")}


@pytest.mark.parametrize("is_alike", [True, False])
def test_a_report_warns_of_nested_runs_that_differ_or_both_count(clock, is_alike):
    with wattprint.track(region="DE") as outer:
        outer.count(5, "request" if is_alike else "token")
        with wattprint.track(region="DE" if is_alike else "FR") as inner:
            clock.work(5, 1)
            inner.count(5, "token")
    codes = set(cli("estimate", "report", "--json").json()["warning_codes"])
    wanted = {"nested_grid_unused", "units_counted_twice"}
    assert codes & wanted == (set() if is_alike else wanted)
