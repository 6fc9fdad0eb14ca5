"""The flags that commands which track a job share."""

from typing import Annotated

import typer

ProfileOption = Annotated[
    str | None,
    typer.Option(metavar="NAME|FILE", help="Force a profile. Default: this CPU's, or a prior."),
]
HostCpusOption = Annotated[
    int | None, typer.Option(min=1, metavar="N", help="Logical CPUs of a virtual machine's host.")
]
