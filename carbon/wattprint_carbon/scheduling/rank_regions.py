"""Where to run a job: regions in order of its carbon there."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from wattprint_carbon.calculator import CarbonCalculator, is_live
from wattprint_carbon.options import CarbonOptions, is_regions_mix
from wattprint_carbon.places.lookup import CLOUDS, WORLD, every_place
from wattprint_core.errors import InputError
from wattprint_core.estimate import Footprint, Intensity
from wattprint_core.notice import Notice
from wattprint_core.parsing.units import HOUR_S

LIVE_LIMIT = 10
"""Services throttle their callers, and each region takes a few requests."""


@dataclass(frozen=True)
class JobEnergy:
    energy_j: float
    wall_s: float | None
    share: float = 1.0


@dataclass(frozen=True)
class RankedRegion:
    co2e_g: float
    intensity: Intensity
    footprint: Footprint | None
    current: bool
    """Whether it is where the job runs now, by the options' own region or figure."""


@dataclass(frozen=True)
class Ranking:
    choices: tuple[RankedRegion, ...]
    notices: tuple[Notice, ...]


def rank(regions: Sequence[str], options: CarbonOptions, job: JobEnergy) -> Ranking:
    """`regions` may name groups: aws, gcp, azure, countries.

    Options that describe one site (a figure, series, zone or PUE) apply to the current place, and
    the PUE also to places that have none of their own.
    """
    own = options.region or options.intensity is not None or options.series or options.zone
    own_mix = options.mix is not None and not is_regions_mix(options.mix)
    current = CarbonCalculator(options) if own or own_mix else None
    others, notices = _candidates(regions, options)
    if current:
        others = [other for other in others if _site(other) != _site(current)]
    accountants = [current, *others] if current else others
    if is_live(options) and len(accountants) > LIVE_LIMIT:
        raise InputError(
            f"--live ranks up to {LIVE_LIMIT} regions, not {len(accountants)}. "
            "Rank them without it first, then name the best."
        )
    start_s = accountants[0].start_s or time.time()
    span = start_s, start_s + (job.wall_s or HOUR_S)
    for calculator in accountants:  # all at once, so that slow answers are waited for together
        if calculator.grid:
            calculator.grid.prefetch(span)
    choices = []
    for calculator in accountants:
        figure = calculator.figure([(*span, 1.0)])
        co2e_g, footprint = calculator.emissions(job.energy_j, figure, job.wall_s, job.share)
        choices.append(RankedRegion(co2e_g, figure.intensity, footprint, calculator is current))
        notices += figure.notices
    choices.sort(key=lambda choice: (choice.co2e_g, choice.intensity.region))
    return Ranking(tuple(choices), tuple(dict.fromkeys(notices)))


def unlike(choices: Sequence[RankedRegion]) -> Iterator[Notice]:
    """The ways in which these figures do not compare like with like."""
    scopes = {choice.intensity.scope for choice in choices}
    if "direct" in scopes and len(scopes) > 1:
        yield (
            Notice(
                "mixed_scopes",
                "Direct figures leave out fuel supply and construction, so they look cleaner than "
                "life-cycle ones.",
            )
        )
    if len({choice.intensity.marginal for choice in choices}) > 1:
        yield Notice(
            "mixed_marginal",
            "Marginal and average figures answer different questions, and do not compare.",
        )
    if len({bool(choice.footprint and choice.footprint.pue) for choice in choices}) > 1:
        yield Notice(
            "mixed_pue", "Only some of these include a PUE. Give the others one with --pue."
        )


def _candidates(
    regions: Sequence[str], options: CarbonOptions
) -> tuple[list[CarbonCalculator], list[Notice]]:
    mix = options.mix if is_regions_mix(options.mix) else None
    shared = replace(options, intensity=None, series=None, zone=None, mix=mix)
    found: dict[object, CarbonCalculator] = {}
    left_out = []
    for name in regions:
        group = _group(name.strip().lower())
        for region in group or [name]:
            try:
                calculator = CarbonCalculator(replace(shared, region=region))
            except InputError as error:
                if not group:
                    raise
                left_out.append(error)
                continue
            if calculator.place and calculator.place.pue and options.pue is not None:
                calculator = CarbonCalculator(replace(shared, region=region, pue=None))
            found[_site(calculator)] = calculator
    if not found:
        raise left_out[0]
    notices = (
        [
            Notice(
                "regions_left_out",
                f"{len(left_out)} regions are left out. The first: {left_out[0]}",
            )
        ]
        if left_out
        else []
    )
    return list(found.values()), notices


def _site(calculator: CarbonCalculator) -> object:
    """Equal for two spellings of one place. A live service's zones may share a country."""
    grid = calculator.grid
    return grid.label if grid and grid.label.method == "live" else calculator.place


def _group(name: str) -> list[str]:
    if name == "countries":
        return [p.code for p in every_place() if p.kind == "country" and p.code != WORLD]
    return (
        [p.code for p in every_place() if p.code.startswith(f"{name}:")] if name in CLOUDS else []
    )
