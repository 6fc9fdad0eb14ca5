"""The names and widths of number formats, such as bfloat16."""

import re
from functools import cache

from wattprint_core.option_names import bad_option

_FLOATS = {
    **dict.fromkeys(("float16", "fp16", "half"), "float16"),
    **dict.fromkeys(("bfloat16", "bf16"), "bfloat16"),
    **dict.fromkeys(("float32", "fp32", "float"), "float32"),
    **dict.fromkeys(("float64", "fp64", "double"), "float64"),
}


@cache
def bits(name: str) -> int:
    """Return an element's width: 16 for "bfloat16", 8 for "float8e4m3fn". A bool takes a byte."""
    width = re.search(r"\d+", name)
    return int(width[0]) if width else 8


def float_format(text: str) -> str:
    if name := _FLOATS.get(text.strip().lower()):
        return name
    raise bad_option("precision", text, "Give bfloat16, float16, float32 or float64.")


def converted(name: str, float_name: str | None) -> str:
    """Return the format that a tensor has once the model is converted to `float_name`."""
    return float_name if float_name and name in _FLOATS else name
