"""The parser for lists of named amounts, such as coal=30,wind=70."""

import re
from collections.abc import Collection, Mapping

from wattprint_carbon.options import short_text
from wattprint_core.option_names import bad_option
from wattprint_core.parsing.numbers import parse_bounded


def parse_amounts(
    given: str | Mapping[str, float],
    keyword: str,
    known: Collection[str],
    example: str,
    *,
    aliases: Mapping[str, str] | None = None,
    default: float | None = None,
) -> dict[str, float]:
    """Return the amounts by name. `default` is the amount of a name that stands alone."""
    spellings = {_key(name): name for name in known} | dict(aliases or {})
    unit, advice = "%" if default is None else "", f"Write it like {example}."
    amounts: dict[str, float] = {}
    for text, amount in given.items() if isinstance(given, Mapping) else _split(given, keyword):
        name, value = spellings.get(_key(str(text))), default if amount == "" else amount
        if name is None:
            raise bad_option(keyword, given, f"{text!r} is none of {', '.join(known)}. {advice}")
        if name in amounts:
            raise bad_option(keyword, given, f"That gives {name} twice. Give it once.")
        if value is None:
            raise bad_option(keyword, given, f"That gives no amount for {name}. {advice}")
        amounts[name] = parse_bounded(value, f"{keyword}.{name}", 0, 1e9, unit)
    return amounts


def _split(given: str, keyword: str) -> list[tuple[str, str]]:
    # A comma or a space separates only before a name: 30,5 is a number.
    items = re.split(r"[;+]|,(?!\d)|(?<=[\d%])\s+(?=[A-Za-z])", short_text(given, keyword))
    pairs = (item.replace(":", "=").partition("=") for item in items if item.strip())
    return [(name.strip(), amount.strip()) for name, _, amount in pairs]


def _key(name: str) -> str:
    return re.sub(r"[\s_-]+", "", name.lower())
