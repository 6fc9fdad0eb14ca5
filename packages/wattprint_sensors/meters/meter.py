"""The interface of an energy meter, and what a meter of GPUs adds to it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence

from wattprint_core.notice import Notice
from wattprint_sensors.availability import Availability, Unavailable


class Meter(ABC):
    """A running count of the joules that some parts of a machine have used."""

    name = ""
    """Its key in `backends.METERS`, which it is given on opening."""
    covers: Mapping[str, str]
    """What each of its domains includes, in words."""
    poll_s = 10.0
    """The longest safe time between readings. After that a counter may wrap unnoticed.

    It may change while the meter is open.
    """
    may_be_simulated = False
    """Whether it reads files under WATTPRINT_SYSFS that are not the kernel's."""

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
    """Any doubt about which boards are read."""
    faults: Mapping[Notice, int] = {}
    """How often each warning about the readings has arisen. It is replaced, and never changed."""
    limit_w = 0.0
    """The most power that the boards may draw together, if `lag_s` is given."""
    lag_s = 0.0
    """The most time by which a reading trails the energy that was really used."""
    why_unread = "whose meter gave no reading"
    """The end of the warning for a job that has no figure of the boards."""

    def __init__(self, names: Sequence[str], uuids: Sequence[str]) -> None:
        """Take each board's model name, and an id that is the same in every process."""
        self.names, self.uuids = tuple(names), tuple(uuids)
        self.covers = {"gpu": f"the whole board of: {', '.join(names)}"}

    def sharing(self) -> str | None:
        """Say why the reading is not of this process and its descendants alone, if it is not."""
        return None

    def sharing_doubt(self) -> str | None:
        """Say why it cannot be told whether others use the boards, if it cannot."""
        return "its meter does not list the processes that use it"

    def unused_boards(self) -> int:
        """Count the boards that nobody chose for this process, and nobody was seen to use."""
        return 0

    def each_board(self, job_pids: Callable[[], Collection[int]]) -> "list[GpuMeter]":
        """Return a meter of each board for a job of other processes, if it can list its users."""
        return []

    def has_seen_job(self) -> bool:
        """Say whether a process of the job has been seen on any of the boards."""
        return False

    def is_asleep(self) -> bool:
        """Say whether every board is powered down, so that its count rightly stands still."""
        return False

    def raw_readings(self) -> list[tuple[float | None, float | None]]:
        """Return each board's energy counter in joules and its power in watts, unchecked."""
        return []

    def clocks_hz(self) -> dict[str, float]:
        """Return the first board's `sm` and `memory` clocks, as far as it reports them."""
        return {}

    def keep_first_board(self) -> None:
        """Read only the first board, and hide the others from processes that start later.

        It changes the environment, so it is for the collector and never for a tracked job.
        """
        if len(self.names) > 1:
            raise Unavailable(f"{self.name} cannot single out a board.", "Make only one visible.")

    def availability(self) -> Availability:
        shared = ""
        if reason := self.sharing():
            shared = f" It is shared: {reason}."
        elif doubt := self.sharing_doubt():
            shared = f" It may be shared: {doubt}."
        return Availability(self.name, True, f"Measures gpu, {self.covers['gpu']}.{shared}")
