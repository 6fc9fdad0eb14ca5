"""The terms of a linear model, which a profile writes as text.

    instructions               a feature
    min(cpu_s, 4*wall_s)       a feature, capped at a rate
    sqrt(instructions*cycles)  the geometric mean of two features
    cycles*V^2                 any of these, times a power of the voltage
    wall_s*V^2*f               and times the frequency, in hertz

No term is negative, none falls when a feature rises, and each doubles when all features double.
With coefficients that are not negative, the same holds for every model.
"""

import re
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

from wattprint_core.errors import InputError
from wattprint_core.record import record

_GRAMMAR = re.compile(
    r"(?:min\((?P<capped>\w+), (?P<rate>\d+(?:\.\d+)?(?:e[+-]?\d+)?)\*wall_s\)"
    r"|sqrt\((?P<first>\w+)\*(?P<second>\w+)\)|(?P<plain>\w+))"
    r"(?:\*V\^(?P<power>\d))?(?P<frequency>\*f)?"
)


@record
class Term:
    """What one coefficient multiplies: a feature, perhaps capped, averaged or scaled."""

    feature: str
    cap_per_s: float | None = None
    voltage_power: int = 0
    times_frequency: bool = False
    mean_with: str | None = None

    def __str__(self) -> str:
        text = self.feature
        if self.cap_per_s is not None:
            text = f"min({text}, {self.cap_per_s:g}*wall_s)"
        if self.mean_with:
            text = f"sqrt({text}*{self.mean_with})"
        if self.voltage_power:
            text += f"*V^{self.voltage_power}"
        return f"{text}*f" if self.times_frequency else text

    @property
    def inputs(self) -> frozenset[str]:
        """The inputs that the term needs. The voltage follows from the frequency."""
        names = {self.feature, self.mean_with or self.feature}
        if self.cap_per_s is not None:
            names.add("wall_s")
        if self.voltage_power or self.times_frequency:
            names.add("frequency_hz")
        return frozenset(names)

    def value(self, inputs: Mapping[str, float]) -> float:
        return float(self.evaluate(inputs, min))

    def evaluate(self, inputs: Mapping[str, Any], lesser: Callable[[Any, Any], Any]) -> Any:
        """Compute the term for numbers or for arrays, given their kind of `min`."""
        value = inputs[self.feature]
        if self.cap_per_s is not None:
            value = lesser(value, self.cap_per_s * inputs["wall_s"])
        if self.mean_with:
            value = value**0.5 * inputs[self.mean_with] ** 0.5
        if self.voltage_power:
            value = value * inputs["voltage_v"] ** self.voltage_power
        return value * inputs["frequency_hz"] if self.times_frequency else value


@lru_cache(maxsize=4096)
def parse_term(text: str) -> Term:
    match = _GRAMMAR.fullmatch(text)
    if not match:
        raise InputError(f"{text!r} is not a term such as 'cycles' or 'min(cpu_s, 4*wall_s)'")
    return Term(
        match["capped"] or match["first"] or match["plain"],
        float(match["rate"]) if match["rate"] else None,
        int(match["power"] or 0),
        bool(match["frequency"]),
        match["second"],
    )
