"""The names of Arm cores."""

import re

# By `CPU implementer` and `CPU part`, spelled as lscpu does: an Arm kernel gives no model name.
# Apple's two kinds of core are both named after their chip, as macOS names it.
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
        0xD44: "Cortex-X1",
        0xD46: "Cortex-A510",
        0xD47: "Cortex-A710",
        0xD48: "Cortex-X2",
        0xD49: "Neoverse-N2",
        0xD4B: "Cortex-A78C",
        0xD4C: "Cortex-X1C",
        0xD4D: "Cortex-A715",
        0xD4E: "Cortex-X3",
        0xD4F: "Neoverse-V2",
        0xD80: "Cortex-A520",
        0xD81: "Cortex-A720",
        0xD82: "Cortex-X4",
        0xD84: "Neoverse-V3",
        0xD85: "Cortex-X925",
        0xD87: "Cortex-A725",
        0xD8E: "Neoverse-N3",
    },
    0x43: {0x0AF: "ThunderX2-99xx"},
    0x46: {0x001: "A64FX"},
    0x48: {0xD01: "Kunpeng-920"},
    0x4E: {0x004: "Carmel"},
    0x51: {0x001: "Oryon", 0xC00: "Falkor", 0xC01: "Saphira"},
    0x61: {
        **dict.fromkeys((0x022, 0x023), "Apple M1"),
        **dict.fromkeys((0x024, 0x025), "Apple M1 Pro"),
        **dict.fromkeys((0x028, 0x029), "Apple M1 Max"),
        **dict.fromkeys((0x032, 0x033), "Apple M2"),
        **dict.fromkeys((0x034, 0x035), "Apple M2 Pro"),
        **dict.fromkeys((0x038, 0x039), "Apple M2 Max"),
    },
    0x6D: {0xD49: "Azure-Cobalt-100"},
    0xC0: {0xAC3: "Ampere-1", 0xAC4: "Ampere-1a"},
}
_ARM_MAKERS = {0x51: "Qualcomm", 0x61: "Apple"}
"""The makers whose name alone tells a laptop from a server. A Mac's guests all see part 0."""


def arm_name(implementer: int, part: int) -> str:
    maker = _ARM_MAKERS.get(implementer, f"Arm {implementer:#04x}")
    return _ARM_PARTS.get(implementer, {}).get(part, f"{maker} {part:#05x}")


def with_arm_names(cpu_model: str) -> str:
    """Name the cores that a file gives by number, since it was written before they had names."""
    named = re.sub(
        r"Arm (0x[0-9a-f]+) (0x[0-9a-f]+)",
        lambda numbers: arm_name(int(numbers[1], 0), int(numbers[2], 0)),
        cpu_model,
    )
    return " + ".join(dict.fromkeys(named.split(" + ")))
