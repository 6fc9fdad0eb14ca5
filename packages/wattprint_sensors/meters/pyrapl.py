"""The meter of RAPL through the pyRAPL library.

Its `Measurement` loses every wrap, so the raw counters come from its `Sensor` and are
unwrapped like any others.
"""

import logging
from typing import Any

from wattprint_core.option_names import option
from wattprint_sensors import sysfs
from wattprint_sensors.availability import Unavailable, forbidden
from wattprint_sensors.meters import powercap
from wattprint_sensors.meters.channel_total import Channel
from wattprint_sensors.meters.channels import ChannelMeter, linux_root


def open_meter() -> ChannelMeter:
    root = linux_root()
    use_powercap = f"Use {option('meter', 'powercap')}, which reads the same counters."
    zones = powercap.find_zones(root)
    library = _import_quietly()
    if root != sysfs.SYS and not _is_under_sys(zones[0]):
        raise Unavailable("pyRAPL reads only /sys, not WATTPRINT_SYSFS.", use_powercap)
    if any("-die-" in zone.name for zone in zones):
        raise Unavailable("pyRAPL cannot read a CPU with several dies.", use_powercap)
    try:
        sensor = library.Sensor()
        readings_uj = sensor.energy()
    except PermissionError as error:
        raise forbidden(error.filename, powercap.GRANT_ACCESS) from None
    except library.PyRAPLException:
        detail = "pyRAPL does not find one RAPL package for each socket."
        raise Unavailable(detail, use_powercap) from None
    except (OSError, ValueError) as error:  # an offline CPU is enough
        raise Unavailable(f"pyRAPL cannot read this machine: {error}.", use_powercap) from None
    # The readings alternate package and DRAM, socket by socket, with -1 for what is missing.
    channels = [_channel(sensor, index, zones) for index, uj in enumerate(readings_uj) if uj >= 0]
    return ChannelMeter(channels, powercap.COVERS, patient=True)


def _channel(sensor: Any, index: int, zones: list[powercap.Zone]) -> Channel:
    socket, is_dram = divmod(index, 2)
    package = f"package-{socket}"
    wanted = ("dram", package) if is_dram else (package, None)
    range_j = next((zone.range_j for zone in zones if (zone.name, zone.parent) == wanted), None)
    domain = "dram" if is_dram else "package"
    label = f"pyRAPL's {domain} counter of socket {socket}"
    return Channel(domain, label, lambda: float(sensor.energy()[index]) / 1e6, range_j)


def _is_under_sys(zone: powercap.Zone) -> bool:
    try:
        return zone.folder.samefile(sysfs.SYS / "class/powercap/intel-rapl" / zone.folder.name)
    except OSError:
        return False


def _import_quietly() -> Any:
    """Import pyRAPL without its warning on the root logger, which would configure that logger."""
    root, placeholder = logging.getLogger(), logging.NullHandler()

    def keep(record: logging.LogRecord) -> bool:
        return "pyRAPL" not in record.pathname

    root.addHandler(placeholder)
    root.addFilter(keep)
    try:
        import pyRAPL
    except ImportError:
        raise Unavailable("pyRAPL is not installed.", "pip install pyRAPL") from None
    finally:
        root.removeFilter(keep)
        root.removeHandler(placeholder)
    return pyRAPL
