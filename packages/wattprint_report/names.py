"""Cutting long names to a length, so that those which stand together can still be told apart."""

import re
from collections.abc import Collection, Iterable, Sequence
from itertools import groupby, zip_longest

_PIECE = re.compile(r"\d[\d.]{0,7}|[^\W\d_]{1,8}|.", re.DOTALL)
"""A number, a word or another character. A name is cut only between such pieces."""


def shortened(name: str, limit: int, among: Iterable[str] = ()) -> str:
    """Cut a name, keeping the places where it departs from the others, and then its ends."""
    if len(name) <= limit:
        return name
    pieces = _PIECE.findall(name)
    others = [_PIECE.findall(other) for other in among if other != name]
    last = len(pieces) - 1
    # The pieces nearest to these places are kept, and the lower number wins a tie.
    places = {0: 0.5, last: 0.5}
    places |= {last - _departure(pieces[::-1], other[::-1]): 0.25 for other in others}
    places |= {_departure(pieces, other): 0.0 for other in others}

    def rank(index: int) -> tuple[float, int]:
        return min(abs(index - place) + later for place, later in places.items()), -index

    kept: set[int] = set()
    for index in sorted(range(len(pieces)), key=rank)[:limit]:
        if len(_joined(pieces, kept | {index})) > limit:
            break
        kept.add(index)
    return _joined(pieces, kept)


def _departure(pieces: Sequence[str], other: Sequence[str]) -> int:
    """Return the index of the first piece that another name does not have, or of the last."""
    pairs = enumerate(zip_longest(pieces, other))
    return min(next(index for index, (ours, theirs) in pairs if ours != theirs), len(pieces) - 1)


def _joined(pieces: Sequence[str], kept: Collection[int]) -> str:
    stretches = groupby(range(len(pieces)), kept.__contains__)
    return "".join(
        "".join(pieces[index] for index in indices) if is_kept else "…"
        for is_kept, indices in stretches
    )
