"""The plan and the protocol, against a simulated measurer and clock."""

from collections import Counter
from dataclasses import replace

import pytest

from tests.collector.calibrations import Simulation, schedule
from tests.support.notices import codes
from wattprint_collector.bundle.assemble import assemble
from wattprint_collector.cli.progress import left_out_lines
from wattprint_collector.plan.pmu_events import event_groups
from wattprint_collector.plan.previous_bundles import read_previous_runs
from wattprint_collector.plan.schedule import MAX_PAIR_REPEATS, Schedule
from wattprint_collector.run.worker_pool import WorkloadError
from wattprint_collector.workloads.catalogue import BUILT_IN
from wattprint_collector.workloads.variant import Variant, WorkloadTask
from wattprint_core.errors import InputError, SensorError
from wattprint_core.formats.bundle import Bundle
from wattprint_core.formats.envelope import read_bundle, write_bundle

PAIR = ("matmul x1", "dram-bandwidth x1", "matmul x1 then dram-bandwidth x1")
SMALL = {"cpus": 1, "workloads": ("matmul", "dram-bandwidth")}


def with_run(taken, **changes):
    return replace(taken, run=replace(taken.run, **changes))


def disturbed(taken, other_cpu_s):
    return with_run(taken, conditions={"other_cpu_s": other_cpu_s})


@pytest.mark.parametrize("budget_s", [60, 600])
@pytest.mark.parametrize("set_up", [0.3, 3])
def test_the_time_is_kept_and_idle_runs_at_start_middle_and_end(monkeypatch, budget_s, set_up):
    done = Simulation(schedule(budget_s=budget_s), monkeypatch, set_up=set_up)
    assert budget_s - 6 < done.now_s < budget_s + 6
    idle = [entry for entry in done.kept if entry.workload == "idle"]
    assert (done.kept[0], done.kept[-1]) == (idle[0], idle[-1])
    assert len(idle) == 3
    assert 0.35 < idle[1].started_unix_s / done.now_s < 0.65


def test_ten_minutes_hold_every_workload_and_load_with_repeats_and_a_pair(monkeypatch):
    done = Simulation(schedule(cpus=96), monkeypatch)
    assert {run.workload for run in done.runs} >= set(BUILT_IN)
    loads = {name.rpartition(" x")[2] for name in done.taken if name != "idle"}
    assert loads == {"1", "2", "4", "8", "16", "32", "64", "96"}
    counts = Counter(done.taken)
    assert min(counts[name] for name in PAIR) >= 3
    assert {name.split()[0] for name, count in counts.items() if count > 1} >= set(BUILT_IN)
    assert {"svm small", "svm large"} <= {name.rpartition(" x")[0] for name in counts}


@pytest.mark.parametrize("cpus", [4, 64, 96])
@pytest.mark.parametrize("groups", [("a",), ("a", "b", "c")])
def test_ten_minutes_see_the_peak_power_with_every_event(monkeypatch, cpus, groups):
    plan = schedule(cpus=cpus, event_groups=tuple((event,) for event in groups))
    counts = Counter(Simulation(plan, monkeypatch).taken)
    for name in ("matmul", "dram-bandwidth"):
        assert counts[f"{name} x{cpus}"] >= max(2, len(groups))
    assert {f"neural-network large x{cpus}", f"torch large x{cpus}"} <= counts.keys()


def test_a_short_plan_takes_breadth_first_and_names_what_it_left_out(monkeypatch):
    done = Simulation(schedule(budget_s=45), monkeypatch)
    ran = [run.workload for run in done.runs if run.workload != "idle"]
    assert len(ran) == len(set(ran))
    assert set(ran[:6]) == set(list(BUILT_IN)[:6])
    said = " ".join(left_out_lines(done.plan))
    assert {name for name in BUILT_IN if f" {name}," in said} == set(BUILT_IN) - set(ran)
    assert "3 additivity pairs" in " ".join(said.split())


def test_with_time_enough_every_variant_runs_three_times(monkeypatch):
    done = Simulation(schedule(cpus=2, budget_s=1e5), monkeypatch)
    assert Counter(done.taken) == dict.fromkeys(["idle", *(v.name for v in done.plan.variants)], 3)
    assert not done.plan.left_out()


