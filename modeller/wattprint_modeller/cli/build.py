"""`modeller build`."""

from pathlib import Path
from typing import Annotated

import typer

from wattprint_core.catalogue import install_profile
from wattprint_core.errors import InputError
from wattprint_core.files import refuse_overwrite
from wattprint_modeller.cli.options import MaxErrorOption, fraction
from wattprint_report.command import JsonFlag
from wattprint_report.terminal import print_json


def command(
    bundles: Annotated[
        list[Path], typer.Argument(metavar="BUNDLE...", help="Signed bundles of one machine.")
    ],
    out: Annotated[Path, typer.Option(metavar="PROFILE.toml", help="Where to write the profile.")],
    name: Annotated[
        str | None, typer.Option(help="The profile's name, if not the machine's.")
    ] = None,
    install: Annotated[
        bool, typer.Option("--install", help="Also put it where `estimate` finds it by name.")
    ] = False,
    max_error: MaxErrorOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Fit a profile to measured runs, and measure its error on workloads that it never saw."""
    from wattprint_modeller.building import build
    from wattprint_modeller.cli.build_output import build_json, print_build
    from wattprint_modeller.loading import load_bundles
    from wattprint_modeller.writing import write_profile

    refuse_overwrite(out, *bundles)
    if name is not None and not any(character.isalnum() for character in name):
        raise InputError("--name needs a letter or digit, as in i7-8565U.")
    threshold = fraction("--max-error", max_error)
    built = build(load_bundles(bundles), name=name and name.strip(), max_error=threshold)
    write_profile(built.profile, out)
    installed = install_profile(out) if install else None
    if as_json:
        print_json(build_json(built, out, installed))
    else:
        print_build(built, out, installed)
