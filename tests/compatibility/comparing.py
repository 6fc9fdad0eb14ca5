"""The rules by which a result agrees with its recording.

A recording is JSON. Where a value depends on the machine or the clock, it holds the name of a
type instead, such as "<number>". `{"<each>": ITEM}` is a list whose items all agree with ITEM, and
`{"<among>": ITEMS}` is a list that may gain items and change its order.
"""

import math
import os
import re
from fnmatch import fnmatchcase

TOLERANCE = 1e-9

_TYPES = {"<boolean>": (bool,), "<number>": (int, float), "<text>": (str,)}
_ANY = "<any>"
_SENTENCES = {"warnings", "msg", "assumptions", "reason", "left_out", "notes"}
"""The keys under which text is for people, and so may be reworded."""
_CONSTANT = {"format", "format_version", "label", "status", "command", "exit_status"}
"""The keys whose values hold on any machine."""
_UNKNOWABLE = {"fix", "counting", "beyond_noise"}
"""The keys that are null on some machines and not on others, as are those under `machine`."""


def shape(value, key=None):
    """The keys and types of a value, without what a machine or a clock decides."""
    if value is None or key in _UNKNOWABLE:
        return _ANY
    if key in _CONSTANT:
        return value
    if isinstance(value, dict) and key == "machine":
        return dict.fromkeys(value, _ANY) | {"name": "<text>"}
    if isinstance(value, dict):
        return {name: shape(item, name) for name, item in value.items()}
    if isinstance(value, list):
        if key in ("warnings", "ancestors", "events") or not value:
            return {"<each>": _ANY, "may be empty": True}
        return {"<each>": shape(value[0])}
    return next(name for name, types in _TYPES.items() if type(value) in types)


def catalogue(entries):
    """A list of named entries, each of which must stay with its shape while others may join it."""
    return {"<among>": [shape(entry) | {"name": entry["name"]} for entry in entries]}


def differences(found, expected, tolerance=TOLERANCE, corrected=()):
    """The places where `found` breaks its recording, each as a line of text.

    `corrected` lists the key paths at which the recording is wrong. Each must still differ.
    """
    changes = [(_dotted(path), what) for path, what in _compare(found, expected, (), tolerance)]
    return [
        f"{path} {what}"
        for path, what in changes
        if not any(_is_within(path, key) for key in corrected)
    ] + [
        f"{key} is listed as corrected, but agrees with its recording"
        for key in corrected
        if not any(_is_within(path, key) for path, _ in changes)
    ]


def assert_agrees(found, expected, tolerance=TOLERANCE, corrected=()):
    """A test fails here, with the first differences, if `found` breaks its recording."""
    lines = differences(found, expected, tolerance, corrected)
    assert not lines, "\n".join(lines[:20])


def _is_within(path, key):
    return fnmatchcase(path, key) or fnmatchcase(path, f"{key}.*")


def _compare(found, expected, path, tolerance):
    if isinstance(expected, dict) and expected.keys() & {"<each>", "<among>"}:
        yield from _compare_open_list(found, expected, path, tolerance)
    elif isinstance(expected, dict) and isinstance(found, dict):
        for key, item in expected.items():
            if key in found:
                yield from _compare(found[key], item, (*path, key), tolerance)
            else:
                yield (*path, key), "is gone"
    elif isinstance(expected, list) and isinstance(found, list) and len(found) == len(expected):
        for index, pair in enumerate(zip(found, expected, strict=True)):
            yield from _compare(*pair, (*path, index), tolerance)
    elif not _same(found, expected, path, tolerance):
        yield path, f"is {found!r:.400}, and was {expected!r:.400}"


def _compare_open_list(found, expected, path, tolerance):
    if not isinstance(found, list) or not (found or expected.get("may be empty")):
        yield path, f"is {found!r:.400}, and was a list"
    elif "<each>" in expected:
        for index, item in enumerate(found):
            yield from _compare(item, expected["<each>"], (*path, index), tolerance)
    else:
        for item in expected["<among>"]:
            yield from min(
                (list(_compare(one, item, (*path, "*"), tolerance)) for one in found), key=len
            )


def _same(found, expected, path, tolerance):
    if isinstance(expected, str):
        return _same_text(found, expected, path)
    if type(expected) is float and type(found) in (int, float):
        return math.isclose(found, expected, rel_tol=tolerance, abs_tol=0 if expected else 1e-15)
    return type(found) is type(expected) and found == expected


def _same_text(found, expected, path):
    if expected == _ANY:
        return True
    if expected in _TYPES:
        return type(found) in _TYPES[expected]
    if not isinstance(found, str):
        return False
    if os.environ.get("COMPARE_WORDS") == "1":
        return found == expected
    if path[-1:] == ("format_version",):  # a version that only adds keys keeps its major number
        return found.partition(".")[0] == expected.partition(".")[0]
    if path[-1:] == ("prose",):
        return set(_figures(found)) >= set(_figures(expected))
    return found == expected or not _SENTENCES.isdisjoint(path)


def _figures(text):
    return re.findall(r"\d+(?:[.,]\d+)*", text)


def _dotted(path):
    return ".".join(map(str, path)) or "the result"
