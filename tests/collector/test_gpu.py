"""NVML as the collector's meter, through the real nvidia-ml-py and a stand-in for its library."""

import json
import os
import subprocess
from importlib.metadata import packages_distributions, version

import pytest

from tests.collector.calibrations import NAP, QUICK
from tests.support import needs
from tests.support.commands import executable
from tests.support.nvml import Board, stand_in
from wattprint_core.formats.envelope import read_bundle

pytestmark = pytest.mark.heavy

# Answers to CUDA's name, notes what it is asked for, and runs the graph on the CPU.
CUDA_ON_THE_CPU = """
import json, os, sys

if any(word.endswith((".ops.runtime", ".run.worker")) for word in sys.orig_argv):
    import onnxruntime as ort

    CUDA = "CUDAExecutionProvider"
    Session, place = ort.InferenceSession, ort.OrtValue.ortvalue_from_numpy

    def session(model, options, providers, settings):
        with open(os.environ["ASKED"], "a") as file:
            print(json.dumps([providers, settings, os.environ["CUDA_VISIBLE_DEVICES"]]), file=file)
        options.add_session_config_entry("session.disable_cpu_ep_fallback", "0")
        opened = Session(model, options, ["CPUExecutionProvider"])
        opened.get_providers = lambda: [CUDA]
        return opened

    ort.InferenceSession, ort.get_available_providers = session, lambda: [CUDA]
    ort.preload_dlls = lambda: None
    ort.OrtValue.ortvalue_from_numpy = lambda array, *_: place(array)
else:
    from wattprint_collector.plan import chain_schedule as planning

    planning.FIFTHS, planning.REPEATS = (5,), 1
"""

# Stands in for PyTorch's trial and steps, and notes what a step is asked for.
TORCH_THAT_SLEEPS = """
import os, sys, time, types

def llm_step(device, precision, **_):
    with open(os.environ["ASKED"], "a") as file:
        print(device, precision, os.environ["CUDA_VISIBLE_DEVICES"], file=file)
    return lambda: time.sleep(0.05)

if sys.orig_argv[-1].endswith(".run.worker"):
    sys.modules["wattprint_collector.llm.runtime"] = types.SimpleNamespace(llm_step=llm_step)
else:
    from wattprint_collector.llm import choose_steps
    from wattprint_collector.plan import llm_schedule as planning

    runtime = {"libraries": "torch", "backend": "CUDA", "threads": 1, "precision": "bfloat16"}
    rates = {"free_bytes": 2e10, "flops_per_s": 1e14, "bytes_per_s": 1e12}
    planning.run_probe = lambda *_: [{"runtime": runtime, **rates, "layer_s": {"full": 1e-3}}]
    planning.require_libraries = lambda *_: None
    choose_steps.ROUNDS, planning.REPEATS = choose_steps.ROUNDS[:1], 1
"""


def collector(folder, boards, *arguments, **variables):
    environment = {name: v for name, v in os.environ.items() if name != "CUDA_VISIBLE_DEVICES"}
    environment |= {**stand_in(folder, boards), "ORT_DISABLE_TELEMETRY": "1", **variables}
    command = [executable("collector"), *arguments]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


def written(done, path):
    assert done.returncode == 0, done.stderr
    return read_bundle(path).bundle


def mean_w(bundle, domain):
    return sum(run.energy_j[domain] for run in bundle.runs) / sum(
        run.features["wall_s"] for run in bundle.runs
    )


def test_a_users_command_on_the_visible_gpus(tmp_path):
    boards = [Board(100), Board(500), Board(30, counter=False)]
    options = ("calibrate", *QUICK, "--meter", "nvml", "--workload", "nap=sleep 0.1")
    done = collector(tmp_path, boards, *options, CUDA_VISIBLE_DEVICES="0,2")
    bundle = written(done, tmp_path / "Stand-in-x2.bundle")
    assert {run.workload for run in bundle.runs} == {"idle", "nap"}
    assert bundle.machine.cpu_model is None
    assert bundle.plan["gpus"] == {"names": ["Stand-in"] * 2, "driver": "0.0"}
    assert mean_w(bundle, "gpu") == pytest.approx(130, rel=0.15)
    for run in bundle.runs:
        assert run.energy_j.keys() == {"gpu"}
        assert "flag" not in run.tags
        assert (run.conditions["gpu_sm_hz"], run.conditions["gpu_memory_hz"]) == (1.4e9, 1.2e9)


