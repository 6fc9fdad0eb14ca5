"""The `estimate` command. Its modules only parse and print."""

from wattprint_report.command import run_program

_COMMANDS = {
    "run": "wattprint.cli.run",
    "profiles": "wattprint.cli.profiles",
}


def main() -> None:
    run_program("estimate", _COMMANDS, default="wattprint.cli.counts")
