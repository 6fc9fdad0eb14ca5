"""Measuring one run: workers get ready, and then work between two readings of the meter."""

import os
import statistics
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from wattprint_collector.run.worker import WorkerSpec
from wattprint_collector.run.worker_pool import WorkerPool, WorkerSupply
from wattprint_collector.settings import Settings
from wattprint_collector.workloads.variant import Variant
from wattprint_core.errors import SensorError
from wattprint_core.option_names import option
from wattprint_core.run import FIRST, PASSES, SECOND, VARIANT, Run
from wattprint_sensors import conditions
from wattprint_sensors.meters.channels import ChannelMeter
from wattprint_sensors.meters.meter import GpuMeter, Meter
from wattprint_sensors.usage import cpu_time

_SAMPLE_S = 0.5
_READ_ATTEMPTS = 20
_PAUSE_S = 3.0
"""A gap this long between readings means that the collector was suspended, and may miss a wrap."""


@dataclass(frozen=True)
class Measurement:
    """One take of a run, with what might cast doubt on it."""

    run: Run
    steps: Mapping[str, int]
    """The number of steps that each task ran."""
    started_unix_s: float
    paused: bool = False
    gpu_shared: bool = False
    meter_failed: bool = False
    """Whether the meter stalled or jumped in mid-run, so that the run's energy is wrong."""


@dataclass(frozen=True)
class RunMeasurer:
    """The meters and CPUs with which a calibration measures its runs."""

    settings: Settings
    meter: Meter | None
    """The meter, or None if an external meter's log is joined afterwards."""
    cpus: Sequence[int]
    """The CPUs, in the order in which they are loaded."""
    between_readings: Callable[[], None] = lambda: None
    """A function to call while workers get ready, but never inside a window."""
    gpu: GpuMeter | None = None
    cpu: Meter | None = None
    workers: WorkerSupply = field(default_factory=WorkerSupply)
    """It must be closed after a variant that reuses its worker."""

    def measure(
        self, variant: Variant, events: Sequence[str], steps: Mapping[str, int]
    ) -> Measurement:
        """Run a variant. A task that is not in `steps` yet is sized by its warm-up."""
        specs = [self._spec(variant, copy, events, steps) for copy in range(variant.processes)]
        with self.workers.start(specs, variant) as pool:
            ready = pool.collect(self.settings.timeout_s, self._poll_s, self._outside_window)
            sized = {
                task.name: steps.get(task.name)
                or self._size(task.name, [reply["step_s"][index] for reply in ready])
                for index, task in enumerate(variant.tasks)
            }
            return self._window(pool, variant, sized)

    def _gpu_shared(self) -> bool:
        return bool(self.gpu and self.gpu.sharing())

    def _meter_faults(self) -> int:
        """Count the times that the processor's meter has lost energy."""
        if not isinstance(self.cpu, ChannelMeter):
            return 0
        self.cpu.confirm()
        return sum(count for fault, count in self.cpu.faults().items() if fault.loses_energy)

    @property
    def _poll_s(self) -> float:
        return min(_SAMPLE_S, self.meter.poll_s / 2) if self.meter else _SAMPLE_S

    def _read_j(self) -> Mapping[str, float]:
        if self.meter is None:
            return {}
        for _ in range(_READ_ATTEMPTS):  # one failed read should not end a calibration
            if reading := self.meter.read_j():
                break
            time.sleep(0.002)
        return reading

    def _outside_window(self) -> None:
        self._read_j()
        self.between_readings()

    def _size(self, task: str, step_s: Sequence[float]) -> int:
        return max(1, round(self.settings.window_s(task) / statistics.median(step_s)))

    def _spec(
        self, variant: Variant, copy: int, events: Sequence[str], steps: Mapping[str, int]
    ) -> WorkerSpec:
        threads, sensors = variant.threads or 0, self.settings.sensors
        return WorkerSpec(
            variant.tasks,
            tuple(not (task.external and task.name in steps) for task in variant.tasks),
            self.settings.warm_s,
            tuple(self.cpus[copy * threads : (copy + 1) * threads]),
            tuple(events),
            sensors.counters or "auto",
            sensors.counting,
            os.getpid(),
        )

    def _window(self, pool: WorkerPool, variant: Variant, steps: Mapping[str, int]) -> Measurement:
        shared_before = self._gpu_shared()
        sampler = _ConditionSampler(self.gpu)

        def meanwhile() -> None:
            self._read_j()
            sampler.sample()

        timeout_s = self.settings.timeout_s + sum(map(self.settings.window_s, steps))
        faults_before = self._meter_faults()
        start_busy_s, start_j = cpu_time.machine_busy_s(), self._read_j()
        started_unix_s, start_s = time.time(), time.perf_counter()
        pool.send({"steps": list(steps.values())})
        replies = pool.collect(timeout_s, self._poll_s, meanwhile)
        wall_s, end_j = time.perf_counter() - start_s, self._read_j()
        busy_s = cpu_time.machine_busy_s() - start_busy_s
        sampler.finish()
        meter_failed = self._meter_faults() > faults_before

        counts = [reply["features"] for reply in replies]
        features = {
            name: float(sum(count[name] for count in counts))
            for name in counts[0]
            if all(name in count for count in counts)
        }
        # A domain that stood still was not measured, which is not the same as using nothing.
        energy_j = {d: end_j[d] - start_j[d] for d in start_j if end_j.get(d, 0) > start_j[d]}
        if self.meter and not (energy_j or sampler.paused or meter_failed):
            raise SensorError(
                f"The {self.meter.name} meter stood still for a run of {wall_s:.1f} s. "
                f"Run `collector doctor`, or allow a slow meter more with {option('run_seconds')}."
            )
        known = dict(variant.conditions)
        if variant.step_features:
            known[PASSES] = passes = steps[variant.name]
            features |= {name: passes * value for name, value in variant.step_features.items()}
        run = Run(
            variant.workload,
            {"wall_s": wall_s, **features, **variant.features},
            energy_j,
            {**known, **sampler.means(), "other_cpu_s": max(busy_s - features["cpu_s"], 0.0)},
            _tags(variant),
        )
        shared = shared_before or self._gpu_shared()
        return Measurement(run, steps, started_unix_s, sampler.paused, shared, meter_failed)


