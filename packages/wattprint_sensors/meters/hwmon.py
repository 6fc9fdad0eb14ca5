"""The meter of Linux's hwmon sensors, for the drivers whose coverage is known.

Sensors are chosen by driver name and label. Their numbers change from boot to boot.
"""

import math
import re
import time
from collections.abc import Sequence
from pathlib import Path

from wattprint_core.statistics import trapezoid_j
from wattprint_sensors import sysfs
from wattprint_sensors.availability import Unavailable
from wattprint_sensors.meters.channels import Channel, ChannelMeter, file_channel, linux_root

_GRANT_ACCESS = "Run under sudo, or until the next boot: sudo chmod a+r {}"
_GAUGE_POLL_S = 0.2
_LONGEST_AVERAGE_MS = 2000
# A Jetson has either one input rail, or several that do not overlap. Its others lie within them.
_JETSON_INPUTS = (
    {"VDD_IN"},
    {"POM_5V_IN"},
    {"VDD_GPU_SOC", "VDD_CPU_CV", "VIN_SYS_5V0"},
    {"GPU", "CPU", "SOC", "CV", "VDDRQ", "SYS5V"},
)


def open_meter() -> ChannelMeter:
    chips: dict[str, list[Path]] = {}
    for entry in sysfs.entries(linux_root() / "class/hwmon"):
        for folder in (entry, entry / "device"):  # older drivers keep their files in device/
            if name := sysfs.text(folder / "name"):
                chips.setdefault(name, []).append(folder)
                break
    meters = [
        folder if sysfs.entries(folder, "power1_average") else folder / "device"
        for folder in chips.get("power_meter", [])
    ]
    meter = (
        _amd(chips.get("amd_energy") or chips.get("zenergy", []))
        or _grace(meters)
        or _jetson(chips.get("ina3221", []))
        or _acpi(meters)
    )
    if meter is None:
        raise Unavailable("No hwmon sensor measures the processor or the whole machine.")
    return meter


def _amd(chips: Sequence[Path]) -> ChannelMeter | None:
    channels = []
    for label, file in sorted(_labels(chips, "energy").items()):
        if label.startswith("Esocket"):
            counter = file.with_name(file.name.replace("_label", "_input"))
            channels.append(file_channel("package", counter, None, _GRANT_ACCESS.format(counter)))
    covers = {"package": "amd_energy: cores, caches and I/O die of every socket"}
    return ChannelMeter(channels, covers) if channels else None


def _grace(meters: Sequence[Path]) -> ChannelMeter | None:
    """Read the Grace rail, which holds CPU and SysIO. The Module rail would take in a GPU too."""
    channels = [
        _gauge("package", folder / "power1_average")
        for folder in meters
        if _oem_info(folder).startswith("Grace Power Socket")
    ]
    covers = {"package": "Grace: the CPU and system I/O rails of every socket"}
    return ChannelMeter(channels, covers, poll_s=_GAUGE_POLL_S) if channels else None


def _jetson(chips: Sequence[Path]) -> ChannelMeter | None:
    labels = _labels(chips, "in")
    rails = next((rails for rails in _JETSON_INPUTS if rails <= labels.keys()), None)
    if rails is None:
        return None
    channels = []
    for rail in sorted(rails):
        folder, number = labels[rail].parent, re.sub(r"\D", "", labels[rail].name)
        millivolts, milliamps = folder / f"in{number}_input", folder / f"curr{number}_input"
        channels.append(_gauge("system", millivolts, milliamps))
    covers = {"system": "Jetson: the module's input, GPU and memory included"}
    return ChannelMeter(channels, covers, poll_s=_GAUGE_POLL_S)


def _acpi(meters: Sequence[Path]) -> ChannelMeter | None:
    """Read a server's own meter. Where there are several, nothing says which covers what."""
    if len(meters) != 1 or "Power Socket" in _oem_info(meters[0]):
        return None
    interval = meters[0] / "power1_average_interval"
    interval_ms = sysfs.integer(interval) or 0
    if interval_ms > _LONGEST_AVERAGE_MS:
        raise Unavailable(
            f"The ACPI power meter averages over {interval_ms / 1000:g} s, longer than a run.",
            f"If the firmware allows it: echo 1000 | sudo tee {interval}",
        )
    channel = _gauge("system", meters[0] / "power1_average")
    return ChannelMeter([channel], {"system": "ACPI power meter: the whole machine"}, poll_s=1.0)


def _oem_info(folder: Path) -> str:
    return sysfs.text(folder / "power1_oem_info") or ""


def _labels(chips: Sequence[Path], kind: str) -> dict[str, Path]:
    return {
        sysfs.text(file) or "": file
        for chip in chips
        for file in sysfs.entries(chip, kind)
        if file.name.endswith("_label")
    }


def _gauge(domain: str, *factors: Path) -> Channel:
    """Make a channel that integrates power. The product of the files is in microwatts."""

    def read_w() -> float:
        watts = 1e-6 * math.prod(int(sysfs.read(file)) for file in factors)
        if watts <= 0:
            raise ValueError("a running machine draws power")
        return watts

    try:
        last_w = read_w()
    except PermissionError as error:
        fix = _GRANT_ACCESS.format(error.filename)
        raise Unavailable(f"Cannot read {error.filename}: only root may.", fix) from None
    except (OSError, ValueError):
        raise Unavailable(f"{factors[-1]} gives no reading above zero.") from None
    last_s, total_j = time.monotonic(), 0.0

    def read_j() -> float:
        nonlocal last_w, last_s, total_j
        watts, now_s = read_w(), time.monotonic()
        total_j += trapezoid_j(last_w, watts, now_s - last_s)
        last_w, last_s = watts, now_s
        return total_j

    return Channel(domain, str(factors[-1]), read_j)
