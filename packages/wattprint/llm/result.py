"""The result of `estimate_llm`."""

from collections.abc import Mapping
from dataclasses import dataclass

from wattprint_core.estimate import Estimate
from wattprint_core.metrics import UnitCost
from wattprint_core.record import KW_ONLY, record


@dataclass(frozen=True)
class ModelFacts:
    """The model that a figure is for."""

    name: str
    params: int
    active_params: int
    precision: str


@dataclass(frozen=True)
class MemoryUse:
    """The memory of all the job's GPUs together."""

    fits: bool
    needed_gib: float
    available_gib: float
    would_fit: tuple[Mapping[str, float | str], ...]
    """Changes of the options, each of which would make the job fit by itself."""


@dataclass(frozen=True)
class BatchFigure:
    """The same job at another batch that is kept full."""

    batch: int
    token_j: float
    """The joules of one token, with the host's."""
    tokens_per_s: float
    fits: bool | None


@record
class LlmResult(Estimate):
    """The estimate of serving or training a language model, for the GPUs and their host."""

    _: KW_ONLY
    model: ModelFacts
    hardware: str
    gpu: str
    gpus: int
    instance: str | None
    engine: str | None
    train: str | None
    batch: float
    """The requests in flight while there are any, or the samples of one pass over all GPUs."""
    busy: float
    """The part of the time in which the GPUs have work. Only a request rate makes it under 1."""
    per_unit: Mapping[str, UnitCost]
    """The cost of a `token` that is generated or trained on and, in serving, of a `request`."""
    wall_s: float
    """The time for which the job holds the hardware. Requests in one batch divide theirs."""
    tokens_per_s: float
    latency_s: float | None
    """The time from a request's start to its last token."""
    time_error: float | None
    """The held-out error of the times. None if they were given, or if it is not known."""
    memory: MemoryUse | None
    """None for a device whose memory is not known."""
    by_batch: tuple[BatchFigure, ...]
    """How the figure falls with the batch, if none was given."""
    assumptions: Mapping[str, str]
    """What stands in for each option that was not given, in words."""

    WRITE_LINES = "wattprint.llm.text:llm_lines"
