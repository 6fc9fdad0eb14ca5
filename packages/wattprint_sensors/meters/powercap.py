"""The meter of Intel's and AMD's RAPL energy counters, read from Linux's powercap files."""

import re
from pathlib import Path
from typing import NamedTuple

from wattprint_sensors import sysfs
from wattprint_sensors.availability import Unavailable
from wattprint_sensors.meters.channels import ChannelMeter, file_channel, linux_root

COVERS = {
    "package": "RAPL: cores, caches and on-chip graphics of every socket",
    "dram": "RAPL: the memory of every socket",
    "psys": "RAPL: the platform, package included; its extent depends on the board",
}
GRANT_ACCESS = r"""Run under sudo, or let a group read it (this reopens CVE-2020-8694 to them):
  sudo groupadd -f rapl && sudo usermod -aG rapl "$USER"
  echo 'SUBSYSTEM=="powercap", KERNEL=="intel-rapl*:*",' \
    'RUN+="/bin/chgrp rapl /sys%p/energy_uj",' \
    'RUN+="/bin/chmod 0440 /sys%p/energy_uj"' |
    sudo tee /etc/udev/rules.d/70-rapl.rules
  sudo udevadm control --reload && sudo udevadm trigger -s powercap
Then log in again."""
UNMASK = """\
Start the container with:
  -v /sys/devices/virtual/powercap:/rapl:ro -e WATTPRINT_SYSFS=/rapl"""

# The last is the root itself, for a container that mounts only the powercap folder or part of it.
_PLACES = ("class/powercap", "devices/virtual/powercap", "")
# MMIO is a second window onto the same counters, so it is used only where it is the only one.
_CONTROL_TYPES = ("intel-rapl", "intel-rapl-mmio")
_PACKAGE = r"(package-\d+)(-die-\d+)?"


class Zone(NamedTuple):
    """A powercap folder, which holds one energy counter."""

    folder: Path
    name: str
    parent: str | None
    """The name of the zone that it lies under."""

    @property
    def range_j(self) -> float | None:
        range_uj = sysfs.integer(self.folder / "max_energy_range_uj")
        return range_uj / 1e6 if range_uj else None


def open_meter() -> ChannelMeter:
    channels = []
    left_out: dict[str, Unavailable] = {}
    for domain, zone in _counted(find_zones(linux_root())):
        try:
            counter = zone.folder / "energy_uj"
            channels.append(file_channel(domain, counter, zone.range_j, GRANT_ACCESS))
        except Unavailable as error:
            left_out.setdefault(domain, error)
    return ChannelMeter(channels, COVERS, left_out=left_out)


def find_zones(root: Path) -> list[Zone]:
    """List each zone once, whether the tree is flat, nested or both."""
    masked: list[Path] = []
    listings = [sysfs.entries(root / place, "intel-rapl") for place in _PLACES]
    for control in _CONTROL_TYPES:
        for listing in filter(None, listings):
            folders = _folders(listing, control)
            names = {key: sysfs.text(folder / "name") for key, folder in folders.items()}
            masked += [folder for key, folder in folders.items() if names[key] is None]
            zones = [
                Zone(folders[key], name, names.get(key.rpartition(":")[0]))
                for key, name in names.items()
                if name
            ]
            if zones:
                return zones
    if masked:
        raise Unavailable(
            f"{masked[0]} is listed but cannot be opened, as when a container masks RAPL.", UNMASK
        )
    if root != sysfs.SYS:
        raise Unavailable(
            f"No RAPL zone under {root}, which WATTPRINT_SYSFS names.",
            "Set WATTPRINT_SYSFS to where /sys or its powercap folder is mounted, or unset it.",
        )
    raise Unavailable(
        "No RAPL zone in /sys/class/powercap. Virtual machines seldom have one.",
        "On bare metal with an Intel or AMD CPU: sudo modprobe intel_rapl_msr",
    )


def _folders(listing: list[Path], control: str) -> dict[str, Path]:
    """Return the zones' folders by name. The tree has link loops, so it is never walked."""
    prefix = f"{control}:"
    tops = [folder for folder in listing if folder.name.startswith(prefix)]
    tops += [zone for top in listing if top.name == control for zone in sysfs.entries(top, prefix)]
    found = {folder.name: folder for folder in reversed(tops)}
    for top in [folder for name, folder in found.items() if name.count(":") == 1]:
        for folder in sysfs.entries(top, prefix):
            found.setdefault(folder.name, folder)
    return dict(sorted(found.items()))


def _counted(zones: list[Zone]) -> list[tuple[str, Zone]]:
    """Return the zones to add up, with their domains. `core` and `uncore` lie in the package."""
    has_dram = any(zone.name == "dram" for zone in zones)
    counted: dict[tuple[str, str], Zone] = {}
    first_die: dict[str, Zone] = {}
    for zone in zones:
        if package := re.fullmatch(_PACKAGE, zone.name):
            first = first_die.setdefault(package[1], zone)
            # AMD, which has no dram zone, has one counter a socket; some kernels list it per die.
            if first is zone or has_dram or not _mirrors(first, zone):
                counted.setdefault(("package", zone.name), zone)
        elif zone.name == "dram":
            counted.setdefault(("dram", zone.parent or zone.folder.name), zone)
        elif zone.name.startswith("psys"):  # there is one platform, however many sockets report it
            counted.setdefault(("psys", ""), zone)
    return [(domain, zone) for (domain, _), zone in counted.items()]


def _mirrors(first: Zone, second: Zone) -> bool:
    """Whether two zones show one register: a reading of one falls between two of the other."""
    before, between, after = (
        sysfs.integer(zone.folder / "energy_uj") for zone in (first, second, first)
    )
    if not (before and between and after):
        return False
    return before <= between <= after if before <= after else not after < between < before
