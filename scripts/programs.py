"""Run wattprint's installed programs."""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any


def run_json(program: str, *arguments: str | Path) -> Any:
    """Return what a program prints with `--json`. A failure ends the script."""
    done = subprocess.run(
        [Path(sys.executable).with_name(program), *arguments, "--json"],
        capture_output=True,
        text=True,
    )
    if done.returncode:
        sys.exit(f"{program} {arguments[0]} failed: {done.stderr}")
    return json.loads(done.stdout)
