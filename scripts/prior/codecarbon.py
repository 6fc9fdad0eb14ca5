"""CodeCarbon 3.3.3's power where it has no meter: a CPU curve and a RAM term, and nothing else."""

import math

MODULE_W = 5.0


def machine_mode_w(total_tdp_w: float, load: float, memory_gib: float) -> float:
    return total_tdp_w * (0.1 + 0.9 * load**3) + ram_w(memory_gib)


def process_mode_w(total_tdp_w: float, load: float, memory_gib: float) -> float:
    """Return the power of one process that causes all of the load."""
    return total_tdp_w * load + ram_w(memory_gib)


def ram_w(memory_gib: float) -> float:
    weights = [1.0] * 4 + [0.9] * 4 + [0.8] * 8 + [0.7] * 16
    return MODULE_W * sum(weights[: _modules(memory_gib)])


def _modules(memory_gib: float) -> int:
    for most_gib, modules in ((16, 2), (64, 4), (128, 8)):
        if memory_gib <= most_gib:
            return modules
    module_gib = max(size for size in (16, 32, 64, 128) if size <= memory_gib / 8)
    return math.ceil(memory_gib / module_gib)
