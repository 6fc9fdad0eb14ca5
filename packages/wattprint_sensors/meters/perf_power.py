"""RAPL through the perf `power` PMU, where the kernel itself keeps track of wraps."""

import io
from pathlib import Path

from wattprint_sensors import sysfs
from wattprint_sensors.availability import Unavailable
from wattprint_sensors.counters.perf import pmu, syscall
from wattprint_sensors.meters.channels import Channel, ChannelSet
from wattprint_sensors.meters.powercap import COVERS

_EVENTS = {"package": "energy-pkg", "dram": "energy-ram", "psys": "energy-psys"}


def find(root: Path) -> ChannelSet:
    folder = root / pmu.DEVICES / "power"
    cpus = sysfs.numbers(sysfs.text(folder / "cpumask"))
    if not cpus:
        raise Unavailable(
            "The kernel lists no `power` PMU.",
            "On bare metal with an Intel or AMD CPU: sudo modprobe rapl",
        )
    if "energy-ram" not in pmu.event_names(folder):
        cpus = _one_per_socket(root, cpus)  # AMD: some kernels list a socket's counter per die
    files: list[io.FileIO] = []
    channels = []
    left_out = {}
    for domain, name in _EVENTS.items():
        event = pmu.named_event(folder, name)
        scale_j = sysfs.text(folder / "events" / f"{name}.scale")
        if event is None or scale_j is None:
            continue
        try:
            # The mask has one CPU for each socket or die, but there is only one platform.
            for cpu in cpus[:1] if domain == "psys" else cpus:
                files.append(syscall.open_event(event, pid=-1, cpu=cpu))
                channels.append(_channel(domain, f"power/{name}/", files[-1], float(scale_j)))
        except OSError as error:
            left_out[domain] = syscall.explain(error, paranoid_needed=0)
        except ValueError:
            left_out[domain] = Unavailable(f"The scale of power/{name}/ is not a number.")

    def close() -> None:
        for file in files:
            file.close()

    return ChannelSet(channels, COVERS, close=close, left_out=left_out)


def _one_per_socket(root: Path, cpus: list[int]) -> list[int]:
    first: dict[str, int] = {}
    for cpu in cpus:
        socket = sysfs.text(root / f"devices/system/cpu/cpu{cpu}/topology/physical_package_id")
        first.setdefault(socket or f"cpu{cpu}", cpu)
    return list(first.values())


def _channel(domain: str, label: str, file: io.FileIO, scale_j: float) -> Channel:
    return Channel(domain, label, lambda: syscall.read_count(file).value * scale_j)
