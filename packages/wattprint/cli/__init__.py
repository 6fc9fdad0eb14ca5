"""The `estimate` command. Its modules only parse and print."""

from wattprint_report.command import run_program

_COMMANDS = {
    "run": "wattprint.cli.run",
    "report": "wattprint.cli.report",
    "compare": "wattprint.cli.compare",
    "profiles": "wattprint.cli.profiles",
    "grid": "wattprint.cli.grid",
    "when": "wattprint.cli.when",
    "where": "wattprint.cli.where",
}


def main() -> None:
    run_program("estimate", _COMMANDS, default="wattprint.cli.counts")
