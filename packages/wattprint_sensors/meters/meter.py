"""The interface of an energy meter, and what a meter of GPUs adds to it."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence

from wattprint_core.notice import Notice
from wattprint_sensors.availability import Availability, Unavailable


class Meter(ABC):
    """A running count of the joules that some parts of a machine have used."""

    name = ""
    """Its key in `backends.METERS`, which it is given on opening."""
    covers: Mapping[str, str]
    """What each of its domains includes, in words."""
    poll_s = 10.0
    """The longest safe time between readings. After that a counter may wrap unnoticed."""
    reads_sysfs = True
    """Whether WATTPRINT_SYSFS can replace its readings."""

    @property
    def domains(self) -> tuple[str, ...]:
        """The parts that it measures. They may overlap: `domains.boundary` says which to add."""
        return tuple(self.covers)

    @abstractmethod
    def read_j(self) -> dict[str, float]:
        """Return each domain's joules so far, from any thread. An unreadable domain is absent."""

    def availability(self) -> Availability:
        """Describe the open meter, for `collector doctor`."""
        return Availability(self.name, True, f"Measures {', '.join(self.domains)}.")

    def close(self) -> None:  # noqa: B027 (a meter that only reads files holds nothing)
        """Release what the meter holds. Closing twice does no harm."""


class GpuMeter(Meter):
    """A meter of the `gpu` domain, which sums the boards that this process can see.

    A subclass gives its boards and `read_j`. The rest has defaults.
    """

    driver = "unknown"
    """The version of the boards' driver."""
    notices: tuple[Notice, ...] = ()
    """Any doubt that these are the boards which the job uses."""

    def __init__(self, names: Sequence[str], uuids: Sequence[str]) -> None:
        """Take each board's model name, and an id that is the same in every process."""
        self.names, self.uuids = tuple(names), tuple(uuids)
        self.covers = {"gpu": f"the whole board of: {', '.join(names)}"}

    def sharing(self) -> str | None:
        """Say why the reading is not of this process and its descendants alone, if it is not."""
        return None

    def clocks_hz(self) -> dict[str, float]:
        """Return the first board's `sm` and `memory` clocks, as far as it reports them."""
        return {}

    def keep_first_board(self) -> None:
        """Read only the first board, and hide the others from processes that start later."""
        if len(self.names) > 1:
            raise Unavailable(f"{self.name} cannot single out a board.", "Make only one visible.")

    def availability(self) -> Availability:
        shared = f" It is shared: {reason}." if (reason := self.sharing()) else ""
        return Availability(self.name, True, f"Measures gpu, {self.covers['gpu']}.{shared}")
