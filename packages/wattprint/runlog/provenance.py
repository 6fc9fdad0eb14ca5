"""What a run's figures rest on: its hardware, its model or meter, and its grid."""

import re
from functools import lru_cache
from typing import NamedTuple

from wattprint.runlog.first_release import covers
from wattprint_core.estimate import Basis, Intensity
from wattprint_core.formats.tracked_result import TrackedResult
from wattprint_core.machine import Machine


class GridSource(NamedTuple):
    """A carbon intensity, without what differs from one run to the next."""

    region: str
    name: str | None
    year: int | None
    source: str
    credit: str | None
    scope: str
    marginal: bool
    method: str
    g_per_kwh: float | None
    """None for a series or a live grid, whose figure follows each run's time."""


class Provenance(NamedTuple):
    """The facts that an audit needs about a run, which many runs have in common."""

    origin: str
    machine: Machine
    hardware: str | None
    profile: str | None
    basis: Basis
    boundary: tuple[str, ...]
    bases: tuple[Basis, ...]
    """The basis of each domain of the boundary."""
    covers: tuple[str | None, ...]
    """What each domain of the boundary covers, if its meter or profile says."""
    grid: GridSource | None
    pue: float | None
    assumptions: tuple[tuple[str, str], ...]
    """The words that the footprint has for `overhead` and `embodied`, with their sources."""


def provenance_of(result: TrackedResult, machine: Machine) -> Provenance:
    """`machine` is the result's own, as the copy that other results share."""
    footprint = result.footprint
    assumptions = footprint.assumptions.items() if footprint else ()
    return Provenance(
        result.origin,
        machine,
        result.hardware,
        result.profile,
        result.basis,
        result.boundary,
        tuple([result.domains[name].basis for name in result.boundary]),
        tuple([covers(result, name) for name in result.boundary]),
        grid_source(result.intensity) if result.intensity else None,
        footprint.pue if footprint else None,
        tuple([(part, without_share(words)) for part, words in assumptions if part != "per_unit"]),
    )


@lru_cache(maxsize=4096)
def without_share(words: str) -> str:
    """Drop a run's part of its machine from an assumption, which is then that of many runs."""
    return re.sub(r" x [\d.e+-]+%:", ":", words, count=1)


def grid_source(grid: Intensity) -> GridSource:
    fixed = None if grid.method in ("series", "live") else grid.g_per_kwh
    named = grid.region, grid.name, grid.year, grid.source, grid.credit
    return GridSource(*named, grid.scope, grid.marginal, grid.method, fixed)
