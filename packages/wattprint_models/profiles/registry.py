"""Profiles by name: those that ship with wattprint, and the user's own, which come first."""

import os
import re
from pathlib import Path

from wattprint_core.errors import InputError
from wattprint_core.files import expanded, home, read_text, write_atomic
from wattprint_models.profiles.profile import LIMIT_BYTES, Profile, read_profile

KERNELS = "kernels"
"""The subfolder for profiles of PTX kernels, which have a format of their own."""


def shipped_folder() -> Path:
    """Inside the package when installed; at the top of a checkout."""
    package = Path(__file__).parent
    installed = package / "shipped"
    return installed if installed.is_dir() else package.parents[2] / "profiles"


def user_folder() -> Path:
    return home() / "profiles"


def profile_paths(subfolder: str = "") -> dict[str, Path]:
    """Every known profile's file, by `lookup_key` of its name."""
    return {
        lookup_key(path.stem): path
        for folder in (shipped_folder(), user_folder())
        for path in sorted((folder / subfolder).glob("*.toml"))
    }


def lookup_key(name: str) -> str:
    return _file_stem(name).casefold()


def find_profile(name_or_file: str | os.PathLike[str]) -> Profile:
    text = os.fspath(name_or_file)
    is_file = os.path.isfile(text)  # noqa: PTH113 (never raises)
    looks_like_path = (
        text.lower().endswith(".toml")
        or not isinstance(name_or_file, str)
        or (is_file and os.sep in text)
    )
    known = (
        None
        if looks_like_path
        else (profile_paths(KERNELS) | profile_paths()).get(lookup_key(text))
    )
    if known:
        return read_profile(known)
    if looks_like_path or os.sep in text or is_file:
        return read_profile(expanded(text))
    raise _unknown(text)


def install_profile(file: Path) -> Path:
    """Copy a profile to where `find_profile` finds it by name, and return that path.

    A different profile of the same name is kept beside it, as NAME.toml.1, .2 and so on.
    """
    return install_as(file, read_profile(file).name)


def install_as(file: Path, name: str, subfolder: str = "") -> Path:
    if not lookup_key(name):
        raise InputError(f"{file} names its profile {name!r}. Give it a name with a letter in it.")
    text = read_text(file, "a profile", LIMIT_BYTES)
    target = profile_paths(subfolder).get(lookup_key(name))
    if target is None or target.parent != user_folder() / subfolder:
        target = user_folder() / subfolder / f"{_file_stem(name)}.toml"
    elif target.read_bytes() != text.encode():
        number = 1
        while (backup := Path(f"{target}.{number}")).exists():
            number += 1
        backup.write_bytes(target.read_bytes())
    write_atomic(target, text)
    return target


def _file_stem(name: str) -> str:
    return re.sub(r"[\W_]+", "-", name).strip("-")[:100]


def _unknown(name: str) -> InputError:
    import difflib

    paths, key = profile_paths(), lookup_key(name)
    containing = [known for known in paths if key and (key in known or known in key)]
    nearest = containing or difflib.get_close_matches(key, paths, n=3, cutoff=0)
    names = ", ".join(paths[known].stem for known in nearest)
    return InputError(
        f"No profile is named {name!r}. Nearest: {names}.\n"
        "`estimate profiles` lists them all, and `estimate profiles --add FILE` adds yours."
    )
