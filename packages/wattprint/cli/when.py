"""`estimate when`."""

import time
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
from wattprint.text.carbon import footprint_lines, g_per_kwh, intensity_text
from wattprint_carbon.calculator import CarbonCalculator
from wattprint_carbon.options import CarbonOptions
from wattprint_carbon.scheduling.start_time import StartPlan, plan
from wattprint_core import serialization
from wattprint_core.errors import InputError
from wattprint_core.notice import warning_fields
from wattprint_core.parsing import times
from wattprint_core.parsing.units import DAY_S, parse_duration_s, read_duration_s
from wattprint_report.command import JsonFlag
from wattprint_report.terminal import print_json, say, warn
from wattprint_report.units import grams, percent


@with_carbon_options
def command(
    place: Annotated[str | None, typer.Argument(metavar="[REGION]", help="As --region.")] = None,
    duration: DurationOption = None,
    deadline: Annotated[
        str | None,
        typer.Option(
            metavar="TIME",
            help="When it must have ended: 36h, 08:00, 2026-03-29T08:00. Default: a day of slack.",
        ),
    ] = None,
    energy: EnergyOption = None,
    power: PowerOption = None,
    like: LikeOption = None,
    as_json: JsonFlag = False,
    *,
    carbon: CarbonOptions,
) -> None:
    """The cleanest time to start a job, by a forecast from --live or --series."""
    job, calculator = planned_job(duration, energy, power, like), CarbonCalculator(carbon)
    if job.wall_s is None:
        raise InputError("Say how long the job runs, as in --duration 4h.")
    earliest_s = calculator.start_s or float(int(time.time()))
    if deadline is None:
        deadline_s = earliest_s + DAY_S + job.wall_s
    elif deadline.count(":") == 0 and read_duration_s(deadline) is not None:
        deadline_s = earliest_s + parse_duration_s(deadline, "deadline")
    else:
        deadline_s = times.parse_time(deadline, "deadline", calculator.timezone, earliest_s)
    found = plan(calculator, job.wall_s, earliest_s, deadline_s)
    co2e_g = at_once_g = footprint = None
    if job.energy_j is not None:
        co2e_g, footprint = calculator.emissions(job.energy_j, found.best, job.wall_s, job.share)
        at_once_g, _ = calculator.emissions(job.energy_j, found.at_once, job.wall_s, job.share)
    saving_g = None if found.saving is None or co2e_g is None else (at_once_g or 0) - co2e_g
    if as_json:
        result = {
            "start": times.utc_text(found.start_s),
            "end": times.utc_text(found.start_s + job.wall_s),
            "deadline": times.utc_text(deadline_s),
            "wait_s": round(found.start_s - earliest_s),
            "saving": found.saving,
            "saving_g": saving_g,
            "co2e_g": co2e_g,
            "intensity": found.best.intensity,
            "footprint": footprint,
            "at_once": {"co2e_g": at_once_g, "intensity": found.at_once.intensity},
            **warning_fields(found.notices),
        }
        print_json(serialization.dump(result, keep_none=True) | serialization.versioned("when", 1))
        return
    _show(found, calculator, earliest_s, job.wall_s)
    if co2e_g is not None:
        say(f"carbon: {grams(co2e_g)} CO2e" + (f", saving {grams(saving_g)}" if saving_g else ""))
    say(
        "\n".join(
            [
                f"grid: {intensity_text(found.best.intensity)}",
                *(footprint_lines(footprint) if footprint else ()),
            ]
        )
    )
    for notice in found.notices:
        warn(notice)


def _show(found: StartPlan, calculator: CarbonCalculator, earliest_s: float, wall_s: float) -> None:
    start, end = (times.clock_text(found.start_s + s, calculator.timezone) for s in (0, wall_s))
    at_once, wait_s = "at once" if calculator.start_s else "now", found.start_s - earliest_s
    if not wait_s:
        reason = "" if found.saving is None else ": no later start is cleaner"
        say(f"Start {at_once}{reason}", style="bold")
    else:
        saving = "" if found.saving is None else f": {percent(found.saving)} less carbon"
        say(f"Start at {start}, in {times.duration_text(wait_s)}{saving}", style="bold")
        if found.saving is not None:
            figures = (g_per_kwh(f.intensity.g_per_kwh) for f in (found.best, found.at_once))
            say("{}, against {} for starting {}".format(*figures, at_once))
    say(f"ends: {end}")
