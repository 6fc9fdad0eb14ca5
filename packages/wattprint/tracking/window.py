"""A measurement window: one source's intervals and steps from a start to a stop, and its result."""

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING

from wattprint.tracking.attribution import as_reported, attribute_energy
from wattprint.tracking.context import TrackingContext
from wattprint.tracking.energy_timeline import EnergyTimeline
from wattprint.tracking.hardware_fields import hardware_fields
from wattprint.tracking.interval import MIN_INTERVAL_S, IntervalEnergy
from wattprint.tracking.options import WindowOptions
from wattprint.tracking.probe import Snapshot
from wattprint.tracking.sinks.dispatch import WindowSinks
from wattprint.tracking.steps import OpenStep, Steps, with_carbon_of, with_unit_costs
from wattprint.tracking.unit_counts import UnitCounts
from wattprint_core.domains import boundary
from wattprint_core.errors import WattprintError
from wattprint_core.estimate import Basis, total
from wattprint_core.formats.tracked_result import Step, TrackedResult
from wattprint_core.metrics import unit_costs
from wattprint_core.notice import Notice
from wattprint_core.threads import runner, thread_id
from wattprint_models.whole_machine import watts_notices
from wattprint_sensors.usage.process_identity import host_digest

if TYPE_CHECKING:
    from wattprint.tracking.host_use import RankRecorder


