"""A processor's short name, for files."""

import re

_NOISE = (
    r"\((R|TM)\)|®|™",
    r"(@|\bwith\b|\bw/).*",
    r"\b\d+(\.\d+)? ?[GM]Hz",
    r"\b\d+(st|nd|rd|th) Gen\b",
    r"\b(\d+|Dual|Triple|Quad|Six|Eight|Twelve|Sixteen)-Cores?\b",
    r"\b(Genuine|Intel|AMD|CPU|APU|Processor)\b",
    r"\bCore(?=\s+[im]\d-)",
    r"\s0\s*$",
)


def short_name(cpu_model: str) -> str:
    """Shorten a model name for a file: "Intel(R) Core(TM) i7-8565U CPU @ 1.80GHz" to "i7-8565U"."""
    name = cpu_model
    for pattern in _NOISE:
        name = re.sub(pattern, " ", name, flags=re.IGNORECASE)
    return "-".join(re.findall(r"[^\W_]+", name) or re.findall(r"[^\W_]+", cpu_model)) or "unknown"
