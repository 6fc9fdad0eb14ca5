"""The flags, the plan and the errors of `collector calibrate --llm`, all without PyTorch."""

import subprocess
import sys
from collections import defaultdict
from dataclasses import replace
from itertools import groupby

import psutil
import pytest

from tests.collector.calibrations import Simulation
from tests.support.commands import cli
from wattprint_collector import libraries
from wattprint_collector.llm.choose_steps import TASKS, DeviceTrial, choose_steps
from wattprint_collector.llm.sizes import SIZES, architecture
from wattprint_collector.plan import llm_schedule
from wattprint_collector.plan.llm_schedule import LlmSchedule, coverage_notices, sizes_covered
from wattprint_collector.run.measure import RunMeasurer
from wattprint_collector.run.worker_pool import WorkloadError
from wattprint_collector.settings import LlmSettings, Settings, TorchRuntime
from wattprint_collector.workloads.catalogue import IDLE_VARIANT
from wattprint_collector.workloads.variant import Variant, WorkloadTask
from wattprint_core import serialization
from wattprint_core.formats.bundle import Sensors
from wattprint_core.machine import Machine

CPU = ("--llm", "--device", "cpu", "--threads", "1")


def device(backend, precision, free_gb, tflops, gb_per_s, layer_ms):
    layer_s = {task: layer_ms / 1e3 * n for task, n in zip(TASKS, (1, 10, 5), strict=True)}
    runtime = TorchRuntime("transformers 5.0, torch 2.9", backend, 1, precision)
    return DeviceTrial(runtime, free_gb * 1e9, tflops * 1e12, gb_per_s * 1e9, layer_s)


# Round figures, which only have to be of the right order.
DEVICES = {
    "H100": device("CUDA", "bfloat16", 71, 650, 2500, 0.6),
    "T4": device("CUDA", "float16", 13, 25, 250, 0.9),
    "laptop": device("CPU", "float32", 5, 0.2, 25, 0.3),
    "crawling": device("CPU", "float32", 5, 0.001, 0.1, 50),
}


def planned(trial, budget_s=600, run_s=2):
    llm = LlmSettings(trial.runtime, tuple(choose_steps(trial, run_s)), {}, trial_s=10)
    return LlmSchedule(
        Settings(Machine("m"), Sensors(), budget_s, run_s, 60, 1, 1, (), llm=llm), llm
    )


@pytest.fixture
def tried(meter, tmp_path, monkeypatch):
    """Stands in for the libraries and their trial."""

    def run_probe(module, request, *_):
        trial = DEVICES["laptop"]
        layer_s = {task: trial.layer_s[task] for task in request["tasks"]}
        return [serialization.dump(replace(trial, layer_s=layer_s))]

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(libraries, "find_spec", lambda name: True)
    monkeypatch.setattr(llm_schedule, "run_probe", run_probe)


def calibrate(*options):
    return cli("collector", "calibrate", *options)


@pytest.mark.parametrize("size", SIZES)
def test_a_size_is_named_for_its_parameters(size):
    named = float(size.removeprefix("llama-")[:-1]) * {"M": 1e6, "B": 1e9}[size[-1]]
    assert architecture(size).params == pytest.approx(named, rel=0.07)


@pytest.mark.parametrize("name", ["H100", "T4", "laptop"])
def test_ten_minutes_cover_every_task_at_several_sizes_and_settings(name):
    schedule = planned(DEVICES[name])
    runs = [variant for variant in schedule.forecast() if variant.workload != "idle"]
    assert sum(map(schedule.cost_s, schedule.forecast())) <= 600
    for task in TASKS:
        by_size = defaultdict(list)
        for variant in runs:
            if variant.tags["task"] == task:
                by_size[variant.workload].append(variant.features)
        assert len(by_size) >= 5
        depths = [architecture(size).layers for size in SIZES if size in by_size]
        assert depths != sorted(depths), "depth would pass for width"
        for settings in by_size.values():
            tokens = [each["batch"] * each["input_tokens"] for each in settings]
            assert len(settings) >= 3
            assert max(tokens) >= 4 * min(tokens)
            assert min(each["batch"] for each in settings) == 1


@pytest.mark.parametrize(
    ("name", "generates", "trains"),
    [("H100", "llama-14B", "llama-7B"), ("T4", "llama-3B", "llama-500M")],
)
def test_the_largest_sizes_are_those_that_fit_in_memory(name, generates, trains):
    largest = {step.task: step.size for step in choose_steps(DEVICES[name], 2)}
    assert (largest["transformers"], largest["full"]) == (generates, trains)


def test_the_slowest_device_still_gets_five_sizes():
    schedule = planned(DEVICES["crawling"])
    assert sizes_covered(schedule, schedule.variants) == dict.fromkeys(TASKS, 5)


