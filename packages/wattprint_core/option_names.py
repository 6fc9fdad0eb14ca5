"""How a message names an option: as a keyword to Python callers, and as a flag in a command."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar

from wattprint_core.errors import InputError

_flags: ContextVar[Mapping[str, str] | None] = ContextVar("flags", default=None)


@contextmanager
def spelled_as_flags(flags: Mapping[str, str] | None) -> Iterator[None]:
    """Make `option` give flags within this block or, if `flags` is None, keywords again.

    `flags` lists those that are not simply their keyword with hyphens, such as --ins.
    """
    token = _flags.set(flags)
    try:
        yield
    finally:
        _flags.reset(token)


def option(keyword: str, value: object = None) -> str:
    """Spell an option as the caller would type it. Call this when the message is made.

    call                         in Python            in a command
    option("host_cpus")          host_cpus            --host-cpus
    option("minimize", True)     minimize=True        --minimize
    option("region", "DE")       region='DE'          --region DE
    option("counters.cycles")    counters['cycles']   --counter cycles
    """
    keyword, _, key = keyword.partition(".")
    flags = _flags.get()
    if flags is None:
        name = f"{keyword}[{key!r}]" if key else keyword
        return name if value is None else f"{name}={value!r}"
    name = f"{flags.get(keyword) or '--' + keyword.replace('_', '-')} {key}".strip()
    return name if value is None or value is True else f"{name} {value}"


def bad_option(keyword: str, value: object, advice: str) -> InputError:
    """Return the error for a value that an option cannot take. `advice` says what to give."""
    return InputError(
        f"{option(keyword)} is {value!r:.100}. {advice}", fields=(keyword.partition(".")[0],)
    )
