"""Reading the kernel's descriptions of its performance monitoring units (PMUs)."""

from pathlib import Path

from wattprint_sensors import sysfs
from wattprint_sensors.counters.perf.syscall import Event


def core_pmus(root: Path) -> list[Path]:
    """List the PMU of each kind of core: two on a hybrid Intel or Arm, none on most VMs."""
    folders = sysfs.entries(root / sysfs.PMUS)
    return [folder for folder in folders if folder.name == "cpu" or sysfs.text(folder / "cpus")]


def event_names(pmu: Path) -> list[str]:
    """List a PMU's events. Files such as `energy-pkg.scale` only describe one."""
    return [file.name for file in sysfs.entries(pmu / "events") if "." not in file.name]


def named_event(pmu: Path, name: str) -> Event | None:
    """Encode terms such as "event=0x3c,umask=1" by format files such as "config:0-7,32-35"."""
    kind, terms = sysfs.integer(pmu / "type"), sysfs.text(pmu / "events" / name)
    if kind is None or not terms:
        return None
    words = {"config": 0, "config1": 0, "config2": 0}
    for term in terms.split(","):
        key, _, value = term.partition("=")
        layout = f"{key}:0-63" if key in words else sysfs.text(pmu / "format" / key)
        if not layout:
            return None
        word, _, bits = layout.partition(":")
        try:
            number = int(value or "1", 0)
            for index, bit in enumerate(sysfs.numbers(bits)):
                words[word] |= (number >> index & 1) << bit
        except (KeyError, ValueError):  # "?" asks the user for a value
            return None
    return Event(kind, *words.values())
