"""Lists of named amounts, such as coal=30,wind=70."""

import re
from collections.abc import Collection, Mapping

from wattprint_carbon.options import text
from wattprint_core.errors import InputError
from wattprint_core.parsing.numbers import parse_bounded


def parse_amounts(
    given: str | Mapping[str, float],
    option: str,
    known: Collection[str],
    example: str,
    *,
    aliases: Mapping[str, str] | None = None,
    default: float | None = None,
) -> dict[str, float]:
    """`default` is the amount of a name that stands alone."""
    spellings = {_key(name): name for name in known} | dict(aliases or {})
    amounts: dict[str, float] = {}
    for name, amount in given.items() if isinstance(given, Mapping) else _split(given, option):
        found = spellings.get(_key(str(name)))
        if found is None:
            raise InputError(
                f"{option} names {name!r}, which is none of {', '.join(known)}. "
                f"Write it like {example}."
            )
        if found in amounts:
            raise InputError(f"{option} gives {found} twice. Give it once.")
        value = default if amount == "" else amount
        if value is None:
            raise InputError(f"{option} gives no amount for {found}. Write it like {example}.")
        amounts[found] = parse_bounded(value, f"{option}.{found}", 0, 1e9, "%" * (default is None))
    return amounts


def _split(given: str, option: str) -> list[tuple[str, str]]:
    # A comma or a space separates only before a name: 30,5 is a number.
    items = re.split(r"[;+]|,(?!\d)|(?<=[\d%])\s+(?=[A-Za-z])", text(given, option))
    pairs = (item.replace(":", "=").partition("=") for item in items if item.strip())
    return [(name.strip(), amount.strip()) for name, _, amount in pairs]


def _key(name: str) -> str:
    return re.sub(r"[\s_-]+", "", name.lower())
