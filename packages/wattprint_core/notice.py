"""Warnings, each with a code for programs and a text for people."""

from collections.abc import Callable, Iterable
from typing import TypedDict

from wattprint_core.record import field, record

UNCODED = "uncoded"
"""The code of a warning that was read from a file which holds only its text."""


@record
class Notice:
    """A warning. Its code never changes, so logic and tests use that and never the text."""

    code: str
    text: str
    subject: str = field(default="", compare=False)
    """What tells apart warnings of one code, such as the input that is out of range."""


Notify = Callable[[Notice], None]
"""A function that is told of each warning, by code that has no result to put it in."""


class WarningFields(TypedDict):
    """The two lists, in the same order, in which every result gives its warnings."""

    warnings: tuple[str, ...]
    warning_codes: tuple[str, ...]


def warning_fields(notices: Iterable[Notice]) -> WarningFields:
    """Return the texts and the codes of some warnings, without repeats."""
    codes = {notice.text: notice.code for notice in notices}
    return {"warnings": tuple(codes), "warning_codes": tuple(codes.values())}


def notices_of(warnings: tuple[str, ...], codes: tuple[str, ...]) -> tuple[Notice, ...]:
    """Pair a result's warnings with their codes, which results of format 1.0 may lack."""
    return tuple(map(Notice, (*codes, *[UNCODED] * len(warnings)), warnings))
