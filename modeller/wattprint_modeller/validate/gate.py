"""The gate: does a profile predict measurements as well as it says it does?"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from wattprint_core.domains import boundary
from wattprint_core.errors import InputError
from wattprint_core.run import Run
from wattprint_modeller.prepare.dataset import Dataset, tabulate
from wattprint_modeller.prepare.implausible_runs import clean
from wattprint_modeller.prepare.impute_counters import join_repeats
from wattprint_modeller.prepare.pool_short_runs import pool
from wattprint_modeller.validate.held_out import mean_error
from wattprint_modeller.validate.total_error import rungs_of_total
from wattprint_models.profiles.profile import ROUGH_ERROR, LinearModel, Profile, TotalError


@dataclass(frozen=True)
class Verdict:
    """On one rung, summed over the profile's boundary."""

    model: str
    error: float | None
    """On the measurements. None if they lack the rung's inputs."""
    held_out_error: float
    max_error: float
    gated: bool = field(default=True, kw_only=True)

    @property
    def passed(self) -> bool:
        within = (self.error or 0) <= self.max_error and self.held_out_error <= self.max_error
        return within or not self.gated


def check(profile: Profile, runs: Sequence[Run], max_error: float | None = None) -> list[Verdict]:
    """`max_error` replaces the threshold of the best rung that the runs can test.

    The other rungs have fewer inputs and are expected to be worse, so it only ever loosens theirs.
    """
    data = _tabulated(profile, runs)
    verdicts = []
    for rung, parts in rungs_of_total(profile).items():
        models = {domain: profile.domains[domain].models[own] for domain, own in parts.items()}
        claim = _claim(profile.totals.get(rung), list(models.values()))
        verdicts.append(Verdict(rung, _error(models, data), claim.held_out_error, claim.max_error))
    tested = [verdict for verdict in verdicts if verdict.error is not None]
    if not tested:
        raise _nothing_to_check(profile, data)
    if max_error is None:
        return verdicts
    best = min(tested, key=lambda verdict: verdict.held_out_error)
    return [
        replace(each, max_error=max_error if each is best else max(each.max_error, max_error))
        for each in verdicts
    ]


def sparing_rough(verdicts: Sequence[Verdict]) -> list[Verdict]:
    """For fresh runs. A rough model's error swings with the workloads, and proves no fault.

    It is still gated where the runs can test no better one.
    """
    best = min(each.held_out_error for each in verdicts if each.error is not None)
    return [replace(each, gated=each.held_out_error <= max(best, ROUGH_ERROR)) for each in verdicts]


def check_domains(profile: Profile, runs: Sequence[Run]) -> list[Verdict]:
    """The models that fail on their own. A total hides a wrong one of a small domain, as DRAM.

    For reference figures, which a sound model was fitted to.
    """
    if len(profile.domains) == 1:
        return []
    data = _tabulated(profile, runs)
    verdicts = (
        Verdict(
            f"{name} {rung}", _error({name: model}, data), model.held_out_error, model.max_error
        )
        for name, domain in profile.domains.items()
        for rung, model in domain.models.items()
    )
    return [verdict for verdict in verdicts if (verdict.error or 0) > verdict.max_error]


def _tabulated(profile: Profile, runs: Sequence[Run]) -> Dataset:
    return tabulate(pool(join_repeats(clean(runs, profile.machine).runs)), profile.voltages)


def _claim(total: TotalError | None, models: Sequence[LinearModel]) -> TotalError:
    """A sum is no worse than its worst part, nor can it be better than its only one."""
    worst = max(models, key=lambda model: model.held_out_error)
    if total is None:
        return TotalError(worst.held_out_error, worst.max_error)
    if len(models) == 1:
        return replace(total, held_out_error=max(total.held_out_error, worst.held_out_error))
    return total


def _error(models: Mapping[str, LinearModel], data: Dataset) -> float | None:
    needs = frozenset[str]().union(*(model.inputs for model in models.values()))
    if not models.keys() <= data.energy_j.keys():
        return None
    measured_j = np.sum([data.energy_j[domain] for domain in models], axis=0)
    rows = data.has(needs) & ~data.idle & (measured_j > 0)
    if not rows.any():
        return None
    data = data.where(rows)
    terms = [pair for model in models.values() for pair in model.terms]
    with np.errstate(over="ignore"):
        predicted_j = data.design([term for term, _ in terms]) @ [value for _, value in terms]
    return mean_error(np.minimum(predicted_j, 1e100), measured_j[rows], data.groups)


def _nothing_to_check(profile: Profile, data: Dataset) -> InputError:
    summed = boundary(profile.domains)
    needs = min((model.inputs for model in profile.domains[summed[0]].models.values()), key=len)
    found = ", ".join([*(f"{name}_j" for name in data.energy_j), *data.inputs]) or "no usable run"
    return InputError(
        f"These measurements cannot test {profile.name}. That takes runs other than idle with "
        f"{', '.join([*(f'{name}_j' for name in summed), *sorted(needs)])}, and they have {found}."
    )
