"""`collector calibrate --llm` in the real transformers, against the simulated meter."""

import dataclasses
from collections import Counter
from pathlib import Path

import psutil
import pytest

from tests.collector.calibrations import QUICK
from tests.support import needs
from tests.support.commands import Outcome, cli
from wattprint_collector.cli.progress import TerminalDisplay
from wattprint_collector.llm import choose_steps
from wattprint_collector.llm.sizes import architecture
from wattprint_collector.plan import llm_schedule
from wattprint_core.formats.bundle import Bundle
from wattprint_core.formats.envelope import read_bundle

pytestmark = pytest.mark.heavy
# With this much time the plan ends by itself, however busy the machine.
CPU = ("--llm", "--device", "cpu", "--threads", "1", "--minutes", "60", *QUICK)


@dataclasses.dataclass(frozen=True)
class Calibrated:
    path: Path
    home: Path
    """The WATTPRINT_HOME that trusts it."""
    bundle: Bundle
    outcome: Outcome


def calibrate(*options):
    return cli("collector", "calibrate", *options)


def shorten(patch, rounds):
    for library in ("torch", "transformers", "peft"):
        needs.library(library)
    patch.setattr(choose_steps, "ROUNDS", choose_steps.ROUNDS[:rounds])
    patch.setattr(llm_schedule, "REPEATS", 1)


def model_runs(bundle):
    return [run for run in bundle.runs if run.workload != "idle"]


@pytest.fixture(scope="module")
def calibrated(running_meter, tmp_path_factory):
    folder = tmp_path_factory.mktemp("llm")
    path, home = folder / "llm.bundle", folder / "home"
    with pytest.MonkeyPatch.context() as patch:
        shorten(patch, rounds=2)
        patch.setenv("WATTPRINT_HOME", str(home))
        patch.setenv("WATTPRINT_SYSFS", str(running_meter.root))
        done = calibrate(*CPU, "--machine", "box", "--out", path)
        assert done.status == 0, done.err
        return Calibrated(path, home, read_bundle(path).bundle, done)


def test_its_bundle_builds_a_profile_that_estimate_llm_takes(calibrated, monkeypatch, tmp_path):
    monkeypatch.setenv("WATTPRINT_HOME", str(calibrated.home))
    built = cli("modeller", "build", calibrated.path, "--out", tmp_path / "box.toml", "--install")
    assert built.status == 0, built.err
    serving = ("--input-tokens", 20, "--output-tokens", 10, "--batch", 1)
    training = ("--train", "lora", "--tokens", "1M", "--sequence", 32, "--batch", 1)
    runs = model_runs(calibrated.bundle)
    most_w = max(run.energy_j["package"] / run.features["wall_s"] for run in runs)
    for options, model in ((serving, "transformers"), (training, "training")):
        result = cli("estimate", "llm", "--params=10M", "--gpu=box", *options, "--json").json()
        package = result["domains"]["package"]
        assert (result["profile"], package["model"]) == ("box", model)
        assert "meter_may_be_simulated" in result["warning_codes"]
        assert 0.2 * most_w < package["energy_j"] / result["wall_s"] < 1.01 * most_w


def test_every_task_is_measured_at_five_sizes_and_several_settings(calibrated):
    runs = model_runs(calibrated.bundle)
    settings = Counter((run.tags["task"], run.workload) for run in runs)
    sizes = Counter(task for task, _ in settings)
    assert sizes.keys() == {"transformers", "lora", "full"}
    assert min(sizes.values()) >= 5
    assert min(settings.values()) >= 2
    assert len({run.tags["variant"] for run in runs}) == len(runs)
    assert len(calibrated.bundle.runs) == len(runs) + 3
    assert "too little" not in calibrated.outcome.err


def test_a_run_describes_its_job(calibrated):
    for run in model_runs(calibrated.bundle):
        features, task = run.features, run.tags["task"]
        assert dataclasses.asdict(architecture(run.workload)).items() <= features.items()
        assert features["gpus"] == 1
        assert features["sequences"] == features["batch"] * run.conditions["passes"]
        assert (features["output_tokens"] > 0) == (task == "transformers")
        assert run.tags["precision"] == "float32"
        assert run.tags["runtime"].startswith("transformers ")
        assert run.tags["runtime"].endswith(" on 1 CPU thread")


def test_the_energy_is_that_of_the_measured_steps_alone(calibrated, running_meter):
    runs = model_runs(calibrated.bundle)
    law_j = sum(running_meter.energy_j(r.features["wall_s"], r.features["cpu_s"]) for r in runs)
    assert sum(run.energy_j["package"] for run in runs) == pytest.approx(law_j, rel=0.15)


def test_the_bundle_records_its_runtime_and_the_output_says_what_is_next(calibrated):
    bundle = calibrated.bundle
    assert bundle.machine.cpu_model is None, "its profile would be chosen for any job here"
    assert {"torch", "transformers", "peft"} <= bundle.plan["versions"].keys()
    assert bundle.plan["llm"]["runtime"]["backend"] == "CPU"
    assert "llm.toml --install" in calibrated.outcome.out
    assert "estimate llm MODEL --profile box" in calibrated.outcome.out


def test_adding_to_a_bundle_repeats_its_steps(calibrated, meter, monkeypatch):
    monkeypatch.setenv("WATTPRINT_HOME", str(calibrated.home))
    monkeypatch.setattr(llm_schedule, "REPEATS", 2)
    after = ("--after", calibrated.path, "--dry-run")
    later = calibrate(*CPU, *after, "--run-seconds", 3, "--json").json()["planned"]
    earlier = [run.tags["variant"] for run in calibrated.bundle.runs]
    assert sorted(later) == sorted(earlier)
    assert "made with --llm" in calibrate(*after).err


def test_an_interrupted_calibration_is_resumed(meter, tmp_path, monkeypatch):
    def interrupt(self, entry):
        if entry.workload != "idle":
            raise KeyboardInterrupt

    shorten(monkeypatch, rounds=1)
    monkeypatch.chdir(tmp_path)
    before = psutil.Process().children()
    with monkeypatch.context() as patch:
        patch.setattr(TerminalDisplay, "finished", interrupt)
        assert calibrate(*CPU, "--only", "lora", "--out", "a.bundle").status == 130
    assert psutil.Process().children() == before, "the worker outlived the calibration"

    resumed = calibrate("--resume", "--llm")
    assert "runs done, then" in resumed.err
    assert "the journal's" not in resumed.err
    runs = model_runs(read_bundle(tmp_path / "a.bundle").bundle)
    assert len({run.tags["variant"] for run in runs}) == len(runs) == 10
    assert not list(tmp_path.glob("*.journal"))