class Window:
    """The running totals of one window. The sampler's lock guards them."""

    def __init__(self, context: TrackingContext, options: WindowOptions) -> None:
        self.id = os.urandom(8).hex()
        self.context, self.options = context, options
        self._identity = context.probe.source.identity()
        # Windows with the same key put the same work in the same log.
        self.overlap_key = (options.log, self._identity) if options.log else None
        self.steps: Steps | None = None
        self.counts, self._opener = UnitCounts(), (thread_id(), runner())
        self.sample_error: Notice | None = None
        self.final: TrackedResult | None = None
        self._rank: RankRecorder | None = None
        if options.job:
            from wattprint.tracking import host_use

            self._rank = host_use.RankRecorder(context, options.reserved_cpus)
        if options.calculator:
            options.calculator.prefetch()
        self.sinks = WindowSinks(options)
        self._closed: IntervalEnergy | None = None
        self._allowed_cpus = 0.0
        self._shared_j: dict[str, float] = {}
        self._timeline = EnergyTimeline()
        self._since = context.probe.snapshot()

    def save_and_restart(self, older: "Window | None", next_s: float) -> None:
        """Save a window that has just opened, and start it again without the time that took."""
        result = self.result(self.context.probe.snapshot(confirm=False), "running", older)
        self.sinks.save(self.with_carbon(result, wait=False), next_s)
        self._timeline = EnergyTimeline()
        self._since = self.context.probe.snapshot()

    def advance(self, now: Snapshot) -> None:
        """End the current interval, and add it to the totals.

        A model is applied to each short interval, since it is not linear in load and was fitted
        on runs of seconds.
        """
        if now.monotonic_s - self._since.monotonic_s < MIN_INTERVAL_S:
            return
        interval, whole = self._energies(now)
        if self.context.meters and self.context.meters.awaits_first_reading(whole):
            return  # a slow meter must not make the window start on another boundary
        if self.steps:
            self._close_steps(self.steps, interval, now)
        self._closed, self._since, whole = whole, now, as_reported(self.context, whole)
        if self._rank:
            self._rank.record(whole)
        self._timeline.note(whole.energy_j)

    def begin_step(self, name: str) -> OpenStep:
        self.sinks.observe()
        if self.steps is None:
            probe, for_sinks = self.context.probe, self.sinks.wants_steps
            self.steps = Steps(probe, self.counts, self.energy_j, self._opener, for_sinks)
        return self.steps.begin(name)

    def send_last_steps(self, now: Snapshot) -> None:
        """End the steps that are open, and queue those that the sinks have not had yet."""
        if self.steps and self.sinks.wants_steps:
            self._close_steps(self.steps, self._energies(now)[0], now, last=True)
        if self.steps:
            self.steps.discard_open()

    def energy_j(self, now: Snapshot) -> float:
        return as_reported(self.context, self._energies(now)[1]).energy_j

    def share_with(self, older: "Window", now: Snapshot) -> None:
        """Note that `older` counted all of this window's joules that no other window has."""
        self._shared_j = self._shared_with(older, self.energy_j(now))

    def result(
        self,
        now: Snapshot,
        status: str,
        older: "Window | None",
        exit_status: int | None = None,
        *,
        with_steps: bool = True,
    ) -> TrackedResult:
        """Return the figures so far, without carbon. Asking changes nothing."""
        context, (interval, whole) = self.context, self._energies(now)
        metered, about_meters = context.meters.findings(whole) if context.meters else ({}, [])
        read, whole = whole.domains, as_reported(context, whole)
        if metered and boundary(whole.domains) != boundary(read):
            metered.pop("machine_j", None)  # no meter read the boundary of this result
        steps: tuple[Step, ...] = ()
        if self.steps and with_steps:
            steps = self.steps.so_far(as_reported(context, interval), now)
        bases = {whole.domains[name].basis for name in boundary(whole.domains)}
        is_modelled = bases != {"measured"}
        host_watts = whole.match.host_watts if is_modelled else None
        notices = [
            *context.notices,
            *self.options.notices,
            *context.probe.source.notices(),
            *filter(None, (self.sample_error, self.counts.notice)),
            *(whole.match.notices if is_modelled else []),
            *whole.notices.values(),
            *about_meters,
            *(watts_notices(read, whole.prior) if host_watts else ()),
            *self.sinks.notices(),
        ]
        profile = whole.match.profile.name if is_modelled or metered.get("disagreement") else None
        estimate = total(
            whole.domains,
            inputs=whole.usage.inputs,
            share=whole.share,
            profile=profile,
            notices=notices,
        )
        given_counts = self.options.calculator.given_counts if self.options.calculator else {}
        (started_unix_s, ended_unix_s), uptime_s = self._timeline.spans()
        return TrackedResult(
            *vars(estimate).values(),
            id=self.id,
            label=self.options.label,
            status=status,
            started_unix_s=started_unix_s,
            ended_unix_s=ended_unix_s,
            uptime_s=uptime_s,
            machine=context.machine,
            host_cpus=whole.match.host_cpus,
            host_watts=host_watts,
            node=self._identity.node,
            host=host_digest(),
            pid=self._identity.pid,
            ancestors=self._identity.ancestors,
            shared_j=self._shared_with(older, estimate.energy_j) if older else dict(self._shared_j),
            job=self.options.job,
            host_use=self._rank.host_use(whole) if self._rank else None,
            exit_status=exit_status,
            counting=context.probe.counters.counting if context.probe.counters else None,
            steps=self._as_given(steps, estimate.basis) if steps else (),
            origin="watched" if context.probe.source.is_watched else "tracked",
            tags=dict(self.options.tags),
            per_unit=unit_costs(estimate, None, self.counts.totals() | given_counts),
            **metered | hardware_fields(context, whole, self._allowed_cpus),
        )

    def with_carbon(self, result: TrackedResult, *, wait: bool) -> TrackedResult:
        """Add the carbon, by when the energy was used. `wait` lets a live grid take seconds."""
        if self.options.calculator is None:
            return result
        timeline = self._timeline.periods(result.ended_unix_s, result.energy_j)
        try:
            result = self.options.calculator.apply(result, timeline, wait=wait)
        except WattprintError as error:
            return result.with_notices(Notice("carbon_missing", f"No carbon figure. {error}"))
        if not result.steps:
            return result
        return result.with_fields({"steps": with_carbon_of(result, result.steps)})

    def _close_steps(
        self, steps: Steps, interval: IntervalEnergy, now: Snapshot, *, last: bool = False
    ) -> None:
        """Give the steps their parts of an interval, and queue those that ended for the sinks."""
        if ended := steps.close_interval(as_reported(self.context, interval), now, last=last):
            so_far = self.result(now, "running", None, with_steps=False)
            so_far = self.with_carbon(so_far, wait=False)
            self.sinks.steps(with_carbon_of(so_far, self._as_given(ended, so_far.basis)))

    def _energies(self, now: Snapshot) -> tuple[IntervalEnergy, IntervalEnergy]:
        """Return the energy of the current interval, and that of the whole window."""
        probe = self.context.probe
        cpus = self._allowed_cpus = probe.source.allowed_cpus()
        cpus = min(cpus, self.options.reserved_cpus or cpus)
        interval = attribute_energy(self.context, probe.usage(self._since, now), cpus, self._closed)
        return interval, self._closed.plus(interval) if self._closed else interval

    def _as_given(self, steps: Iterable[Step], basis: Basis) -> tuple[Step, ...]:
        """Give steps the window's basis, and bounds that allow for a meter's lag."""
        meters = self.context.meters
        lagged = map(meters.with_lag, steps) if meters else steps
        return tuple(with_unit_costs(step, basis=basis) for step in lagged)

    def _shared_with(self, older: "Window", energy_j: float) -> dict[str, float]:
        rest_j = max(energy_j - sum(self._shared_j.values()), 0.0)
        return self._shared_j | {older.id: rest_j}
