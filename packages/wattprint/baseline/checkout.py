"""Preparing a command to run on a git ref, and removing the checkout afterwards."""

import filecmp
from collections.abc import Iterator, Mapping, Sequence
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


@dataclass(frozen=True)
class Checkout:
    """A ref in a temporary folder, and how to run the working tree's command there."""

    ref: str
    commit: str
    argv: Sequence[str]
    folder: Path
    environment: Mapping[str, str] = field(repr=False)
    notices: tuple[Notice, ...]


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
        if not changed and all((checkout / file).exists() for file in present):
            text = f"A and B run the same code, since the working tree does not differ from {ref}."
            notices.append(Notice("nothing_changed", text))
        yield Checkout(ref, commit, moved_argv, relocation.folder, environment, tuple(notices))


def _is_same(first: Path, second: Path) -> bool:
    if first.is_symlink() and second.is_symlink():
        return first.readlink() == second.readlink()
    return first.is_file() and second.is_file() and filecmp.cmp(first, second, shallow=False)
