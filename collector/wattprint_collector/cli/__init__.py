"""The `collector` command. Its modules only parse and print."""

from wattprint_collector.bytecode import stop_root_writing_bytecode

stop_root_writing_bytecode()

from wattprint_report.command import VersionFlag, run_program  # noqa: E402

_COMMANDS = {
    "doctor": "wattprint_collector.cli.doctor",
    "calibrate": "wattprint_collector.cli.calibrate",
    "import": "wattprint_collector.cli.import_runs",
    "key": "wattprint_collector.cli.key",
}


def command(version: VersionFlag = False) -> None:
    """Calibrate a machine that has an energy meter, and write a signed bundle."""


def main() -> None:
    run_program("collector", _COMMANDS, default=__name__)
