"""Find, list and install profiles: those that ship, and the user's, which come first.

Files and folder listings are cached until `stat` shows a change, so a repeated lookup is cheap.
"""

import os
import re
import stat
import time
from collections.abc import Callable, Iterable, Mapping
from functools import cache, lru_cache
from pathlib import Path
from typing import TypeVar

from wattprint_core.errors import InputError
from wattprint_core.files import expanded, home, read_text, write_atomic
from wattprint_core.notice import Notice
from wattprint_models.catalogue.nearest import nearest
from wattprint_models.profiles.profile import LIMIT_BYTES, Profile, read_profile

KERNELS, LLM = "kernels", "llm"
_SUBFOLDERS = {None: "", "kernel": KERNELS, "llm": LLM}
"""The subfolder of the profiles that only one command takes. Names may repeat between folders."""
SETTLING_S = 3.0
"""How long after a change a file is read afresh. Timestamps move in ticks of up to 2 s, so a
second change within that time may leave them as they were."""
_HOME_VARIABLES = ("WATTPRINT_HOME", "XDG_DATA_HOME", "HOME")

T = TypeVar("T")
_is_file = os.path.isfile  # which never raises, unlike Path.is_file


@cache
def shipped_folder() -> Path:
    """Return the shipped profiles' folder: in the installed package, or atop a checkout."""
    package = Path(__file__).parent
    installed = package / "shipped"
    return installed if installed.is_dir() else package.parents[2] / "profiles"


def user_folder() -> Path:
    return home() / "profiles"


def is_shipped(path: Path) -> bool:
    return shipped_folder() in path.parents


def lookup_key(name: str) -> str:
    """Reduce a profile's name to what lookups compare, which ignores case and punctuation."""
    return _file_stem(name).casefold()


def profile_paths(subfolder: str = "") -> dict[str, Path]:
    """Return the file of every known profile in a subfolder, by `lookup_key` of its name."""
    shipped, installed = _folders(subfolder, *map(os.environ.get, _HOME_VARIABLES))
    return {**_cached(_listing, shipped), **_cached(_listing, installed)}


def all_paths() -> list[Path]:
    """Return the file of every known profile, with those of machines first."""
    return [path for folder in _SUBFOLDERS.values() for path in profile_paths(folder).values()]


def subfolder_of(profile: Profile) -> str:
    return _SUBFOLDERS[profile.only_for]


def find_profile(name_or_file: str | os.PathLike[str]) -> Profile:
    """Return the profile of a machine. Any other is refused, as it fits no job."""
    profile = _cached(read_profile, locate_profile(name_or_file))
    if profile.only_for:
        subject = "power from PTX" if profile.is_for_kernels else "the cost of language models"
        raise InputError(
            f"{profile.name} predicts {subject}, so only `estimate {profile.only_for}` takes it.",
            fields=("profile",),
        )
    return profile


def shipped_profile(name: str) -> Profile | None:
    """Return the shipped profile of a name, or None if there is none or the user's replaces it."""
    path = profile_paths().get(lookup_key(name))
    return _cached(read_profile, path) if path and is_shipped(path) else None


def find_kernel_profile(name_or_file: str) -> Profile:
    """Return a profile of PTX kernels, even if a machine's profile has the same name."""
    known = profile_paths(KERNELS)
    path = known.get(lookup_key(name_or_file))
    if not path and (name_or_file.lower().endswith(".toml") or _is_file(expanded(name_or_file))):
        path = expanded(name_or_file)
    if path and (profile := read_profile(path)).is_for_kernels:
        return profile
    raise InputError(
        f"{name_or_file} is neither the name nor the file of a profile of PTX kernels. "
        f"These are: {', '.join(file.stem for file in known.values()) or 'none'}.\n"
        "`modeller build --method knn` makes one from your own measurements.",
        fields=("profile",),
    )


def locate_profile(name_or_file: str | os.PathLike[str]) -> Path:
    """Return the file of a profile of any kind. A known name comes before a file so named."""
    text = os.fspath(name_or_file)
    has_folder = os.sep in text
    is_path = not isinstance(name_or_file, str) or text.lower().endswith(".toml")
    if is_path or (has_folder and _is_file(text)):
        return expanded(text)
    key = lookup_key(text)
    for folder in _SUBFOLDERS.values():
        if known := profile_paths(folder).get(key):
            return known
    if has_folder or _is_file(text):
        return expanded(text)
    names = nearest(text, (path.stem for path in all_paths()))
    raise InputError(
        f"No profile is named {text!r}. Nearest: {', '.join(names)}.\n"
        "`estimate profiles` lists them all, and `estimate profiles --add FILE` adds yours.",
        fields=("profile",),
    )


def read_profiles(paths: Iterable[Path]) -> tuple[dict[Path, Profile], list[Notice]]:
    """Return the profile in each file that can be read, and a warning for each other file."""
    profiles, notices = {}, []
    for path in paths:
        try:
            profiles[path] = _cached(read_profile, path)
        except (InputError, OSError) as error:
            text = f"A profile was passed over. {error}"
            notices.append(Notice("profile_unreadable", text, str(path)))
    return profiles, notices


def install_profile(file: Path) -> Path:
    """Copy a profile to where it is found by name, and return that path.

    A different profile of the same name is kept beside it, as NAME.toml.1, .2 and so on.
    """
    profile = read_profile(file)
    if not (key := lookup_key(profile.name)):
        raise InputError(
            f"{file} names its profile {profile.name!r}. Give it a name with a letter in it."
        )
    text = read_text(file, "a profile", LIMIT_BYTES)
    folder = user_folder() / subfolder_of(profile)
    target = _listing(folder).get(key)
    if target is None:
        target = folder / f"{_file_stem(profile.name)}.toml"
    elif target.read_bytes() != text.encode():
        number = 1
        while (backup := Path(f"{target}.{number}")).exists():
            number += 1
        backup.write_bytes(target.read_bytes())
    write_atomic(target, text)
    return target


def _file_stem(name: str) -> str:
    return re.sub(r"[\W_]+", "-", name).strip("-")[:100]


@lru_cache(maxsize=8)
def _folders(subfolder: str, *home_variables: str | None) -> tuple[Path, Path]:
    """Return the shipped and the user's folder, which cost more to work out than to check."""
    return shipped_folder() / subfolder, user_folder() / subfolder


def _listing(folder: Path) -> Mapping[str, Path]:
    try:
        paths = sorted(path for path in folder.iterdir() if path.name.endswith(".toml"))
    except (OSError, ValueError):
        return {}
    return {lookup_key(path.stem): path for path in paths}


def _cached(load: Callable[[Path], T], path: Path) -> T:
    """Return `load(path)`, from memory if the file or folder is certainly unchanged."""
    try:
        status = path.stat()
    except (OSError, ValueError):
        return load(path)
    is_stored = stat.S_ISREG(status.st_mode) or stat.S_ISDIR(status.st_mode)  # unlike a pipe
    if not is_stored or time.time() - max(status.st_mtime, status.st_ctime) < SETTLING_S:
        return load(path)
    version = status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
    return _load_version(load, path, version)  # type: ignore[return-value]


@lru_cache(maxsize=64)
def _load_version(load: Callable[[Path], object], path: Path, version: object) -> object:
    return load(path)
