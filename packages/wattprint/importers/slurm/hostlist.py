"""Slurm's compressed lists of nodes, such as cn[004,007-008],gpu01."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from itertools import groupby, product

MAX_NODES = 200_000
_NUMBERS = r"\d{1,18}(?:-\d{1,18})?"
_PATTERN = re.compile(rf"(?:[\w.-]|\[{_NUMBERS}(?:,{_NUMBERS})*\])+", re.ASCII)


@lru_cache(maxsize=1024)
def expand(hostlist: str) -> tuple[str, ...]:
    """Return each node of a list once. Raises `ValueError` for a text that is no such list."""
    hostlist, names = re.sub(r"\s*,\s*", ",", hostlist.strip()), list[str]()
    patterns = _PATTERN.findall(hostlist)
    if not patterns or ",".join(patterns) != hostlist:
        raise ValueError("The list of nodes is not like cn[004,007-008],gpu01.")
    for pattern in patterns:
        pieces = re.split(r"[][]", pattern)
        ranges = [_ranges(piece) for piece in pieces[1::2]]
        count = math.prod(sum(len(numbers) for numbers, _ in bracket) for bracket in ranges)
        if len(names) + count > MAX_NODES:
            raise ValueError(f"The list has more than {MAX_NODES:,} nodes.")
        choices = [[f"{n:0{width}}" for numbers, width in each for n in numbers] for each in ranges]
        template = "{}".join(pieces[::2])
        names += (template.format(*chosen) for chosen in product(*choices))
    return tuple(dict.fromkeys(names))


def compress(names: Iterable[str]) -> str:
    """Return a list that `expand` turns back into these nodes."""
    numbered: dict[tuple[str, int], list[int]] = defaultdict(list)
    patterns = []
    for name in sorted(set(names)):
        prefix = name.rstrip("0123456789")
        if 0 < (width := len(name) - len(prefix)) <= 18:
            numbered[prefix, width].append(int(name[-width:]))
        else:
            patterns.append(name)
    for (prefix, width), numbers in numbered.items():
        spans = []
        for _, pairs in groupby(enumerate(numbers), key=lambda pair: pair[1] - pair[0]):
            run = [f"{number:0{width}}" for _, number in pairs]
            spans.append(run[0] if len(run) == 1 else f"{run[0]}-{run[-1]}")
        patterns.append(f"{prefix}[{','.join(spans)}]" if len(numbers) > 1 else prefix + spans[0])
    return ",".join(patterns)


def _ranges(bracket: str) -> list[tuple[range, int]]:
    """Return the numbers of each range in a bracket, with the width to which they are padded."""
    spans = [span.split("-") for span in bracket.split(",")]
    ranges = [(range(int(span[0]), int(span[-1]) + 1), len(span[0])) for span in spans]
    if not all(numbers for numbers, _ in ranges):
        raise ValueError("A range of nodes ends before it starts.")
    return ranges
