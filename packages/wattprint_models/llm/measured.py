"""The jobs that a model was fitted to, and the ways in which another job lies outside them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from wattprint_core.errors import InputError
from wattprint_models.llm.architecture import BYTES_PER_WEIGHT
from wattprint_models.llm.job import TASKS, LlmJob

_SLACK = 2.0
"""A size within this factor of the measured ones counts as among them."""
_SHORT_PROMPT = 256
"""A prompt this short adds too little to a reply's cost to count as unmeasured."""


@dataclass(frozen=True)
class MeasuredJobs:
    """The extent of some runs. Each number is the highest, and `params` is a range."""

    tasks: tuple[str, ...]
    precisions: tuple[str, ...]
    params: tuple[float, float]
    gpus: int
    batch: int
    input_tokens: int
    output_tokens: int
    batch_tokens: int
    experts: bool

    def __post_init__(self) -> None:
        for name, known in (("tasks", TASKS), ("precisions", tuple(BYTES_PER_WEIGHT))):
            if not (listed := getattr(self, name)) or not set(listed) <= set(known):
                raise InputError(f"measured.{name} must hold some of {', '.join(known)}")
        if min(self.gpus, self.batch, self.input_tokens, self.batch_tokens, *self.params) < 1:
            raise InputError("the measured sizes must be at least 1")

    @staticmethod
    def of(jobs: Sequence[LlmJob]) -> "MeasuredJobs":
        params = [float(f"{job.model.params:.3g}") for job in jobs]
        sizes = ("gpus", "batch", "input_tokens", "output_tokens", "batch_tokens")
        return MeasuredJobs(
            tasks=tuple(sorted({job.task for job in jobs})),
            precisions=tuple(sorted({job.precision for job in jobs})),
            params=(min(params), max(params)),
            experts=any(job.model.experts for job in jobs),
            **{name: round(max(getattr(job, name) for job in jobs)) for name in sizes},
        )

    def differences(self, job: LlmJob) -> Iterator[str]:
        """Yield each thing about a job that was not measured, as a noun phrase."""
        if job.task not in self.tasks:
            yield f"{job.task} training" if job.is_training else "the vLLM of 2025"
        if not self._has_precision(job):
            yield f"{job.precision} weights"
        if job.model.experts and not self.experts:
            yield "a mixture of experts"
        low, high = self.params
        if not low / _SLACK <= job.model.params <= high * _SLACK:
            yield f"a model this {'large' if job.model.params > high else 'small'}"
        if job.gpus > self.gpus:
            yield f"more than {self.gpus:g} GPU{'s' if self.gpus > 1 else ''}"
        if job.batch > self.batch * _SLACK:
            yield f"a batch above {self.batch:,.0f}"
        if job.input_tokens > self._longest_input:
            kind = "samples" if job.is_training else "prompts"
            yield f"{kind} of over {self.input_tokens:,.0f} tokens"
        if job.output_tokens > self.output_tokens * _SLACK:
            yield f"replies of over {self.output_tokens:,.0f} tokens"
        if self._each_within(job) == job and job.batch_tokens > self.batch_tokens * _SLACK:
            yield f"a batch of over {self.batch_tokens:,} tokens"

    def nearest(self, job: LlmJob) -> LlmJob:
        """Return the most similar job that counts as measured, but for the size of its model."""
        job = self._each_within(job)
        excess = max(job.batch_tokens / (self.batch_tokens * _SLACK), 1.0)
        return replace(job, batch=job.batch / excess)

    def _each_within(self, job: LlmJob) -> LlmJob:
        model, gpus = job.model, min(job.gpus, self.gpus)
        if model.experts and not self.experts:
            dense = {"experts": 0, "active_experts": 0, "expert_params": 0}
            model = replace(model, params=model.active_params, **dense)
        batch = job.batch * gpus / job.gpus if job.is_training else job.batch
        return replace(
            job,
            model=model,
            task=job.task if job.task in self.tasks else self.tasks[0],
            precision=job.precision if self._has_precision(job) else self.precisions[0],
            gpus=gpus,
            batch=min(batch, self.batch * _SLACK),
            input_tokens=min(job.input_tokens, self._longest_input),
            output_tokens=min(job.output_tokens, max(self.output_tokens, 1) * _SLACK),
        )

    @property
    def _longest_input(self) -> float:
        return max(self.input_tokens * _SLACK, _SHORT_PROMPT)

    def _has_precision(self, job: LlmJob) -> bool:
        """The two 16-bit formats cost the same."""
        alike = {"bfloat16", "float16"} if job.precision.endswith("float16") else {job.precision}
        return not alike.isdisjoint(self.precisions)
