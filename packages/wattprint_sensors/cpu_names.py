"""Names for a processor: an Arm core's from its part number, and a short one for files."""

import re

# By `CPU implementer` and `CPU part`, spelled as lscpu does: an Arm kernel gives no model name.
_ARM_PARTS = {
    0x41: {
        0xC07: "Cortex-A7",
        0xC09: "Cortex-A9",
        0xC0F: "Cortex-A15",
        0xD03: "Cortex-A53",
        0xD05: "Cortex-A55",
        0xD07: "Cortex-A57",
        0xD08: "Cortex-A72",
        0xD09: "Cortex-A73",
        0xD0A: "Cortex-A75",
        0xD0B: "Cortex-A76",
        0xD0C: "Neoverse-N1",
        0xD0D: "Cortex-A77",
        0xD40: "Neoverse-V1",
        0xD41: "Cortex-A78",
        0xD42: "Cortex-A78AE",
        0xD49: "Neoverse-N2",
        0xD4F: "Neoverse-V2",
        0xD84: "Neoverse-V3",
        0xD8E: "Neoverse-N3",
    },
    0x43: {0x0AF: "ThunderX2-99xx"},
    0x46: {0x001: "A64FX"},
    0x48: {0xD01: "Kunpeng-920"},
    0x4E: {0x004: "Carmel"},
    0xC0: {0xAC3: "Ampere-1", 0xAC4: "Ampere-1a"},
}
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


def arm_name(implementer: int, part: int) -> str:
    return _ARM_PARTS.get(implementer, {}).get(part, f"Arm {implementer:#04x} {part:#05x}")


def short_name(cpu_model: str) -> str:
    """Shorten a model name for a file: "Intel(R) Core(TM) i7-8565U CPU @ 1.80GHz" to "i7-8565U"."""
    name = cpu_model
    for pattern in _NOISE:
        name = re.sub(pattern, " ", name, flags=re.IGNORECASE)
    return "-".join(re.findall(r"[^\W_]+", name) or re.findall(r"[^\W_]+", cpu_model)) or "unknown"
