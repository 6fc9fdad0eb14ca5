"""What a report's total leaves out: unpriced usage, skipped lines and all beyond its boundary."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from wattprint.export.audit import sources
from wattprint.export.audit.subtotals import Subtotal, by_source
from wattprint.export.figures import count_text
from wattprint.runlog.provenance import Provenance
from wattprint.runlog.summary import Summary
from wattprint.text import terms
from wattprint_core.caveats import CAVEATS
from wattprint_core.notice import Notice

NEVER_COUNTED = (
    "Work that is in none of these logs is not included, nor is a machine's idle time between "
    "runs, nor storage and networks outside the machines."
)
_SKIPPED = ("log_lines_skipped", "checkpoint_unreadable")
_OUTSIDE: dict[str, tuple[str, Callable[[Provenance], bool]]] = {
    "rest_of_machine": (
        "The rest of the machine, such as its board, fans, disks and power supply",
        lambda source: set(source.boundary).isdisjoint(terms.WHOLE_MACHINE),
    ),
    "overhead": (
        "The building's overhead, such as its cooling (no PUE was given)",
        lambda source: source.pue is None,
    ),
    "embodied": (
        "Embodied carbon, which is that of making the hardware",
        lambda source: sources.assumption(source, "embodied") is None,
    ),
    "carbon": ("All carbon, as none was logged", lambda source: source.grid is None),
}


class OutsideBoundary(NamedTuple):
    """Something that lies outside the boundary of some runs."""

    code: str
    text: str
    of: Subtotal
    """The runs that lack it, with the energy that they do count."""


class CountedCaveat(NamedTuple):
    """One of the total's caveats, with the number of runs that have it."""

    code: str
    text: str
    runs: int


def outside_boundary(summary: Summary) -> Iterator[OutsideBoundary]:
    for code, (text, is_lacking) in _OUTSIDE.items():
        if lacking := by_source(summary, is_lacking).get(True):
            yield OutsideBoundary(code, text, lacking)


def caveats(summary: Summary) -> list[CountedCaveat]:
    runs = summary.facts.caveat_runs
    return [CountedCaveat(code, CAVEATS[code].text, runs[code]) for code in summary.total.caveats]


def skipped(summary: Summary) -> list[Notice]:
    """Return the warnings about the parts of the logs that could not be read."""
    return [notice for notice in summary.notices if notice.code in _SKIPPED]


def unpriced_hours(summary: Summary) -> str:
    """Write the usage that imports could not price, such as "120 machine-hours", if any."""
    if not (left_out := summary.facts.left_out):
        return ""
    hours = count_text(float(sum(part.hours for part in left_out)))
    return "1 machine-hour" if hours == "1" else f"{hours} machine-hours"
