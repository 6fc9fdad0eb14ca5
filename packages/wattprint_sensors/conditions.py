"""Reading the CPU's clock, governor, temperature and caches, as far as the system reports them."""

from pathlib import Path

from wattprint_sensors import sysfs

_CPUS = "devices/system/cpu"
_HWMON_DRIVERS = ("coretemp", "k10temp", "zenpower", "cpu_thermal")
_THERMAL_ZONES = ("x86_pkg_temp", "cpu", "soc")
_SIZE_UNITS = {"K": 1 << 10, "M": 1 << 20, "G": 1 << 30}
_MOST_READS = 5
"""The most CPUs whose clock is read. Each can block for 20 ms, so all would outlast a run."""


def frequency_hz(root: Path = sysfs.SYS) -> float | None:
    """Return the mean clock of a spread of CPUs, idle or not. Some drivers give only a target."""
    policies = {
        cpu: policy
        for policy in _policies(root)
        for cpu in sysfs.numbers(sysfs.text(policy / "affected_cpus"))
    }
    cpus = sorted(policies)
    if len(set(policies.values())) > _MOST_READS:
        cpus = [cpus[index * len(cpus) // _MOST_READS] for index in range(_MOST_READS)]
    by_policy_khz = {
        policy: sysfs.integer(policy / "scaling_cur_freq") for policy in {policies[c] for c in cpus}
    }
    readings_khz = [khz for cpu in cpus if (khz := by_policy_khz[policies[cpu]])]
    return 1e3 * sum(readings_khz) / len(readings_khz) if readings_khz else None


def governor(root: Path = sysfs.SYS) -> str | None:
    """Return the name of the frequency governor. Several are joined by "+"."""
    names = {sysfs.text(policy / "scaling_governor") for policy in _policies(root)}
    return "+".join(sorted(filter(None, names))) or None


def temperature_c(root: Path = sysfs.SYS) -> float | None:
    """Return the reading of the processor's hottest sensor."""
    files = [
        file
        for chip in sysfs.entries(root / "class/hwmon")
        if sysfs.text(chip / "name") in _HWMON_DRIVERS
        for file in _temperature_files(chip)
    ] or [
        zone / "temp"
        for zone in sysfs.entries(root / "class/thermal", "thermal_zone")
        if (sysfs.text(zone / "type") or "").lower().startswith(_THERMAL_ZONES)
    ]
    readings = [millidegrees / 1e3 for file in files if (millidegrees := sysfs.integer(file))]
    return max(readings, default=None)


def cache_sizes_bytes(root: Path = sysfs.SYS) -> dict[int, int]:
    """Return the sizes of the first CPU's data and unified caches, by level."""
    sizes = {}
    for cache in sysfs.entries(root / _CPUS / "cpu0/cache", "index"):
        level, size = sysfs.integer(cache / "level"), sysfs.text(cache / "size") or ""
        digits = size.rstrip("KMG")
        if level and digits.isdigit() and sysfs.text(cache / "type") != "Instruction":
            sizes[level] = int(digits) * _SIZE_UNITS.get(size[-1], 1)
    return {level: size for level, size in sizes.items() if size}


def _temperature_files(chip: Path) -> list[Path]:
    """List a chip's sensors, or only its package's: reading a core's would wake it in mid-run."""
    if (sysfs.text(chip / "temp1_label") or "").startswith("Package"):
        return [chip / "temp1_input"]
    return [file for file in sysfs.entries(chip, "temp") if file.name.endswith("_input")]


def _policies(root: Path) -> list[Path]:
    return sysfs.entries(root / _CPUS / "cpufreq", "policy")
