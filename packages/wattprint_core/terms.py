"""The terms of a model, which a profile writes as text.

    instructions             a feature
    min(cpu_s, 4*wall_s)     a feature, capped at a rate
    cycles*V^2               either, times a power of the voltage
    wall_s*V^2*f             and times the frequency, in hertz

No term is negative, none falls when a feature rises, and each doubles when all features double.
With coefficients that are not negative, the same holds for every model.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

from wattprint_core.errors import InputError

_GRAMMAR = re.compile(
    r"(?:min\((?P<capped>\w+), (?P<rate>\d+(?:\.\d+)?(?:e[+-]?\d+)?)\*wall_s\)|(?P<plain>\w+))"
    r"(?:\*V\^(?P<power>\d))?(?P<frequency>\*f)?"
)


@dataclass(frozen=True)
class Term:
    feature: str
    cap_per_s: float | None = None
    voltage_power: int = 0
    times_frequency: bool = False

    def __str__(self) -> str:
        text = self.feature
        if self.cap_per_s is not None:
            text = f"min({text}, {self.cap_per_s:g}*wall_s)"
        if self.voltage_power:
            text += f"*V^{self.voltage_power}"
        return text + "*f" * self.times_frequency

    @property
    def inputs(self) -> frozenset[str]:
        """What an estimate must be given. The voltage follows from the frequency."""
        names = {self.feature}
        if self.cap_per_s is not None:
            names.add("wall_s")
        if self.voltage_power or self.times_frequency:
            names.add("frequency_hz")
        return frozenset(names)

    def value(self, inputs: Mapping[str, float]) -> float:
        value = inputs[self.feature]
        if self.cap_per_s is not None:
            value = min(value, self.cap_per_s * inputs["wall_s"])
        if self.voltage_power:
            value *= inputs["voltage_v"] ** self.voltage_power
        return value * inputs["frequency_hz"] if self.times_frequency else value


@lru_cache(maxsize=4096)
def parse_term(text: str) -> Term:
    match = _GRAMMAR.fullmatch(text)
    if not match:
        raise InputError(f"{text!r} is not a term such as 'cycles' or 'min(cpu_s, 4*wall_s)'")
    return Term(
        match["capped"] or match["plain"],
        float(match["rate"]) if match["rate"] else None,
        int(match["power"] or 0),
        bool(match["frequency"]),
    )
