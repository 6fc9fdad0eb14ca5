"""Figures as text, for the terminal and the page alike."""

from wattprint_report.units import percent, significant


def bounds(low: float, high: float) -> str:
    """An interval given as multiples of the estimate."""
    if high > 3:
        return f"×{significant(low, 2)} to ×{significant(high, 2)}"
    return f"−{percent(1 - low)} to +{percent(high - 1)}"
