"""Energy meters: open the best that the machine has, or say why there is none."""

import importlib
import sys
from collections.abc import Mapping

from wattprint_core.errors import InputError, SensorError
from wattprint_sensors import sysfs
from wattprint_sensors.availability import Availability, Unavailable
from wattprint_sensors.meters import nvml
from wattprint_sensors.meters.channels import ChannelMeter
from wattprint_sensors.meters.meter import GpuMeter, Meter

# Each back end's module in `energy`, imported on demand. Each has `find(root) -> Source`.
_BACKENDS = {"powercap": "powercap", "perf": "perf_power", "hwmon": "hwmon", "pyrapl": "pyrapl"}
_AUTOMATIC = ("powercap", "perf", "hwmon")


def open_meter(backend: str = "auto") -> Meter:
    """A meter that has been seen to advance, or a `SensorError` with the cause and the fix.

    "auto" finds a meter of the processor or the machine. GPUs have their own, "nvml".
    """
    if backend == "nvml":
        return open_gpu_meter()
    if backend in _BACKENDS:
        return _open(backend)
    if backend != "auto":
        names = ", ".join(("auto", *_BACKENDS, "nvml"))
        raise InputError(f"No meter is named {backend!r}. Choose {names}.")
    reasons = []
    for name in _AUTOMATIC:
        try:
            return _open(name)
        except Unavailable as error:
            reasons.append(f"{name}: {error}".replace("\n", "\n  "))
    raise SensorError("\n".join(["No energy meter can be read on this machine.", *reasons]))


def open_gpu_meter() -> GpuMeter:
    """Open the meter of the job's GPUs. Raise `NoGpu` if it has none."""
    return nvml.open_gpu_meter()


def probe_meters() -> list[Availability]:
    """One finding for each back end. Nothing is changed."""
    return [*map(_probe, _BACKENDS), _probe_gpu()]


def combined(first: Meter, second: Meter) -> Meter:
    """Two meters of different domains, as one."""
    return _Combined(first, second)


class _Combined:
    def __init__(self, first: Meter, second: Meter) -> None:
        self._first, self._second = first, second
        self.name = f"{first.name}+{second.name}"
        self.domains = first.domains + second.domains
        self.covers: Mapping[str, str] = {**first.covers, **second.covers}
        self.poll_s = min(first.poll_s, second.poll_s)

    def read_j(self) -> dict[str, float]:
        return self._first.read_j() | self._second.read_j()

    def close(self) -> None:
        self._first.close()
        self._second.close()


def _probe_gpu() -> Availability:
    try:
        meter = open_gpu_meter()
    except Unavailable as error:
        return error.finding("nvml")
    shared = f" It is shared: {reason}." if (reason := meter.sharing()) else ""
    meter.close()
    return Availability("nvml", True, f"Measures gpu, {meter.covers['gpu']}.{shared}")


def _probe(name: str) -> Availability:
    try:
        meter = _open(name)
    except Unavailable as error:
        return error.finding(name)
    meter.close()
    notes = [f"No {domain}: {error.detail}" for domain, error in meter.left_out.items()]
    fix = next((error.fix for error in meter.left_out.values()), None)
    return Availability(
        name, True, " ".join([f"Measures {', '.join(meter.domains)}.", *notes]), fix
    )


def _open(name: str) -> ChannelMeter:
    root = sysfs.meter_root()
    if not sys.platform.startswith("linux") and root == sysfs.SYS:
        raise Unavailable("Energy meters are read on Linux only.")
    source = importlib.import_module(f"wattprint_sensors.meters.{_BACKENDS[name]}").find(root)
    # RAPL ticks every millisecond, and a tracked job must not wait long for a frozen one.
    # A tree elsewhere may be fed by another process, at its own pace.
    hurried = root == sysfs.SYS and name in _AUTOMATIC
    return ChannelMeter(name, source, patience_s=0.03 if hurried else 1.0)
