"""Running a command, and tracking it."""

from collections.abc import Sequence
from contextlib import closing

from wattprint.tracking.child_process import ChildProcess
from wattprint.tracking.context import open_context
from wattprint.tracking.launchers import find_job
from wattprint.tracking.options import WindowOptions
from wattprint.tracking.sampler import SAMPLER
from wattprint.tracking.window import Window
from wattprint_core.errors import InputError, SensorError
from wattprint_core.formats.tracked_result import TrackedResult


def run_command(
    argv: Sequence[str], options: WindowOptions, *, quiet: bool = False
) -> TrackedResult:
    """Run a command, with no shell, and return its result. Bad settings fail before it starts."""
    child, options = ChildProcess(argv, quiet=quiet), options._replace(job=find_job())
    context = open_context(
        child.usage, options.profile, options.host_cpus, has_gpus=options.has_gpus
    )
    opened: list[Window] = []

    def open_window() -> None:
        opened.append(SAMPLER.add(Window(context, options)))

    with closing(context.probe):
        try:
            code = child.run(before=lambda: SAMPLER.guarded(open_window))
        except InputError:
            for window in opened:  # nothing ran, so there is nothing to log
                SAMPLER.discard(window)
            raise
        status = "terminated" if code < 0 else "failed" if code else "completed"
        result = SAMPLER.stop(opened[0], status, code, wait=True)
    if result is None:
        raise SensorError("The command ran, but its window was lost. Run it again.")
    return result
