"""One service's figures for one zone, fetched on a background thread with a bounded wait.

All that the thread needs is imported here. A child that was forked during an import on that thread
would hang when it imported the same module.
"""

import math
import time
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from wattprint_carbon.intensity.grid import GridResponse
from wattprint_carbon.intensity.live.cache import Fetch, FetchedSeries, GridCache
from wattprint_carbon.intensity.live.http_client import JsonClient
from wattprint_carbon.intensity.live.provider import Provider, Refused, ServiceError, Throttled
from wattprint_carbon.intensity.series import IntensitySeries, Point
from wattprint_core.notice import Notice
from wattprint_core.parsing.times import clock_text
from wattprint_core.parsing.units import DAY_S, HOUR_S, MAX_DURATION_S
from wattprint_core.threads import BackgroundThread

WAIT_S = 4.0
"""The longest that a caller waits. Only this bounds a slow name lookup or a dripping body."""
RETRY_S = 60.0
"""The pause after a failure, or after a fetch that never ends."""
HOLD_S = 3 * HOUR_S
"""How long the newest figure stands for the present, since services publish late."""

_HOLD_QUIETLY_S = 1800.0
_WRONG_SHAPE = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError)


@dataclass
class _FetchAttempt:
    """One run of the background thread. Its start is on the monotonic clock."""

    started_s: float
    thread: BackgroundThread | None = None
    failure: str | None = None

    def is_running(self) -> bool:
        return self.thread is not None and self.thread.is_alive()


class _Merged(NamedTuple):
    """This process's figures, those on disk, and the two together."""

    own: FetchedSeries
    stored: FetchedSeries
    both: FetchedSeries


