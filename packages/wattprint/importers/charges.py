"""How the hours that two bills give for the same machines and time are put together.

A bill's hours are kept by charge, such as on demand or under a reservation. Two files can be parts
of one bill, which hold different charges, or two exports of it, of which the later has grown or
has moved hours from one charge to another. Neither file says which, and they come in any order.
"""

import math
from collections.abc import Mapping

from wattprint.importers.rows import CORRECTION

HoursByCharge = Mapping[str, float]
_ROUNDING_H = 1e-4
"""A spreadsheet that saves a bill again can round its quantities by this much."""


def net_hours(charges: HoursByCharge) -> float:
    return round(math.fsum(charges.values()), 9)


def exceeds(hours: float, other: float) -> bool:
    return hours > other + _ROUNDING_H


def merged(known: HoursByCharge, new: HoursByCharge, most_hours: float | None) -> HoursByCharge:
    """Return the hours of both. This is `known` itself if `new` adds nothing to it."""
    billed = _merged_usage(_billed(known), _billed(new), most_hours)
    correction, other = known.get(CORRECTION, 0.0), new.get(CORRECTION, 0.0)
    if exceeds(abs(other), abs(correction)):
        correction = other
    charges = {**billed, CORRECTION: correction} if correction else billed
    return known if charges == known else charges


def shortfall_hours(known: HoursByCharge, new: HoursByCharge) -> float:
    """Return by how much `new` has fewer hours than `known`, for the charges that it has."""
    billed = _billed(new)
    before = net_hours({charge: known.get(charge, 0.0) for charge in billed})
    return before - after if exceeds(before, after := net_hours(billed)) else 0.0


def _billed(charges: HoursByCharge) -> HoursByCharge:
    return {charge: hours for charge, hours in charges.items() if charge != CORRECTION}


def _merged_usage(
    known: HoursByCharge, new: HoursByCharge, most_hours: float | None
) -> HoursByCharge:
    if not (known and new):
        return known or new
    before, after = net_hours(known), net_hours(new)
    both = {charge: max(known.get(charge, 0), new.get(charge, 0)) for charge in {**known, **new}}
    is_same_usage = (
        len(both) == max(len(known), len(new))  # one has all the charges of the other
        or not (exceeds(before, after) or exceeds(after, before))
        or (most_hours is not None and exceeds(net_hours(both), most_hours))
    )
    if is_same_usage:
        return new if exceeds(after, before) else known
    return both
