"""`estimate llm` on a local file, start to finish, beside the import of its table library."""

import os
import sys
import tempfile

from tests.benchmarks.bench_graph import timed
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
        runs = [{name: timed(line)[0] for name, line in commands.items()} for _ in range(REPEATS)]
    best_s = {name: min(run[name] for run in runs) for name in commands}
    peer_s = best_s.pop("peer")
    print(f"Starting Python and importing rich: {peer_s:.2f} s")
    for name, taken_s in best_s.items():
        print(
            f"estimate llm, {name}: {taken_s:.2f} s (limit {LIMIT_S:g}), "
            f"{taken_s / peer_s:.1f} times that (limit {LIMIT_RATIO})"
        )
    sys.exit(max(best_s.values()) > min(LIMIT_S, LIMIT_RATIO * peer_s))


if __name__ == "__main__":
    main()