def test_a_machine_too_slow_for_its_plan_still_runs_one_workload(monkeypatch):
    done = Simulation(schedule(budget_s=20), monkeypatch, set_up=30)
    assert sum(run.workload != "idle" for run in done.runs) == 1


def test_the_seed_alone_decides_the_order():
    orders = [[v.name for v in schedule(seed=seed).forecast()] for seed in (1, 1, 2)]
    assert orders[0] == orders[1] != orders[2]


def test_replaying_the_entries_goes_on_exactly_where_they_stop(monkeypatch):
    whole = Simulation(schedule(budget_s=200), monkeypatch)
    resumed = schedule(budget_s=200)
    for entry in whole.kept[:20]:
        resumed.record(entry)
    assert Simulation(resumed, monkeypatch).taken == whole.taken[20:]


@pytest.mark.parametrize(("noise", "needed"), [(0.001, 3), (0.02, 6), (0.3, MAX_PAIR_REPEATS)])
def test_pairs_are_repeated_until_their_means_converge(monkeypatch, noise, needed):
    repeats = Counter()

    def alter(taken, _):
        repeats[name := taken.run.tags["variant"]] += 1
        energy_j = taken.run.energy_j["package"] * (1 + noise * (-1) ** repeats[name])
        return with_run(taken, energy_j={"package": energy_j})

    done = Simulation(schedule(**SMALL), monkeypatch, alter)
    assert done.taken.count(PAIR[2]) == needed
    assert done.plan.converged == ({PAIR[2]} if noise < 0.1 else set())


def test_events_take_turns_and_every_group_has_instructions_and_cycles(monkeypatch):
    events = ["instructions", "cycles", "page_faults", *"abcdefg"]
    groups = event_groups(events, at_once=4)
    always = ("instructions", "cycles", "page_faults")
    assert groups == tuple((*always, *own) for own in ("ab", "cd", "ef", "g"))
    done = Simulation(schedule(**SMALL, event_groups=groups), monkeypatch)
    for name in ("idle", *PAIR):
        seen = Counter(event for run in done.plan.runs_of(name) for event in run.features)
        assert min(seen[event] for event in events) >= (1 if name == "idle" else 3)


@pytest.mark.parametrize("at_once", [None, 3, 9])
def test_events_that_fit_are_one_group(at_once):
    events = ("instructions", "cycles", "a")
    assert event_groups(events, at_once) == (events,)


def test_a_disturbed_run_is_taken_again(monkeypatch):
    done = Simulation(schedule(**SMALL), monkeypatch, lambda m, n: disturbed(m, 2 * (n == 2)))
    assert done.taken[1] == done.taken[2]
    assert [entry.takes for entry in done.kept[:3]] == [1, 2, 1]
    assert not any(run.conditions["other_cpu_s"] or "flag" in run.tags for run in done.runs)


def test_a_run_that_stays_disturbed_is_flagged_and_its_quietest_take_kept(monkeypatch):
    other_s = {2: 3.0, 3: 1.5, 4: 2.0}
    done = Simulation(schedule(**SMALL), monkeypatch, lambda m, n: disturbed(m, other_s.get(n, 0)))
    assert [run.tags.get("flag") for run in done.runs[:3]] == [None, "disturbed", None]
    assert done.runs[1].conditions["other_cpu_s"] == 1.5


def test_a_machine_that_is_never_quiet_does_not_spend_all_its_time_on_retakes(monkeypatch):
    done = Simulation(schedule(**SMALL), monkeypatch, lambda taken, _: disturbed(taken, 9))
    assert [entry.takes for entry in done.kept[:5]] == [3, 3, 3, 1, 1]
    assert all(run.tags["flag"] == "disturbed" for run in done.runs)


