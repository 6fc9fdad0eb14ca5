"""Mapping between the zones that grid services name and the places in the tables."""

import re

from wattprint_carbon import tables
from wattprint_carbon.places.lookup import Place, resolve

# How a zone's name begins, and the narrowest table row that is sure to describe it.
_GRIDS = {
    "US-CAL-CISO": "CAMX",
    "US-TEX-ERCO": "ERCT",
    "US-NE-ISNE": "NEWE",
    "US-NY-NYIS": "US-NY",
    "CAISO_": "CAMX",
    "ERCOT_": "ERCT",
    "ISONE_": "NEWE",
    "NYISO_": "US-NY",
    "MISO_": "US",
    "PJM_": "US",
    "SPP_": "US",
}


def place_of_zone(zone: str) -> Place | None:
    """Return the place whose annual figure stands in for a zone, if the zone's name tells."""
    for prefix, grid in _GRIDS.items():
        if zone.startswith(prefix):
            return resolve(grid)
    if not re.fullmatch(r"[A-Z]{2}(-[A-Z0-9]+)*", zone):
        return None
    # Only in Canada are Electricity Maps' zones the ISO subdivisions.
    codes = (zone, "CA") if zone.startswith("CA-") else (zone[:2],)
    return next((resolve(c) for c in codes if c in tables.by_first_column("places")), None)