def test_both_meters_and_a_shared_gpu(meter, tmp_path):
    options = ("calibrate", *QUICK, *NAP, "--meter", "auto+nvml", "--out", "x.bundle", "--json")
    done = collector(tmp_path, [Board(100, pid=1)], *options)
    bundle = written(done, tmp_path / "x.bundle")
    assert bundle.sensors.meter == "powercap+nvml"
    assert all(run.energy_j.keys() == {"package", "gpu"} for run in bundle.runs)
    assert {run.tags["flag"] for run in bundle.runs} == {"shared GPU"}
    assert "other processes" in done.stderr
    assert "6 of 6" in done.stderr
    assert "gpu_shared" in json.loads(done.stdout)["warning_codes"]


def test_chains_go_to_the_one_gpu_that_is_metered(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(CUDA_ON_THE_CPU)
    path = os.pathsep.join(filter(None, [str(tmp_path), os.environ.get("PYTHONPATH")]))
    variables = {"PYTHONPATH": path, "ASKED": str(tmp_path / "asked")}
    variables["CUDA_VISIBLE_DEVICES"] = "1,0"
    boards = [Board(100), Board(250)]
    options = ("calibrate", *QUICK, "--ops", "--only", "add", "--sizes", "64", "--no-tf32")
    done = collector(tmp_path, boards, *options, **variables)
    bundle = written(done, tmp_path / "Stand-in-ops.bundle")
    assert mean_w(bundle, "gpu") == pytest.approx(250, rel=0.15)
    assert bundle.plan["ops"]["provider"] == "CUDAExecutionProvider"
    assert bundle.plan["ops"]["tf32"] is False
    (chain,) = (run for run in bundle.runs if run.workload == "add")
    assert chain.tags["runtime"] == "ONNX Runtime on CUDA with TF32 off"
    (asked,) = set((tmp_path / "asked").read_text().splitlines())
    providers, (settings,), visible = json.loads(asked)
    assert (providers, settings["use_tf32"]) == (["CUDAExecutionProvider"], "0")
    assert visible.startswith("GPU-1000")


@pytest.mark.skipif(
    "onnxruntime-gpu" in packages_distributions().get("onnxruntime", ()), reason="it has CUDA"
)
def test_a_gpu_needs_onnxruntime_gpu(tmp_path):
    nothing = {"WATTPRINT_SYSFS": str(tmp_path)}
    done = collector(tmp_path, [Board()], "calibrate", "--ops", **nothing)
    assert done.returncode == 2
    assert "pip install 'onnxruntime-gpu" in done.stderr
    assert "--device cpu" in done.stderr
    assert not list(tmp_path.glob("*.journal"))

    doctor = json.loads(collector(tmp_path, [Board()], "doctor", "--json", **nothing).stdout)
    assert doctor["verdict"].startswith("Only this machine's GPU")
    assert "onnxruntime-gpu" in doctor["others"][-1]["fix"]
    assert "--meter nvml" in collector(tmp_path, [Board()], "calibrate", **nothing).stderr


def test_language_models_go_to_the_one_gpu_that_is_metered(tmp_path):
    (tmp_path / "sitecustomize.py").write_text(TORCH_THAT_SLEEPS)
    path = os.pathsep.join(filter(None, [str(tmp_path), os.environ.get("PYTHONPATH")]))
    variables = {"PYTHONPATH": path, "ASKED": str(tmp_path / "asked")}
    options = ("calibrate", *QUICK, "--llm", "--only", "full")
    boards = [Board(100), Board(250)]
    done = collector(tmp_path, boards, *options, **variables, CUDA_VISIBLE_DEVICES="1,0")
    bundle = written(done, tmp_path / "Stand-in-llm.bundle")
    assert mean_w(bundle, "gpu") == pytest.approx(250, rel=0.15)
    assert "estimate llm MODEL --gpu Stand-in" in done.stdout
    tags = {(run.tags.get("precision"), run.tags.get("runtime")) for run in bundle.runs}
    assert tags == {("bfloat16", "torch on CUDA"), (None, None)}
    assert {run.tags.get("device") for run in bundle.runs} == {"Stand-in", None}
    (asked,) = set((tmp_path / "asked").read_text().splitlines())
    assert asked.startswith("cuda bfloat16 GPU-1000")


def test_a_gpu_needs_a_build_of_pytorch_for_it(tmp_path):
    needs.library("peft")
    if not version("torch").endswith("+cpu"):
        pytest.skip("this PyTorch may have CUDA")
    done = collector(tmp_path, [Board()], "calibrate", "--llm", WATTPRINT_SYSFS=str(tmp_path))
    assert done.returncode == 2
    assert "Install its build for CUDA" in done.stderr
    assert "--device cpu" in done.stderr
    assert not list(tmp_path.glob("*.journal"))
