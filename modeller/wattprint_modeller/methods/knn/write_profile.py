"""A kernel profile's TOML file."""

import re
from pathlib import Path

import tomli_w

from wattprint_core import serialization
from wattprint_core.files import write_atomic
from wattprint_models.ptx.kernel_profile import FORMAT, FORMAT_MAJOR, KernelProfile

_HEADER = """\
# A wattprint profile of GPU kernels: watts = by_workload_w * exp(mean over members of blend * m),
# where m is the weighted mean log ratio of the member's k nearest points.
# A point is a coordinate for each feature, a log ratio and a weight.
# Errors are fractions. The 90% interval is the estimate divided and multiplied by interval_factor.

"""
_PLAIN_LIST = re.compile(r'\[\n((?: +(?:[-+.\de]+|"\w+"),\n)+) *\]')


def write_kernel_profile(profile: KernelProfile, path: Path) -> None:
    text = tomli_w.dumps(
        {**serialization.versioned(FORMAT, FORMAT_MAJOR), **serialization.dump(profile)}
    )
    one_a_line = _PLAIN_LIST.sub(lambda found: f"[{' '.join(found[1].split())[:-1]}]", text)
    write_atomic(path, _HEADER + one_a_line)
