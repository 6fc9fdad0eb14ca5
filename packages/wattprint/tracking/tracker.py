"""`wattprint.track()`. Nothing here raises into the job or prints."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from types import TracebackType
from typing import TYPE_CHECKING, Any, TypeVar, overload

from wattprint.tracking.host_use import RankRecorder
from wattprint.tracking.options import PathLike, ResolvedOptions, TrackOptions, resolve
from wattprint.tracking.sampler import SAMPLER
from wattprint.tracking.steps import OpenStep
from wattprint.tracking.window import Window
from wattprint_carbon.options import CarbonKeywords
from wattprint_core.errors import WattprintError
from wattprint_core.estimate import Estimate
from wattprint_core.formats.tracked_result import TrackedResult
from wattprint_core.notice import Notice
from wattprint_sensors.usage.cpu_limits import allowed_cpus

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
    job: str | None = None,
    **carbon: "Unpack[CarbonKeywords]",
) -> "Tracker": ...
def track(
    label: Any = "",
    *,
    profile: PathLike | None = None,
    log: bool | PathLike = True,
    host_cpus: int | None = None,
    job: str | None = None,
    **carbon: Any,
) -> Any:
    """Track the energy and carbon of this process, its threads and its children.

    Use it in a `with` block, as a decorator, or with `start()` and `stop()`; then read `result`.
    `profile` forces a profile, `log` is the run log's path or False for none, and `host_cpus` is
    the size of a virtual machine's host. Processes with the same `job` are merged in reports; under
    SLURM, Ray, torchrun or Open MPI they have one already. A setting that cannot be used becomes
    one of the result's warnings.
    """
    if unknown := carbon.keys() - CarbonKeywords.__optional_keys__:
        raise TypeError(f"track() got an unexpected keyword argument {min(unknown)!r}")
    name = "" if label is None or callable(label) else str(label)
    tracker = Tracker(TrackOptions(name, profile, log, host_cpus, carbon, job))
    return tracker(label) if callable(label) else tracker


class Tracker:
    def __init__(self, request: TrackOptions) -> None:
        self._request = request
        self._resolved: ResolvedOptions | None = None
        self._window: Window | None = None
        self._warm_up_j: float | None = None
        self._entered = 0

    @property
    def result(self) -> TrackedResult | None:
        """The final figures once stopped, and those so far while running."""
        if self._window is None:
            return None
        window = self._window
        so_far = self._while_open(lambda: window.with_carbon(SAMPLER.peek(window), wait=False))
        return so_far or window.final

    def start(self) -> "Tracker":
        """Start a window. While one is running, this does nothing."""
        _quietly(lambda: SAMPLER.guarded(self._start))
        return self

    def stop(self, status: str = "completed") -> TrackedResult | None:
        """End the window and log its result. Another call returns the same result."""
        window = self._window
        return _quietly(lambda: SAMPLER.stop(window, status)) if window else None

    def step(self, name: str = "step") -> "RunningStep":
        """Start a step, such as an epoch. It lasts until the next, or as its `with` block does."""
        return RunningStep(self, self._while_open(partial(self._begin, name)))

    def forecast(self, total_steps: int) -> Estimate | None:
        """The whole run's figures if it takes this many steps. None until three have ended."""
        return self._while_open(partial(self._forecast, total_steps))

    def __enter__(self) -> "Tracker":
        self._entered += 1
        return self.start()

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        self._entered -= 1
        if not self._entered:
            clean = error is None or (isinstance(error, SystemExit) and not error.code)
            self.stop("completed" if clean or isinstance(error, GeneratorExit) else "failed")

    async def __aenter__(self) -> "Tracker":
        return self.__enter__()

    async def __aexit__(self, *exception: Any) -> None:
        self.__exit__(*exception)

    def __call__(self, function: F) -> F:
        """Track each call in a window of its own. `result` is that of the latest."""
        from wattprint.tracking.decorator import wrapped

        label = self._request.label or getattr(function, "__qualname__", "")
        return wrapped(function, partial(self._tracker_for_call, label))

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process gets the settings, not the window."""
        return Tracker, (self._request,)

    def __repr__(self) -> str:
        result = self.result
        state = (
            f"{result.energy_j:.3g} J, {result.basis}, {result.status}" if result else "no result"
        )
        return f"<wattprint.track({self._request.label!r}): {state}>"

    def _tracker_for_call(self, label: str) -> "Tracker":
        call = Tracker(replace(self._request, label=label))
        call._resolved = self._resolved
        call.start()
        self._resolved, self._window, self._warm_up_j = call._resolved, call._window, None
        return call

    def _start(self) -> None:
        if self._window and SAMPLER.is_open(self._window):
            return
        self._window = self._warm_up_j = None
        resolved = self._resolved = self._resolved or resolve(self._request)
        notices = list(resolved.notices)
        if resolved.calculator:
            resolved.calculator.prefetch()
        try:
            setup = SAMPLER.setup(resolved.profile, self._request.host_cpus)
        except WattprintError as error:
            setup = SAMPLER.setup(None, None)
            notices.append(Notice("defaults_used", f"This machine's defaults were used. {error}"))
        label, rank = self._request.label, RankRecorder(resolved.job) if resolved.job else None
        window = Window(setup, label, resolved.calculator, resolved.log, _allowed_cpus, rank)
        window.notices += notices
        self._window = SAMPLER.add(window)

    def _while_open(self, action: Callable[[], T]) -> T | None:
        window = self._window
        if window is None:
            return None
        return _quietly(
            lambda: SAMPLER.guarded(lambda: action() if SAMPLER.is_open(window) else None)
        )

    def _begin(self, name: str) -> OpenStep | None:
        if self._window is None:
            return None
        step = self._window.steps.begin(
            str(name), self._window.setup.probe.snapshot(thorough=False)
        )
        self._note_warm_up()
        return step

    def _end(self, step: OpenStep) -> None:
        if self._window:
            self._window.steps.end(step, self._window.setup.probe.snapshot(thorough=False))
            self._note_warm_up()

    def _note_warm_up(self) -> None:
        if self._warm_up_j is None and self._window and self._window.steps.pace.count:
            self._warm_up_j = SAMPLER.peek(self._window).energy_j

    def _forecast(self, total_steps: int) -> Estimate | None:
        from wattprint.tracking.forecast import MIN_STEPS, forecast

        window = self._window
        if window is None or self._warm_up_j is None or window.steps.pace.count < MIN_STEPS:
            return None
        whole = forecast(
            SAMPLER.peek(window),
            self._warm_up_j,
            window.steps.pace,
            window.started.monotonic_s,
            total_steps,
        )
        return window.calculator.apply(whole, wait=False) if window.calculator else whole


class RunningStep:
    def __init__(self, tracker: Tracker, step: OpenStep | None) -> None:
        self._tracker, self._step = tracker, step

    def stop(self) -> None:
        if self._step:
            self._tracker._while_open(partial(self._tracker._end, self._step))

    def __enter__(self) -> "RunningStep":
        if self._step:
            self._step.held = True
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()


def _allowed_cpus() -> float:
    return allowed_cpus().cpus


def _quietly(action: Callable[[], T]) -> T | None:
    """A fault in tracking must not end a job. It goes to the `wattprint` logger, at level INFO."""
    try:
        return action()
    except Exception:
        import logging

        logging.getLogger("wattprint").info("Tracking failed", exc_info=True)
        return None
