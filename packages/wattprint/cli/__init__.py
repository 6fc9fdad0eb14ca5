"""The `estimate` command. Its modules only parse and print."""

import sys

from wattprint.cli import shortcut

_COMMANDS = {
    "run": "wattprint.cli.run",
    "log": "wattprint.cli.log",
    "report": "wattprint.cli.report",
    "compare": "wattprint.cli.compare",
    "sweep": "wattprint.cli.sweep",
    "graph": "wattprint.cli.graph",
    "kernel": "wattprint.cli.kernel",
    "profiles": "wattprint.cli.profiles",
    "grid": "wattprint.cli.grid",
    "when": "wattprint.cli.when",
    "where": "wattprint.cli.where",
    "serve": "wattprint.cli.serve",
}


def main() -> None:
    if shortcut.answer(sys.argv[1:]):
        return
    from wattprint_report.command import run_program

    _refuse_bare_job([word for word in sys.argv[1:] if word != "--"])
    run_program("estimate", _COMMANDS, default="wattprint.cli.counts")


def _refuse_bare_job(words: list[str]) -> None:
    import shlex
    import shutil

    from wattprint_report.terminal import note

    if words and words[0] not in _COMMANDS and shutil.which(words[0]):
        note(f"To track a program, run:\nestimate run -- {shlex.join(words)}", style="red")
        sys.exit(2)
