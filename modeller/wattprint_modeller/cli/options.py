"""The options that several of the modeller's commands share."""

from typing import Annotated

import typer

MaxErrorOption = Annotated[
    str | None,
    typer.Option(metavar="PERCENT", help="The gate's threshold for the profile's best model."),
]