class _ConditionSampler:
    """Samples of clocks and temperature in a window, and whether the collector slept in it."""

    def __init__(self, gpu: GpuMeter | None) -> None:
        self._gpu = gpu
        self.paused = False
        self._called_s = self._sampled_s = _now_s()
        self._samples: dict[str, list[float]] = {}

    def sample(self) -> None:
        self._check_in()
        if self._called_s - self._sampled_s >= _SAMPLE_S:
            self._read()

    def finish(self) -> None:
        self._check_in()
        if not self._samples:  # a reading after the work is second best
            self._read()

    def means(self) -> dict[str, float]:
        return {name: statistics.fmean(values) for name, values in self._samples.items()}

    def _check_in(self) -> None:
        before_s, self._called_s = self._called_s, _now_s()
        self.paused |= self._called_s - before_s > _PAUSE_S

    def _read(self) -> None:
        self._sampled_s = self._called_s
        clocks_hz = self._gpu.clocks_hz() if self._gpu else {}
        for name, value in (
            *((f"gpu_{clock}_hz", hertz) for clock, hertz in clocks_hz.items()),
            ("frequency_hz", conditions.frequency_hz()),
            ("temperature_c", conditions.temperature_c()),
        ):
            if value is not None:
                self._samples.setdefault(name, []).append(value)


def _now_s() -> float:
    return time.clock_gettime(time.CLOCK_BOOTTIME)  # goes on while the machine sleeps


def _tags(variant: Variant) -> dict[str, str]:
    tags = {VARIANT: variant.name, **variant.tags}
    if variant.parts:
        tags |= {FIRST: variant.tasks[0].name, SECOND: variant.tasks[1].name}
    if governor := conditions.governor():
        tags["governor"] = governor
    return tags
