"""Stand-ins for /sys, laid out as the drivers lay it out. The readings in them are made up."""

import os
from pathlib import Path

INTEL_RANGE_UJ = 262_143_328_850
DRAM_RANGE_UJ = 65_712_999_613
AMD_RANGE_UJ = 65_532_610_987

# Zone folder: name. A zone lies in the folder of the zone whose name its own extends.
LAPTOP = {
    "intel-rapl:0": "package-0",
    "intel-rapl:0:0": "core",
    "intel-rapl:0:1": "uncore",
    "intel-rapl:1": "psys",
    "intel-rapl-mmio:0": "package-0",
}
TWO_SOCKETS = {
    "intel-rapl:0": "package-0",
    "intel-rapl:0:0": "dram",
    "intel-rapl:1": "package-1",
    "intel-rapl:1:0": "dram",
}
MULTI_DIE = TWO_SOCKETS | {"intel-rapl:0": "package-0-die-0", "intel-rapl:1": "package-0-die-1"}
AMD_ZEN = {"intel-rapl:0": "package-0", "intel-rapl:0:0": "core"}

GRACE = {
    "hwmon1/device/name": "power_meter",
    "hwmon1/device/power1_oem_info": "Grace Power Socket 0",
    "hwmon1/device/power1_average": 60_000_000,
    "hwmon2/device/name": "power_meter",
    "hwmon2/device/power1_oem_info": "CPU Power Socket 0",
    "hwmon2/device/power1_average": 45_000_000,
}
JETSON = {
    "hwmon1/name": "ina3221",
    "hwmon1/in1_label": "VDD_IN",
    "hwmon1/in1_input": 5000,
    "hwmon1/curr1_input": 1200,
    "hwmon1/in2_label": "VDD_CPU_GPU_CV",
    "hwmon1/in2_input": 5000,
    "hwmon1/curr2_input": 400,
}


def write_files(folder, files):
    """One line in each file, written in place: a reader may hold it open."""
    for name, content in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT, 0o644), "w") as file:
            file.write(f"{content}\n")
            file.truncate()  # afterwards: emptying a file first makes ext4 flush it
    return folder


class Powercap:
    """Nested zone folders under `root`, with the flat links and link loops of the real tree."""

    def __init__(self, root, zones, range_uj=INTEL_RANGE_UJ, dram_range_uj=DRAM_RANGE_UJ):
        self.root = root
        self.folders, self._ranges_uj, self._energies_uj = {}, {}, {}
        links = root / "class/powercap"
        links.mkdir(parents=True)
        for number, (zone, name) in enumerate(zones.items(), start=1):
            control = root / "devices/virtual/powercap" / zone.partition(":")[0]
            parent = self.folders.get(zone.rpartition(":")[0], control)
            self.folders[zone] = folder = parent / zone
            self._ranges_uj[zone] = dram_range_uj if name == "dram" else range_uj
            write_files(folder, {"name": name, "max_energy_range_uj": self._ranges_uj[zone]})
            self.set(zone, number * 7_000_000)
            _link(folder / "device", parent)
            _link(folder / "subsystem", links)
            _link(links / zone, folder)
            if not (links / control.name).exists():
                _link(links / control.name, control)

    def set(self, zone, energy_uj):
        self._energies_uj[zone] = energy_uj % self._ranges_uj[zone]
        write_files(self.folders[zone], {"energy_uj": self._energies_uj[zone]})

    def add(self, joules_by_zone):
        for zone, joules in joules_by_zone.items():
            self.set(zone, self._energies_uj[zone] + round(joules * 1e6))


def masked_container(root):
    """What Docker and Podman leave: links into a folder that they have emptied."""
    (root / "devices/virtual/powercap").mkdir(parents=True)
    (root / "class/powercap").mkdir(parents=True)
    for name in ("intel-rapl", "intel-rapl/intel-rapl:0"):
        _link(root / "class/powercap" / Path(name).name, root / "devices/virtual/powercap" / name)


def power_pmu(root, cpumask, events=("pkg", "ram", "psys")):
    """A `power` PMU whose events are really the kernel's CPU clock: 1 W for each CPU listed."""
    files = {"type": 1, "cpumask": cpumask, "format/event": "config:0-7"}
    for event in events:
        files |= {f"events/energy-{event}": "event=0x00", f"events/energy-{event}.scale": "1e-9"}
    write_files(root / "bus/event_source/devices/power", files)


def _link(link, target):
    link.symlink_to(os.path.relpath(target, link.parent))
