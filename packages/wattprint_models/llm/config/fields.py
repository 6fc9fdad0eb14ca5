"""The checked fields of a config.json. Each error is one line that names its field."""

import reprlib
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, Union

from wattprint_core.errors import InputError
from wattprint_core.option_names import option

MAX_LAYERS = 1000
MAX_HEADS = 4096
MAX_WIDTH = 1 << 20
MAX_TOKENS = 1 << 30

Switch = Union[bool, str, Callable[["ConfigFields"], bool]]  # noqa: UP007 (a forward reference)
"""Whether a model has a part: a constant, the name of a field, or a rule over several fields."""


@dataclass(frozen=True)
class ConfigFields:
    """One object of a configuration, with the defaults of the fields that it may leave out."""

    values: Mapping[str, Any]
    source: str
    """The file or model that errors name."""
    prefix: str = ""
    """The way to a nested object, such as "text_config."."""
    defaults: Mapping[str, Any] = field(default_factory=dict)
    names: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """The names that this type of model has for a field, where they differ from the usual one."""

    def get(self, key: str) -> Any:
        """Return a field unchecked. A null is None, and does not take the default."""
        return self.values.get(self._own(key), self.defaults.get(key))

    def name(self, key: str) -> str:
        return self.prefix + self._own(key)

    def count(self, key: str, high: int = MAX_WIDTH, low: int = 1) -> int:
        value = self.get(key)
        if type(value) not in (int, float) or not low <= value <= high or value % 1:
            raise self.error(key, f"Give a whole number from {low} to {high:,}.")
        return int(value)

    def optional_count(self, key: str, high: int = MAX_WIDTH, low: int = 1) -> int:
        """Return a count, or 0 if the field is null or left out."""
        return 0 if self.get(key) is None else self.count(key, high, low)

    def is_on(self, switch: Switch) -> bool:
        if not isinstance(switch, str):
            return switch if isinstance(switch, bool) else switch(self)
        value = self.get(switch)
        if value is not None and not isinstance(value, bool):
            raise self.error(switch, "Give true or false.")
        return bool(value)

    def text(self, key: str) -> str:
        """Return a name, or "" if the field is null or left out."""
        value = self.get(key)
        if value is not None and not isinstance(value, str):
            raise self.error(key, "Give a name in quotes.")
        return value or ""

    def items(self, key: str, allowed: Collection[Any], what: str) -> list[Any] | None:
        """Return a list of names or numbers that are all in `allowed`, which `what` describes."""
        value = self.get(key)
        if value is None:
            return None
        if not isinstance(value, list | tuple) or len(value) > MAX_LAYERS:
            raise self.error(key, f"Give a list of {what}, for at most {MAX_LAYERS} layers.")
        for item in value:
            if type(item) not in (int, str) or item not in allowed:
                raise self.problem(f"{self.name(key)} holds {shown(item)}. Give only {what}.")
        return list(value)

    def nested(self, key: str) -> "ConfigFields | None":
        value = self.get(key)
        if value is None:
            return None
        if not isinstance(value, Mapping):
            raise self.error(key, "Give an object, in braces.")
        return ConfigFields(value, self.source, f"{self.name(key)}.")

    def quotient(self, key: str, total: int, total_name: str) -> int:
        """Divide `total` among the heads or groups that a field counts."""
        parts = self.count(key, MAX_HEADS)
        if total % parts:
            raise self.error(key, f"Give a number that divides {total_name}, which is {total}.")
        return total // parts

    def error(self, key: str, advice: str) -> InputError:
        missing = self._own(key) not in self.values and self.get(key) is None
        state = "missing" if missing else shown(self.get(key))
        return self.problem(f"{self.name(key)} is {state}. {advice}")

    def unreadable(self, key: str, what: str) -> InputError:
        """Return the error for a field that is valid, but describes a model that is not covered."""
        return self.problem(
            f"{self.name(key)} is {shown(self.get(key))}, {what}. For a dense decoder-only "
            f"model, give its size instead, as in {option('params', '7B')}."
        )

    def problem(self, text: str) -> InputError:
        return InputError(f"In {self.source}, {text}", fields=("model",))

    def _own(self, key: str) -> str:
        names = (*self.names.get(key, ()), key)
        return next((name for name in names if name in self.values), names[0])


def shown(value: object) -> str:
    """Write a value for a message, on one short line however large the value is."""
    if value is None or isinstance(value, bool):
        return {None: "null", True: "true", False: "false"}[value]
    if isinstance(value, Mapping | list | tuple):
        return "an object" if isinstance(value, Mapping) else "a list"
    if isinstance(value, int) and abs(value) > 10**30:
        return "a number of over 30 digits"
    return repr(value[:60]) if isinstance(value, str) else reprlib.repr(value)
