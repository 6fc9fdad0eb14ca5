"""`estimate llm` on a local file, start to finish, beside the import of its table library."""

import os
import sys
import tempfile

from tests.benchmarks.timing import misses_limits, time_in_turn
from tests.support import llms
from tests.support.commands import executable

LIMIT_S, LIMIT_RATIO, REPEATS = 0.5, 7, 7


def main():
    with tempfile.TemporaryDirectory() as folder:
        # An installed package has its bytecode, so the first run may write it.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ["PYTHONPYCACHEPREFIX"] = folder
        ours = [executable("estimate"), "llm", llms.saved(folder), "--gpu=L4"]
        ours += ["--input-tokens=500", "--output-tokens=200"]
        commands = {
            "one GPU": ours,
            "four GPUs": [*ours, "--gpu=H100,8xA100,T4"],
            "peer": [sys.executable, "-c", "import rich.console, rich.table"],
        }
        runs = time_in_turn(commands, REPEATS)
    peer = "Starting Python and importing rich"
    sys.exit(misses_limits(runs, "estimate llm", peer, LIMIT_S, LIMIT_RATIO))


if __name__ == "__main__":
    main()
