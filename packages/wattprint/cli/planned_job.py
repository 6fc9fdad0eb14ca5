"""The flags with which `estimate when` and `estimate where` describe a job that has yet to run."""

from pathlib import Path
from typing import Annotated

from wattprint_report.command import takes

DurationOption = Annotated[str | None, takes("TIME", "How long the job runs: 90m, 4h, 2d.")]
EnergyOption = Annotated[str | None, takes("AMOUNT", "What it uses: 12kWh, 500kJ.")]
PowerOption = Annotated[str | None, takes("AMOUNT", "Or what it draws: 300W, 5.6kW.")]
LikeOption = Annotated[
    Path | None, takes("RESULT.json", "Take its duration and power from an earlier run.")
]
