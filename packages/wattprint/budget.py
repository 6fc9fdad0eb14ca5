"""A limit on a job's energy or carbon."""

import re
from dataclasses import dataclass

from wattprint_core.estimate import Estimate
from wattprint_core.notice import Notice
from wattprint_core.option_names import bad_option
from wattprint_core.parsing.units import GRAMS, JOULES, read_amount
from wattprint_report import units

_ENERGY = JOULES | {"k": 1e3, "M": 1e6}


@dataclass(frozen=True)
class Budget:
    """A limit in joules or, if `is_carbon`, in grams of CO2e."""

    limit: float
    is_carbon: bool

    def excess(self, result: Estimate) -> Notice | None:
        """Return a warning if the central figure is above the limit, or is not known."""
        spent = result.co2e_g if self.is_carbon else result.energy_j
        if spent is None:
            text = "The budget is not met: the job has no carbon figure to hold against it."
        elif spent > self.limit:
            words, suffix = (units.grams, " CO2e") if self.is_carbon else (units.joules, "")
            text = f"Over budget: {words(spent, 3)}{suffix} against {words(self.limit, 3)}{suffix}."
        else:
            return None
        return Notice("over_budget", text)


def parse_budget(text: str) -> Budget:
    """Parse a limit such as 5kJ, 0.2 kWh or 10 g CO2e. A bare number is in joules."""
    amount = re.sub(r"(?i)\s*CO2(e|eq)?$", "", text.strip())
    if amount != text.strip():  # before CO2e, a T can only be tonnes
        amount = re.sub("T$", "t", amount)
    limit = grams = read_amount(amount, "budget", GRAMS)
    if grams is None and amount == text.strip():
        is_bare = amount[-1:] in "0123456789."
        limit = read_amount(f"{amount} J" if is_bare else amount, "budget", _ENERGY)
    if limit is None or limit < 0:
        advice = "Give an energy (500J, 5kJ, 2MJ, 0.2kWh) or a mass of CO2e (10g, 2kg, 5t)."
        raise bad_option("budget", text, advice)
    return Budget(limit, is_carbon=grams is not None)
