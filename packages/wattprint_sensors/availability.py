"""Whether a sensor can be read, and the errors for one that cannot."""

from wattprint_core.errors import SensorError
from wattprint_core.notice import Notice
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
    """The error for a sensor that cannot be opened. It keeps the cause and the fix apart.

    `notice` is what a tracked job is told if no other meter works. Most causes need no telling.
    """

    def __init__(self, detail: str, fix: str | None = None, notice: Notice | None = None) -> None:
        super().__init__(f"{detail}\n{fix}" if fix else detail)
        self.detail = detail
        self.fix = fix
        self.notice = notice

    def availability(self, sensor: str) -> Availability:
        return Availability(sensor, False, self.detail, self.fix)


def forbidden(file: object, fix: str) -> Unavailable:
    """Return the error for a meter's file that only root may read."""
    text = (
        f"No meter was used, as only root may read {file}. "
        "Run under sudo, or grant access as `collector doctor` shows."
    )
    return Unavailable(f"Cannot read {file}: only root may.", fix, Notice("meter_forbidden", text))


class NoGpu(Unavailable):
    """The error for a job that has no GPU, so that none is missing from its figure."""
