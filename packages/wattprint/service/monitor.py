"""This machine's running totals. It is priced as one job that holds every CPU it has."""

import logging
import os
import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from wattprint.tracking.attribution import attribute_energy
from wattprint.tracking.context import TrackingContext, open_context
from wattprint.tracking.interval import IntervalEnergy
from wattprint.tracking.probe import Probe
from wattprint.tracking.sampler import CHECKPOINT_S, INTERVAL_S
from wattprint.tracking.window import MIN_INTERVAL_S
from wattprint_carbon.calculator import CarbonCalculator
from wattprint_core.domains import boundary
from wattprint_core.estimate import Intensity
from wattprint_sensors.usage.cpu_time import machine_busy_s

_FIRST_INTERVAL_S = 0.1
_log = logging.getLogger("wattprint")


class Amounts(NamedTuple):
    energy_j: float
    low_j: float
    high_j: float
    co2e_g: float


@dataclass(frozen=True)
class Totals:
    amounts: Mapping[tuple[str, str], Amounts] = field(default_factory=dict)
    """By domain and basis. No joule is in two of them."""
    embodied_g: float | None = None
    share: float | None = None
    intensity: Intensity | None = None
    failures: int = 0
    failing: bool = False


def machine_setup(profile: str | None, host_cpus: int | None) -> TrackingContext:
    """The tracker's sensors, with the machine's CPU time for the job's, and so no counters."""
    setup = open_context(profile, host_cpus, launched=False)
    if setup.probe.counters:
        setup.probe.counters.close()
    probe = Probe(lambda _: machine_busy_s(), None, setup.probe.meter)
    return replace(setup, probe=probe, counted=None)


class Monitor:
    def __init__(self, setup: TrackingContext, calculator: CarbonCalculator) -> None:
        self.setup, self._calculator = setup, calculator
        self.totals = Totals()
        self._cpus = setup.machine.logical_cpus or os.cpu_count() or 1
        self._so_far: IntervalEnergy | None = None
        self._lock, self._stopping = threading.Lock(), threading.Event()
        self._thread = threading.Thread(target=self._run, name="wattprint-monitor", daemon=True)
        self._since = setup.probe.snapshot()

    def start(self) -> None:
        """Returns once the counters exist. A meter may need a second to move."""
        self._calculator.prefetch()
        time.sleep(MIN_INTERVAL_S if self.setup.probe.meter else _FIRST_INTERVAL_S)
        self.advance(0)
        self._thread.start()

    def close(self) -> None:
        self._stopping.set()
        if self._thread.is_alive():
            self._thread.join()
        self.setup.probe.close()

    def advance(self, least_s: float = MIN_INTERVAL_S) -> Totals:
        """End the current interval if it is that long. One that fails joins the next."""
        with self._lock:
            try:
                self._advance(least_s)
            except Exception as error:  # a sensor's fault must not end the estimates
                if not self.totals.failing:
                    _log.warning("warning: The machine's counters stand still: %s", error)
                self.totals = replace(self.totals, failures=self.totals.failures + 1, failing=True)
            return self.totals

    def _run(self) -> None:
        meter, asked_s = self.setup.probe.meter, time.monotonic()
        while not self._stopping.wait(min(meter.poll_s if meter else 1.0, 1.0)):
            self.advance(INTERVAL_S)  # its snapshot also catches a meter's wraps
            if time.monotonic() - asked_s > CHECKPOINT_S:
                asked_s = time.monotonic()
                self._calculator.prefetch()

    def _advance(self, least_s: float) -> None:
        now = self.setup.probe.snapshot()
        if now.monotonic_s - self._since.monotonic_s < least_s:
            return
        usage = self.setup.probe.usage(self._since, now)
        usage = usage._replace(busy_s=usage.inputs["cpu_s"])  # a machine has no neighbours
        interval = attribute_energy(self.setup, usage, self._cpus, self._so_far)
        so_far = self._so_far.plus(interval) if self._so_far else interval
        self.totals = _with(self.totals, interval, self._calculator)
        self._so_far, self._since = so_far, now


def _with(totals: Totals, interval: IntervalEnergy, calculator: CarbonCalculator) -> Totals:
    """Each interval is priced at its own hour, so a change in the grid revises nothing."""
    wall_s = interval.usage.inputs["wall_s"]
    figure = calculator.figure([(*calculator.span(wall_s), 1)], wait=False)
    amounts = dict(totals.amounts)
    for name in boundary(interval.domains):
        part = interval.domains[name]
        # The tracker's doubt about a shared GPU is whose joules they are, not how many.
        low_j = part.energy_j if part.basis == "measured" else part.low_j
        co2e_g, _ = calculator.emissions(part.energy_j, figure, None, interval.share)
        before = amounts.get((name, part.basis), Amounts(0, 0, 0, 0))
        more = (part.energy_j, low_j, part.high_j, max(co2e_g, 0.0))
        amounts[name, part.basis] = Amounts(*(a + b for a, b in zip(before, more, strict=True)))
    embodied_g = None
    if calculator.terms and (hardware := calculator.terms.hardware):
        embodied_g = (totals.embodied_g or 0) + hardware.share_g(wall_s, interval.share)
    return Totals(amounts, embodied_g, interval.share, figure.intensity, totals.failures)
