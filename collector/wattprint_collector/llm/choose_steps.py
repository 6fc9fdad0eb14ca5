"""Choosing the sizes, batches and lengths that suit a device's memory and speed.

The guesses of time and memory only shape the plan. None of them reaches a run's features.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from wattprint_collector.llm.sizes import SIZES, architecture
from wattprint_collector.settings import LlmStep, TorchRuntime
from wattprint_models.llm.architecture import BYTES_PER_WEIGHT

GENERATION = "transformers"
TASKS = (GENERATION, "lora", "full")


class _Setting(NamedTuple):
    """The batch and lengths of a step on a fast device. A training step has no output."""

    batch: int
    input_tokens: int
    output_tokens: int = 0
    runs: float = 1
    """The longest that the step may take, in runs of the planned length."""


ROUNDS = (
    (_Setting(1, 32, 64), _Setting(64, 256, 32), _Setting(4, 1024), _Setting(1, 128, runs=0.25)),
    (_Setting(4, 2048, 16), _Setting(16, 32, 256, runs=5), _Setting(32, 256)),
    (_Setting(256, 32, 32), _Setting(16, 2048, 64, runs=2), _Setting(1, 4096)),
    (_Setting(1, 1024, 16), _Setting(64, 512, 256, runs=5), _Setting(8, 128, runs=0.5)),
    (_Setting(4, 256, 64), _Setting(1, 128, 512, runs=10), _Setting(16, 1024, runs=2)),
)
"""The settings of each round. The first already gives every task two that are far apart."""
_COMMON_SIZES, _LARGER_SIZES = 5, 2
_EXPONENTS = [percent / 100 for percent in range(100, 49, -2)]
"""The powers to which a setting's numbers are raised to shrink it, down to the square root."""
_OF_PEAK = 0.6
"""The part of a large product's speed that a whole model reaches."""


@dataclass(frozen=True)
class DeviceTrial:
    """What a short trial found out about a device."""

    runtime: TorchRuntime
    free_bytes: float
    flops_per_s: float
    bytes_per_s: float
    layer_s: dict[str, float]
    """The time that a layer takes in each task, for one token of a reply or one training step,
    when it has next to no work."""


def choose_steps(trial: DeviceTrial, run_s: float) -> list[LlmStep]:
    """List the steps of the largest sizes that suit all the tasks, and of up to two larger ones."""
    steps = {size: list(_steps_of(size, trial, run_s)) for size in SIZES}

    def suits(size: str, task: str) -> bool:
        first = [step for step in steps[size] if step.task == task and step.round == 0]
        # However slow the device, a profile needs several sizes.
        is_small = size in list(SIZES)[:_COMMON_SIZES]
        return len(first) > 1 and (is_small or all(step.expected_s <= run_s for step in first))

    tasks = {size: [task for task in trial.layer_s if suits(size, task)] for size in SIZES}
    common = [size for size in SIZES if len(tasks[size]) == len(trial.layer_s)]
    larger = [size for size in SIZES if tasks[size] and size not in common]
    chosen = common[-_COMMON_SIZES:] + sorted(larger[::-2][:_LARGER_SIZES], key=larger.index)
    return [step for size in chosen for step in steps[size] if step.task in tasks[size]]


def _steps_of(size: str, trial: DeviceTrial, run_s: float) -> Iterator[LlmStep]:
    names = set()
    for number, settings in enumerate(ROUNDS):
        for task in trial.layer_s:
            for setting in (s for s in settings if bool(s.output_tokens) == (task == GENERATION)):
                whole = LlmStep(size, task, *setting[:3], number, 0)
                step = _shrunk(whole, trial, setting.runs * run_s)
                if step and step.name not in names:
                    names.add(step.name)
                    yield step


def _shrunk(whole: LlmStep, trial: DeviceTrial, limit_s: float) -> LlmStep | None:
    """Return the largest form of a step that fits in memory and, if any does, in the time."""
    fitting = None
    for exponent in _EXPONENTS:
        batch, prompt, reply = _powers_of_two(
            (whole.batch, whole.input_tokens, whole.output_tokens), exponent
        )
        step = replace(whole, batch=batch, input_tokens=prompt, output_tokens=reply)
        if _memory_bytes(step, trial.runtime.precision) <= trial.free_bytes:
            fitting = replace(step, expected_s=_seconds(step, trial))
            if fitting.expected_s <= limit_s:
                break
    return fitting


def _powers_of_two(numbers: Sequence[int], exponent: float) -> list[int]:
    return [number and 2 ** round(exponent * math.log2(number)) for number in numbers]


def _memory_bytes(step: LlmStep, precision: str) -> float:
    """Return a generous guess at a step's peak memory."""
    model, width = architecture(step.size), BYTES_PER_WEIGHT[precision]
    tokens = step.batch * step.input_tokens
    # A card without bfloat16 has no flash attention, and holds a layer's scores in float32.
    heads = SIZES[step.size].num_attention_heads
    scores = 12 * heads * tokens * step.input_tokens if precision == "float16" else 0
    if step.task == GENERATION:
        cached = step.batch * (step.input_tokens + step.output_tokens)
        values = model.params + 2 * cached * model.layers * model.kv_values
        return width * (values + 20 * tokens * model.hidden) + scores
    # Full training holds each weight, its gradient and AdamW's two moments.
    per_weight = (18 if precision == "float16" else 4 * width) if step.task == "full" else width
    per_token = width * model.hidden * (2 * model.layers + 80) + 16 * model.vocab
    return per_weight * model.params + tokens * per_token + 2 * scores


def _seconds(step: LlmStep, trial: DeviceTrial) -> float:
    model, width = architecture(step.size), BYTES_PER_WEIGHT[trial.runtime.precision]

    def pass_s(tokens: int, context: int, multiple: int, moved_values: float) -> float:
        flops = 2 * model.params + 4 * model.layers * model.attention_width * context
        flops_s = multiple * tokens * flops / (_OF_PEAK * trial.flops_per_s)
        work_s = flops_s + width * moved_values / trial.bytes_per_s
        python_s = model.layers * trial.layer_s[step.task]
        # A GPU works while Python prepares the next kernels.
        return work_s + python_s if trial.runtime.backend == "CPU" else max(work_s, python_s)

    tokens = step.batch * step.input_tokens
    activations = 50 * tokens * model.layers * model.hidden
    if step.task == GENERATION:
        context = step.input_tokens + step.output_tokens // 2
        cache = step.batch * context * model.layers * model.kv_values
        prefill_s = pass_s(tokens, step.input_tokens // 2, 1, model.params + activations)
        token_s = pass_s(step.batch, context, 1, model.params + 4 * cache)
        return prefill_s + (step.output_tokens - 1) * token_s
    passes, moves_per_weight = (4, 16) if step.task == "full" else (3, 3)
    moved_values = moves_per_weight * model.params + 4 * activations
    return pass_s(tokens, step.input_tokens // 2, passes, moved_values)
