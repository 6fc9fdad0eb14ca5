"""Whether a sensor can be read, and the errors for one that cannot."""

from wattprint_core.errors import SensorError
from wattprint_core.record import record


@record
class Availability:
    """Whether one sensor works here, and what it measures or why it does not."""

    sensor: str
    available: bool
    detail: str
    fix: str | None = None
    """The exact sysctl, udev rule or container flag, where one would help."""


class Unavailable(SensorError):
    """The error for a sensor that cannot be opened. It keeps the cause and the fix apart."""

    def __init__(self, detail: str, fix: str | None = None) -> None:
        super().__init__(f"{detail}\n{fix}" if fix else detail)
        self.detail = detail
        self.fix = fix

    def availability(self, sensor: str) -> Availability:
        return Availability(sensor, False, self.detail, self.fix)


class NoGpu(Unavailable):
    """The error for a job that has no GPU, so that none is missing from its figure."""
