"""`modeller build`."""

from enum import Enum
from pathlib import Path
from typing import Annotated

import typer

from wattprint_core.errors import InputError
from wattprint_core.files import refuse_overwrite, write_atomic
from wattprint_modeller.cli.options import MaxErrorOption, fraction
from wattprint_models.profiles.registry import install_profile
from wattprint_report.command import JsonFlag, output_option
from wattprint_report.terminal import print_json, say, warn


class Method(str, Enum):
    DEFAULT = "default"
    THESIS = "thesis"
    KNN = "knn"


def command(
    bundles: Annotated[
        list[Path], typer.Argument(metavar="BUNDLE...", help="Signed bundles of one machine.")
    ],
    out: Annotated[Path, output_option("PROFILE.toml", "Where to write the profile.")],
    report: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Also write the evidence as one page.")
    ] = None,
    name: Annotated[
        str | None, typer.Option(help="The profile's name, if not the machine's.")
    ] = None,
    install: Annotated[
        bool, typer.Option("--install", help="Also put it where `estimate` finds it by name.")
    ] = False,
    max_error: MaxErrorOption = None,
    method: Annotated[
        Method,
        typer.Option(
            metavar="thesis|knn",
            show_default=False,
            help="Another method. thesis: Verma's published regression, which has no held-out "
            "error. knn: GPU power from PTX counts, on bundles of one or more GPUs.",
        ),
    ] = Method.DEFAULT,
    remove_outliers: Annotated[
        bool,
        typer.Option("--remove-outliers", help="With --method thesis: drop extreme runs first."),
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Fit a profile to measured runs, and measure its error on workloads that it never saw."""
    from wattprint_modeller.cli.build_methods import by_default, by_thesis
    from wattprint_modeller.prepare.load_bundles import load_bundles
    from wattprint_modeller.write_profile import write_profile

    _refuse_clashes(bundles, out, report)
    if name is not None and not any(character.isalnum() for character in name):
        raise InputError("--name needs a letter or digit, as in i7-8565U.")
    name, threshold = name and name.strip(), fraction("--max-error", max_error)
    if method is Method.KNN:
        from wattprint_modeller.cli.build_knn import build_kernels

        if report or remove_outliers:
            raise InputError("--method knn has no --report and no --remove-outliers. Drop them.")
        build_kernels(bundles, out, name, threshold, install, as_json)
        return
    if method is Method.THESIS:
        if threshold is not None:
            raise InputError("--max-error limits a held-out error, and the thesis method has none.")
    elif remove_outliers:
        raise InputError(
            "--remove-outliers is for --method thesis. The default method always keeps outliers "
            "out of the fit, so drop the option."
        )
    calibration = load_bundles(bundles)
    if method is Method.THESIS:
        outcome = by_thesis(calibration, name, remove_outliers)
    else:
        outcome = by_default(calibration, name, threshold)
    write_profile(outcome.profile, out)
    if report:
        write_atomic(report, outcome.page())
    installed = install_profile(out) if install else None
    if as_json:
        shared = {"method": method.value, "report": report and str(report)}
        warnings = [*calibration.warnings, *outcome.warnings]
        print_json({**outcome.data(out, installed), **shared, "warnings": warnings})
        return
    outcome.show(out, installed)
    if report:
        say(f"Wrote {report}")
    for warning in outcome.warnings:
        warn(warning)


def _refuse_clashes(bundles: list[Path], out: Path, report: Path | None) -> None:
    refuse_overwrite(out, *bundles)
    if report:
        refuse_overwrite(report, *bundles)
        if report.resolve() == out.resolve():
            raise InputError(f"--out and --report are both {out}. Give the report its own file.")
