"""Running a command, and tracking it."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path

from wattprint.tracking.child_process import ChildProcess
from wattprint.tracking.context import open_context
from wattprint.tracking.launchers import find_job
from wattprint.tracking.options import WindowOptions
from wattprint.tracking.sampler import SAMPLER
from wattprint.tracking.window import Window
from wattprint_core.errors import InputError, SensorError
from wattprint_core.formats.tracked_result import TrackedResult


class ResultLost(SensorError):
    """The error for a command that ran, but whose figures could not be worked out."""

    def __init__(self, exit_status: int, cause: object) -> None:
        super().__init__(f"The command ran, but its figures were lost: {cause!r}. Run it again.")
        self.exit_status = exit_status


def run_command(
    argv: Sequence[str],
    options: WindowOptions,
    *,
    one_of_many: bool = False,
    hand_over: bool = False,
    folder: Path | None = None,
    environment: Mapping[str, str] | None = None,
) -> TrackedResult:
    """Run a command, with no shell, and return its result. Bad settings fail before it starts."""
    options = options._replace(job=find_job())
    child = ChildProcess(argv, one_of_many=one_of_many, folder=folder, environment=environment)
    with closing(child):
        context = open_context(
            child.usage, options.profile, options.host, has_gpus=options.has_gpus
        )
        with closing(context.probe):
            child.prepare()
            window = SAMPLER.guarded(lambda: SAMPLER.add(Window(context, options)))
            try:
                code = child.run(hand_over=hand_over)
            except InputError:  # nothing ran, so there is nothing to log
                SAMPLER.discard(window)
                raise
            status = "terminated" if code < 0 else "failed" if code else "completed"
            try:
                result = SAMPLER.stop(window, status, code, wait=True)
            except Exception as error:
                raise ResultLost(code, error) from error
    if result is None:
        raise ResultLost(code, "its window had ended")
    return result
