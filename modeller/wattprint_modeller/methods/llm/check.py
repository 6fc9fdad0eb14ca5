"""The gate for a profile of language models."""

from collections.abc import Sequence

import numpy as np

from wattprint_core.errors import InputError
from wattprint_core.run import Run
from wattprint_modeller.methods.llm.build_profile import listed_sheets
from wattprint_modeller.methods.llm.samples import llm_samples
from wattprint_modeller.methods.llm.train import numbered
from wattprint_modeller.validate.gate import Verdict
from wattprint_modeller.validate.held_out import mean_error
from wattprint_models.llm.device import llm_models
from wattprint_models.llm.token_cost import token_cost
from wattprint_models.llm.work import TERMS, model_name
from wattprint_models.profiles.profile import Profile


def check_llms(
    profile: Profile, runs: Sequence[Run], machine: str, max_error: float | None
) -> list[Verdict]:
    """Return a verdict on each model of each domain. The default device is `machine`."""
    samples, _ = llm_samples(runs, machine)
    verdicts = []
    for work in TERMS:
        for domain, model in llm_models(profile, work).items():
            tested = [s for s in samples if model_name(s.job) == work and domain in s.token_j]
            error = None
            if tested:
                sheets = {} if model.sheet else listed_sheets(tested, domain)
                costs = (token_cost(model, s.job, model.sheet or sheets[s.device]) for s in tested)
                units = numbered([s.workload if model.sheet else s.device for s in tested])
                measured_j = np.array([sample.token_j[domain] for sample in tested])
                error = mean_error(np.array([cost.energy_j for cost in costs]), measured_j, units)
            name = work if len(profile.domains) == 1 else f"{domain} {work}"
            limit = model.max_error if max_error is None else max_error
            verdicts.append(Verdict(name, error, model.held_out_error, limit))
    if all(verdict.error is None for verdict in verdicts):
        known = ", ".join(verdict.model for verdict in verdicts)
        raise InputError(f"These measurements cannot test {profile.name}, which has {known}.")
    return verdicts
