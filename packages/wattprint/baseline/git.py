"""Reading a git repository, and writing one of its commits to another folder.

`git worktree` would register the folder in the user's repository, run its hooks, and leave an entry
behind if this process were killed. Here the repository's index, refs and hooks are never written.
"""

import os
import shlex
import shutil
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from wattprint_core.errors import InputError
from wattprint_core.notice import Notice
from wattprint_core.option_names import bad_option, option

_SUBMODULE_MODE = "160000"
_SWITCHED_OFF = ("core.sparseCheckout", "core.splitIndex", "core.fsmonitor", "submodule.recurse")
"""Settings that would leave files out of a checkout, or write to the user's repository."""


@dataclass(frozen=True)
class Repository:
    """A working tree, and the environment in which git finds its repository."""

    root: Path
    environment: Mapping[str, str] = field(repr=False)
    settings: tuple[str, ...] = ()
    """What overrides git's configuration, each as NAME=VALUE."""

    def run(self, command: str, *arguments: str, given: str = "", **variables: str) -> str:
        """Run a git command with further arguments, and return its output."""
        program, *words = command.split()
        settings = [word for setting in self.settings for word in ("-c", setting)]
        done = subprocess.run(
            [program, *settings, *words, *arguments],
            cwd=self.root,
            env={**self.environment, **variables},
            input=os.fsencode(given),
            capture_output=True,
        )
        if done.returncode:
            problem = os.fsdecode(done.stderr).strip()
            raise InputError(f"git failed in {self.root}. Correct what it reports:\n{problem}")
        return os.fsdecode(done.stdout).removesuffix("\n")

    def commit_of(self, ref: str) -> str | None:
        """Return the commit that a ref names, or None if there is none."""
        try:
            found = self.run("git rev-parse --verify", ref)
            return self.run("git rev-parse --verify", found + "^{commit}")
        except InputError:
            return None

    def files(self) -> set[str]:
        """Return the working tree's files, tracked or not, without those that git ignores."""
        listed = self.run("git ls-files -z --cached --others --exclude-standard")
        return {name.rstrip("/") for name in listed.split("\0") if name}

    def other(self, root: Path) -> "Repository":
        """Return the repository in another folder, even within a hook, where GIT_DIR is set."""
        names = self.run("git rev-parse --local-env-vars").split()
        local = {name for name in names if not name.startswith("GIT_CONFIG_")}
        return Repository(root, {k: v for k, v in self.environment.items() if k not in local})


def find_repository(environment: Mapping[str, str]) -> Repository:
    """Return the repository of the working directory."""
    if not shutil.which("git"):
        raise InputError(f"{option('against')} needs git, which is not on PATH. Install it.")
    try:
        root = Repository(Path.cwd(), environment).run("git rev-parse --show-toplevel")
    except InputError as error:
        raise InputError(f"{option('against')} needs a git working tree. {error}") from None
    return Repository(Path(root).resolve(), environment)


def find_commit(repository: Repository, ref: str) -> tuple[str, str]:
    """Return a ref's name and commit. In a CI clone, `main` often exists only as `origin/main`."""
    if not ref or ref.startswith(("-", "^")):
        raise bad_option("against", ref, "Give a branch, a tag or a commit, such as main.")
    remotes = sorted(repository.run("git remote").split(), key=lambda name: name != "origin")
    for name in (ref, *(f"{remote}/{ref}" for remote in remotes)):
        if commit := repository.commit_of(name):
            return name, commit
    advice = "This repository has no such commit."
    if repository.run("git rev-parse --is-shallow-repository") == "true":
        advice += " It is a shallow clone: on GitHub, give actions/checkout `fetch-depth: 0`."
    if not remotes or not set(ref).isdisjoint("~^:@ "):
        raise bad_option("against", ref, f"{advice} `git log --all` lists those that it has.")
    remote = next((name for name in remotes if ref.startswith(f"{name}/")), remotes[0])
    branch = ref.removeprefix(f"{remote}/")
    fetch = shlex.join(["git", "fetch", remote, f"{branch}:refs/remotes/{remote}/{branch}"])
    raise bad_option("against", ref, f"{advice} If it is a branch of {remote}, run:\n{fetch}")


def check_out(repository: Repository, commit: str, folder: Path) -> tuple[list[str], list[Notice]]:
    """Write a commit and its submodules to a folder. Return its files, and any warnings."""
    no_hooks = f"core.hooksPath={folder / '.git/hooks'}"
    settings = (no_hooks, *(f"{name}=false" for name in _SWITCHED_OFF))
    _borrow_history(repository, commit, replace(repository.other(folder), settings=settings))
    # The user's repository writes the files, so that its filters, such as LFS, apply.
    replace(repository, settings=settings).run(
        "git read-tree -u --reset",
        commit,
        GIT_DIR=repository.run("git rev-parse --absolute-git-dir"),
        GIT_WORK_TREE=str(folder),
        GIT_INDEX_FILE=str(folder / ".git/index"),
    )
    files, notices = [], []
    for entry in filter(None, repository.run("git ls-tree -r -z", commit).split("\0")):
        description, _, name = entry.partition("\t")
        mode, _, pinned = description.split()
        if mode != _SUBMODULE_MODE:
            files.append(name)
        elif (submodule := _submodule(repository, name)) and submodule.commit_of(pinned):
            inner_files, inner_notices = check_out(submodule, pinned, folder / name)
            files += [f"{name}/{inner}" for inner in inner_files]
            notices += inner_notices
        elif submodule or not (repository.root / name).is_dir():  # else it is empty on both sides
            text = (
                f"The submodule {name} is empty for A, since its commit {pinned[:7]} is not in "
                "this clone. If the command needs it, fetch that commit in the submodule."
            )
            notices.append(Notice("submodule_missing", text))
    return files, notices


def _submodule(repository: Repository, name: str) -> Repository | None:
    folder = repository.root / name
    return repository.other(folder) if (folder / ".git").exists() else None


def _borrow_history(repository: Repository, commit: str, borrower: Repository) -> None:
    """Make a repository that reads the user's objects, for commands that run `git describe`."""
    borrower.root.mkdir(parents=True, exist_ok=True)
    hash_name = repository.run("git rev-parse --show-object-format")
    borrower.run("git init --quiet --template=", GIT_DEFAULT_HASH=hash_name)
    objects, shallow = (
        repository.root / repository.run("git rev-parse --git-path", name)
        for name in ("objects", "shallow")
    )
    (borrower.root / ".git/objects/info/alternates").write_bytes(os.fsencode(objects) + b"\n")
    if shallow.exists():
        shutil.copy(shallow, borrower.root / ".git/shallow")
    update = "update %(refname) %(objectname)"
    tags = repository.run("git for-each-ref --format", update, "refs/tags").splitlines()
    updates = "".join(f"{line}\n" for line in (*tags, f"update HEAD {commit}"))
    borrower.run("git update-ref --no-deref --stdin", given=updates)
