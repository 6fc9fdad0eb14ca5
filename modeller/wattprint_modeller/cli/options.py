"""Options that several commands share."""

import math
from typing import Annotated

import typer

from wattprint_core.errors import InputError

MaxErrorOption = Annotated[
    str | None,
    typer.Option(metavar="PERCENT", help="The gate's threshold for the profile's best model."),
]


def fraction(option: str, percent: str | None) -> float | None:
    """A percentage as people type it: 7.5, 7,5 or 7.5%."""
    if percent is None:
        return None
    try:
        value = float(percent.strip().removesuffix("%").replace(",", "."))
    except ValueError:
        value = math.nan
    if not 0 <= value < math.inf:
        raise InputError(f"{option} takes a percentage, such as 15, not {percent!r}.")
    return value / 100
