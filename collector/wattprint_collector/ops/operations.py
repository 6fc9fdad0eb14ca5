"""The table of ONNX operations that can be calibrated, and the sizes at which they are."""

import difflib
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from wattprint_core.errors import InputError
from wattprint_core.option_names import bad_option, option

SIZE_RANGE = (8, 4096)
MAX_SIZES = 200
SWEEP = (*range(500, 551, 2), *range(600, 651, 2))
"""The sizes of a sweep, which cross 512 and 640, where common tiles fill up."""


@dataclass(frozen=True)
class Operation:
    """An ONNX operator, with the sizes and the length of its chains."""

    op_type: str
    sizes: tuple[int, ...]
    """Its sizes, most informative first. Small ones show a launch's cost, large ones memory's."""
    most_nodes: int = 1000
    largest: int = SIZE_RANGE[1]


# In order of what each adds to those before it.
OPERATIONS: Mapping[str, Operation] = {
    "gemm": Operation("Gemm", (500, 700, 600, 550, 650), most_nodes=5000),
    "matmul": Operation("MatMul", (256, 1024, 64)),
    "conv": Operation("Conv", (64, 256, 16), largest=1024),
    "layer-norm": Operation("LayerNormalization", (512, 2048, 64)),
    "softmax": Operation("Softmax", (512, 2048, 64)),
    "add": Operation("Add", (512, 2048, 64)),
    "relu": Operation("Relu", (512, 2048, 64)),
    "batch-norm": Operation("BatchNormalization", (512, 2048)),
    "mul": Operation("Mul", (512, 2048)),
    "tanh": Operation("Tanh", (512, 2048)),
}


def choose(
    only: Collection[str], skip: Collection[str], sizes: Sequence[int], sweep: bool
) -> list[tuple[str, int]]:
    """List each operation and size that the options leave, the most informative first."""
    wanted = {_known(name) for name in only} or ({"gemm"} if sweep else {*OPERATIONS})
    wanted -= {_known(name) for name in skip}
    if not wanted:
        raise InputError(
            f"{option('only')} and {option('skip')} leave no operation to run. Allow at least one."
        )
    ranked = []
    for name in (name for name in OPERATIONS if name in wanted):
        operation = OPERATIONS[name]
        for rank, size in enumerate(sizes or (SWEEP if sweep else operation.sizes)):
            if size > operation.largest:
                raise InputError(
                    f"{name} takes sizes up to {operation.largest}, not {size}. "
                    f"Give smaller {option('sizes')}, or {option('skip', name)}."
                )
            # Every operation once, then all of Gemm's sizes, then the others'.
            ranked.append((min(rank, 0.5) if name == "gemm" else rank, name, size))
    return [(name, size) for _, name, size in sorted(ranked, key=lambda entry: entry[0])]


def parse_sizes(texts: Sequence[str]) -> tuple[int, ...]:
    """Parse sizes and ranges: FROM:TO or FROM:TO:STEP, with both ends included."""
    sizes: dict[int, None] = {}
    low, high = SIZE_RANGE
    for text in texts:
        match = re.fullmatch(r"(\d{1,9})(?:[:-](\d{1,9})(?::(\d{1,9}))?)?", text)
        if not match:
            raise bad_option("sizes", text, "Give sizes or ranges, as in 256,500:550:2.")
        first, last, step = int(match[1]), int(match[2] or match[1]), int(match[3] or 1)
        if not low <= first <= last <= high or not step:
            raise bad_option(
                "sizes",
                text,
                f"Sizes are from {low} to {high}, written without separators, "
                "and a range rises in steps of at least 1.",
            )
        sizes |= dict.fromkeys(range(first, last + 1, step))
    if len(sizes) > MAX_SIZES:
        raise bad_option(
            "sizes", ",".join(texts), f"That is {len(sizes):,} sizes. Give up to {MAX_SIZES}."
        )
    return tuple(sizes)


def _known(text: str) -> str:
    names = {op.op_type.lower(): name for name, op in OPERATIONS.items()}
    name = names.get(text.lower(), text.lower().replace("_", "-"))
    if name not in OPERATIONS:
        close = difflib.get_close_matches(name, OPERATIONS, 1)
        advice = f"Did you mean {close[0]}?" if close else f"They are: {', '.join(OPERATIONS)}."
        raise InputError(f"{text!r} is not an operation that {option('ops')} measures. {advice}")
    return name
