"""`estimate where`."""

from collections.abc import Sequence
from typing import Annotated

import typer

from wattprint.cli.carbon_options import with_carbon_options
from wattprint.cli.planned_job import (
    DurationOption,
    EnergyOption,
    LikeOption,
    PowerOption,
    planned_job,
)
from wattprint.text.carbon import footprint_lines, scope_text, source_text
from wattprint_carbon.options import CarbonOptions
from wattprint_carbon.places.lookup import CLOUDS, every_place, resolve
from wattprint_carbon.scheduling.rank_regions import JobEnergy, RankedRegion, rank, unlike
from wattprint_core import serialization
from wattprint_core.energy import J_PER_KWH
from wattprint_core.errors import InputError
from wattprint_core.estimate import Intensity
from wattprint_core.notice import warning_fields
from wattprint_report.command import JsonFlag
from wattprint_report.terminal import print_json, print_table, say, warn
from wattprint_report.units import grams, percent, significant

_DEFAULT_TOP = 15


@with_carbon_options
def command(
    regions: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[REGION]...",
            help="Regions, or aws, gcp, azure, countries. Default: the three clouds.",
        ),
    ] = None,
    duration: DurationOption = None,
    energy: EnergyOption = None,
    power: PowerOption = None,
    like: LikeOption = None,
    top: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Show only the N cleanest.")
    ] = None,
    as_json: JsonFlag = False,
    *,
    carbon: CarbonOptions,
) -> None:
    """Rank regions by the carbon of the same job, and compare them with --region."""
    planned = planned_job(duration, energy, power, like)
    if carbon.embodied is not None and planned.wall_s is None:
        raise InputError("Embodied carbon is shared by time. Add --duration 4h.")
    job = JobEnergy(planned.energy_j or J_PER_KWH, planned.wall_s, planned.share)
    ranking = rank(regions or list(CLOUDS), carbon, job)
    current = next((choice for choice in ranking.choices if choice.current), None)
    top = top or (len(ranking.choices) if regions or as_json else _DEFAULT_TOP)
    shown = [c for index, c in enumerate(ranking.choices) if index < top or c.current]
    notices = (*ranking.notices, *unlike(shown))
    if as_json:
        rows = [
            {"region": c.intensity.region, **vars(c), "saving": _saving(c, current)} for c in shown
        ]
        result = {"energy_j": job.energy_j, "regions": rows, **warning_fields(notices)}
        print_json(serialization.dump(result, keep_none=True) | serialization.versioned("where", 1))
        return
    _show(shown, current, job)
    if hidden := len(ranking.choices) - len(shown):
        say(f"{hidden} more are not shown: raise --top.")
    for notice in notices:
        warn(notice)


def _saving(choice: RankedRegion, current: RankedRegion | None) -> float | None:
    return 1 - choice.co2e_g / current.co2e_g if current and current.co2e_g else None


def _show(choices: Sequence[RankedRegion], current: RankedRegion | None, job: JobEnergy) -> None:
    best, kwh = choices[0], significant(job.energy_j / J_PER_KWH, 3)
    saving = _saving(best, current)
    say(f"{_title(best)}: {grams(best.co2e_g, 3)} CO2e for {kwh} kWh", style="bold")
    if current and saving:
        say(f"{percent(saving)} less than {_title(current)}")
    say()
    scopes = dict.fromkeys(scope_text(choice.intensity) for choice in choices)
    marks = {scope: "*" * index for index, scope in enumerate(scopes)}
    columns = {
        "region": [choice.intensity.region for choice in choices],
        "place": [f"{_place(c.intensity)} {marks[scope_text(c.intensity)]}" for c in choices],
        "g/kWh": [f"{choice.intensity.g_per_kwh:,.0f}" for choice in choices],
        "PUE": [
            f"{c.footprint.pue:.2f}" if c.footprint and c.footprint.pue else "-" for c in choices
        ],
        "CO2e": [grams(choice.co2e_g, 3) for choice in choices],
        "change": [_change(choice, current) for choice in choices],
    }
    columns = {name: cells for name, cells in columns.items() if set(cells) != {"-"}}
    print_table(list(columns), zip(*columns.values(), strict=True))
    sources = (f"{source_text(c.intensity)} {c.intensity.year or ''}".strip() for c in choices)
    say("\nscope: " + "; ".join(f"{mark} {scope}".strip() for scope, mark in marks.items()))
    say(f"grids: {'; '.join(sorted(set(sources)))}")
    if best.footprint and (best.footprint.embodied_g or best.footprint.per_unit_g):
        say("\n".join([f"in {_title(best)}:", *footprint_lines(best.footprint)]))


def _title(choice: RankedRegion) -> str:
    """A live service's zone goes by its name, as its region is only the place that holds it."""
    grid = choice.intensity
    is_zone = grid.method == "live" and all(grid.name != place.name for place in every_place())
    return grid.name if is_zone and grid.name else grid.region


def _place(intensity: Intensity) -> str:
    is_cloud = intensity.region.partition(":")[0] in CLOUDS
    return resolve(intensity.region).label if is_cloud else intensity.name or ""


def _change(choice: RankedRegion, current: RankedRegion | None) -> str:
    saving = _saving(choice, current)
    return "-" if saving is None or choice.current else f"{-saving:+.0%}"
