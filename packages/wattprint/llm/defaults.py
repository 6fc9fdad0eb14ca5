"""The job that a request stands for on some hardware, with what it leaves out filled in."""

import math
from dataclasses import replace

from wattprint.llm.hardware import LlmHardware
from wattprint.llm.request import LlmRequest
from wattprint_core.errors import InputError
from wattprint_core.option_names import bad_option, option
from wattprint_models.llm.architecture import BYTES_PER_WEIGHT
from wattprint_models.llm.device import llm_models
from wattprint_models.llm.job import ENGINES, LlmJob
from wattprint_models.llm.memory import largest_batch, least_batch
from wattprint_models.llm.predict import Speed, predict
from wattprint_models.llm.work import model_name

_USUAL_BATCH, _SERVERS_LIMIT, _TOKENS_A_GPU = 32, 256, 8192


def job_on(request: LlmRequest, hardware: LlmHardware) -> tuple[LlmJob, dict[str, str]]:
    """Return the job, and in words what stands in for each option that was not given."""
    assumed: dict[str, str] = {}
    task = request.train or request.engine or _engine(request, assumed)
    job = LlmJob(
        request.model.architecture,
        request.precision or request.model.precision,
        task,
        hardware.gpus,
        request.batch or 1,
        request.input_tokens,
        request.output_tokens,
        request.sequences,
    )
    if job.is_training:
        job = _for_training(job, request, assumed)
    is_open = not (request.precision or hardware.device.gpu or request.hardware[1:])
    if is_open and BYTES_PER_WEIGHT[job.precision] >= 2:
        job = _as_calibrated(job, hardware, assumed)
    if request.batch is None:
        job = replace(job, batch=_batch(job, hardware, request.speed))
        assumed["batch"] = (
            f"a batch of {'up to ' if request.speed.requests_per_s else ''}{job.batch:,}"
        )
    elif job.batch < least_batch(job):
        advice = f"It counts the samples of all GPUs, so give at least {job.gpus:g}."
        raise bad_option("batch", round(job.batch), advice)
    return job, assumed


def _engine(request: LlmRequest, assumed: dict[str, str]) -> str:
    """Return vLLM, unless the user has calibrated all the hardware with only another engine."""

    def is_calibrated(engine: str) -> bool:
        return all(any(llm_models(p, engine) for p in h.device.own) for h in request.hardware)

    engine = next(filter(is_calibrated, ENGINES), "vllm")
    assumed["engine"] = "vLLM" if engine == "vllm" else f"{engine}, as calibrated"
    return engine


def _for_training(job: LlmJob, request: LlmRequest, assumed: dict[str, str]) -> LlmJob:
    """Make the method and the precision agree: adapters on quantised weights are QLoRA."""
    is_quantised = BYTES_PER_WEIGHT[job.precision] < 2
    if job.task == "full" and job.precision != "float32":
        assumed["train"] = "no 32-bit master weights, which would nearly double the memory"
    if job.task == "full" and is_quantised:
        if request.precision:
            raise InputError(
                f"Full training of {job.precision} weights is not covered. "
                f"Drop {option('precision')}, or give {option('train', 'qlora')}.",
                fields=("precision",),
            )
        assumed["precision"] = f"the {job.precision} weights are unpacked to bfloat16"
        return replace(job, precision="bfloat16")
    if job.task == "qlora" and not is_quantised:
        return replace(job, precision="int4")  # the given one is that of the arithmetic
    return replace(job, task="qlora") if is_quantised else job


def _as_calibrated(job: LlmJob, hardware: LlmHardware, assumed: dict[str, str]) -> LlmJob:
    """Take the precision of a device that only its profile knows, as a CPU's is float32."""
    models = llm_models(hardware.device.profile_for(job), model_name(job))
    precisions = next(iter(models.values())).measured.precisions
    if job.precision in precisions:
        return job
    assumed["precision"] = f"{precisions[0]}, as calibrated"
    return replace(job, precision=precisions[0])


def _batch(job: LlmJob, hardware: LlmHardware, speed: Speed) -> int:
    """Return a usual batch that fits, or the one that gives the speed that was measured."""
    if job.is_training:
        usual = max(int(_TOKENS_A_GPU // job.input_tokens), 1) * least_batch(job)
        usual = min(usual, math.ceil(job.sequences / job.gpus) * least_batch(job))
    elif speed.tokens_per_s:
        usual = 1
        while usual < _SERVERS_LIMIT and _tokens_per_s(job, hardware, usual) < speed.tokens_per_s:
            usual *= 2
    else:
        usual = _SERVERS_LIMIT if speed.requests_per_s else int(min(job.sequences, _USUAL_BATCH))
    gpu = hardware.device.gpu
    return (gpu and largest_batch(replace(job, batch=usual), gpu)) or usual


def _tokens_per_s(job: LlmJob, hardware: LlmHardware, batch: int) -> float:
    return job.tokens / predict(replace(job, batch=batch), hardware.device, Speed()).wall_s
