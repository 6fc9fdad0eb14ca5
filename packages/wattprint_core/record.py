"""A frozen dataclass that is quick to define and to build, for the values that tracking loads.

Importing `dataclasses` and defining thirty frozen classes with it would nearly double a tracker's
first start. A record compiles only its `__init__`, on first use, and asks `dataclasses` for its
fields only when something such as `asdict` looks for them. Other code uses `@dataclass`.
"""

from collections.abc import Callable
from operator import attrgetter
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar

T = TypeVar("T")

if TYPE_CHECKING:
    from dataclasses import KW_ONLY, field, replace

    from typing_extensions import dataclass_transform

    derived = property
else:
    KW_ONLY = object()

    class derived:
        """A read-only property that gives way to a subclass's field of the same name."""

        def __init__(self, function):
            self._function, self.__doc__ = function, function.__doc__

        def __get__(self, instance, owner):
            return self if instance is None else self._function(instance)

    def field(**options):
        return options

    def replace(original, /, **changes):
        kept = {name: getattr(original, name) for name in original._field_options}
        return type(original)(**kept | changes)

    def dataclass_transform(**for_type_checkers):
        return lambda decorator: decorator


__all__ = ["KW_ONLY", "derived", "field", "field_metadata", "record", "replace", "required_fields"]


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def record(cls: type[T]) -> type[T]:
    """Make a class a frozen dataclass. Use this module's `field`, `KW_ONLY` and `replace`."""
    made: Any = cls
    fields, kw_only = dict(getattr(cls, "_field_options", {})), False
    for name, annotation in cls.__annotations__.items():
        if annotation is KW_ONLY:
            kw_only = True
            continue
        given = vars(cls).get(name, {})
        options = given if isinstance(given, dict) else {"default": given}
        fields[name] = annotation, {**options, "kw_only": kw_only}
        if "default" in options:
            setattr(cls, name, options["default"])
        elif options:
            delattr(cls, name)
    made._field_options = fields
    positional = tuple(name for name in fields if not fields[name][1]["kw_only"])
    made.__match_args__ = positional  # type: ignore[misc]
    made._compared = attrgetter(*(n for n, (_, how) in fields.items() if how.get("compare", True)))
    made.__setattr__ = made.__delattr__ = _refuse
    made.__repr__, made.__eq__, made.__hash__ = _repr, _eq, _hash
    made.__init__ = _OnFirstUse(cls, "__init__", _compile_init)
    for name in ("__dataclass_fields__", "__dataclass_params__"):
        setattr(cls, name, _OnFirstUse(cls, name, _from_dataclasses))
    return cls


def field_metadata(cls: Any) -> dict[str, Any]:
    """Return the `metadata` of each field of a record."""
    return {name: how.get("metadata") for name, (_, how) in cls._field_options.items()}


def required_fields(cls: Any) -> dict[str, bool]:
    """Say of each field of a record or dataclass whether it lacks a default."""
    if fields := vars(cls).get("_field_options"):
        return {n: {"default", "default_factory"}.isdisjoint(how) for n, (_, how) in fields.items()}
    import dataclasses

    missing = dataclasses.MISSING
    return {f.name: f.default is f.default_factory is missing for f in dataclasses.fields(cls)}


class _OnFirstUse:
    """A class attribute that replaces itself with `make(cls, name)` when it is first read."""

    def __init__(self, cls: type, name: str, make: Callable[[Any, str], Any]) -> None:
        self._cls, self._name, self._make = cls, name, make

    def __get__(self, instance: object, owner: type) -> Any:
        value = self._make(self._cls, self._name)
        setattr(self._cls, self._name, value)
        return value.__get__(instance, owner) if callable(value) else value


def _from_dataclasses(cls: Any, attribute: str) -> Any:
    import dataclasses

    fields = [(name, t, dataclasses.field(**how)) for name, (t, how) in cls._field_options.items()]
    twin = dataclasses.make_dataclass(cls.__name__, fields, init=False, repr=False, frozen=True)
    return getattr(twin, attribute)


def _compile_init(cls: Any, function: str) -> Any:
    scope: dict[str, Any] = {"MISSING": object(), "assign": object.__setattr__}
    positional, keywords, items = ["self"], list[str](), []
    for name, (_, options) in cls._field_options.items():
        parameter = value = name
        if "default_factory" in options:
            scope[f"make_{name}"] = options["default_factory"]
            parameter, value = f"{name}=MISSING", f"make_{name}() if {name} is MISSING else {name}"
        elif "default" in options:
            scope[f"default_{name}"], parameter = options["default"], f"{name}=default_{name}"
        (keywords if options["kw_only"] else positional).append(parameter)
        items.append(f"{name!r}: {value}")
    body = f"assign(self, '__dict__', {{{', '.join(items)}}})"
    if hasattr(cls, "__post_init__"):
        body += "; self.__post_init__()"
    parameters = [*positional, "*", *keywords] if keywords else positional
    exec(f"def {function}({', '.join(parameters)}): {body}", scope)
    scope[function].__qualname__ = f"{cls.__qualname__}.{function}"
    return scope[function]


def _refuse(self: object, name: str, *value: object) -> NoReturn:
    from dataclasses import FrozenInstanceError

    raise FrozenInstanceError(f"cannot change field {name!r}")


def _eq(self: Any, other: Any) -> Any:
    if type(other) is not type(self):
        return NotImplemented
    return self._compared(self) == self._compared(other)


def _hash(self: Any) -> int:
    return hash(self._compared(self))


def _repr(self: Any) -> str:
    names = (name for name, (_, how) in self._field_options.items() if how.get("repr", True))
    shown = ", ".join(f"{name}={getattr(self, name)!r}" for name in names)
    return f"{type(self).__qualname__}({shown})"
