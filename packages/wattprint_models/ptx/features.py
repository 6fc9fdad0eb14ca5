"""The features of a kernel: the classes of its PTX instructions, and how it is launched."""

import math
from collections.abc import Mapping
from functools import lru_cache

CLASSES = (
    *("int_arith", "fp32_arith", "fp64_arith", "special", "logic_shift", "compare_select"),
    *("move", "convert", "ld_global", "st_global", "ld_shared", "st_shared", "ld_param_const"),
    *("atomic", "branch", "barrier", "fp16_arith", "tensor", "other"),
)
"""The classes of instructions. The first 16 are those of Guerreiro and others' data."""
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

_OPCODES = {
    "arithmetic": "abs add addc copysign div dp2a dp4a fma mad mad24 madc max min mul mul24 neg "
    "rem sad sub subc",
    "special": "cos ex2 lg2 rcp rsqrt sin sqrt tanh",
    "logic_shift": "and bfe bfi bfind bmsk brev clz cnot fns lop3 not or popc "
    "shf shl shr szext xor",
    "compare_select": "elect isspacep match selp set setp slct testp vote",
    "move": "activemask mov movmatrix prmt shfl",
    "convert": "cvt cvta",
    "ld_global": "cp prefetch prefetchu suld tex tld4",
    "st_global": "sust",
    "ld_shared": "ldmatrix",
    "st_shared": "stmatrix",
    "atomic": "atom red redux sured",
    "branch": "bra brx call",
    "barrier": "bar barrier fence mbarrier membar",
    "tensor": "mma tcgen05 wgmma wmma",
    "ret": "exit ret",
}
_CLASS_OF = {opcode: name for name, opcodes in _OPCODES.items() for opcode in opcodes.split()}
_WAITS = {"commit_group", "wait_group", "wait_all", "fence"}


@lru_cache(maxsize=4096)
def classify(instruction: str) -> str:
    """Return the class of an opcode with its modifiers, such as `ld.global.nc.v4.f32`."""
    opcode, *rest = (part.partition("::")[0] for part in instruction.split("."))
    modifiers = set(rest)
    if modifiers & _WAITS:
        return "barrier"
    if opcode == "wmma" and "mma" not in modifiers:
        opcode = "ld" if "load" in modifiers else "st"
    if opcode in ("ld", "ldu", "st"):
        return _access("st" if opcode == "st" else "ld", modifiers)
    name = _CLASS_OF.get(opcode, "other")
    return _arithmetic(modifiers) if name == "arithmetic" else name


def _access(direction: str, modifiers: set[str]) -> str:
    """Classify a load or store. Local memory and generic addresses count as global."""
    if modifiers & {"param", "const"}:
        return "ld_param_const" if direction == "ld" else "move"
    return f"{direction}_{'shared' if 'shared' in modifiers else 'global'}"


def _arithmetic(modifiers: set[str]) -> str:
    for name, types in (
        ("fp64_arith", {"f64"}),
        ("fp32_arith", {"f32", "f32x2"}),
        ("fp16_arith", {"f16", "f16x2", "bf16", "bf16x2"}),
    ):
        if modifiers & types:
            return name
    return "int_arith"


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
