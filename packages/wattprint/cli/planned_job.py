"""The flags with which `estimate when` and `estimate where` describe a job that has yet to run."""

from pathlib import Path
from typing import Annotated

import typer

DurationOption = Annotated[
    str | None, typer.Option(metavar="TIME", help="How long the job runs: 90m, 4h, 2d.")
]
EnergyOption = Annotated[
    str | None, typer.Option(metavar="AMOUNT", help="What it uses: 12kWh, 500kJ.")
]
PowerOption = Annotated[
    str | None, typer.Option(metavar="AMOUNT", help="Or what it draws: 300W, 5.6kW.")
]
LikeOption = Annotated[
    Path | None,
    typer.Option(metavar="RESULT.json", help="Take its duration and power from an earlier run."),
]
