"""The carbon flags, which every command that prints energy shares."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

from wattprint.settings import carbon_options
from wattprint_core.errors import InputError

# Keyword: metavar and help.
_GRID = {
    "region": ("PLACE", "A country, state or cloud region: DE, US-CA, aws:eu-west-1."),
    "year": ("YEAR", "Of the published figure. Default: the newest."),
    "mix": ("SHARES", "Sum over a mix: coal=30,wind=70, or 'region' for the region's."),
    "intensity": ("G/KWH", "Your own figure, in g CO2e/kWh."),
    "series": ("CSV", "Your own figures over time, or an Electricity Maps export."),
    "live": ("PROVIDER", "Ask electricitymaps, neso, energy-charts or watttime; or off."),
    "zone": ("ZONE", "The live provider's own name for the place."),
    "start": ("TIME", "When an untracked job starts, for --series and --live."),
    "timezone": ("NAME", "Of times that have no offset: UTC, Europe/Berlin."),
}
_FOOTPRINT = {
    "pue": ("PUE", "The building's overhead factor. Default: a cloud region's own."),
    "embodied": ("KG|ITEMS", "Add making the machine: kg CO2e, laptop, server,h100=8."),
    "lifespan_years": ("N", "Of that machine."),
    "functional_unit": ("NAME", "Also give carbon per request, token, image... (SCI)."),
    "unit_count": ("N", "How many of them the job delivers."),
}


def with_carbon_options(command: Callable[..., None]) -> Callable[..., None]:
    """Replace a command's parameter `carbon: CarbonOptions` by the flags that make it.

    If the command has an argument `place`, that is another way to give the region.
    """
    flags = [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=None,
            annotation=Annotated[
                str | None,
                typer.Option(
                    f"--{name.replace('_', '-')}", metavar=metavar, help=text, rich_help_panel=panel
                ),
            ],
        )
        for panel, options in (("Carbon: the grid", _GRID), ("Carbon: the rest", _FOOTPRINT))
        for name, (metavar, text) in options.items()
    ]

    @functools.wraps(command)
    def wrapper(**arguments: Any) -> None:
        given = {flag.name: arguments.pop(flag.name, None) for flag in flags}
        if (place := arguments.get("place")) is not None:
            if given["region"] not in (None, place):
                raise InputError(f"Both {place} and --region are given. Give one region.")
            given["region"] = place
        command(**arguments, carbon=carbon_options(**given))

    signature = inspect.signature(command, eval_str=True)
    parameters = [p for p in signature.parameters.values() if p.name != "carbon"] + flags
    wrapper.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    wrapper.__annotations__ = {p.name: p.annotation for p in parameters}
    return wrapper
