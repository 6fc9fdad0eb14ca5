"""Turns raw energy counters, which wrap, freeze and fail, into joules by domain."""

import threading
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from wattprint_core.domains import DOMAINS
from wattprint_sensors.availability import Unavailable

MAX_WATTS = 2000.0
"""More than any one socket draws: it bounds how soon a counter can wrap."""
STALE_S = 2.0
"""A counter that has stood still for this long has frozen."""


@dataclass(frozen=True)
class Channel:
    """One counter: a socket's package, say."""

    domain: str
    label: str
    read_j: Callable[[], float]
    """From any origin. Raises OSError or ValueError when there is no reading."""
    range_j: float | None = None
    """Where it wraps, if it does."""


@dataclass(frozen=True)
class ChannelSet:
    """What a back end found."""

    channels: Sequence[Channel]
    covers: Mapping[str, str]
    poll_s: float = 10.0
    close: Callable[[], None] = lambda: None
    left_out: Mapping[str, Unavailable] = field(default_factory=dict)
    """Domains that exist but cannot be read in full."""


def advance_j(old_j: float, new_j: float, range_j: float | None, gap_s: float) -> float | None:
    """The energy between two readings, or None if a wrap of unknown size lies between them."""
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


class ChannelMeter:
    """A `Meter` over a source. A domain counts only while every one of its channels does."""

    def __init__(self, name: str, source: ChannelSet, patience_s: float) -> None:
        totals = [_ChannelTotal(channel) for channel in source.channels]
        self.left_out = {**_frozen(totals, patience_s), **source.left_out}
        self._totals = [total for total in totals if total.channel.domain not in self.left_out]
        found = {total.channel.domain for total in self._totals}
        if found <= {"dram"}:  # memory alone says little about a machine
            source.close()
            raise self.left_out.get("package") or next(
                iter(self.left_out.values()), Unavailable("It measures no processor package.")
            )
        self.name = name
        self.domains = tuple(domain for domain in DOMAINS if domain in found)
        self.covers: Mapping[str, str] = {domain: source.covers[domain] for domain in self.domains}
        ranges_j = [total.channel.range_j for total in self._totals if total.channel.range_j]
        self.poll_s = min([source.poll_s, *(max(j / MAX_WATTS, 0.01) for j in ranges_j)])
        self._close = source.close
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

    def close(self) -> None:
        # No lock: a forked child may have inherited it held, and must still be able to close.
        totals, self._totals = self._totals, []
        if totals:
            self._close()


def _frozen(totals: Sequence[_ChannelTotal], patience_s: float) -> dict[str, Unavailable]:
    """The domains with a channel that does not advance. Returns as soon as all have."""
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
