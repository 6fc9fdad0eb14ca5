"""The interface of the sinks that ship with wattprint, and the table of them."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from wattprint.tracking.options import WindowOptions
from wattprint_core.errors import InputError
from wattprint_core.formats.tracked_result import Step, TrackedResult
from wattprint_core.notice import Notice
from wattprint_core.option_names import option


class NamedSink(NamedTuple):
    """A sink that a window has only if `report_to` names it. Its library has the same name."""

    entry: str
    takes_argument: bool = False
    """Whether text may follow the name and a colon, as in `tensorboard:logs`."""


# Every window imports each plain entry, and asks it whether it is wanted.
SINKS = {
    "run log": "wattprint.tracking.sinks.run_log:RunLogSink",
    "mlflow": NamedSink("wattprint.tracking.sinks.mlflow:MlflowSink"),
    "tensorboard": NamedSink("wattprint.tracking.sinks.tensorboard:TensorBoardSink", True),
    "wandb": NamedSink("wattprint.tracking.sinks.wandb:WandbSink"),
}
PLUGIN_SINK = "wattprint.tracking.sinks.plugin:PluginSink"


class BuiltInSink:
    """A place for one window's figures. An exception in any method becomes a warning.

    Other packages extend `wattprint.Sink`, which promises less.
    """

    wants_steps = False
    saves = False
    """Whether it keeps the figures of a job that may be killed. Such a sink has no thread."""
    threaded = True
    """Whether its calls come one at a time and in order, on a thread that its windows share.

    Otherwise it gets no steps, a checkpoint comes on the sampler's thread and may overlap
    `finish`, and the job waits for `finish`.
    """
    ask_for_checkpoint: Callable[[], None]
    """Given to a threaded sink. The job's thread may call it to have the figures sent at once."""

    @classmethod
    def for_window(cls, options: WindowOptions) -> "BuiltInSink | None":
        """Return a sink if this window wants one. The job waits for this, so it must be quick.

        A sink that was asked for by name finds only its own name in `options.report_to`.
        """
        raise NotImplementedError

    def observe(self) -> None:
        """Note the job's state, with no I/O.

        The job's thread calls this as a step begins and as the window ends, and the sampler's
        thread whenever it wakes.
        """

    def steps(self, steps: Sequence[Step]) -> None:
        """Take the steps that ended in one interval, which is within a few seconds."""
        for step in steps:
            self.step(step)

    def step(self, step: Step) -> None:
        """Take one step that has ended."""

    def checkpoint(self, result: TrackedResult) -> None:
        """Take the figures so far, which come once a minute."""

    def save(self, result: TrackedResult, next_s: float) -> None:
        """Keep the figures so far. The next come in `next_s` seconds, which may be under one."""

    def finish(self, result: TrackedResult) -> Notice | None:
        """Take the final result, and return any warning that should be added to it."""

    def is_stored(self, deadline_s: float) -> bool:
        """Wait, until that monotonic time, for any figures that `finish` only passed on."""
        return True

    @classmethod
    def at_exit(cls, deadline_s: float) -> None:
        """Close what this kind of threaded sink keeps between windows, by that monotonic time."""


def check_sink_names(names: Iterable[str]) -> None:
    """Raise InputError for a name in `report_to` that is unknown, or whose library is missing."""
    for name in names:
        sink_entry(name)


def sink_entry(asked: str) -> str:
    """Return the class, as `module:Name`, that serves one of the names in `report_to`."""
    from importlib.util import find_spec
    from sys import modules

    name, _, argument = asked.partition(":")
    if not isinstance(sink := SINKS.get(name), NamedSink):
        from wattprint.tracking.sinks.entry_points import installed_sinks

        if name in installed_sinks():
            return PLUGIN_SINK
        built_in = (known for known, entry in SINKS.items() if isinstance(entry, NamedSink))
        known = ", ".join(dict.fromkeys((*built_in, *installed_sinks())))
        raise _refusal(asked, f"which is no sink. Give one of {known}, or install its package.")
    if argument and not sink.takes_argument:
        raise _refusal(asked, f"but {name} takes nothing after a colon. Give only {name}.")
    # A folder that has the library's name, as W&B leaves in a project, has no origin.
    spec = getattr(modules[name], "__spec__", None) if name in modules else find_spec(name)
    if not (spec and spec.origin):
        raise _refusal(asked, f"whose library is not installed. Run `pip install {name}`.")
    return sink.entry


def _refusal(asked: str, reason: str) -> InputError:
    return InputError(f"{option('report_to')} names {asked!r:.80}, {reason}", fields=("report_to",))
