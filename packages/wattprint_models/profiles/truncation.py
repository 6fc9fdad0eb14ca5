"""Telling that a profile's file was cut short, as by a partial copy.

Most cuts leave valid TOML, with fewer terms or models. A checksum would also refuse a file that a
person had edited or saved again, so this looks for what `modeller build` always writes last.
"""

from typing import Any

END_PROMISE = "# A whole copy ends with the line that says so."
END_LINE = "# End of the profile."
SIMULATED_LINE = "# Measured under WATTPRINT_SYSFS: the meter may be simulated."


def seems_cut_short(text: str, data: dict[str, Any]) -> bool:
    """Judge a valid profile by its text and its parsed TOML."""
    if END_PROMISE in text:
        return END_LINE not in text
    # The rest are files of release 1.0, or files that have lost their comments.
    if data["format"] == "wattprint-kernel-profile":
        return _lacks_devices(data)
    if not data.keys() >= {"voltages", "untested"}:  # A person wrote it, so nothing is expected.
        return False
    if "bundles" not in data:
        return True
    if not data["bundles"]:
        return False
    if SIMULATED_LINE in text and not any(b.get("sysfs_replaced") for b in data["bundles"]):
        return True
    is_for_graphs = any("graph" in domain["models"] for domain in data["domains"].values())
    return is_for_graphs and not data.get("holds_for", {}).keys() >= {"precision", "runtime"}


def _lacks_devices(data: dict[str, Any]) -> bool:
    """Judge a kernel profile, which ends with its devices, and each with its specifications."""
    devices, ranges = data["model"]["devices"], data["model"]["ranges"]
    if not data.get("bundles"):
        return False
    if any("specifications" not in device for device in devices.values()):
        return True
    stated = (pair for device in devices.values() for pair in device["specifications"].items())
    if any(name in ranges and value < 0.99 * ranges[name][0] for name, value in stated):
        return True  # A number has lost its last digits.
    is_named_for_them = set(data["name"].split(" + ")) == devices.keys()
    return len(devices) < len(data["bundles"]) and not is_named_for_them