class Feed:
    """The figures of one provider, from memory, the disk cache or the service.

    Threads share it without a lock, which a fork could leave held, so state is swapped whole.
    """

    def __init__(self, provider: Provider, folder: Path) -> None:
        self._provider = provider
        self._cache = GridCache(folder, provider.source.name, provider.base_url, provider.zone)
        self._fetched = nothing = FetchedSeries()
        """The figures as this process's last fetch left them."""
        self._merged = _Merged(nothing, nothing, nothing)
        self._attempt = _FetchAttempt(-math.inf)
        self._paused_until_s = 0.0
        self._caught_up_s = math.inf
        self._extended: tuple[IntensitySeries, int, IntensitySeries] | None = None

    def prefetch(self, span: tuple[float, float] | None = None) -> None:
        """Start a fetch if one is due. With no span, it reaches back over any outage."""
        now_s, attempt = time.time(), self._attempt
        start_s, end_s = span or (max(min(now_s, self._caught_up_s), now_s - DAY_S), now_s)
        if self._merged.both.covering(start_s, end_s, now_s):
            return
        recent = time.monotonic() - attempt.started_s < RETRY_S
        if recent and (attempt.is_running() or attempt.failure):
            return
        self._attempt = attempt = _FetchAttempt(time.monotonic())
        try:
            attempt.thread = BackgroundThread(lambda: self._run(attempt, start_s, end_s))
        except RuntimeError:  # the interpreter is shutting down, or has no thread to spare
            attempt.failure = "could not be asked"

    def read(self, start_s: float, end_s: float, *, wait: bool = True) -> GridResponse:
        if wait:
            self._wait_for(start_s, end_s)
        now_s, name, attempt = time.time(), self._provider.source.name, self._attempt
        fetched = self._merged.both
        if not (fetch := fetched.covering(start_s, end_s, now_s)):
            fetched = self._known()
            fetch = fetched.covering(start_s, end_s, now_s)
        series, notices = self._with_present(fetched.series, start_s, end_s, now_s)
        failure = attempt.failure
        if wait and attempt.is_running():
            failure = f"did not answer in {WAIT_S:g} s"
        newest, why_gaps = fetched.series.last_before(math.inf), ""
        if failure and not fetch:
            if series.sums(start_s, end_s + 1e-3).covered_s > 0:
                failure += ". Its cached figures are used"
            notices = (Notice("live_grid_failed", f"{name} {failure}."), *notices)
        elif fetch and fetch.refusal:
            why_gaps = f"It {fetch.refusal}."
        elif attempt.is_running():
            why_gaps = "It had not answered yet."
        elif newest and newest.end_s < end_s:
            ended = clock_text(newest.end_s)
            why_gaps = f"Its figures end at {ended}, on {newest.g_per_kwh:.0f} g/kWh."
        return GridResponse(series, notices, why_gaps)

    def _known(self) -> FetchedSeries:
        """Return this process's figures together with those that any other has stored by now."""
        own, stored, merged = self._fetched, self._cache.load(), self._merged
        if merged.own is not own or merged.stored is not stored:
            merged = self._merged = _Merged(own, stored, own.merged_with(stored))
        return merged.both

    def _wait_for(self, start_s: float, end_s: float) -> None:
        deadline_s = time.monotonic() + WAIT_S
        for _ in range(2):  # a fetch that is under way may be for another span
            if self._merged.both.covering(start_s, end_s, time.time()):
                return
            self.prefetch((start_s, end_s))
            attempt = self._attempt
            if attempt.thread:
                until_s = min(deadline_s, attempt.started_s + WAIT_S)
                attempt.thread.join(max(until_s - time.monotonic(), 0))

    def _with_present(
        self, series: IntensitySeries, start_s: float, end_s: float, now_s: float
    ) -> tuple[IntensitySeries, tuple[Notice, ...]]:
        """Carry the newest figure forward to the present, if the span needs that."""
        minute = int(now_s // 60)
        last, until_s = series.last_before(now_s), 60.0 * (minute + 2)
        if not last or start_s > until_s:
            return series, ()
        if not now_s - HOLD_S < last.end_s < min(end_s + 1, until_s):
            return series, ()
        cached = self._extended  # or each job of a service's batch would build the series anew
        if not cached or cached[:2] != (series, minute):
            present = Point(last.end_s, until_s, last.g_per_kwh, forecast=True)
            cached = self._extended = series, minute, IntensitySeries([present, *series.points])
        if now_s - last.end_s < _HOLD_QUIETLY_S:
            return cached[2], ()
        name, ended = self._provider.source.name, clock_text(last.end_s)
        text = f"{name} has no figure since {ended}. Its last one is carried forward."
        return cached[2], (Notice("live_figure_stale", text),)

    def _run(self, attempt: _FetchAttempt, start_s: float, end_s: float) -> None:
        def is_covered() -> Fetch | None:
            return self._known().covering(start_s, end_s, time.time())

        try:
            with self._cache.lease.held(is_needless=is_covered):
                now_s = time.time()
                if not is_covered():
                    self._fetch(self._known(), Fetch(*_window(start_s, end_s, now_s), now_s))
            if end_s > now_s - HOUR_S:
                self._caught_up_s = now_s
        except Throttled as error:
            attempt.failure = f"{error}, until {clock_text(error.until_s)}"
        except ServiceError as error:
            attempt.failure = str(error)
        except _WRONG_SHAPE:
            attempt.failure = "sent an answer that makes no sense"

    def _fetch(self, fetched: FetchedSeries, fetch: Fetch) -> None:
        if fetch.at_s < (until_s := max(self._paused_until_s, self._cache.paused_until_s())):
            raise Throttled(until_s)
        provider, points, refusal = self._provider, list[Point](), None
        span = fetch.start_s, fetch.end_s
        try:
            with closing(JsonClient(provider.base_url, provider.secrets)) as client:
                for request in provider.requests(*span, fetch.at_s):
                    self._cache.lease.renew()
                    try:
                        points += provider.parse(provider.ask(request, client.get), request)
                    except Refused as error:
                        refusal = refusal or str(error)
                        continue
                    # Kept at once, since the next request may hang.
                    self._fetched = replace(fetched, series=fetched.series.updated(points))
            if not points:
                raise ServiceError(refusal or "answered with no figures")
            earlier = (each for each in fetched.fetches if each.is_current(fetch.at_s))
            self._fetched = FetchedSeries(
                fetched.series.updated(points), (*earlier, replace(fetch, refusal=refusal))
            )
        except Throttled as error:
            self._paused_until_s = error.until_s
            self._cache.pause(error.until_s)
            raise
        finally:
            if points:
                self._cache.save(self._known(), time.time())
                self._known()  # so that the job's own thread need not read the file back


def _window(start_s: float, end_s: float, now_s: float) -> tuple[float, float]:
    """Widen a span, so that the next job seldom needs a request of its own."""
    start_s, step_s = max(start_s, end_s - MAX_DURATION_S), HOUR_S
    if end_s > now_s - HOLD_S:  # for a late publisher, and a job that goes on
        start_s, end_s = min(start_s, now_s - HOLD_S), max(end_s, now_s + HOLD_S)
    elif end_s < now_s - 2 * DAY_S:
        step_s = DAY_S
    return start_s // step_s * step_s, (end_s // step_s + 1) * step_s
