"""Giving a checkout the working tree's Python bytecode, so that neither side starts faster."""

import glob
import shutil
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from wattprint_core.notice import Notice


def copy_bytecode(root: Path, checkout: Path, unchanged: Collection[str]) -> None:
    """Copy the caches of unchanged modules, with the time by which Python checks them."""
    for file in unchanged:
        for cache in _caches(root / file):
            folder = (checkout / file).with_name("__pycache__")
            folder.mkdir(exist_ok=True)
            shutil.copy2(cache, folder)
            shutil.copystat(root / file, checkout / file)


def bytecode_notices(
    root: Path, changed: Collection[str], environment: Mapping[str, str]
) -> Iterator[Notice]:
    """Warn of changed modules that only B has compiled, if no warm-up can compile A's."""
    if environment.get("PYTHONDONTWRITEBYTECODE") and not environment.get("PYTHONPYCACHEPREFIX"):
        modules = [root / file for file in changed if (root / file).is_file()]
        if any(c.stat().st_mtime >= m.stat().st_mtime for m in modules for c in _caches(m)):
            yield Notice(
                "bytecode_unequal",
                "Python compiles the changed modules in every run of A, while B has them cached. "
                "That favours B. Unset PYTHONDONTWRITEBYTECODE.",
            )


def _caches(module: Path) -> list[Path]:
    if module.suffix != ".py":
        return []
    found = module.with_name("__pycache__").glob(f"{glob.escape(module.stem)}.*.pyc")
    # pytest's own caches hold the path of their source, which would be the working tree's.
    return [cache for cache in found if "-pytest-" not in cache.name]
