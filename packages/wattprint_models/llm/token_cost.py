"""The joules and seconds of one token, while a device is kept busy."""

from collections.abc import Mapping
from dataclasses import dataclass

from wattprint_models.llm.data_sheet import DataSheet
from wattprint_models.llm.job import LlmJob
from wattprint_models.llm.model import LlmModel, busy_gpus
from wattprint_models.llm.work import term_joules


@dataclass(frozen=True)
class TokenCost:
    """One token's joules by term, on the GPUs that work at once, and the seconds per token."""

    terms_j: dict[str, float]
    token_s: float

    @property
    def energy_j(self) -> float:
        return sum(self.terms_j.values())


def token_cost(
    model: LlmModel, job: LlmJob, sheet: DataSheet, token_s: float | None = None
) -> TokenCost:
    """Evaluate one model. `token_s` is the time that a token was measured to take, if known."""
    if token_s:
        return _possible(model.timed.parts_j(job, sheet, token_s), token_s, job, sheet)
    energy, _ = model.estimate(term_joules(job, sheet), 1.0)
    return _possible(energy.parts_j, model.time.token_s(job, sheet), job, sheet)


def extended_cost(
    model: LlmModel, general: LlmModel, job: LlmJob, sheet: DataSheet, token_s: float | None = None
) -> TokenCost:
    """Evaluate a device's own model, also beyond the jobs that it has seen.

    There it gives the cost of the nearest job that it has seen, and the general model gives the
    change from that job to this one. The figure therefore has no step at the edge.
    """
    nearest = model.measured.nearest(job)
    if nearest == job or model.sheet is None:
        return token_cost(model, job, sheet, token_s)
    if token_s:  # the time is the larger part, and any device's runs tell what that costs
        return token_cost(general, job, sheet, token_s)
    own, before = token_cost(model, nearest, sheet), token_cost(general, nearest, sheet)
    after, scale = token_cost(general, job, sheet), own.energy_j / before.energy_j
    terms_j = {name: energy_j * scale for name, energy_j in after.terms_j.items()}
    return _possible(terms_j, after.token_s * own.token_s / before.token_s, job, sheet)


def _possible(
    terms_j: Mapping[str, float], token_s: float, job: LlmJob, sheet: DataSheet
) -> TokenCost:
    """Keep the power between idle and the rating, since energy and time are fitted apart."""
    device_j = sum(terms_j.values()) / busy_gpus(job)
    scale = max(sheet.awake_w * token_s / device_j, 1.0)
    terms_j = {name: energy_j * scale for name, energy_j in terms_j.items()}
    return TokenCost(terms_j, max(token_s, device_j / sheet.tdp_w))
