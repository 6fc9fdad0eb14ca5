"""Run wattprint's commands as a user would."""

import contextlib
import importlib
import io
import json
import sys
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

_MODULES = {
    "collector": "wattprint_collector.cli",
    "modeller": "wattprint_modeller.cli",
    "estimate": "wattprint.cli",
}


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)


def cli(program, *arguments):
    """Run a command in this process, which spares each test the imports."""
    out, err, status = io.StringIO(), io.StringIO(), 0
    with (
        mock.patch.object(sys, "argv", [program, *map(str, arguments)]),
        contextlib.redirect_stdout(out),
        contextlib.redirect_stderr(err),
    ):
        try:
            importlib.import_module(_MODULES[program]).main()
        except SystemExit as stop:
            status = stop.code or 0
    return Outcome(status, out.getvalue(), err.getvalue())


def executable(program):
    """The installed script, for tests that need a real process."""
    return str(Path(sys.executable).with_name(program))
