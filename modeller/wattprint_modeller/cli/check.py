"""`modeller check`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from wattprint_core import serialization
from wattprint_core.errors import InputError
from wattprint_modeller.cli.options import MaxErrorOption, fraction
from wattprint_models.profiles.profile import Profile, read_profile
from wattprint_models.profiles.registry import KERNELS, find_profile, shipped_folder
from wattprint_models.ptx.kernel_profile import kernel_profile_path
from wattprint_report.command import JsonFlag
from wattprint_report.terminal import print_json, print_table, say, warn
from wattprint_report.units import percent

if TYPE_CHECKING:
    from wattprint_modeller.validate.gate import Verdict


def command(
    profiles: Annotated[
        list[str] | None,
        typer.Argument(metavar="[PROFILE]...", help="Names or files. By default, all that ship."),
    ] = None,
    against: Annotated[
        Path | None,
        typer.Option(metavar="BUNDLE", help="Predict these runs, not the reference figures."),
    ] = None,
    max_error: MaxErrorOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Predict measurements with each profile. Exit 1 if an error passes its threshold."""
    from wattprint_modeller.methods.knn.gate import check_kernels
    from wattprint_modeller.prepare.load_bundles import load_bundles
    from wattprint_modeller.validate.gate import check, check_domains, sparing_rough
    from wattprint_modeller.validate.reference_runs import mismatch, profile_of, reference_runs

    threshold = fraction("--max-error", max_error)
    calibration = load_bundles([against]) if against else None
    kernels = _kernel_profiles(profiles, calibration.machine.name if calibration else None)
    chosen: list[tuple[Profile, Path | None]]
    if profiles:
        chosen = [(find_profile(text), Path(text)) for text in profiles if text not in kernels]
    elif calibration:
        chosen = [] if kernels else [(profile_of(calibration.machine), None)]
    else:
        chosen = [(read_profile(path), path) for path in sorted(shipped_folder().glob("*.toml"))]
    if not chosen and not kernels:
        raise InputError(f"{shipped_folder()} holds no profile to check. Reinstall wattprint.")
    results, warnings = [], list(calibration.warnings if calibration else ())
    for profile, path in chosen:
        if not all(domain.models for domain in profile.domains.values()):
            raise InputError(
                f"{profile.name} is of the thesis method, so it states no held-out error to check. "
                "Build it without --method thesis."
            )
        if calibration and (problem := mismatch(profile, calibration)):
            warn(problem)
            warnings.append(problem)
        runs = calibration.runs if calibration else reference_runs(profile, path)
        verdicts = check(profile, runs, threshold)
        if calibration:
            verdicts = sparing_rough(verdicts)
        elif threshold is None:
            verdicts += check_domains(profile, runs)
        results.append((profile.name, verdicts))
    results += [check_kernels(path, calibration, threshold) for path in kernels.values()]
    passed = all(verdict.passed for _, verdicts in results for verdict in verdicts)
    if as_json:
        checked = [_json(*result) for result in results]
        print_json({"passed": passed, "profiles": checked, "warnings": warnings})
    else:
        _print(results)
    if not passed:
        raise typer.Exit(1)


def _kernel_profiles(profiles: list[str] | None, machine: str | None) -> dict[str, Path]:
    """Of those named, or else of the bundle's machine, or else of all that ship."""
    if names := profiles or ([machine] if machine else []):
        return {name: path for name in names if (path := kernel_profile_path(name))}
    return {path.stem: path for path in sorted((shipped_folder() / KERNELS).glob("*.toml"))}


def _json(name: str, verdicts: "list[Verdict]") -> dict[str, object]:
    return {
        "name": name,
        "passed": all(each.passed for each in verdicts),
        "models": [{**serialization.dump(v, keep_none=True), "passed": v.passed} for v in verdicts],
    }


def _outcome(verdict: "Verdict") -> str:
    if not verdict.passed:
        return "FAILED"
    return "no inputs" if verdict.error is None else "ok" if verdict.gated else "rough"


def _print(results: "list[tuple[str, list[Verdict]]]") -> None:
    from wattprint_modeller.methods.knn.gate import KernelVerdict

    failed = [name for name, verdicts in results if not all(each.passed for each in verdicts)]
    if failed:
        say(f"Failed: {', '.join(failed)}", style="bold red")
    else:
        say(f"Passed: {len(results)} of {len(results)}", style="bold")
    say()
    print_table(
        ("profile", "model", "error", "held out", "threshold", ""),
        (
            (
                name * (index == 0),
                each.model,
                "-" if each.error is None else percent(each.error),
                percent(each.held_out_error),
                percent(each.max_error),
                _outcome(each),
            )
            for name, verdicts in results
            for index, each in enumerate(verdicts)
        ),
    )
    for name, (first, *_) in results:
        if isinstance(first, KernelVerdict):
            say(
                f"\n{name}, K-NN against the mean:\n"
                f"{first.held_out_error:.1%} against {first.held_out_mean_error:.1%} held out; "
                f"{first.error:.1%} against {first.mean_error:.1%} on these runs"
            )
    if failed:
        say("\nCalibrate again and rebuild the profile, or check that this is its machine.")
