"""Which measurements a profile is checked on."""

from pathlib import Path

from wattprint_core.errors import InputError
from wattprint_core.formats.runs_csv import open_runs
from wattprint_core.machine import Machine
from wattprint_core.run import Run
from wattprint_modeller.prepare.load_bundles import Calibration, machine_difference
from wattprint_models.profiles.profile import Profile, read_profile
from wattprint_models.profiles.registry import lookup_key, profile_paths, shipped_folder

SUFFIX = ".reference.csv"


def reference_runs(profile: Profile, path: Path | None) -> list[Run]:
    """The figures beside the profile's file, or else those that ship under its name."""
    beside = [path.parent / (path.stem + SUFFIX)] if path and path.suffix == ".toml" else []
    shipped = [
        file
        for file in shipped_folder().glob("*" + SUFFIX)
        if lookup_key(file.name.removesuffix(SUFFIX)) == lookup_key(profile.name)
    ]
    file = next((file for file in (*beside, *shipped) if file.is_file()), None)
    if file is None:
        raise InputError(
            f"{profile.name} has no reference figures. "
            "Name measurements to check it on with --against BUNDLE."
        )
    with open_runs(file) as runs:
        return [run for _, run in runs]


def profile_of(machine: Machine) -> Profile:
    """The known profile of a machine: the one with its name, or else with its CPU."""
    paths = profile_paths()
    if named := paths.get(lookup_key(machine.name)):
        return read_profile(named)
    for path in paths.values():
        profile = read_profile(path)
        if not machine_difference(profile.machine, machine):
            return profile
    raise InputError(
        f"No profile is of the bundle's machine, {machine.name}. "
        "Name one: modeller check PROFILE --against BUNDLE"
    )


def mismatch(profile: Profile, calibration: Calibration) -> str | None:
    """Why a calibration may not be a fair test of a profile, or None."""
    if difference := machine_difference(profile.machine, calibration.machine):
        return f"{profile.name} and the bundle may be of different machines: {difference}."
    counting = calibration.sensors.counting
    if profile.counting and counting and profile.counting != counting:
        return f"{profile.name} expects {profile.counting} counts, but the bundle has {counting}."
    return None
