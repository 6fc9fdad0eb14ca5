"""The features of a kernel: its mix of PTX instructions, and how it is launched."""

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
"""The features that are counts and not shares. `ret` is one, as not every tool counts it."""
THREAD_INSTRUCTIONS = "thread_instructions"
CORE_CLOCK, MEMORY_CLOCK = "core_clock_mhz", "mem_clock_mhz"


def kernel_features(counts: Mapping[str, float]) -> dict[str, float]:
    """Return the shares of the instructions, which must not all be 0, and any sizes given."""
    instructions = sum(counts.get(name, 0) for name in CLASSES)
    features = {name: counts.get(name, 0) / instructions for name in CLASSES}
    features |= {name: sum(features[part] for part in parts) for name, parts in GROUPS.items()}
    features |= {name: counts[name] for name in SIZES if name in counts}
    if "threads" in counts:
        features[THREAD_INSTRUCTIONS] = counts["threads"] * instructions
    return features


def coordinate(name: str, value: float, seen: tuple[float, float]) -> float:
    """Scale a feature: a share as it is, others by logarithm with the range seen as 0 to 1."""
    if name in SHARES:
        return round(value, 3)
    low, high = (math.log1p(bound) for bound in seen)
    return round((math.log1p(value) - low) / (high - low or 1), 3)
