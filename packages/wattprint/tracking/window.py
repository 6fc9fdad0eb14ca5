"""One measurement window: its intervals, steps and result. The sampler's lock guards it."""

import os
import time
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from typing import Any

from wattprint.tracking.attribution import attribute_energy
from wattprint.tracking.context import TrackingContext
from wattprint.tracking.host_use import RankRecorder
from wattprint.tracking.interval import IntervalEnergy
from wattprint.tracking.probe import Snapshot
from wattprint.tracking.steps import Steps
from wattprint_carbon.calculator import CarbonCalculator
from wattprint_core.domains import boundary
from wattprint_core.estimate import total
from wattprint_core.formats.tracked_result import TrackedResult
from wattprint_core.notice import Notice, warning_fields
from wattprint_models.reconcile import disagreement, disagreement_notices
from wattprint_sensors.usage.process_identity import host_digest, lineage

MIN_INTERVAL_S = 1.0
GRID_PERIOD_S = 300
"""Grids publish their intensity for multiples of this, so the energy is kept at this grain."""
ALONE = 0.98
"""A job that was charged this much of the meter's reading had the machine to itself."""


class Window:
    def __init__(
        self,
        setup: TrackingContext,
        label: str,
        calculator: CarbonCalculator | None,
        log: Path | None,
        allowed_cpus: Callable[[], float],
        rank: RankRecorder | None = None,
    ) -> None:
        self.id = os.urandom(8).hex()
        self.setup, self.label, self.calculator, self.log = setup, label, calculator, log
        self.steps = Steps(setup.probe)
        self.notices = list(setup.notices)
        self.sample_error: Notice | None = None
        self.final: TrackedResult | None = None
        self.checkpointed = False
        self._allowed_cpus, self._rank = allowed_cpus, rank
        self._closed: IntervalEnergy | None = None
        self._shared_j: dict[str, float] = {}
        self._started_unix_s = time.time()
        self._marks = [(self._started_unix_s, 0.0)]
        self.started = self._since = setup.probe.snapshot()

    def advance(self, now: Snapshot) -> None:
        """End the current interval. The models bend, so they see seconds, as in calibration."""
        if now.monotonic_s - self._since.monotonic_s < MIN_INTERVAL_S:
            return
        interval, whole = self._charges(now)
        if self.setup.idle and not whole.usage.meter_j.keys() - {"gpu"}:
            return  # a slow meter's first reading must not start the window on another boundary
        self.steps.price(interval, now)
        self._closed, self._since = whole, now
        if self._rank:
            self._rank.note(whole)
        unix_s = time.time()
        if unix_s // GRID_PERIOD_S > self._marks[-1][0] // GRID_PERIOD_S:
            self._marks.append((unix_s, whole.energy_j))

    def share_with(self, older: "Window", now: Snapshot) -> None:
        """Note that `older` counted all of this window's joules that no other window has."""
        energy_j = self._charges(now)[1].energy_j
        self._shared_j[older.id] = max(energy_j - sum(self._shared_j.values()), 0.0)

    def result(
        self, now: Snapshot, status: str, older: "Window | None", exit_status: int | None = None
    ) -> TrackedResult:
        """The figures so far, without carbon. Asking changes nothing."""
        interval, whole = self._charges(now)
        estimate = total(whole.domains, inputs=whole.usage.inputs, share=whole.share)
        read = [name for name in estimate.boundary if name in whole.usage.meter_j]
        machine_j = sum(whole.usage.meter_j[name] for name in read) if read else None
        is_part = bool(
            machine_j and sum(whole.domains[n].energy_j for n in read) < ALONE * machine_j
        )
        alone = not is_part and ("gpu_shared", "") not in whole.notices if read else None
        shared_j = dict(self._shared_j)
        if older:
            shared_j[older.id] = max(estimate.energy_j - sum(shared_j.values()), 0.0)
        gaps, notices = self._findings(whole, is_part)
        pid, counters = os.getpid(), self.setup.probe.counters
        node, ancestors = lineage(pid)
        uses_model = bool(gaps) or estimate.basis != "measured"
        fields: dict[str, Any] = {
            **vars(estimate),
            "profile": whole.choice.profile.name if uses_model else None,
            **warning_fields(notices),
            "id": self.id,
            "label": self.label,
            "status": status,
            "started_unix_s": self._started_unix_s,
            "ended_unix_s": max(time.time(), self._marks[-1][0]),
            "machine": self.setup.machine,
            "host_cpus": whole.choice.host_cpus,
            "node": node,
            "host": host_digest(),
            "pid": pid,
            "ancestors": ancestors,
            "shared_j": shared_j,
            "job": self._rank.job if self._rank else None,
            "host_use": self._rank.host_use(self.setup, whole) if self._rank else None,
            "exit_status": exit_status,
            "counting": counters.counting if counters else None,
            "machine_j": machine_j,
            "alone": alone,
            "disagreement": gaps,
            "steps": self.steps.so_far(interval, now),
        }
        return TrackedResult(**fields)

    def with_carbon(self, result: TrackedResult, *, wait: bool) -> TrackedResult:
        if self.calculator is None:
            return result
        marks = [*self._marks, (result.ended_unix_s, result.energy_j)]
        timeline = [
            (start_s, end_s, max(after_j - before_j, 0.0))
            for (start_s, before_j), (end_s, after_j) in pairwise(marks)
        ]
        return self.calculator.apply(result, timeline, wait=wait)

    def _charges(self, now: Snapshot) -> tuple[IntervalEnergy, IntervalEnergy]:
        """Of the current interval, and of the whole window."""
        usage = self.setup.probe.usage(self._since, now)
        interval = attribute_energy(self.setup, usage, self._allowed_cpus(), self._closed)
        return interval, self._closed.plus(interval) if self._closed else interval

    def _findings(
        self, whole: IntervalEnergy, is_part: bool
    ) -> tuple[dict[str, float], list[Notice]]:
        """How far the profile is from the meter, and the warnings."""
        choice, notices = whole.choice, [*self.notices, *filter(None, [self.sample_error])]
        measured = {name: whole.domains[name] for name in whole.usage.meter_j}
        if not measured or any(
            whole.domains[name].basis != "measured" for name in boundary(whole.domains)
        ):
            notices += choice.notices
        notices += whole.notices.values()
        if (meter := self.setup.probe.meter) is None:
            return {}, notices
        for name in set(boundary(meter.domains)) - measured.keys():
            outcome = "a model stands in" if name != "gpu" else "the figure leaves it out"
            notices.append(
                Notice(
                    "meter_stalled",
                    f"The {name} meter did not advance in this window, so {outcome}.",
                )
            )
        if is_part:
            notices.append(
                Notice(
                    "machine_shared",
                    "The job did not have the machine to itself, so this is its part of the "
                    "meter's reading: its share of idle, and the rest by CPU time.",
                )
            )
        if not measured or choice.is_prior:
            return {}, notices
        if whole.usage.inputs["wall_s"] >= MIN_INTERVAL_S:
            notices += disagreement_notices(choice.profile.name, measured, whole.modelled)
        return disagreement(measured, whole.modelled), notices
