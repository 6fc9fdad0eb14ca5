"""The joules and seconds of one token, while a device is kept busy."""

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
        return TokenCost(model.timed.parts_j(job, sheet, token_s), token_s)
    energy, _ = model.estimate(term_joules(job, sheet), 1.0)
    at_full_power_s = energy.energy_j / (sheet.tdp_w * busy_gpus(job))
    return TokenCost(dict(energy.parts_j), max(model.time.token_s(job, sheet), at_full_power_s))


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
    at_full_power_s = after.energy_j * scale / (sheet.tdp_w * busy_gpus(job))
    token_s = max(after.token_s * own.token_s / before.token_s, at_full_power_s)
    return TokenCost({name: energy_j * scale for name, energy_j in after.terms_j.items()}, token_s)
