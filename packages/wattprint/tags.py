"""Tags: the names and values, such as team=nlp, by which reports group and filter runs."""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from numbers import Real

from wattprint_core.errors import InputError
from wattprint_core.files import as_utf8

MAX_TAGS, MAX_KEY_LENGTH, MAX_VALUE_LENGTH = 64, 64, 256


def read_tags(
    given: object, source: str, skip: Callable[[InputError], object] | None = None
) -> dict[str, str]:
    """Read a mapping, a list of KEY=VALUE, or one text of those with commas between them.

    An empty value is kept, so that it can cancel a setting's tag. A tag that cannot be used is an
    error that names `source`. If `skip` is given, it gets the error and the other tags are kept.
    """
    tags: dict[str, str] = {}
    for item in _items(given):
        try:
            key, value = _checked(item)
            if tags.get(key, value) != value:
                raise InputError(f"gives {key} twice. Give it once.")
            if key not in tags and len(tags) == MAX_TAGS:
                raise InputError(f"gives more than {MAX_TAGS} tags. Leave some out.")
            tags[key] = value
        except InputError as problem:
            error = InputError(f"{source} {problem}", fields=("tags",))
            if skip is None:
                raise error from None
            skip(error)
    return tags


def recorded(tags: Mapping[str, str]) -> dict[str, str]:
    """Return the tags of a result. Only these two values make it name the machine or the user."""
    names = {"{hostname}": _hostname, "{user}": _user}
    return {key: names[text]() if text in names else text for key, text in tags.items() if text}


def _items(given: object) -> Iterator[object]:
    if isinstance(given, Mapping):
        yield from given.items()
    elif isinstance(given, str):  # a comma separates only before a key
        yield from filter(str.strip, re.split(r",(?=\s*[^\s,=]+\s*=)", given.strip(", ")))
    elif isinstance(given, list | tuple):
        for item in given:  # an item is split only if all of it is plainly such a text
            parts = list(_items(item)) if isinstance(item, str) else []
            is_several = len(parts) > 1 and all(str(part).count("=") == 1 for part in parts)
            yield from parts if is_several else [item]
    elif given is not None:
        yield given


def _checked(item: object) -> tuple[str, str]:
    if isinstance(item, str) and "=" in item:
        item = tuple(item.split("=", 1))
    if not (isinstance(item, tuple) and len(item) == 2):
        raise InputError(f"takes KEY=VALUE, as in team=nlp, and not {item!r:.60}.")
    key, value = item[0], "" if item[1] is None else item[1]
    key = key.strip() if isinstance(key, str) else key
    is_word = isinstance(key, str) and key.isprintable() and set(key).isdisjoint(" ,=")
    if not (is_word and 0 < len(key) <= MAX_KEY_LENGTH):
        raise InputError(
            f"has the key {key!r:.80}. Give one of 1 to {MAX_KEY_LENGTH} characters, with no "
            "space, comma or equals sign."
        )
    if getattr(value, "ndim", None) == 0:  # a scalar of NumPy or PyTorch
        value = value.item()  # type: ignore[union-attr]
    if not isinstance(value, str | Real | os.PathLike):
        raise InputError(f"gives {key} a {type(value).__name__}. Give text or a number.")
    text = str(value).lower() if isinstance(value, bool) else str(value).strip()
    if len(text) > MAX_VALUE_LENGTH:
        raise InputError(f"gives {key} more than {MAX_VALUE_LENGTH} characters. Shorten it.")
    return key, as_utf8(text)


def _hostname() -> str:
    import platform

    return platform.node() or "unknown"


def _user() -> str:
    import getpass

    try:
        return getpass.getuser()
    except (KeyError, OSError):  # a container's user may have no name
        return "unknown"
