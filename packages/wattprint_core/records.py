"""Frozen dataclasses to and from JSON or TOML data, with every field's type checked.

A validation library would multiply the size and start-up time of the base install.
"""

import dataclasses
import math
import types
import typing
from collections.abc import Mapping
from functools import cache
from typing import Any, TypeVar

from wattprint_core.errors import InputError

T = TypeVar("T")
_KINDS = {str: "text", int: "a whole number", bool: "true or false"}


def dump(value: Any, *, keep_none: bool = False) -> Any:
    """Plain data for a record. Fields that are None are left out, since TOML has no null."""
    if isinstance(value, str | float | int | None):
        return value
    if isinstance(value, list | tuple):
        return [dump(item, keep_none=keep_none) for item in value]
    if not isinstance(value, Mapping):
        value = {name: getattr(value, name) for name in value.__dataclass_fields__}
    return {
        key: dump(item, keep_none=keep_none)
        for key, item in value.items()
        if keep_none or item is not None
    }


def load(record: type[T], data: object, where: str = "") -> T:
    """Build a record from plain data. Unknown fields are ignored; errors name the field."""
    return typing.cast(T, _convert(record, data, where))


def check_version(data: object, what: str, supported: int) -> None:
    """Refuse data that is not in the format `what`, or is of a newer major version."""
    if not isinstance(data, dict) or data.get("format") != f"wattprint-{what}":
        raise InputError(f'it has no format = "wattprint-{what}"')
    version = str(data.get("format_version"))
    major = version.partition(".")[0]
    if not (major.isdecimal() and len(major) < 9):
        raise InputError("its format_version is missing or not a number")
    if int(major) > supported:
        raise InputError(
            f"it has {what} format {version}, and this wattprint reads up to {supported}.x, "
            "so upgrade wattprint"
        )


def versioned(what: str, major: int) -> dict[str, str]:
    """The two keys that open every format."""
    return {"format": f"wattprint-{what}", "format_version": f"{major}.0"}


@cache
def _fields(record: Any) -> list[tuple[str, Any, bool]]:
    hints = typing.get_type_hints(record)
    return [
        (f.name, hints[f.name], f.default is f.default_factory is dataclasses.MISSING)
        for f in dataclasses.fields(record)
    ]


def _convert(kind: Any, data: object, where: str) -> Any:
    if kind is float:
        return _number(data, where)
    if kind in _KINDS:
        _require(type(data) is kind, where, _KINDS[kind])
        return data
    if kind is Any:
        return data
    origin, args = typing.get_origin(kind), typing.get_args(kind)
    if origin in (types.UnionType, typing.Union):
        return None if data is None else _convert(args[0], data, where)
    if origin is typing.Literal:
        _require(data in args, where, " or ".join(map(repr, args)))
        return data
    if origin is tuple:
        return _sequence(args, data, where)
    if not isinstance(data, dict):
        raise InputError(f"{where or 'the top level'} should be a table")
    if origin is None:
        return _record(kind, data, f"{where}." if where else "")
    return {key: _convert(args[1], item, f"{where}.{key}") for key, item in data.items()}


def _number(data: object, where: str) -> float:
    if type(data) is int and abs(data) < 1e308:
        return float(data)
    if type(data) is float and math.isfinite(data):
        return data
    raise InputError(f"{where} should be a finite number")


def _sequence(args: tuple[Any, ...], data: object, where: str) -> tuple[Any, ...]:
    if not isinstance(data, list):
        raise InputError(f"{where} should be a list")
    _require(args[-1] is ... or len(args) == len(data), where, f"a list of {len(args)}")
    return tuple(_convert(args[0], item, f"{where}[{i}]") for i, item in enumerate(data))


def _record(kind: Any, data: dict[str, object], prefix: str) -> Any:
    values = {}
    for name, field_kind, required in _fields(kind):
        if name in data:
            values[name] = _convert(field_kind, data[name], prefix + name)
        elif required:
            raise InputError(f"{prefix}{name} is missing")
    return kind(**values)


def _require(condition: bool, where: str, expected: str) -> None:
    if not condition:
        raise InputError(f"{where} should be {expected}")
