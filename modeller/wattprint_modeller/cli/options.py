"""The options that several of the modeller's commands share."""

from typing import Annotated

import typer

from wattprint_core.parsing.units import parse_percent

MaxErrorOption = Annotated[
    str | None,
    typer.Option(metavar="PERCENT", help="The gate's threshold for the profile's best model."),
]


def fraction(flag: str, percent: str | None) -> float | None:
    """Parse a flag's percentage, if it was given."""
    keyword = flag.removeprefix("--").replace("-", "_")
    return None if percent is None else parse_percent(percent, keyword)
