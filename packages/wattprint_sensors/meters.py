"""Energy meters: open the best that the machine has, or say why there is none."""

import importlib
import sys
from collections.abc import Mapping
from typing import Protocol

from wattprint_core.errors import InputError, SensorError
from wattprint_sensors import sysfs
from wattprint_sensors.energy.channels import ChannelMeter
from wattprint_sensors.finding import Finding, Unavailable

# Each back end's module in `energy`, imported on demand. Each has `find(root) -> Source`.
_BACKENDS = {"powercap": "powercap", "perf": "perf_power", "hwmon": "hwmon", "pyrapl": "pyrapl"}
_AUTOMATIC = ("powercap", "perf", "hwmon")


class Meter(Protocol):
    name: str
    domains: tuple[str, ...]
    """They may overlap: `wattprint_core.domains.boundary` says which to add."""
    covers: Mapping[str, str]
    """By domain, in words."""
    poll_s: float
    """Read at least this often, or a wrap may be missed."""

    def read_j(self) -> dict[str, float]:
        """Joules since opening, from any thread. A domain that cannot be read is absent."""

    def close(self) -> None: ...


def open_meter(backend: str = "auto") -> Meter:
    """A meter that has been seen to advance, or a `SensorError` with the cause and the fix."""
    if backend in _BACKENDS:
        return _open(backend)
    if backend != "auto":
        raise InputError(f"No meter is named {backend!r}. Choose auto, {', '.join(_BACKENDS)}.")
    reasons = []
    for name in _AUTOMATIC:
        try:
            return _open(name)
        except Unavailable as error:
            reasons.append(f"{name}: {error}".replace("\n", "\n  "))
    raise SensorError("\n".join(["No energy meter can be read on this machine.", *reasons]))


def probe_meters() -> list[Finding]:
    """One finding for each back end. Nothing is changed."""
    return [_probe(name) for name in _BACKENDS]


def _probe(name: str) -> Finding:
    try:
        meter = _open(name)
    except Unavailable as error:
        return error.finding(name)
    meter.close()
    notes = [f"No {domain}: {error.detail}" for domain, error in meter.left_out.items()]
    fix = next((error.fix for error in meter.left_out.values()), None)
    return Finding(name, True, " ".join([f"Measures {', '.join(meter.domains)}.", *notes]), fix)


def _open(name: str) -> ChannelMeter:
    root = sysfs.meter_root()
    if not sys.platform.startswith("linux") and root == sysfs.SYS:
        raise Unavailable("Energy meters are read on Linux only.")
    source = importlib.import_module(f"wattprint_sensors.energy.{_BACKENDS[name]}").find(root)
    # RAPL ticks every millisecond, and a tracked job must not wait long for a frozen one.
    # A tree elsewhere may be fed by another process, at its own pace.
    hurried = root == sysfs.SYS and name in _AUTOMATIC
    return ChannelMeter(name, source, patience_s=0.03 if hurried else 1.0)