@pytest.mark.parametrize(("core_w", "warned"), [(0, True), (3, False)])
def test_a_meter_that_does_not_follow_the_load_is_pointed_out(monkeypatch, core_w, warned):
    def alter(taken, number):
        wall_s = taken.run.features["wall_s"]
        cpu_s = wall_s * (taken.run.workload != "idle")
        energy_j = (100 + number % 2) * wall_s + core_w * cpu_s
        features = {"wall_s": wall_s, "cpu_s": cpu_s}
        return with_run(taken, features=features, energy_j={"package": energy_j})

    done = Simulation(schedule(**SMALL), monkeypatch, alter)
    assert codes(assemble(done.plan).notices) == (["meter_ignores_load"] if warned else [])
    assert assemble(done.plan).bundle.plan.get("meter_ignores_load", False) == warned


def test_a_run_during_which_the_collector_was_suspended_is_thrown_away(monkeypatch):
    done = Simulation(schedule(**SMALL), monkeypatch, lambda m, n: replace(m, paused=n == 2))
    assert done.kept[1].takes == 2


def test_a_first_run_that_is_far_too_short_is_sized_again(monkeypatch):
    def alter(taken, number):
        features = {name: value / 5 for name, value in taken.run.features.items()}
        return with_run(taken, features=features) if number == 2 else taken

    done = Simulation(schedule(**SMALL), monkeypatch, alter)
    name = done.taken[1]
    assert {entry.steps[name] for entry in done.kept if name in entry.steps} == {50}


def test_a_broken_workload_is_tried_once_and_takes_its_pairs_along(monkeypatch):
    def alter(taken, _):
        if "matmul" in taken.run.workload:
            raise WorkloadError("was killed by signal 11", "Segmentation fault")
        return taken

    done = Simulation(schedule(**{**SMALL, "cpus": 4}), monkeypatch, alter)
    assert sum("matmul" in name for name in done.taken) == 1
    assert done.plan.failed == {"matmul": "crashed"}
    assert codes(done.notices) == ["workload_skipped"]
    assert "signal 11.\n  Segmentation fault" in done.notices[0].text
    assert done.taken.count("dram-bandwidth x4") == 3


def test_the_runs_warnings_have_codes(monkeypatch):
    def alter(taken, number):
        features = {name: taken.run.features[name] for name in ("wall_s", "cpu_s")}
        taken = with_run(taken, features=features, energy_j={"gpu": 1.0})
        return replace(taken, gpu_shared=True) if number < 4 else disturbed(taken, 9)

    done = Simulation(schedule(**SMALL, event_groups=(("cycles",),)), monkeypatch, alter)
    notices = assemble(done.plan).notices
    assert codes(notices) == ["gpu_shared", "runs_disturbed", "events_not_counted"]
    assert "max_other_load" in notices[1].text


def test_a_workloads_name_never_makes_it_a_compound(monkeypatch):
    def alter(taken, _):
        if taken.run.workload == "a":
            raise WorkloadError("exited with status 1")
        return taken

    variants = [[Variant(name, name, (WorkloadTask(name, ""),))] for name in ("a", "a then b")]
    done = Simulation(Schedule(schedule().settings, variants, ()), monkeypatch, alter)
    assert done.taken.count("a then b") == 3


def test_a_bundles_plan_is_read_back_as_it_was_written(monkeypatch, tmp_path):
    done = Simulation(schedule(**SMALL), monkeypatch)
    signed = write_bundle(assemble(done.plan).bundle, tmp_path / "b")
    assert read_bundle(tmp_path / "b").bundle.plan["tight_pairs"] == [PAIR[2]]
    previous = read_previous_runs([tmp_path / "b"] * 2, done.plan.settings, None)
    assert (previous.sha256, previous.tight) == ((signed.sha256,), (PAIR[2],))
    assert (previous.steps, previous.repeats) == (done.plan.steps, dict.fromkeys(PAIR, 3))


def test_a_plan_of_the_wrong_shape_is_refused_by_name(tmp_path):
    settings = schedule().settings
    write_bundle(Bundle(settings.machine, "collected", (), plan={"steps": [1]}), tmp_path / "b")
    with pytest.raises(InputError, match=r"b: plan\.steps"):
        read_previous_runs([tmp_path / "b"], settings, None)


def test_when_even_idle_fails_the_calibration_stops(monkeypatch):
    def alter(*_):
        raise WorkloadError("exited with status 1")

    with pytest.raises(SensorError, match="idle exited with status 1"):
        Simulation(schedule(**SMALL), monkeypatch, alter)
