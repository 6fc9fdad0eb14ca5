"""A meter made of the kernel's raw energy counters, which wrap, freeze and fail."""

import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from wattprint_core.domains import DOMAINS
from wattprint_sensors import sysfs
from wattprint_sensors.availability import Availability, Unavailable
from wattprint_sensors.meters.meter import Meter

MAX_WATTS = 2000.0
"""More than any one socket draws: it bounds how soon a counter can wrap."""
STALE_S = 2.0
"""A counter that has stood still for this long has frozen."""


class Channel(NamedTuple):
    """One energy counter, such as that of a socket's package."""

    domain: str
    label: str
    read_j: Callable[[], float]
    """Reads the count, from any origin. Raises OSError or ValueError when there is no reading."""
    range_j: float | None = None
    """The count at which it wraps, if it does."""


def linux_root() -> Path:
    """Return the folder that stands for /sys, for a meter that only Linux has."""
    root = sysfs.meter_root()
    if sys.platform != "linux" and root == sysfs.SYS:
        raise Unavailable("This meter is read on Linux only.")
    return root


def file_channel(domain: str, file: Path, range_j: float | None, fix: str) -> Channel:
    """Make a channel of a file of microjoules. `fix` says how to get the right to read it."""
    path = str(file)

    def read_j() -> float:
        # A file that another process rewrites in place is empty for an instant.
        return int(sysfs.read(path) or sysfs.read(path)) / 1e6

    try:
        int(sysfs.read(path) or 0)  # only a read shows that it may be read
    except PermissionError:
        raise Unavailable(f"Cannot read {file}: only root may.", fix) from None
    except OSError as error:
        raise Unavailable(f"Cannot read {file}: {error.strerror}.") from None
    except ValueError:
        raise Unavailable(f"{file} does not hold a number of microjoules.") from None
    return Channel(domain, path, read_j, range_j)


def advance_j(old_j: float, new_j: float, range_j: float | None, gap_s: float) -> float | None:
    """Return the energy between two readings, or None across a wrap of unknown size."""
    if new_j >= old_j:
        return new_j - old_j
    if range_j is None:
        return None
    wrapped_j = new_j + range_j - old_j
    # Waking from suspend restarts RAPL at zero. Taken for a wrap, that would add up to 262 kJ.
    return wrapped_j if 0 <= wrapped_j <= MAX_WATTS * (gap_s + 1) else new_j


class _ChannelTotal:
    """A channel's joules since its first reading."""

    def __init__(self, channel: Channel) -> None:
        self.channel = channel
        self.joules = 0.0
        self._last_j: float | None = None
        self._read_at_s = self._moved_at_s = time.monotonic()
        self._lost = False

    def update(self) -> bool:
        """Take a reading, and say whether `joules` is now right."""
        try:
            new_j = self.channel.read_j()
        except (OSError, ValueError):
            return False
        now_s = time.monotonic()
        old_j = new_j if self._last_j is None else self._last_j
        step_j = advance_j(old_j, new_j, self.channel.range_j, now_s - self._read_at_s)
        self._last_j, self._read_at_s = new_j, now_s
        if step_j is None:
            self._lost = True
        elif step_j > 0:
            self.joules += step_j
            self._moved_at_s = now_s
        return not self._lost and now_s - self._moved_at_s < STALE_S


class ChannelMeter(Meter):
    """A meter that sums channels. A domain counts only while every one of its channels does."""

    def __init__(
        self,
        channels: Sequence[Channel],
        covers: Mapping[str, str],
        *,
        poll_s: float = Meter.poll_s,
        left_out: Mapping[str, Unavailable] | None = None,
        close: Callable[[], None] = lambda: None,
        patient: bool = False,
    ) -> None:
        """Wait for each channel to advance. `left_out` has domains that cannot be read in full."""
        # RAPL ticks every millisecond, and a tracked job must not wait long for a frozen one.
        # A tree outside /sys may be fed by another process, more slowly.
        patience_s = 1.0 if patient or sysfs.meter_root() != sysfs.SYS else 0.03
        totals = [_ChannelTotal(channel) for channel in channels]
        self._left_out = {**_frozen(totals, patience_s), **(left_out or {})}
        self._totals = [total for total in totals if total.channel.domain not in self._left_out]
        found = {total.channel.domain for total in self._totals}
        if found <= {"dram"}:  # memory alone says little about a machine
            close()
            raise self._left_out.get("package") or next(
                iter(self._left_out.values()), Unavailable("It measures no processor package.")
            )
        self.covers = {domain: covers[domain] for domain in DOMAINS if domain in found}
        ranges_j = [total.channel.range_j for total in self._totals if total.channel.range_j]
        self.poll_s = min([poll_s, *(max(range_j / MAX_WATTS, 0.01) for range_j in ranges_j)])
        self._close = close
        self._lock = threading.RLock()
        self._reading = False
        self._latest_j = dict.fromkeys(self.domains, 0.0)
        for total in self._totals:
            total.joules = 0.0

    def read_j(self) -> dict[str, float]:
        with self._lock:
            # A signal handler may call in mid-read. Readings out of order would look like a wrap.
            if not self._reading:
                try:
                    self._reading = True
                    self._latest_j = self._update()
                finally:
                    self._reading = False
            return dict(self._latest_j)

    def _update(self) -> dict[str, float]:
        joules: dict[str, float] = {}
        failed = set()
        for total in self._totals:
            domain = total.channel.domain
            if not total.update():
                failed.add(domain)
            joules[domain] = joules.get(domain, 0.0) + total.joules
        return {domain: value for domain, value in joules.items() if domain not in failed}

    def availability(self) -> Availability:
        notes = [f" No {domain}: {error.detail}" for domain, error in self._left_out.items()]
        fix = next((error.fix for error in self._left_out.values()), None)
        return Availability(self.name, True, super().availability().detail + "".join(notes), fix)

    def close(self) -> None:
        # No lock: a forked child may have inherited it held, and must still be able to close.
        totals, self._totals = self._totals, []
        if totals:
            self._close()


def _frozen(totals: Sequence[_ChannelTotal], patience_s: float) -> dict[str, Unavailable]:
    """Return the domains with a channel that does not advance, waiting no longer than needed."""
    deadline_s = time.monotonic() + patience_s
    while True:
        late = time.monotonic() > deadline_s  # before reading, so that a stall fails nothing
        for total in totals:
            total.update()
        still = [total.channel for total in totals if not total.joules]
        if late or not still:
            break
        time.sleep(0.001)
    return {
        channel.domain: Unavailable(
            f"{channel.label} is frozen: it did not advance in {patience_s:g} s. "
            "A hypervisor or the firmware shows this counter but does not feed it.",
            "Calibrate on bare metal, or use a profile of this CPU model.",
        )
        for channel in reversed(still)
    }