def test_a_round_builds_each_model_once():
    schedule = planned(DEVICES["H100"])
    first = [slot.variant for slot in schedule.wanted() if slot.repeat == 0]
    builds = len(list(groupby(variant.workload for variant in first)))
    assert builds <= 6 + 4 * 5 < len(first) / 4


def test_a_setting_that_runs_out_of_memory_is_left_out_alone(monkeypatch):
    schedule = planned(DEVICES["H100"])
    large = schedule.forecast()[1]

    def alter(taken, number):
        if taken.run.tags["variant"] == large.name:
            raise WorkloadError("ran out of memory", out_of_memory=True)
        return taken

    simulation = Simulation(schedule, monkeypatch, alter)
    assert schedule.failed == {large.name: "out of memory"}
    assert simulation.taken.count(large.name) == 1
    assert sum(run.workload == large.workload for run in simulation.runs) > 5
    (notice,) = simulation.notices
    assert notice.code == "memory_too_small"
    assert f"{large.name} ran out of memory" in str(notice)


def test_too_little_is_said_at_the_end(monkeypatch):
    for budget_s, codes in ((60, ["too_few_sizes"]), (600, [])):
        schedule = planned(DEVICES["H100"], budget_s)
        Simulation(schedule, monkeypatch)
        assert [notice.code for notice in coverage_notices(schedule)] == codes


def test_a_worker_is_kept_until_an_idle_run_or_an_error():
    def workers():
        return {child.pid for child in psutil.Process().children()} - others

    def variant(factory, **arguments):
        return Variant("w", "w", (WorkloadTask("w", factory, arguments),), reuses_worker=True)

    others = {child.pid for child in psutil.Process().children()}
    measurer = RunMeasurer(planned(DEVICES["laptop"], run_s=0.1).settings, None, [])
    napping = variant("wattprint_collector.workloads.micro:idle")
    measurer.measure(napping, (), {})
    (first,) = workers()
    measurer.measure(napping, (), {})
    assert workers() == {first}
    measurer.measure(IDLE_VARIANT, (), {})
    assert not workers()

    measurer.measure(napping, (), {})
    with pytest.raises(WorkloadError) as raised:
        measurer.measure(variant("numpy:empty", shape=2**58), (), {})
    assert raised.value.out_of_memory
    assert not workers()


def test_a_dry_run_shows_the_models_and_writes_nothing(tried, tmp_path):
    done = calibrate(*CPU, "--dry-run")
    assert "-llm, " in done.out
    assert "transformers 5.0, torch 2.9 on 1 CPU thread, in float32" in done.out
    assert "models    llama-" in done.out
    assert not done.err
    assert not list(tmp_path.glob("*.bundle*"))


def test_a_plan_that_is_too_short_says_so_before_it_starts(tried):
    done = calibrate(*CPU, "--minutes", 1, "--dry-run")
    assert "The plan covers too little" in done.err
    assert "--minutes" in done.err


def test_only_and_skip_choose_tasks(tried):
    done = calibrate(*CPU, "--only", "lora,full", "--skip", "full", "--dry-run", "--json")
    assert {name.split()[1] for name in done.json()["planned"] if name != "idle"} == {"lora"}


@pytest.mark.parametrize("library", ["torch", "transformers", "peft"])
def test_a_missing_library_names_the_extra(tried, monkeypatch, library):
    monkeypatch.setattr(libraries, "find_spec", lambda name: None if name == library else True)
    done = calibrate(*CPU, "--dry-run")
    assert done.status == 2
    assert f"This needs {library}, which comes with wattprint's 'llm' extra" in done.err


def test_the_collector_itself_never_loads_pytorch():
    code = "import sys, wattprint_collector.cli.progress; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--llm", "--ops"), "two calibrations"),
        (("--device", "cpu"), "need --ops or --llm"),
        (("--llm", "--sizes", "64"), "need --ops"),
        (("--llm", "--workload", "a=true"), "or drop --llm"),
        (("--llm", "--device", "cpu", "--meter", "nvml"), "leaves that idle"),
        (("--llm", "--device", "cpu", "--threads", "99999"), "no more than that"),
        ((*CPU, "--only", "qlora"), "They are: transformers, lora, full"),
        ((*CPU, "--only", "full", "--skip", "full"), "no task"),
        ((*CPU, "--minutes", "0.01"), "too few for the idle runs"),
    ],
)
def test_bad_options(tried, tmp_path, options, message):
    done = calibrate(*options, "--out", "x.bundle")
    assert done.status == 2
    assert message in done.err
    assert not list(tmp_path.glob("x.*"))
