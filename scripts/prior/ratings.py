"""Data-sheet names and TDPs, reduced to a table of watts by model key."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping

from wattprint_models.catalogue.cpu_names import model_key, names_a_model
from wattprint_models.catalogue.tables import FORMAT_MAJOR

AGREEMENT = 1.15
"""The factor within which ratings of one key agree. Beyond it they are of different parts."""
_HEADER = f"""\
# wattprint-ratings {FORMAT_MAJOR}.0, written by `make prior`: watts, then those models' keys.
# Derived from CodeCarbon's table of data-sheet ratings (MIT licence, copyright 2019 Mila, BCG
# Gamma, CometML, Haverford College and 2023 Code Carbon NGO), and where that has none from Green
# Coding Solutions' cloud-energy (MIT licence, copyright 2022 Green Coding Solutions).
"""
_BARE_NUMBER = re.compile(r"\d(?!\w* Gen )")


def ratings_by_key(rows: Iterable[Mapping[str, str]]) -> dict[str, float]:
    """Return watts by key, without names that identify no one model or ratings that disagree."""
    found = defaultdict(list)
    for row in rows:
        name, tdp_w = row["cpu_name"], row["tdp_w"]
        if tdp_w and names_a_model(name) and not (_BARE_NUMBER.match(name) and "AMD" not in name):
            found[model_key(name)].append(float(tdp_w))
    return {key: max(watts) for key, watts in found.items() if max(watts) < AGREEMENT * min(watts)}


def ratings_text(ratings: Mapping[str, float]) -> str:
    keys = defaultdict(list)
    for key, tdp_w in sorted(ratings.items()):
        keys[tdp_w].append(f" {key};")
    return _HEADER + "".join(f"{tdp_w:g}:{''.join(keys[tdp_w])}\n" for tdp_w in sorted(keys))
