"""Cutting long names to a length, so that those which stand together can still be told apart."""

import re
from collections.abc import Collection, Iterable, Sequence
from itertools import groupby, zip_longest

_PIECE = re.compile(r"\d[\d.]{0,7}|[^\W\d_]{1,8}|.", re.DOTALL)
"""A number, a word or another character. A name is cut only between such pieces."""


def shortened(name: str, limit: int, among: Iterable[str] = ()) -> str:
    """Cut a name, keeping first the places where it departs from the others, and then its ends."""
    if len(name) <= limit:
        return name
    pieces = _PIECE.findall(name)
    last = len(pieces) - 1
    departures = {_departure(pieces, other) for other in among if other != name}

    def rank(index: int) -> tuple[float, int]:
        from_an_end = min(index, last - index) + 0.5
        return min([from_an_end, *(abs(index - place) for place in departures)]), -index

    kept: set[int] = set()
    for index in sorted(range(len(pieces)), key=rank)[:limit]:
        if len(_joined(pieces, kept | {index})) > limit:
            break
        kept.add(index)
    return _joined(pieces, kept)


def _departure(pieces: Sequence[str], other: str) -> int:
    """Return the index of the first piece that another name does not have, or of the last."""
    pairs = enumerate(zip_longest(pieces, (match[0] for match in _PIECE.finditer(other))))
    return min(next(index for index, (ours, theirs) in pairs if ours != theirs), len(pieces) - 1)


def _joined(pieces: Sequence[str], kept: Collection[int]) -> str:
    stretches = groupby(range(len(pieces)), kept.__contains__)
    return "".join(
        "".join(pieces[index] for index in indices) if is_kept else "…"
        for is_kept, indices in stretches
    )
