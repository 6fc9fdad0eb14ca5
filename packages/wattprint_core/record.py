"""A frozen dataclass that is quick to define and to build, for the values that tracking loads.

`@dataclass(frozen=True)` compiles six functions for each class, which slows a tracker's first
start, and sets each field through a call, which slows a batch of estimates. `@record` compiles one,
when it is first needed, and shares the rest. Code that tracking does not load uses `@dataclass`.
"""

from collections.abc import Callable
from dataclasses import MISSING, FrozenInstanceError, dataclass, field, fields, is_dataclass
from typing import TYPE_CHECKING, Any, NoReturn, TypeVar

T = TypeVar("T")

if TYPE_CHECKING:
    from typing_extensions import dataclass_transform
else:

    def dataclass_transform(**for_type_checkers):
        return lambda decorator: decorator


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def record(cls: type[T]) -> type[T]:
    """Make a class a frozen dataclass. Fields after a `KW_ONLY` marker are keyword-only."""
    # The standard decorator insists that a class is frozen if and only if its base is.
    made: Any = dataclass(init=False, repr=False, eq=False, frozen=is_dataclass(cls))(cls)
    made.__dataclass_params__.frozen = True
    made.__init__, made.__setattr__, made.__delattr__ = _LazyInit(made), _refuse, _refuse
    made.__repr__, made.__eq__, made.__hash__ = _repr, _eq, _hash
    return cls


class _LazyInit:
    """A stand-in for a class's `__init__`, which compiles the real one when it is first needed."""

    def __init__(self, cls: Any) -> None:
        self._cls = cls

    def __get__(self, instance: object, owner: type) -> Any:
        self._cls.__init__ = init = _compile_init(self._cls)
        return init.__get__(instance, owner)


def _compile_init(cls: Any) -> Callable[..., None]:
    scope: dict[str, Any] = {"MISSING": MISSING, "assign": object.__setattr__}
    positional, keywords, items = ["self"], list[str](), []
    for each in fields(cls):
        parameter = value = name = each.name
        if each.default_factory is not MISSING:
            scope[f"make_{name}"] = each.default_factory
            parameter, value = f"{name}=MISSING", f"make_{name}() if {name} is MISSING else {name}"
        elif each.default is not MISSING:
            scope[f"default_{name}"], parameter = each.default, f"{name}=default_{name}"
        (keywords if each.kw_only else positional).append(parameter)
        items.append(f"{name!r}: {value}")
    body = f"assign(self, '__dict__', {{{', '.join(items)}}})"
    if hasattr(cls, "__post_init__"):
        body += "; self.__post_init__()"
    parameters = [*positional, "*", *keywords] if keywords else positional
    exec(f"def __init__({', '.join(parameters)}): {body}", scope)
    init: Callable[..., None] = scope["__init__"]
    init.__qualname__ = f"{cls.__qualname__}.__init__"
    return init


def _refuse(self: object, name: str, *value: object) -> NoReturn:
    raise FrozenInstanceError(f"cannot change field {name!r}")


def _compared(self: Any) -> tuple[object, ...]:
    values = self.__dict__
    return tuple([values[name] for name, f in self.__dataclass_fields__.items() if f.compare])


def _eq(self: object, other: object) -> Any:
    return _compared(self) == _compared(other) if type(other) is type(self) else NotImplemented


def _hash(self: object) -> int:
    return hash(_compared(self))


def _repr(self: Any) -> str:
    shown = (f"{f.name}={getattr(self, f.name)!r}" for f in fields(self) if f.repr)
    return f"{type(self).__qualname__}({', '.join(shown)})"
