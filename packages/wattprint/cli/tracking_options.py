"""The flags that are shared by the commands which track a job."""

from pathlib import Path
from typing import Annotated

import typer

ProfileOption = Annotated[
    str | None,
    typer.Option(metavar="NAME|FILE", help="Force a profile. Default: this CPU's, or a prior."),
]
HostCpusOption = Annotated[
    int | None, typer.Option(min=1, metavar="N", help="Logical CPUs of a virtual machine's host.")
]
LogOption = Annotated[
    Path | None, typer.Option(metavar="FILE", help="The run log. Default: your own.")
]
