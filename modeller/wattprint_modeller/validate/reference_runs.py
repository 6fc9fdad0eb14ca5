"""Pair profiles with the measurements that they are checked on."""

from pathlib import Path

from wattprint_core.errors import InputError
from wattprint_core.formats.runs_csv import open_runs
from wattprint_core.machine import Machine
from wattprint_core.notice import Notice
from wattprint_core.option_names import option
from wattprint_core.run import Run
from wattprint_modeller.prepare.load_bundles import Calibration, machine_difference
from wattprint_models.profiles.profile import Profile, read_profile
from wattprint_models.profiles.registry import KERNELS, all_paths, lookup_key, shipped_folder

SUFFIX = ".reference.csv"


def reference_runs(profile: Profile, path: Path | None) -> list[Run]:
    """Read the figures beside the profile's file, or else those that ship under its name."""
    beside = [path.parent / (path.stem + SUFFIX)] if path else []
    folder = shipped_folder() / KERNELS if profile.is_for_kernels else shipped_folder()
    shipped = [
        file
        for file in folder.glob("*" + SUFFIX)
        if lookup_key(file.name.removesuffix(SUFFIX)) == lookup_key(profile.name)
    ]
    file = next((file for file in (*beside, *shipped) if file.is_file()), None)
    if file is None:
        raise InputError(
            f"{profile.name} has no reference figures. "
            f"Name measurements to check it on with {option('against', 'BUNDLE')}."
        )
    with open_runs(file) as runs:
        return [run for _, run in runs]


def profile_path_of(machine: Machine) -> Path:
    """Return the file of the known profile with a machine's name, or else with its CPU."""
    paths = all_paths()
    for path in paths:
        if lookup_key(path.stem) == lookup_key(machine.name):
            return path
    for path in paths:
        if not machine_difference(read_profile(path).machine, machine):
            return path
    raise InputError(
        f"No profile is of the bundle's machine, {machine.name}. "
        "Name one: `modeller check PROFILE --against BUNDLE`"
    )


def mismatch(profile: Profile, calibration: Calibration) -> list[Notice]:
    """Warn if a calibration may not be a fair test of a profile."""
    if profile.is_for_kernels:  # it may be of several GPUs, which its gate compares by name
        return []
    if difference := machine_difference(profile.machine, calibration.machine):
        text = f"{profile.name} and the bundle may be of different machines: {difference}."
        return [Notice("machine_differs", text)]
    counting = calibration.sensors.counting
    if profile.counting and counting and profile.counting != counting:
        text = f"{profile.name} expects {profile.counting} counts, but the bundle has {counting}."
        return [Notice("counting_differs", text)]
    return []
