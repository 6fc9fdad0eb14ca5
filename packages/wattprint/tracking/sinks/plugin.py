"""Sinks from other packages: the class that they extend, and the sink that runs them."""

# These two cannot be imported once the program has begun to exit, which a short script may do
# while the sink's thread is still importing a package's libraries.
import concurrent.futures.process
import concurrent.futures.thread  # noqa: F401
from collections.abc import Mapping, Sequence

from wattprint.tracking.options import WindowOptions
from wattprint.tracking.sinks.entry_points import installed_sinks
from wattprint.tracking.sinks.sink import BuiltInSink
from wattprint_core.errors import InputError
from wattprint_core.formats.tracked_result import Step, TrackedResult


class Sink:
    """A place for a tracked job's figures, which a package offers in the group `wattprint.sinks`.

    One is made for each window whose `report_to` has the entry point's name. It is made and called
    on a background thread, one call at a time, and an exception becomes a warning of the result.
    """

    def __init__(self, label: str, tags: Mapping[str, str], argument: str) -> None:
        self.label, self.tags = label, tags
        self.argument = argument
        """The text after the colon in `report_to="name:text"`, which is empty without one."""

    def step(self, step: Step) -> None:
        """Take a step, within a few seconds of its end."""

    def checkpoint(self, result: TrackedResult) -> None:
        """Take the figures so far, which come once a minute."""

    def finish(self, result: TrackedResult) -> None:
        """Take the final result, and return once it is stored. No call follows this one."""


class PluginSink(BuiltInSink):
    """Another package's sink. It is imported on the sink's thread, so the job does not wait."""

    wants_steps = True

    def __init__(self, options: WindowOptions) -> None:
        self._options = options
        self._made: Sink | None = None

    @classmethod
    def for_window(cls, options: WindowOptions) -> "PluginSink":
        return cls(options)

    def steps(self, steps: Sequence[Step]) -> None:
        """Pass on every step, also after one that the sink refuses."""
        sink, first_error = self._sink(), None
        for step in steps:
            try:
                sink.step(step)
            except Exception as error:
                first_error = first_error or error
        if first_error:
            raise first_error

    def checkpoint(self, result: TrackedResult) -> None:
        self._sink().checkpoint(result)

    def finish(self, result: TrackedResult) -> None:
        self._sink().finish(result)

    def _sink(self) -> Sink:
        if self._made is None:
            name, _, argument = self._options.report_to[0].partition(":")
            entry = installed_sinks()[name]
            kind = entry.load()
            if not (isinstance(kind, type) and issubclass(kind, Sink)):
                raise InputError(f"its entry point, {entry.value}, must extend wattprint.Sink.")
            self._made = kind(self._options.label, dict(self._options.tags), argument)
        return self._made
