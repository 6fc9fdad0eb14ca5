"""A limit on a job's energy or carbon."""

import re
from dataclasses import dataclass

from wattprint_core.errors import InputError
from wattprint_core.estimate import Estimate
from wattprint_core.parsing.numbers import parse_quantity
from wattprint_report import units

_JOULES = {"mJ": 1e-3, "J": 1, "kJ": 1e3, "MJ": 1e6, "GJ": 1e9, "": 1, "k": 1e3, "M": 1e6}
_JOULES |= {"mWh": 3.6, "Wh": 3.6e3, "kWh": 3.6e6, "MWh": 3.6e9}
_GRAMS = {"mg": 1e-3, "g": 1, "kg": 1e3, "t": 1e6}


@dataclass(frozen=True)
class Budget:
    limit: float
    is_carbon: bool

    def excess(self, result: Estimate) -> str | None:
        """How the central figure passes the limit, in words, or None if it does not."""
        spent = result.co2e_g if self.is_carbon else result.energy_j
        if spent is None:
            return "The budget is not met: the job has no carbon figure to hold against it."
        if spent <= self.limit:
            return None
        words, suffix = (units.grams, " CO2e") if self.is_carbon else (units.joules, "")
        return f"Over budget: {words(spent, 3)}{suffix} against {words(self.limit, 3)}{suffix}."


def parse_budget(text: str) -> Budget:
    """Such as 500, 5kJ, 0.2 kWh or 10g. Case matters only where it tells milli from mega."""
    match = re.fullmatch(r"(.*?[\d.])\s*([a-zA-Z]*?)\s*((?i:CO2(?:e|eq)?))?", text.strip())
    if match:
        number, unit = match[1], match[2]
        known = {**_JOULES, **_GRAMS}
        if unit not in known and unit[0] not in "mMG":
            unit = {name.lower(): name for name in known}.get(unit.lower(), unit)
        if unit in (_GRAMS if match[3] else known):
            limit = parse_quantity(number, "--budget", unit or "J") * known[unit]
            if limit >= 0:
                return Budget(limit, unit in _GRAMS)
    raise InputError(
        f"--budget is {text!r}. Give an energy (500J, 5kJ, 2MJ, 0.2kWh) "
        "or a mass of CO2e (10g, 2kg)."
    )
