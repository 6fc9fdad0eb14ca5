"""`wattprint.track()` and the tracker that it returns. Nothing here raises into the job."""

import sys
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar, overload

from wattprint.tracking.options import PathLike, TrackOptions, WindowOptions
from wattprint.tracking.program_exit import status_of
from wattprint.tracking.sampler import SAMPLER
from wattprint.tracking.window import Window
from wattprint_carbon.options import CarbonKeywords
from wattprint_core.estimate import Estimate
from wattprint_core.formats.tracked_result import TrackedResult
from wattprint_core.job_errors import reraise_if_the_jobs
from wattprint_core.notice import Notice
from wattprint_core.threads import runner
from wattprint_models.host_options import KEYWORDS as HOST_KEYWORDS

if TYPE_CHECKING:
    from typing_extensions import Unpack

T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])


@overload
def track(label: F) -> F: ...
@overload
def track(
    label: str = "",
    *,
    profile: PathLike | None = None,
    log: bool | PathLike = True,
    host_cpus: int | None = None,
    idle_watts: float | str | None = None,
    full_watts: float | str | None = None,
    boundary: str | None = None,
    job: str | None = None,
    tags: Mapping[str, object] | None = None,
    report_to: str | Sequence[str] | None = None,
    **carbon: "Unpack[CarbonKeywords]",
) -> "Tracker": ...
def track(
    label: Any = "",
    *,
    profile: PathLike | None = None,
    log: bool | PathLike = True,
    host_cpus: int | None = None,
    idle_watts: float | str | None = None,
    full_watts: float | str | None = None,
    boundary: str | None = None,
    job: str | None = None,
    tags: Mapping[str, object] | None = None,
    report_to: str | Sequence[str] | None = None,
    **carbon: Any,
) -> Any:
    """Track the energy and carbon of this process, its threads and its children.

    Use it in a `with` block, as a decorator, or with `start()` and `stop()`; then read `result`.
    `profile` forces a profile, `log` is the run log's path or False for none, and `host_cpus` is
    the size of a virtual machine's host. `idle_watts` and `full_watts` are the host's own power at
    the wall, and `boundary="wall"` extends a figure of the processor to the wall. Processes with
    the same `job` are merged in reports; under SLURM, Ray, torchrun or Open MPI they have one
    already. Reports group and filter by `tags`, and `report_to` names experiment trackers, such as
    "mlflow". A setting that cannot be used becomes one of the result's warnings.
    """
    if unknown := carbon.keys() - CarbonKeywords.__optional_keys__:
        raise TypeError(f"track() got an unexpected keyword argument {min(unknown)!r}")
    name = "" if label is None or callable(label) else str(label)
    host = dict(zip(HOST_KEYWORDS, (host_cpus, idle_watts, full_watts, boundary), strict=True))
    tracker = Tracker(TrackOptions(name, profile, log, host, carbon, job, tags, report_to))
    return tracker(label) if callable(label) else tracker


