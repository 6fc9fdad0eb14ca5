"""What a sensor can plausibly give. Live meters, logs, caches and the modeller all ask here.

Each limit lies well above what any hardware does, so that only a fault or a wrong unit meets it.
"""

STALE_S = 2.0
"""A counter that has stood still for this long has frozen."""
LIMIT_FACTOR = 3.0
"""A device may exceed its power limit for an instant, but not by this factor."""

# For one socket, board or machine. The hungriest of today draw under half of these.
_CEILINGS_W = {
    **dict.fromkeys(("package", "core", "uncore", "dram"), 2e3),
    "gpu": 4e3,
    "module": 1e4,
    **dict.fromkeys(("psys", "host", "system"), 1e5),
}
_RACK_CEILING_W = 2e6


def ceiling_w(domain: str, devices: int = 1) -> float:
    """Return a power that so many sockets, boards or machines cannot draw in this domain.

    A domain that is not known, such as that of an external meter, may be a whole rack.
    """
    return _CEILINGS_W.get(domain, _RACK_CEILING_W) * devices


def is_plausible_w(
    watts: float, domain: str, *, devices: int = 1, limit_w: float | None = None
) -> bool:
    """Say whether a power can be real. `limit_w` is the devices' own power limit, if known."""
    within_limit = not limit_w or watts <= LIMIT_FACTOR * limit_w
    return within_limit and 0 <= watts <= ceiling_w(domain, devices)
