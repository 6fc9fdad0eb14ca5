"""A sweep's search space: its parameters, and the values that each may take."""

import csv
import json
import math
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any

from wattprint_core.errors import InputError
from wattprint_core.files import as_utf8
from wattprint_core.option_names import option

Value = str | int | float | bool | None
Params = Mapping[str, Value]

REPEAT = "repeat"
"""The name under which a job is told which repeat it is, to use as a seed."""
MAX_VALUES = 10_000
_NUMBER = r"[-+]?(?:(?:0|[1-9]\d{0,14})(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d{1,2})?"
_RANGE = re.compile(rf"({_NUMBER})\s*\.\.\s*({_NUMBER})\s*(:\s*log)?", re.ASCII)


@dataclass(frozen=True)
class Choices:
    """A parameter's listed values."""

    values: tuple[Value, ...]
    """The values as trials record them."""
    arguments: tuple[Any, ...]
    """The values as the job gets them: the typed text, or any Python object."""

    @property
    def size(self) -> float:
        return len(self.values)

    def holds(self, value: Value) -> bool:
        return value in self.values

    def argument(self, value: Value) -> Any:
        return self.arguments[self.values.index(value)]


@dataclass(frozen=True)
class Range:
    """A parameter's range of numbers, which are whole if both ends are."""

    low: float
    high: float
    log: bool

    @property
    def whole(self) -> bool:
        return isinstance(self.low, int) and isinstance(self.high, int)

    @property
    def size(self) -> float:
        return self.high - self.low + 1 if self.whole else math.inf

    def holds(self, value: Value) -> bool:
        kinds = int if self.whole else int | float
        return isinstance(value, kinds) and self.low <= value <= self.high

    def argument(self, value: Value) -> Any:
        return value


Space = Mapping[str, Choices | Range]


def make_space(params: Mapping[str, Any]) -> Space:
    """Read each parameter's values: a text such as "16,32" or "1..8", or a list of anything."""
    if not isinstance(params, Mapping) or not params:
        problem = f"A sweep needs a parameter. Give {option('params')} a name and its values"
        raise InputError(f"{problem}, such as epochs=10,30.", fields=("params",))
    for name in params:
        if not isinstance(name, str) or not re.fullmatch(r"[\w.-]+", name) or name == REPEAT:
            raise InputError(
                f"A parameter cannot be named {name!r}. "
                f"Use letters, digits, _ . and -, and any name but {REPEAT!r}."
            )
    return {
        name: _parse(name, given) if isinstance(given, str) else _listed(name, given)
        for name, given in params.items()
    }


def size(space: Space) -> float:
    return math.prod(float(parameter.size) for parameter in space.values())


def holds(space: Space, params: Params) -> bool:
    return params.keys() == space.keys() and all(space[n].holds(v) for n, v in params.items())


def key(params: Params) -> str:
    """Return a text that is the same for two trials of one configuration."""
    return json.dumps({name: tidy(value) for name, value in params.items()}, sort_keys=True)


def matches(params: Params, wanted: Mapping[str, object]) -> bool:
    """Return whether a configuration has all these values, which may be given as text."""
    return all(name in params and _same(params[name], value) for name, value in wanted.items())


def tidy(value: Value) -> Value:
    """Turn a whole float into an int, so that 1.0 and 1 are one value."""
    whole = isinstance(value, float) and value.is_integer() and abs(value) < 1e15
    return int(value) if whole else value  # type: ignore[arg-type]


def describe(params: Params) -> str:
    return " ".join(f"{name}={value}" for name, value in params.items())


def _same(value: Value, wanted: object) -> bool:
    if isinstance(value, int | float) and isinstance(wanted, str):
        with suppress(ValueError):
            return float(wanted) == value
    return value == wanted or str(value) == str(wanted)


def _typed(text: str) -> Any:
    """Read a text as a number if it plainly is one: 007 stays text."""
    if not re.fullmatch(_NUMBER, text, re.ASCII):
        return text
    return int(text) if text.lstrip("+-").isdecimal() else float(text)


def _parse(name: str, text: str) -> Choices | Range:
    if match := _RANGE.fullmatch(text.strip()):
        low, high = _typed(match[1]), _typed(match[2])
        if low >= high or (match[3] and low <= 0):
            raise InputError(
                f"{name}={text} is not a usable range. Put the lower end first; "
                "with :log, it must be above 0."
            )
        return Range(low, high, bool(match[3]))
    try:
        texts = [cell.strip() for cell in next(csv.reader([text], skipinitialspace=True), [])]
    except csv.Error:
        texts = []
    texts = list(dict.fromkeys(filter(None, texts)))
    values = list(map(_typed, texts))
    return _choices(name, values if len(set(values)) == len(values) else [*texts], texts)


def _listed(name: str, given: object) -> Choices:
    if not isinstance(given, Iterable) or isinstance(given, bytes):
        raise InputError(f"{name} is {given!r:.60}. Give a list of its values.")
    if isinstance(given, Mapping):
        return _choices(name, [_recorded(label) for label in given], list(given.values()))
    items = list(islice(given, MAX_VALUES + 1))
    return _choices(name, [_recorded(item) for item in items], items)


def _recorded(item: Any) -> Value:
    if getattr(item, "shape", None) == ():  # one of numpy's scalars
        item = item.item()
    if isinstance(item, str | int | None) or (isinstance(item, float) and math.isfinite(item)):
        return item
    return re.sub(r" at 0x[0-9a-fA-F]+", "", getattr(item, "__name__", None) or repr(item))


def _choices(name: str, values: list[Value], arguments: list[Any]) -> Choices:
    if not 0 < len(values) <= MAX_VALUES:
        raise InputError(
            f"{name} needs 1 to {MAX_VALUES:,} values, such as 16,32,64, or a range such as 1..8."
        )
    # An argument can hold any bytes, and a page or a chart only text.
    values = [as_utf8(v) if isinstance(v, str) else v for v in values]
    if len(set(values)) < len(values):
        raise InputError(
            f"Two values of {name} would be recorded alike. "
            "Give each once, or name them: {'small': ..., 'large': ...}."
        )
    return Choices(tuple(values), tuple(arguments))
