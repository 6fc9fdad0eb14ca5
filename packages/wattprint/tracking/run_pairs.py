"""Running two commands in turn, to give the pairs of results that a comparison takes."""

import os
import re
import shlex
import shutil
import signal
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from wattprint.comparison import order
from wattprint.tracking.options import WindowOptions
from wattprint.tracking.run_command import run_command
from wattprint_core.errors import InputError
from wattprint_core.formats.tracked_result import TrackedResult
from wattprint_core.option_names import option

_QUOTED = re.compile(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*\"""", re.DOTALL)
_SHELL_SYNTAX = re.compile(r"[|&;<>`$*]|(?<!\S)~|^\s*\w+=")


Pair = tuple[TrackedResult, TrackedResult]


class ComparedCommand(NamedTuple):
    """One side of a comparison. It runs in the caller's folder and environment by default."""

    text: str
    argv: Sequence[str]
    folder: Path | None = None
    environment: Mapping[str, str] | None = None
    if_it_fails: str = "Run it alone to see its output."


def run_pairs(
    commands: Sequence[ComparedCommand],
    options: WindowOptions,
    warmup: int,
    is_done: Callable[[Sequence[Pair]], bool],
    progress: Callable[[int | None], None],
) -> tuple[list[Pair], bool]:
    """Run pairs until `is_done` or a Ctrl-C. Return the complete ones, and whether it was done.

    `progress` is told the number of each pair as it starts, or None for a warm-up.
    """

    def run_pair(index: int) -> Pair:
        results = {side: _run("AB"[side], commands[side], options) for side in order(index)}
        return results[0], results[1]

    pairs: list[Pair] = []
    with suppress(KeyboardInterrupt):
        for _ in range(warmup):
            progress(None)
            run_pair(0)
        while not is_done(pairs):
            progress(len(pairs) + 1)
            pairs.append(run_pair(len(pairs)))
        return pairs, True
    return pairs, False


def _run(letter: str, command: ComparedCommand, options: WindowOptions) -> TrackedResult:
    label = f"compare {letter}: {Path(command.argv[0]).name}"  # arguments may hold secrets
    result = run_command(
        command.argv,
        options._replace(label=label),
        one_of_many=True,
        folder=command.folder,
        environment=command.environment,
    )
    status = result.exit_status or 0
    if status in (-signal.SIGINT, 128 + signal.SIGINT):
        raise KeyboardInterrupt
    if status:
        how = f"was ended by signal {-status}" if status < 0 else f"failed with status {status}"
        raise InputError(
            f"Command {letter} ({command.text}) {how}, so there is nothing to compare. "
            + command.if_it_fails
        )
    return result


def read_words(words: Sequence[str]) -> ComparedCommand:
    """Read a command that is given as its words, or as one text in quotes."""
    if len(words) == 1 and not shutil.which(words[0]):
        return read_command(words[0])
    if " " in words[0] and not shutil.which(words[0]):
        raise InputError(
            f"Cannot run {words[0]!r}. {option('against')} takes one command, which runs on both "
            "sides. Give it after --, or as one text in quotes."
        )
    return _runnable(shlex.join(words), words)


def read_command(text: str) -> ComparedCommand:
    """Read a command that is given as one text."""
    try:
        argv = shlex.split(text.replace("\\", "\\\\") if os.name == "nt" else text)
    except ValueError as error:
        raise InputError(f"Cannot read the command {text!r}: {str(error).lower()}.") from None
    if not argv:
        raise InputError("A command is empty. Give a program, as in 'python train.py'.")
    if syntax := _SHELL_SYNTAX.search(_QUOTED.sub("x", text)):
        raise InputError(
            f"{syntax[0].strip()!r} needs a shell, and commands run without one. Give it as:\n"
            + shlex.quote('sh -c "' + re.sub(r'(["\\])', r"\\\1", text) + '"')
        )
    return _runnable(text, argv)


def _runnable(text: str, argv: Sequence[str]) -> ComparedCommand:
    if not shutil.which(argv[0]):
        raise InputError(
            f"Cannot run {argv[0]!r}. Begin each command with a program: "
            "for a script, name its interpreter."
        )
    return ComparedCommand(text, argv)
