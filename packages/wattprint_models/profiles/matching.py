"""Which of the installed and shipped profiles describe a machine's CPU."""

import re
from enum import IntEnum
from pathlib import Path

from wattprint_core.domains import boundary
from wattprint_core.errors import InputError
from wattprint_core.files import read_text
from wattprint_core.machine import Machine
from wattprint_core.notice import Notice
from wattprint_models.catalogue.cpu_names import model_key, names_a_model
from wattprint_models.profiles.profile import LIMIT_BYTES, Profile, read_profile
from wattprint_models.profiles.registry import profile_paths, shipped_folder

_TIME_INPUTS = {"wall_s", "cpu_s"}


class MatchLevel(IntEnum):
    NONE = 0
    GENERATION = 1
    """The same family and model numbers, on a machine that hides which part it has."""
    MODEL = 2


def match_level(calibrated: Machine, machine: Machine) -> MatchLevel:
    """How a profile's machine is related to this one."""
    theirs, ours = calibrated.cpu_model, machine.cpu_model or ""
    if not theirs:
        return MatchLevel.NONE
    if names_a_model(ours):
        return MatchLevel.MODEL if model_key(theirs) == model_key(ours) else MatchLevel.NONE
    if machine.model is None or _numbers(calibrated) != _numbers(machine):
        return MatchLevel.NONE
    # A masked name often keeps the clock, which tells one cloud's parts apart.
    same_name = theirs.casefold().split() == ours.casefold().split()
    return MatchLevel.MODEL if same_name else MatchLevel.GENERATION


def time_error(profile: Profile) -> float | None:
    """The held-out error with wall and CPU time alone. None if the profile needs more."""
    errors = [
        model.held_out_error
        for name in boundary(profile.domains)
        for model in profile.domains[name].models.values()
        if model.inputs <= _TIME_INPUTS
    ]
    return min(errors, default=None)


def best_match(machine: Machine) -> tuple[Profile | None, list[Notice]]:
    """The profile closest to this machine, if any, and a warning for each unreadable file."""
    ranked, notices = [], []
    for path in profile_paths().values():
        shipped = path.parent == shipped_folder()
        try:
            if shipped and not _may_match(path, machine):
                continue
            profile = read_profile(path)
        except (InputError, OSError) as error:
            notices.append(Notice("profile_unreadable", f"A profile was passed over. {error}"))
            continue
        if related := match_level(profile.machine, machine):
            error_with_time = time_error(profile)
            other_size = profile.machine.logical_cpus != machine.logical_cpus
            rank = (-related, error_with_time is None, shipped, other_size, error_with_time or 0)
            ranked.append((rank, profile))
    return min(ranked, key=lambda pair: pair[0])[1] if ranked else None, notices


def _numbers(machine: Machine) -> tuple[str, int | None, int | None]:
    return (machine.vendor or "").casefold(), machine.family, machine.model


def _may_match(shipped: Path, machine: Machine) -> bool:
    """Judged from two lines, since parsing every shipped profile would slow each start."""
    text = read_text(shipped, "a profile", LIMIT_BYTES)
    name = re.search(r'\ncpu_model = "(.*)"', text)
    if not name:
        return False
    same_number = f"\nmodel = {machine.model}\n" in text.replace("\r", "")
    return same_number or model_key(name[1]) == model_key(machine.cpu_model or "")
