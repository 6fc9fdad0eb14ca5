"""Tracking a command."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from wattprint.tracking.child_process import ChildProcess
from wattprint.tracking.context import open_context
from wattprint.tracking.host_use import RankRecorder
from wattprint.tracking.launchers import find_job
from wattprint.tracking.sampler import SAMPLER
from wattprint.tracking.window import Window
from wattprint_carbon.calculator import CarbonCalculator
from wattprint_carbon.options import CarbonOptions
from wattprint_core.errors import InputError, SensorError
from wattprint_core.formats.tracked_result import TrackedResult
from wattprint_sensors.usage.cpu_limits import allowed_cpus


def run_command(
    argv: Sequence[str],
    *,
    label: str,
    profile: str | None,
    host_cpus: int | None,
    carbon: CarbonOptions,
    log: Path | None,
    quiet: bool = False,
) -> TrackedResult:
    """Run a command, with no shell, and return its result. Bad settings fail before it starts."""
    calculator, child = CarbonCalculator(carbon), ChildProcess(argv, quiet=quiet)
    setup = open_context(profile, host_cpus, launched=True)
    rank = RankRecorder(job, lambda: child.cpu_ids) if (job := find_job()) else None
    opened: list[Window] = []

    def cpus() -> float:
        allowed = allowed_cpus().cpus
        return min(allowed, child.affinity_cpus() or allowed)

    def open_window() -> None:
        calculator.prefetch()
        opened.append(Window(setup, label, calculator, log, cpus, rank))
        SAMPLER.guarded(lambda: SAMPLER.add(opened[0], catch_sigterm=False))

    with closing(setup.probe):
        try:
            code = child.run(before=open_window)
        except InputError:
            for window in opened:  # nothing ran, so there is nothing to log
                window.log = None
                SAMPLER.stop(window, "failed")
            raise
        status = "terminated" if code < 0 else "failed" if code else "completed"
        result = SAMPLER.stop(opened[0], status, code, wait=True)
    if result is None:
        raise SensorError("The command ran, but its window was lost. Run it again.")
    return result
