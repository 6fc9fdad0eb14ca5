"""Energy counters and power gauges of the hwmon drivers whose coverage is known.

Sensors are chosen by driver name and label. Their numbers change from boot to boot.
"""

import math
import re
import time
from collections.abc import Sequence
from pathlib import Path

from wattprint_sensors import sysfs
from wattprint_sensors.availability import Unavailable
from wattprint_sensors.meters.channels import Channel, ChannelSet
from wattprint_sensors.meters.powercap import file_channel

_GAUGE_POLL_S = 0.2
_LONGEST_AVERAGE_MS = 2000
# A Jetson has either one input rail, or several that do not overlap. Its others lie within them.
_JETSON_INPUTS = (
    {"VDD_IN"},
    {"POM_5V_IN"},
    {"VDD_GPU_SOC", "VDD_CPU_CV", "VIN_SYS_5V0"},
    {"GPU", "CPU", "SOC", "CV", "VDDRQ", "SYS5V"},
)


def find(root: Path) -> ChannelSet:
    chips: dict[str, list[Path]] = {}
    for entry in sysfs.entries(root / "class/hwmon"):
        for folder in (entry, entry / "device"):  # older drivers keep their files in device/
            if name := sysfs.text(folder / "name"):
                chips.setdefault(name, []).append(folder)
                break
    meters = [
        folder if sysfs.entries(folder, "power1_average") else folder / "device"
        for folder in chips.get("power_meter", [])
    ]
    source = (
        _amd(chips.get("amd_energy") or chips.get("zenergy", []))
        or _grace(meters)
        or _jetson(chips.get("ina3221", []))
        or _acpi(meters)
    )
    if source is None:
        raise Unavailable("No hwmon sensor measures the processor or the whole machine.")
    return source


def _amd(chips: Sequence[Path]) -> ChannelSet | None:
    channels = []
    for label, file in sorted(_labels(chips, "energy").items()):
        if label.startswith("Esocket"):
            counter = file.with_name(file.name.replace("_label", "_input"))
            fix = f"Run under sudo, or until the next boot: sudo chmod a+r {counter}"
            channels.append(file_channel("package", counter, None, fix))
    covers = {"package": "amd_energy: cores, caches and I/O die of every socket"}
    return ChannelSet(channels, covers) if channels else None


def _grace(meters: Sequence[Path]) -> ChannelSet | None:
    """The Grace rail holds the CPU and SysIO rails. The Module rail would take in a GPU too."""
    channels = [
        _gauge("package", 1e-6, folder / "power1_average")
        for folder in meters
        if _oem_info(folder).startswith("Grace Power Socket")
    ]
    covers = {"package": "Grace: the CPU and system I/O rails of every socket"}
    return ChannelSet(channels, covers, _GAUGE_POLL_S) if channels else None


def _jetson(chips: Sequence[Path]) -> ChannelSet | None:
    labels = _labels(chips, "in")
    rails = next((rails for rails in _JETSON_INPUTS if rails <= labels.keys()), None)
    if rails is None:
        return None
    channels = []
    for rail in sorted(rails):
        folder, number = labels[rail].parent, re.sub(r"\D", "", labels[rail].name)
        millivolts, milliamps = folder / f"in{number}_input", folder / f"curr{number}_input"
        channels.append(_gauge("system", 1e-6, millivolts, milliamps))
    covers = {"system": "Jetson: the module's input, GPU and memory included"}
    return ChannelSet(channels, covers, _GAUGE_POLL_S)


def _acpi(meters: Sequence[Path]) -> ChannelSet | None:
    """A server's own meter. Where there are several, nothing says which covers what."""
    if len(meters) != 1 or "Power Socket" in _oem_info(meters[0]):
        return None
    interval = meters[0] / "power1_average_interval"
    interval_ms = sysfs.integer(interval) or 0
    if interval_ms > _LONGEST_AVERAGE_MS:
        raise Unavailable(
            f"The ACPI power meter averages over {interval_ms / 1000:g} s, longer than a run.",
            f"If the firmware allows it: echo 1000 | sudo tee {interval}",
        )
    channel = _gauge("system", 1e-6, meters[0] / "power1_average")
    return ChannelSet([channel], {"system": "ACPI power meter: the whole machine"}, poll_s=1.0)


def _oem_info(folder: Path) -> str:
    return sysfs.text(folder / "power1_oem_info") or ""


def _labels(chips: Sequence[Path], kind: str) -> dict[str, Path]:
    return {
        sysfs.text(file) or "": file
        for chip in chips
        for file in sysfs.entries(chip, kind)
        if file.name.endswith("_label")
    }


def _gauge(domain: str, scale_w: float, *factors: Path) -> Channel:
    """A channel that integrates watts, the product of some files, by the trapezium rule."""

    def read_w() -> float:
        watts = scale_w * math.prod(int(sysfs.read(file)) for file in factors)
        if watts <= 0:
            raise ValueError("a running machine draws power")
        return watts

    try:
        last_w = read_w()
    except PermissionError as error:
        raise Unavailable(
            f"Cannot read {error.filename}: only root may.",
            f"Run under sudo, or until the next boot: sudo chmod a+r {error.filename}",
        ) from None
    except (OSError, ValueError):
        raise Unavailable(f"{factors[-1]} gives no reading above zero.") from None
    last_s, total_j = time.monotonic(), 0.0

    def read_j() -> float:
        nonlocal last_w, last_s, total_j
        watts, now_s = read_w(), time.monotonic()
        total_j += (last_w + watts) / 2 * (now_s - last_s)
        last_w, last_s = watts, now_s
        return total_j

    return Channel(domain, str(factors[-1]), read_j)