class Tracker:
    """The handle of a tracked job. It has one window at a time, and can be started again."""

    def __init__(self, options: TrackOptions) -> None:
        self._options = options
        self._resolved: WindowOptions | None = None
        self._window: Window | None = None
        self._entered = 0
        self._calls: dict[Hashable, tuple[Window, ...]] = {}
        """The windows of a decorated function's calls, by the thread or task that made each."""

    @property
    def result(self) -> TrackedResult | None:
        """The final figures once stopped, and those so far while running."""
        window = self._window
        return (_quietly(SAMPLER.so_far, window) or window.final) if window else None

    def start(self) -> "Tracker":
        """Start a window. While one is running, this does nothing."""
        _quietly(SAMPLER.guarded, partial(self._start, in_block=False))
        return self

    def stop(self, status: str = "completed") -> TrackedResult | None:
        """End the window and log its result. Another call returns the same result."""
        window = self._window
        return (_quietly(SAMPLER.stop, window, status) or window.final) if window else None

    def step(self, name: str = "step") -> "RunningStep":
        """Start a step, such as an epoch. It lasts until the next, or as its `with` block does."""
        return RunningStep(self._callers_window(), name)

    def count(self, n: float = 1, unit: str = "item") -> None:
        """Count units of work, such as tokens, in the window and its steps, from any thread."""
        if window := self._callers_window():
            window.counts.add(n, unit)

    def forecast(self, total_steps: int) -> Estimate | None:
        """Return the whole run's figures if it takes this many steps, once three have ended."""
        from wattprint.tracking.forecast import forecast

        return _while_open(self._window, lambda window: forecast(window, total_steps))

    def __enter__(self) -> "Tracker":
        self._entered += 1
        _quietly(SAMPLER.guarded, self._start)
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._entered -= 1
        if not self._entered:
            self.stop(status_of(error))

    async def __aenter__(self) -> "Tracker":
        return self.__enter__()

    async def __aexit__(self, *exception: Any) -> None:
        self.__exit__(*exception)

    def __call__(self, function: F) -> F:
        """Track each call in a window of its own. `result` is that of the latest."""
        from wattprint.tracking.decorator import wrapped

        label = self._options.label or getattr(function, "__qualname__", "")
        return wrapped(function, partial(self._tracker_for_call, label))

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the options without the window, which stays with this process."""
        return Tracker, (self._options,)

    def __repr__(self) -> str:
        result = self.result
        state = (
            f"{result.energy_j:.3g} J, {result.basis}, {result.status}" if result else "no result"
        )
        return f"<wattprint.track({self._options.label!r}): {state}>"

    def _tracker_for_call(self, label: str) -> "Tracker":
        call = Tracker(self._options._replace(label=label))
        call._resolved = self._resolved and self._resolved._replace(label=label)
        _quietly(SAMPLER.guarded, call._start)
        self._resolved = call._resolved and call._resolved._replace(label=self._options.label)
        self._window = call._window
        _quietly(SAMPLER.guarded, partial(self._note_call, call._window))
        return call

    def _note_call(self, window: Window | None) -> None:
        calls = {own: tuple(w for w in its if not w.final) for own, its in self._calls.items()}
        calls[runner()] = (*calls.get(runner(), ()), *filter(None, [window]))
        self._calls = {own: its for own, its in calls.items() if its}

    def _callers_window(self) -> Window | None:
        """Return the window of the decorated call that is running here, or else the latest."""
        for window in reversed(self._calls.get(runner(), ())) if self._calls else ():
            if window.final is None:
                return window
        return self._window

    def _start(self, in_block: bool = True) -> None:
        if self._window and SAMPLER.is_open(self._window):
            return
        self._window = None
        options = self._resolved = self._resolved or self._options.resolve()
        try:
            context = SAMPLER.process_context(options)
        except Exception as error:
            reraise_if_the_jobs(error)
            context = SAMPLER.process_context(options._replace(profile=None))
            notice = Notice("defaults_used", f"This machine's defaults were used. {error}")
            options = options._replace(notices=(*options.notices, notice))
        self._window = SAMPLER.add(Window(context, options), save_first=True)
        if options.log and not in_block:
            SAMPLER.program_exit.wrap_exit()


class RunningStep:
    """A step that has begun. `stop()` ends it, and so does the end of its `with` block."""

    def __init__(self, window: Window | None, name: str) -> None:
        self._window = window
        self._step = _while_open(window, lambda window: window.begin_step(str(name)))

    def count(self, n: float = 1, unit: str = "item") -> None:
        """Count units as the tracker's `count` does: in the window and all its open steps."""
        if self._window:
            self._window.counts.add(n, unit)

    def stop(self) -> None:
        if (step := self._step) and self._window and (steps := self._window.steps):
            _while_open(self._window, lambda _: steps.end(step))

    def __enter__(self) -> "RunningStep":
        if self._step:
            self._step.in_block = True
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()


def _while_open(window: Window | None, action: Callable[[Window], T]) -> T | None:
    return _quietly(SAMPLER.while_open, window, partial(action, window)) if window else None


def _quietly(action: Callable[..., T], *arguments: object) -> T | None:
    """Call `action`. A fault must not end the job, so the `wattprint` logger gets it as INFO."""
    if sys.is_finalizing():  # In a late `__del__`, no thread starts, and none gives back a lock.
        return None
    try:
        return action(*arguments)
    except Exception as error:
        reraise_if_the_jobs(error)
        import logging

        logging.getLogger("wattprint").info("Tracking failed", exc_info=True)
        return None
