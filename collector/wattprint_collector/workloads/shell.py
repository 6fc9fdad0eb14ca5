"""A user's own command as a workload. A step runs it once, from start to end."""

import shlex
import subprocess
from typing import Any

import psutil  # noqa: F401  (or `kill_own_descendants` would load it inside a measured window)

from wattprint_collector.workloads.variant import StepFunction, thread_limits
from wattprint_core.processes import kill_own_descendants


def command(line: str, threads: int | None, launch: dict[str, Any]) -> StepFunction:
    """Return the step. `launch` gives `subprocess` the user's folder, environment and ids."""
    if threads is not None:
        line = line.replace("{threads}", str(threads))
        launch = {**launch, "env": {**launch["env"], **thread_limits(threads)}}
    if "user" in launch:  # subprocess would enter the folder as root, whom an NFS home refuses
        line = f"cd {shlex.quote(launch['cwd'])} || exit; {line}"
        launch = {**launch, "cwd": "/"}

    def step() -> None:
        status = subprocess.call(
            line, shell=True, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, **launch
        )
        kill_own_descendants()  # what it left running would count towards the next run
        if status:
            raise ChildProcessError(
                f"exited with status {status}" if status > 0 else f"was killed by signal {-status}"
            )

    return step
