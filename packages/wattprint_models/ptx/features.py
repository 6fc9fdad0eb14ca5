"""What a kernel's power is predicted from: its mix of PTX instructions, and how it is launched."""

import math
from collections.abc import Mapping

CLASSES = (
    *("int_arith", "fp32_arith", "fp64_arith", "special", "logic_shift", "compare_select"),
    *("move", "convert", "ld_global", "st_global", "ld_shared", "st_shared", "ld_param_const"),
    *("atomic", "branch", "barrier", "fp16_arith", "tensor", "other"),
)
GROUPS = {
    "arithmetic": ("int_arith", "fp16_arith", "fp32_arith", "fp64_arith", "special"),
    "global_memory": ("ld_global", "st_global"),
    "shared_memory": ("ld_shared", "st_shared"),
}
SHARES = (*CLASSES, *GROUPS)
SIZES = ("ret", "threads", "parameters")
"""Not every tool counts `ret`, so it is no part of the mix."""
WORK = "thread_instructions"
CORE_CLOCK, MEMORY_CLOCK = "core_clock_mhz", "mem_clock_mhz"


def kernel_features(counts: Mapping[str, float]) -> dict[str, float]:
    """Shares of the instructions, which must not all be 0, and the sizes that `counts` has."""
    instructions = sum(counts.get(name, 0) for name in CLASSES)
    features = {name: counts.get(name, 0) / instructions for name in CLASSES}
    features |= {name: sum(features[part] for part in parts) for name, parts in GROUPS.items()}
    features |= {name: counts[name] for name in SIZES if name in counts}
    if "threads" in counts:
        features[WORK] = counts["threads"] * instructions
    return features


def coordinate(name: str, value: float, seen: tuple[float, float]) -> float:
    """A share as it is. Anything else by its logarithm, with the calibrated range as 0 to 1."""
    if name in SHARES:
        return round(value, 3)
    low, high = (math.log1p(bound) for bound in seen)
    return round((math.log1p(value) - low) / (high - low or 1), 3)
