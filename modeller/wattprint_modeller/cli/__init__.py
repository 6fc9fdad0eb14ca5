"""The `modeller` command. Its modules only parse and print."""

from wattprint_report.command import VersionFlag, run_program

_COMMANDS = {
    "build": "wattprint_modeller.cli.build",
    "check": "wattprint_modeller.cli.check",
    "rank": "wattprint_modeller.cli.rank",
    "additivity": "wattprint_modeller.cli.additivity",
    "ops": "wattprint_modeller.cli.ops",
    "trust": "wattprint_modeller.cli.trust",
}


def command(version: VersionFlag = False) -> None:
    """Turn signed bundles into a profile with a measured error, offline."""


def main() -> None:
    run_program("modeller", _COMMANDS, default=__name__)
