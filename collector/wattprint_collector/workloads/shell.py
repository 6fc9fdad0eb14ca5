"""A user's own command as a workload. A step runs it once, from start to end."""

import shlex
import subprocess
from typing import Any

from wattprint_collector.run.processes import THREAD_VARIABLES, kill_own_descendants
from wattprint_collector.workloads.variant import StepFunction


def command(line: str, threads: int | None, launch: dict[str, Any]) -> StepFunction:
    """`launch` holds keywords of `subprocess.run`: the user's folder, environment and ids."""
    if threads is not None:
        line = line.replace("{threads}", str(threads))
        limits = dict.fromkeys(THREAD_VARIABLES, str(threads))
        launch = {**launch, "env": {**launch["env"], **limits}}
    if "user" in launch:  # subprocess would enter the folder as root, whom an NFS home refuses
        line = f"cd {shlex.quote(launch['cwd'])} || exit; {line}"
        launch = {**launch, "cwd": "/"}

    def step() -> None:
        status = subprocess.call(
            line, shell=True, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, **launch
        )
        kill_own_descendants()  # what it left running would be charged to the next run
        if status:
            raise ChildProcessError(
                f"exited with status {status}" if status > 0 else f"was killed by signal {-status}"
            )

    return step
