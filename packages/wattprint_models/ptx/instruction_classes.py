"""Sort PTX instructions into classes. The first 16 are those of Guerreiro and others' data."""

from functools import lru_cache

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
_CLASSES = {opcode: name for name, opcodes in _OPCODES.items() for opcode in opcodes.split()}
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
    name = _CLASSES.get(opcode, "other")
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
