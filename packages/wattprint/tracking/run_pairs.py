"""Running two commands in turn, to give the pairs of results that a comparison takes."""

import os
import re
import shlex
import shutil
import signal
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from wattprint.comparison import order
from wattprint.tracking.options import WindowOptions
from wattprint.tracking.run_command import run_command
from wattprint_core.errors import InputError
from wattprint_core.formats.tracked_result import TrackedResult

_QUOTED = re.compile(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*\"""", re.DOTALL)
_SHELL_SYNTAX = re.compile(r"[|&;<>`$*]|(?<!\S)~|^\s*\w+=")


def run_pairs(
    commands: Sequence[str],
    options: WindowOptions,
    runs: int,
    warmup: int,
    progress: Callable[[str], None],
) -> list[tuple[TrackedResult, TrackedResult]]:
    """Return `runs` pairs, or those complete at a Ctrl-C. `progress` is told between pairs."""
    argvs = [_split(command) for command in commands]

    def run(side: int) -> TrackedResult:
        letter, argv = "AB"[side], argvs[side]
        label = f"compare {letter}: {Path(argv[0]).name}"  # arguments may hold secrets
        result = run_command(argv, options._replace(label=label), one_of_many=True)
        status = result.exit_status or 0
        if status in (-signal.SIGINT, 128 + signal.SIGINT):
            raise KeyboardInterrupt
        if status:
            how = f"was ended by signal {-status}" if status < 0 else f"failed with status {status}"
            raise InputError(
                f"Command {letter} ({commands[side]}) {how}, so there is nothing to compare. "
                "Run it alone to see its output."
            )
        return result

    pairs = []
    with suppress(KeyboardInterrupt):
        for index in range(-warmup, runs):
            progress("warming up" if index < 0 else f"pair {index + 1} of {runs}")
            results = {side: run(side) for side in order(max(index, 0))}
            if index >= 0:
                pairs.append((results[0], results[1]))
    return pairs


def _split(text: str) -> list[str]:
    try:
        argv = shlex.split(text.replace("\\", "\\\\") if os.name == "nt" else text)
    except ValueError as error:
        raise InputError(f"Cannot read the command {text!r}: {str(error).lower()}.") from None
    if not argv:
        raise InputError("A command is empty. Give two, as in 'python old.py' 'python new.py'.")
    if syntax := _SHELL_SYNTAX.search(_QUOTED.sub("x", text)):
        raise InputError(
            f"{syntax[0].strip()!r} needs a shell, and commands run without one. Give it as:\n"
            + shlex.quote('sh -c "' + re.sub(r'(["\\])', r"\\\1", text) + '"')
        )
    if not shutil.which(argv[0]):
        raise InputError(
            f"Cannot run {argv[0]!r}. Begin each command with a program: "
            "for a script, name its interpreter."
        )
    return argv
