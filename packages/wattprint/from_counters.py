"""Estimates from counts that the user already has: typed, in a CSV, or from `perf stat`."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from wattprint import settings
from wattprint_carbon.calculator import CarbonCalculator
from wattprint_carbon.options import CarbonKeywords
from wattprint_core.errors import InputError
from wattprint_core.estimate import DomainEstimate, Estimate, total
from wattprint_core.notice import Notice
from wattprint_core.parsing.numbers import parse_quantity
from wattprint_core.parsing.units import parse_share
from wattprint_core.run import feature_name
from wattprint_models.profiles.apply import apply_profile
from wattprint_models.profiles.profile import Profile
from wattprint_models.profiles.registry import find_profile
from wattprint_models.reconcile import best_of, counting_notice, disagreement_notices

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from wattprint_core.formats.runs_csv import RunsFile

Quantity = float | str
_UNITS = {"wall_s": "s", "cpu_s": "s", "frequency_hz": "Hz"}


def estimate(
    profile: str | os.PathLike[str] | None = None,
    *,
    instructions: Quantity | None = None,
    cycles: Quantity | None = None,
    wall_s: Quantity | None = None,
    cpu_s: Quantity | None = None,
    counters: Mapping[str, Quantity] | None = None,
    frequency_hz: Quantity | None = None,
    share: Quantity = 1.0,
    **carbon: "Unpack[CarbonKeywords]",
) -> Estimate:
    """The energy and carbon of a job with these counts, on the machine that `profile` describes.

    Give whichever inputs you have: the profile's most accurate model that can use them is taken.
    Numbers may be strings such as "420G". `share` is the fraction of the machine that the job
    held. Raises `WattprintError` for inputs that cannot be used.
    """
    calculator = CarbonCalculator(settings.carbon_options(**carbon))
    typed = {
        "instructions": instructions,
        "cycles": cycles,
        "wall_s": wall_s,
        "cpu_s": cpu_s,
        "frequency_hz": frequency_hz,
    }
    return calculator.apply(from_typed(named_profile(profile), typed, counters or {}, share))


def named_profile(name: str | os.PathLike[str] | None) -> Profile:
    if name := name or settings.default_profile():
        return find_profile(name)
    raise InputError(
        "Counts need a profile of the machine that they come from: pass --profile NAME. "
        "`estimate profiles` lists them.\nOn this machine, `estimate run -- COMMAND` needs none."
    )


def from_typed(
    profile: Profile,
    typed: Mapping[str, Quantity | None],
    counters: Mapping[str, Quantity],
    share: Quantity,
) -> Estimate:
    inputs = {
        name: value if type(value) is float else parse_quantity(value, name, _UNITS.get(name, ""))
        for name, value in typed.items()
        if value is not None
    }
    for text, value in counters.items():
        if (name := feature_name(text)) in inputs:
            raise InputError(f"{name} is given twice. Give it once.")
        inputs[name] = parse_quantity(value, name, _UNITS.get(name, ""))
    result = apply_profile(profile, inputs, parse_share(share, "share"))
    if not counters:
        return result
    known = {name for d in profile.domains.values() for m in d.models.values() for name in m.inputs}
    if unused := sorted(set(map(feature_name, counters)) - known):
        notice = Notice(
            "input_unused",
            f"{profile.name} has no use for {', '.join(unused)}. "
            f"Its models take: {', '.join(sorted(known))}.",
        )
        return result.with_notices(notice)
    return result


def from_rows(
    profile: Profile, file: "RunsFile", share: float
) -> Iterator[tuple[int, str, Estimate]]:
    """Each row's number, workload and estimate, as the file is read."""
    line = None
    for line, run in file:
        inputs = dict(run.features)
        if "frequency_hz" in run.conditions:
            inputs["frequency_hz"] = run.conditions["frequency_hz"]
        try:
            yield line, run.workload, apply_profile(profile, inputs, share)
        except InputError as error:
            raise InputError(f"{file.table.path}, row {line}: {error}") from None
    if line is None:
        raise InputError(f"{file.table.path} has no rows below its header. Add one for each run.")


def from_perf_stat(
    profile: Profile, path: Path, extra_inputs: Mapping[str, Quantity | None], share: float
) -> Estimate:
    """Energy that perf read from a meter takes the place of the profile's figure."""
    from wattprint_sensors.logs.perf_stat.reader import read_perf_stat

    stat = read_perf_stat(path)
    inputs = dict(stat.inputs)
    for name, value in extra_inputs.items():
        if value is not None:
            inputs[name] = parse_quantity(value, name, _UNITS.get(name, ""))
    if stat.energy_j and share != 1:
        raise InputError(f"{path} holds a meter's reading of the whole machine. Drop --share.")
    measured = {
        name: DomainEstimate(energy_j, energy_j, energy_j, "measured", "meter")
        for name, energy_j in stat.energy_j.items()
    }
    notices = list(stat.notices)
    try:
        modelled = apply_profile(profile, inputs, share)
    except InputError:
        if not measured:
            raise
        return total(measured, inputs=inputs, notices=notices)
    domains = best_of(measured, modelled.domains)
    notices += disagreement_notices(profile.name, measured, modelled.domains)
    if any(part.basis != "measured" for part in domains.values()):
        notices += modelled.notices
        if any(part.model != "time" for part in modelled.domains.values()):
            notices += counting_notice(profile, stat.counting)
    return total(domains, inputs=inputs, share=share, profile=profile.name, notices=notices)
