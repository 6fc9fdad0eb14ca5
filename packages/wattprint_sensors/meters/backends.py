"""The table of energy meters, and opening the best one that a machine has.

A new meter is a module in this folder and a line in `METERS`. The module's `open_meter()` returns a
`Meter` or raises `Unavailable`. That of a GPU returns a `GpuMeter`, and raises `NoGpu` if none of
its maker's boards is there. It lists in `BOARD_VARIABLES` any variables that choose the boards.
"""

import importlib
from contextlib import closing
from functools import cache
from types import ModuleType
from typing import Literal, NamedTuple, cast

from wattprint_core.errors import InputError, SensorError
from wattprint_sensors.availability import Availability, NoGpu, Unavailable
from wattprint_sensors.meters.meter import GpuMeter, Meter


class MeterEntry(NamedTuple):
    """A line of `METERS`. The kind "cpu" includes meters of the whole machine."""

    module: str
    kind: Literal["cpu", "gpu"]
    automatic: bool = True
    """Whether it is tried, in the table's order, when no meter is named."""


METERS = {
    "powercap": MeterEntry("powercap", "cpu"),
    "perf": MeterEntry("perf_power", "cpu"),
    "hwmon": MeterEntry("hwmon", "cpu"),
    "pyrapl": MeterEntry("pyrapl", "cpu", automatic=False),
    "nvml": MeterEntry("nvml", "gpu"),
    "amd": MeterEntry("amdgpu", "gpu"),
}


def open_meter(name: str = "auto") -> Meter:
    """Open a meter, or raise a `SensorError` with the cause and the fix.

    "auto" takes the first meter of the processor or the machine that works.
    """
    if name in METERS:
        meter: Meter = _module(name).open_meter()
        meter.name = name
        return meter
    if name != "auto":
        choices = ", ".join(("auto", *METERS))
        raise InputError(f"No meter is named {name!r}. Choose {choices}.", fields=("meter",))
    reasons = []
    for candidate in automatic_meters("cpu"):
        try:
            return open_meter(candidate)
        except Unavailable as error:
            reasons.append(f"{candidate}: {error}".replace("\n", "\n  "))
    raise SensorError("\n".join(["No energy meter can be read on this machine.", *reasons]))


def open_gpu_meter(name: str | None = None) -> GpuMeter:
    """Open the named GPU meter, or else all that have boards. Raise `NoGpu` if none has."""
    if name:
        return cast(GpuMeter, open_meter(name))
    meter, errors = open_readable_gpus()
    if errors:
        raise errors[0]
    if meter is None:
        raise NoGpu("No GPU is visible to this process.")
    return meter


def open_readable_gpus() -> tuple[GpuMeter | None, list[SensorError]]:
    """Open every maker's boards as one meter, and say why any maker's cannot be read."""
    meters, errors = [], []
    for name in automatic_meters("gpu"):
        try:
            meters.append(open_gpu_meter(name))
        except NoGpu:
            continue
        except SensorError as error:
            errors.append(error)
    if len(meters) < 2:
        return next(iter(meters), None), errors
    from wattprint_sensors.meters.summed_gpus import SummedGpus

    return SummedGpus(meters), errors


def automatic_meters(kind: Literal["cpu", "gpu"]) -> list[str]:
    """Return the names of the meters of one kind that are tried when none is named."""
    return [name for name, entry in METERS.items() if entry.kind == kind and entry.automatic]


def is_gpu_meter(name: str | None) -> bool:
    return name in METERS and METERS[name].kind == "gpu"


@cache
def board_variables() -> tuple[str, ...]:
    """Return the environment variables that choose which GPUs a process sees."""
    modules = [_module(name) for name in METERS if is_gpu_meter(name)]
    names = (name for module in modules for name in getattr(module, "BOARD_VARIABLES", ()))
    return tuple(dict.fromkeys(names))


def probe_meters() -> list[Availability]:
    """Say of each meter whether it works here, or why not. Nothing is changed."""
    findings = []
    for name in METERS:
        try:
            with closing(open_meter(name)) as meter:
                findings.append(meter.availability())
        except Unavailable as error:
            findings.append(error.availability(name))
    return findings


def combined(first: Meter, second: Meter) -> Meter:
    """Return one meter that reads two, whose domains differ."""
    return _CombinedMeter(first, second)


class _CombinedMeter(Meter):
    """Two meters that are read and closed together."""

    def __init__(self, first: Meter, second: Meter) -> None:
        self._first, self._second = first, second
        self.name = f"{first.name}+{second.name}"
        self.covers = {**first.covers, **second.covers}
        self.poll_s = min(first.poll_s, second.poll_s)
        self.may_be_simulated = first.may_be_simulated or second.may_be_simulated

    def read_j(self) -> dict[str, float]:
        readings = self._first.read_j() | self._second.read_j()
        self.poll_s = min(self._first.poll_s, self._second.poll_s)
        return readings

    def close(self) -> None:
        self._first.close()
        self._second.close()


def _module(name: str) -> ModuleType:
    return importlib.import_module(f"wattprint_sensors.meters.{METERS[name].module}")
