"""Finding the sinks that other packages provide."""

from collections.abc import Mapping
from functools import cache
from importlib.metadata import EntryPoint, entry_points

GROUP = "wattprint.sinks"


@cache
def installed_sinks() -> Mapping[str, EntryPoint]:
    """Return the entry points by name. They are read once, since that opens many files."""
    return {entry.name: entry for entry in entry_points(group=GROUP)}
