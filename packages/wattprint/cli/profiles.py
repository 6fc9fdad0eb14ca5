"""`estimate profiles`."""

from pathlib import Path
from typing import Annotated

import typer

from wattprint.cli import kernel_output
from wattprint.text.carbon import wrapped
from wattprint_core.domains import boundary
from wattprint_core.errors import InputError
from wattprint_core.notice import warning_fields
from wattprint_models.profiles import registry
from wattprint_models.profiles.profile import ROUGH_ERROR, Profile, read_profile
from wattprint_models.profiles.summary import summary, total_errors
from wattprint_models.ptx import kernel_profile
from wattprint_report import units
from wattprint_report.command import JsonFlag
from wattprint_report.terminal import print_json, print_table, say, warn


def command(
    name: Annotated[
        str | None, typer.Argument(metavar="[NAME|FILE]", help="Show one profile in full.")
    ] = None,
    add: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Install a profile, to use it by name.")
    ] = None,
    cpu: Annotated[
        str | None, typer.Option(metavar='"MODEL NAME"', help="Say what this CPU would use.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """List the profiles and their errors, add one, or look up a CPU."""
    if sum(given is not None for given in (name, add, cpu)) > 1:
        raise InputError("Give one of a profile's name, --add and --cpu.")
    if add:
        _add(add, as_json)
    elif cpu is not None:
        _look_up(cpu, as_json)
    elif name and kernel_profile.kernel_profile_path(name):
        kernel_output.show_profile(kernel_profile.find_kernel_profile(name), as_json)
    elif name:
        _show(registry.find_profile(name), as_json)
    else:
        _list(as_json)


def _add(file: Path, as_json: bool) -> None:
    if kernel_profile.kernel_profile_path(file):
        path = kernel_profile.install_kernel_profile(file)
        name = kernel_profile.read_kernel_profile(path).name
    else:
        path = registry.install_profile(file)
        name = read_profile(path).name
    if as_json:
        print_json({"name": name, "path": str(path)})
    else:
        say(f"Installed {path}\nUse it with --profile {path.stem}")


def _look_up(cpu: str, as_json: bool) -> None:
    from wattprint_models.choose_profile import choose_profile, machine_named

    if not cpu.strip():
        raise InputError("--cpu needs a model name, as /proc/cpuinfo spells it.")
    choice = choose_profile(machine_named(cpu))
    matched, basis, notices = choice.matched, (choice.counted or choice).basis, choice.notices
    if as_json:
        profile = matched.name if matched else None
        print_json(
            {"basis": basis, "profile": profile, "tdp_w": choice.tdp_w, **warning_fields(notices)}
        )
        return
    used = matched or choice.profile
    say(f"{basis}: {used.name}, {' + '.join(boundary(used.domains))}", style="bold")
    say(f"TDP: {choice.tdp_w:g} W" if choice.tdp_w else "TDP: this model is not listed")
    for notice in notices:
        warn(notice)


def _list(as_json: bool) -> None:
    found = []
    for path in registry.profile_paths().values():
        try:
            found.append((read_profile(path), path.parent == registry.shipped_folder()))
        except InputError as error:
            warn(str(error))
    found.sort(key=lambda entry: entry[0].name.casefold())
    if as_json:
        listed = [(summary(profile), shipped) for profile, shipped in found]
        listed += [(kernel_output.profile_summary(p), s) for p, s in kernel_output.known_profiles()]
        print_json([{**facts, "shipped": shipped} for facts, shipped in listed])
        return
    print_table(
        ("profile", "boundary", "best model", "error", "from time alone"),
        (
            (
                profile.name + ("" if shipped else " (yours)"),
                " + ".join(boundary(profile.domains)),
                *_headline(total_errors(profile)),
            )
            for profile, shipped in found
        ),
    )
    say("\nErrors are on held-out workloads. `estimate profiles NAME` shows every model.")
    kernel_output.print_profiles()


def _headline(errors: dict[str, float]) -> tuple[str, str, str]:
    """The best model, its error, and the error on a machine that has no counters."""
    if not errors:
        return "thesis", "-", "-"
    best = min(errors, key=errors.__getitem__)
    return best, _error(errors[best]), _error(errors["time"]) if "time" in errors else "-"


def _show(profile: Profile, as_json: bool) -> None:
    if as_json:
        print_json(summary(profile))
        return
    say(profile.name, style="bold")
    facts = {"CPU": profile.machine.cpu_model, "source": profile.source, "credit": profile.credit}
    facts |= {name: domain.covers for name, domain in profile.domains.items()}
    say("".join(wrapped(f"{subject}: {text}") + "\n" for subject, text in facts.items() if text))
    if not total_errors(profile):
        say("It is of the thesis method, which measures no error on unseen workloads.")
        return
    print_table(
        ("domain", "model", "held-out error", "90% interval", "inputs"),
        (
            (
                name,
                rung,
                _error(model.held_out_error),
                f"÷× {model.interval_factor:.2f}",
                ", ".join(sorted(model.inputs)),
            )
            for name, domain in profile.domains.items()
            for rung, model in domain.models.items()
        ),
    )


def _error(fraction: float) -> str:
    return units.percent(fraction) + " (rough)" * (fraction > ROUGH_ERROR)
