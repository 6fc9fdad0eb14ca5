"""The `estimate` command, also run as `wattprint`. Its modules only parse and print."""

import sys
from pathlib import Path

from wattprint.cli import fast_path

_COMMANDS = {
    "run": "wattprint.cli.run",
    "watch": "wattprint.cli.watch",
    "import": "wattprint.cli.import_files",
    "job": "wattprint.cli.job",
    "llm": "wattprint.cli.llm",
    "log": "wattprint.cli.power_log",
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
_EPILOG = (
    "`wattprint` and `estimate` are the same command. To make a profile of your own machine, "
    "measure it with `collector calibrate` and fit it with `modeller build`."
)


def main() -> None:
    if fast_path.answer(sys.argv[1:]):
        return
    from wattprint_report.command import run_program

    _refuse_bare_job([word for word in sys.argv[1:] if word != "--"])
    name = "estimate" if "estimate" in Path(sys.argv[0]).name else "wattprint"
    run_program(name, _COMMANDS, default="wattprint.cli.counts", epilog=_EPILOG)


def _refuse_bare_job(words: list[str]) -> None:
    """Point to `estimate run` if the line starts with a program and not a command."""
    import shlex
    import shutil

    from wattprint_report.terminal import note

    if words and words[0] not in _COMMANDS and shutil.which(words[0]):
        note(f"To track a program, run:\nestimate run -- {shlex.join(words)}", style="red")
        sys.exit(2)
