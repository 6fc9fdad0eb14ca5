"""Preparing a command to run on a git ref, and removing the checkout afterwards."""

import filecmp
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from wattprint.baseline import git
from wattprint.baseline.bytecode import bytecode_notices, copy_bytecode
from wattprint.baseline.python_imports import redirect_imports
from wattprint.baseline.relocation import Relocation
from wattprint.baseline.temporary_folder import temporary_folder
from wattprint_core.notice import Notice
from wattprint_core.processes import callers_environment

_INSTALLS = re.compile(r"(pip[\d.]*|poetry|setup\.py) +install|(maturin|setup\.py) +develop")
_MODULE_SUFFIXES = (".py", ".so", ".pyd")


@dataclass(frozen=True)
class Checkout:
    """A ref in a temporary folder, and how to run the working tree's command there."""

    ref: str
    commit: str
    argv: Sequence[str]
    folder: Path
    environment: Mapping[str, str] = field(repr=False)
    notices: tuple[Notice, ...]
    installs: bool
    """Whether the command installs packages, and so must end with a run in the working tree."""


@contextmanager
def checked_out(ref: str, argv: Sequence[str]) -> Iterator[Checkout]:
    """Check out a ref of the working directory's repository, for the length of the block."""
    repository = git.find_repository(callers_environment())
    ref, commit = git.find_commit(repository, ref)
    root, present = repository.root, repository.files()
    with temporary_folder() as temporary:
        checkout = temporary / (root.name or "checkout")
        files, notices = git.check_out(repository, commit, checkout)
        changed = {file for file in files if not _is_same(root / file, checkout / file)}

        relocation = Relocation(root, checkout, present)
        moved_argv = relocation.command(argv)
        environment = relocation.environment(repository.other(checkout).environment)
        environment, import_notices = redirect_imports(argv, relocation, files, environment)
        copy_bytecode(root, checkout, {*files, *relocation.copied} - changed)

        notices += [*relocation.notices(), *import_notices]
        notices += bytecode_notices(root, changed, environment)
        scripts = (text for name, text in relocation.scripts.items() if not name.endswith(".py"))
        if installs := any(map(_INSTALLS.search, (" ".join(argv), *scripts))):
            text = (
                "The command installs packages, and A may install the checkout into your own "
                "environment. So B runs once more at the end. If the comparison stops early, "
                "install your project again."
            )
            notices.append(Notice("command_installs", text))
        elif built := sorted(_built_modules(root, checkout, present)):
            text = (
                f"Git ignores {', '.join(built[:5])}, so only B can import such modules. If A "
                "falls back on slower code, that favours B. Build them in the command."
            )
            notices.append(Notice("built_module_missing", text))
        if not changed and all((checkout / file).exists() for file in present):
            text = f"A and B run the same code, since the working tree does not differ from {ref}."
            notices.append(Notice("nothing_changed", text))
        folder = relocation.folder
        yield Checkout(ref, commit, moved_argv, folder, environment, tuple(notices), installs)


def _built_modules(root: Path, checkout: Path, present: Collection[str]) -> Iterator[str]:
    """Give the modules that git ignores within the project's packages, such as extensions."""
    for package in {Path(file).parent for file in present if Path(file).name == "__init__.py"}:
        for module in (root / package).glob("*"):
            name = (package / module.name).as_posix()
            is_ignored = name not in present and not (checkout / name).exists()
            if is_ignored and module.suffix in _MODULE_SUFFIXES:
                yield name


def _is_same(first: Path, second: Path) -> bool:
    if first.is_symlink() and second.is_symlink():
        return first.readlink() == second.readlink()
    return first.is_file() and second.is_file() and filecmp.cmp(first, second, shallow=False)
