"""Write a profile's TOML file, with a header that explains it."""

import re
from pathlib import Path

import tomli_w

from wattprint_core.files import write_atomic
from wattprint_models.profiles.profile import Profile, profile_data
from wattprint_models.profiles.truncation import END_LINE, END_PROMISE, SIMULATED_LINE

_HEADER = """\
# A wattprint profile. Each model gives joules as the sum of coefficient * term, in SI units.
"""
_KERNEL_HEADER = """\
# A wattprint profile of GPU kernels: watts = by_workload_w * exp(mean over members of blend * m),
# where m is the weighted mean log ratio of the member's k nearest points.
# A point is a coordinate for each feature, a log ratio and a weight.
"""
_LLM_HEADER = """\
# A wattprint profile of language models. A token's joules are the sum of coefficient * term, where
# a term is a time at the peak rates of the device's sheet, multiplied by a power.
"""
_ERRORS = """\
# Errors are fractions. The 90% interval is the estimate divided and multiplied by interval_factor.
"""
# tomli-w gives each item of a list a line. These are the lists that read better on one.
_NUMBER_PAIR = re.compile(r"\[\n((?: +[-+.\de]+,\n){2}) *\]")
_PLAIN_LIST = re.compile(r'\[\n((?: +(?:[-+.\de]+|"[\w-]+"),\n)+) *\]')


def write_profile(profile: Profile, path: Path) -> None:
    header, short_list = _HEADER, _NUMBER_PAIR
    if profile.is_for_kernels:
        header, short_list = _KERNEL_HEADER, _PLAIN_LIST
    elif profile.is_for_llms:
        header, short_list = _LLM_HEADER, _PLAIN_LIST
    if not profile.is_for_kernels and any(bundle.sysfs_replaced for bundle in profile.bundles):
        header = f"{SIMULATED_LINE}\n{header}"
    text = tomli_w.dumps(profile_data(profile))
    text = short_list.sub(lambda found: f"[{' '.join(found[1].split())[:-1]}]", text)
    write_atomic(path, f"{header}{_ERRORS}{END_PROMISE}\n\n{text}\n{END_LINE}\n")
