"""The steps of `collector calibrate --llm` in the real transformers, and the checks of a GPU."""

import importlib
import os
import weakref

import pytest

from tests.support import needs
from wattprint_collector.llm.sizes import SIZES, architecture
from wattprint_models.llm.config.reader import describe

pytestmark = pytest.mark.heavy
SIZE = "llama-2M"


@pytest.fixture
def torch():
    for library in ("torch", "transformers", "peft"):
        needs.library(library)
    module = importlib.import_module("torch")
    threads = module.get_num_threads()
    yield module
    module.set_num_threads(threads)


@pytest.fixture
def runtime(torch, monkeypatch):
    for name in ("HF_HUB_OFFLINE", "HF_HUB_DISABLE_TELEMETRY"):
        monkeypatch.setenv(name, "1")  # so that other tests get their own values back
    module = importlib.import_module("wattprint_collector.llm.runtime")
    monkeypatch.setattr(module, "_holder", module._ModelHolder())
    return module


@pytest.fixture
def trial(runtime):
    return importlib.import_module("wattprint_collector.llm.trial")


def step_of(runtime, task, precision="float32", size=SIZE, batch=2):
    return runtime.llm_step(size, task, batch, 8, 5, "cpu", precision, 1)


def inputs_of_first_layer(model, step):
    shapes = []
    with model.model.layers[0].input_layernorm.register_forward_pre_hook(
        lambda _, inputs: shapes.append(tuple(inputs[0].shape[:2]))
    ):
        step()
    return shapes


@pytest.mark.parametrize("size", SIZES)
def test_the_recorded_architecture_is_that_of_the_model(runtime, size):
    model = runtime.build_model(size, "meta", "bfloat16")
    assert architecture(size) == describe(model.config.to_dict(), size).architecture
    assert architecture(size).params == model.num_parameters()


@pytest.mark.parametrize("precision", ["float32", "bfloat16", "float16"])
def test_one_model_serves_each_task_in_turn(runtime, torch, precision):
    step_of(runtime, "transformers", precision)
    model = runtime._holder._model
    weight = model.model.layers[0].mlp.up_proj.weight

    for task in ("lora", "full", "lora"):
        step = step_of(runtime, task, precision)
        trained = {name: w.clone() for name, w in model.named_parameters() if w.requires_grad}
        assert all(("lora" in name) == (task == "lora") for name in trained)
        assert inputs_of_first_layer(model, step) == [(2, 8)] * 2, "it was not recomputed"
        now = dict(model.named_parameters())
        assert any(not torch.equal(old, now[name]) for name, old in trained.items())
        assert all(w.isfinite().all() and w.grad is None for w in now.values())

    step = step_of(runtime, "transformers", precision)
    assert runtime._holder._model is model
    assert model.num_parameters() == architecture(SIZE).params
    assert weight.dtype == getattr(torch, precision)
    assert inputs_of_first_layer(model, step) == [(2, 8)] + [(2, 1)] * 4, "there was no cache"


@pytest.mark.parametrize("task", ["transformers", "lora", "full"])
def test_a_model_is_freed_before_the_next_is_built(runtime, monkeypatch, task):
    step_of(runtime, task)()
    weight, build = weakref.ref(runtime._holder._model.lm_head.weight), runtime.build_model
    alive = []
    monkeypatch.setattr(
        runtime, "build_model", lambda *given: (alive.append(weight()), build(*given))[1]
    )
    step_of(runtime, task, size="llama-1M")
    assert alive == [None]


def test_a_lack_of_memory_is_reported_as_such(runtime, torch, monkeypatch):
    with pytest.raises(MemoryError):
        step_of(runtime, "full", batch=2**52)()

    def build_model(*_):
        raise torch.cuda.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB.")

    monkeypatch.setattr(runtime, "build_model", build_model)
    with pytest.raises(MemoryError):
        step_of(runtime, "full", size="llama-1M")


def test_the_hub_is_off(runtime, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "0")
    runtime.transformers()
    assert os.environ["HF_HUB_OFFLINE"] == "1"


@pytest.mark.parametrize(
    ("cuda", "hip", "boards", "meter", "problem"),
    [
        (None, None, 0, "nvml", "its build for CUDA"),
        ("12.8", None, 1, "amd", "its build for ROCm"),
        (None, "6.4", 1, "nvml", "its build for CUDA"),
        ("12.8", None, 0, "nvml", "could not start CUDA"),
        (None, "6.4", 2, "amd", "HIP_VISIBLE_DEVICES"),
        ("12.8", None, 1, "nvml", None),
        (None, "6.4", 1, "amd", None),
        ("12.8", None, 2, None, None),
    ],
)
def test_pytorch_must_use_the_metered_board(
    trial, torch, monkeypatch, cuda, hip, boards, meter, problem
):
    monkeypatch.setattr(torch.version, "cuda", cuda)
    monkeypatch.setattr(torch.version, "hip", hip)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: boards > 0)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: boards)
    found = trial.gpu_problem(meter)
    assert problem in found if problem else found is None


@pytest.mark.parametrize(
    ("native", "speed", "precision"),
    [(True, 0.95, "bfloat16"), (False, 1, "float16"), (True, 0.2, "float16")],
)
def test_emulated_bfloat16_is_not_used(trial, torch, monkeypatch, native, speed, precision):
    def is_supported(including_emulation=True):
        return native or including_emulation

    monkeypatch.setattr(torch.cuda, "is_bf16_supported", is_supported)
    monkeypatch.setattr(trial, "_flops_per_s", lambda _, name: speed if name == "bfloat16" else 1)
    assert trial.gpu_precision() == precision
