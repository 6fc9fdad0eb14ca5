"""A kernel profile: a model of GPU power from PTX, with its measured error. Its file and name."""

from dataclasses import dataclass
from pathlib import Path

import tomli

from wattprint_core import serialization
from wattprint_core.errors import InputError
from wattprint_core.files import expanded, read_text
from wattprint_models.profiles.profile import LIMIT_BYTES, BundleRecord
from wattprint_models.profiles.registry import KERNELS, install_as, lookup_key, profile_paths
from wattprint_models.ptx.knn import KnnModel

FORMAT, FORMAT_MAJOR = "kernel-profile", 1


@dataclass(frozen=True, kw_only=True)
class KernelProfile:
    name: str
    source: str | None = None
    credit: str | None = None
    covers: str | None = None
    workloads: int
    held_out_error: float
    mean_error: float
    """The held-out error of predicting the mean power at the same clocks, whatever the kernel."""
    interval_factor: float
    max_error: float
    bundles: tuple[BundleRecord, ...] = ()
    model: KnnModel

    def __post_init__(self) -> None:
        if not 1 <= self.interval_factor <= 1e6 or min(self.held_out_error, self.mean_error) < 0:
            raise InputError("interval_factor must be at least 1, and the errors at least 0")


def kernel_profile_path(name_or_file: str | Path) -> Path | None:
    """The file, if this names a kernel profile. Another kind of the same name comes first."""
    key = lookup_key(text := str(name_or_file))
    if isinstance(name_or_file, str) and not text.lower().endswith(".toml"):
        if key in profile_paths():
            return None
        if known := profile_paths(KERNELS).get(key):
            return known
    try:
        path = expanded(text)
        is_one = path.is_file() and f"wattprint-{FORMAT}" in read_text(path, "it", LIMIT_BYTES)
    except (InputError, OSError, RuntimeError):
        return None
    return path if is_one else None


def find_kernel_profile(name_or_file: str) -> KernelProfile:
    known = profile_paths(KERNELS)
    if path := kernel_profile_path(name_or_file) or known.get(lookup_key(name_or_file)):
        return read_kernel_profile(path)
    if name_or_file.lower().endswith(".toml"):  # its reader says what is wrong with it
        return read_kernel_profile(Path(name_or_file))
    raise InputError(
        f"{name_or_file} is neither the name nor the file of a profile of PTX kernels. "
        f"These are: {', '.join(path.stem for path in known.values()) or 'none'}.\n"
        "`modeller build --method knn` makes one from your own measurements."
    )


def read_kernel_profile(path: Path) -> KernelProfile:
    text = read_text(path, "a profile", LIMIT_BYTES)
    try:
        data = tomli.loads(text)
        serialization.check_version(data, FORMAT, FORMAT_MAJOR)
        return serialization.load(KernelProfile, data)
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"Cannot use {path} as a kernel profile: {error}. "
            "`modeller build --method knn` makes one from a bundle."
        ) from None


def install_kernel_profile(file: Path) -> Path:
    return install_as(file, read_kernel_profile(file).name, KERNELS)
