"""What a probe learned about one sensor."""

from dataclasses import dataclass

from wattprint_core.errors import SensorError


@dataclass(frozen=True)
class Finding:
    sensor: str
    available: bool
    detail: str
    fix: str | None = None
    """The exact sysctl, udev rule or container flag, where one would help."""


class Unavailable(SensorError):
    """A sensor that cannot be opened, with the cause and the fix kept apart for a `Finding`."""

    def __init__(self, detail: str, fix: str | None = None) -> None:
        super().__init__(f"{detail}\n{fix}" if fix else detail)
        self.detail = detail
        self.fix = fix

    def finding(self, sensor: str) -> Finding:
        return Finding(sensor, False, self.detail, self.fix)
