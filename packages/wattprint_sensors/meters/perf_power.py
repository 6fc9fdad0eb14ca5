"""The meter of RAPL through perf's `power` PMU, where the kernel itself keeps track of wraps."""

from contextlib import ExitStack
from functools import partial
from pathlib import Path

from wattprint_sensors import sysfs
from wattprint_sensors.availability import Unavailable
from wattprint_sensors.meters.channel_total import Channel
from wattprint_sensors.meters.channels import ChannelMeter, linux_root
from wattprint_sensors.meters.powercap import COVERS

_EVENTS = {"package": "energy-pkg", "dram": "energy-ram", "psys": "energy-psys"}


def open_meter() -> ChannelMeter:
    root = linux_root()
    folder = root / sysfs.PMUS / "power"
    cpus = sysfs.numbers(sysfs.text(folder / "cpumask"))
    if not cpus:
        raise Unavailable(
            "The kernel lists no `power` PMU.",
            "On bare metal with an Intel or AMD CPU: sudo modprobe rapl",
        )
    # A job on a machine without that PMU does not wait for these imports.
    from wattprint_sensors.counters.perf import pmu, syscall

    def read_j(file: syscall.EventFile, scale_j: float) -> float:
        return syscall.read_count(file).value * scale_j

    if "energy-ram" not in pmu.event_names(folder):
        cpus = _one_per_socket(root, cpus)  # AMD: some kernels list a socket's counter per die
    files, channels, left_out = ExitStack(), [], {}
    for domain, name in _EVENTS.items():
        event = pmu.named_event(folder, name)
        scale = sysfs.text(folder / "events" / f"{name}.scale")
        if event is None or scale is None:
            continue
        try:
            # The mask has one CPU for each socket or die, but there is only one platform.
            for cpu in cpus[:1] if domain == "psys" else cpus:
                file = files.enter_context(syscall.open_event(event, pid=-1, cpu=cpu))
                read = partial(read_j, file, float(scale))
                channels.append(Channel(domain, f"power/{name}/", read, file=folder))
        except OSError as error:
            left_out[domain] = syscall.explain(error, paranoid_needed=0)
        except ValueError:
            left_out[domain] = Unavailable(f"The scale of power/{name}/ is not a number.")
    return ChannelMeter(channels, COVERS, close=files.close, left_out=left_out)


def _one_per_socket(root: Path, cpus: list[int]) -> list[int]:
    first: dict[str, int] = {}
    for cpu in cpus:
        socket = sysfs.text(root / f"devices/system/cpu/cpu{cpu}/topology/physical_package_id")
        first.setdefault(socket or f"cpu{cpu}", cpu)
    return list(first.values())
