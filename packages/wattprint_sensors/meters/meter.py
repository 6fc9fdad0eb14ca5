"""The interface of an energy meter, and what a meter of GPUs adds to it."""

from collections.abc import Mapping
from typing import Protocol

from wattprint_core.notice import Notice


class Meter(Protocol):
    """A running count of the joules that some parts of a machine have used."""

    name: str
    domains: tuple[str, ...]
    """The parts that it measures. They may overlap, and `domains.boundary` says which to add."""
    covers: Mapping[str, str]
    """What each domain includes, in words."""
    poll_s: float
    """The longest safe time between readings. After that a counter may wrap unnoticed."""

    def read_j(self) -> dict[str, float]:
        """Return the joules since opening, from any thread. An unreadable domain is absent."""

    def close(self) -> None: ...


class GpuMeter(Meter, Protocol):
    """A meter of the `gpu` domain, which sums the boards that this process can see."""

    names: tuple[str, ...]
    """The model name of each board."""
    uuids: tuple[str, ...]
    driver: str
    """The version of the boards' driver."""
    notices: tuple[Notice, ...]
    """Any doubt that these are the boards which the job uses."""

    def sharing(self) -> str | None:
        """Say why the reading is not of this process and its descendants alone, if it is not."""

    def clocks_hz(self) -> dict[str, float]:
        """Return the first board's `sm` and `memory` clocks, as far as it reports them."""
