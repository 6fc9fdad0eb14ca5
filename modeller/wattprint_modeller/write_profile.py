"""A profile's TOML file."""

import re
from pathlib import Path

import tomli_w

from wattprint_core.files import write_atomic
from wattprint_models.profiles.profile import Profile, profile_data

_HEADER = """\
# A wattprint profile. Each model gives joules as the sum of coefficient * term, in SI units.
# Errors are fractions. The 90% interval is the estimate divided and multiplied by interval_factor.

"""
_SIMULATED = "# Measured under WATTPRINT_SYSFS: the meter may be simulated.\n"
_NUMBER_PAIR = re.compile(r"\[\n +([-+.\de]+),\n +([-+.\de]+),\n *\]")


def write_profile(profile: Profile, path: Path) -> None:
    text = _NUMBER_PAIR.sub(r"[\1, \2]", tomli_w.dumps(profile_data(profile)))
    doubt = _SIMULATED * any(bundle.sysfs_replaced is True for bundle in profile.bundles)
    write_atomic(path, doubt + _HEADER + text)
