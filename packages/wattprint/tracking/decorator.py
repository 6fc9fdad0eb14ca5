"""The decorator form of `track()`, for plain functions, generators and coroutines."""

import functools
import inspect
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, TypeVar, cast

F = TypeVar("F", bound=Callable[..., Any])
Context = Callable[[], AbstractContextManager[object]]


def wrapped(function: F, context: Context) -> F:
    """Wrap a function in a context that lasts as long as its work does, not only its call."""
    if inspect.iscoroutinefunction(function):
        wrap = _coroutine
    elif inspect.isasyncgenfunction(function):
        wrap = _async_generator
    else:
        wrap = _generator if inspect.isgeneratorfunction(function) else _plain
    return cast(F, functools.wraps(function)(wrap(function, context)))


def _plain(function: Any, context: Context) -> Any:
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        with context():
            return function(*args, **kwargs)

    return wrapper


def _generator(function: Any, context: Context) -> Any:
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        with context():
            return (yield from function(*args, **kwargs))

    return wrapper


def _coroutine(function: Any, context: Context) -> Any:
    async def wrapper(*args: Any, **kwargs: Any) -> Any:
        with context():
            return await function(*args, **kwargs)

    return wrapper


def _async_generator(function: Any, context: Context) -> Any:
    async def wrapper(*args: Any, **kwargs: Any) -> Any:
        with context():  # there is no `yield from` to pass sent values and errors on
            inner = function(*args, **kwargs)
            advance = inner.asend(None)
            while True:
                try:
                    item = await advance
                except StopAsyncIteration:
                    return
                try:
                    advance = inner.asend((yield item))
                except GeneratorExit:
                    await inner.aclose()
                    raise
                except BaseException as error:
                    advance = inner.athrow(error)

    return wrapper
