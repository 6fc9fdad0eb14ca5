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

    run_program("estimate", _COMMANDS, default="wattprint.cli.counts")
