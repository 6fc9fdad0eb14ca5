"""The HTTP protocol with time limits on clients. Uvicorn's has one only between requests."""

import asyncio

import h11
from uvicorn.protocols.http.h11_impl import H11Protocol

from wattprint.service.request_schema import LIMIT_BYTES

PATIENCE_S = 10.0
"""How long a client may take to send a small request, or leave an answer unread."""
SLOWEST_BYTES_PER_S = 32 * 1024
"""A large request gets more time, as long as it arrives at this rate."""


class TimedProtocol(H11Protocol):
    """A connection that is dropped if its client stops halfway, whether or not it has a token."""

    _timer: asyncio.TimerHandle | None = None
    _received = _credited = _unsent = 0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._expect_request()

    def connection_lost(self, exc: Exception | None) -> None:
        if self._timer:
            self._timer.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._received = min(self._received + len(data), LIMIT_BYTES)
        super().data_received(data)

    def on_response_complete(self) -> None:
        self._expect_request()
        super().on_response_complete()

    def _expect_request(self) -> None:
        self._received = self._credited = 0
        self._unsent = self.transport.get_write_buffer_size()
        self._check_in(PATIENCE_S)

    def _check_in(self, delay_s: float) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer = self.loop.call_later(delay_s, self._check)

    def _check(self) -> None:
        unsent, earned = self.transport.get_write_buffer_size(), self._received - self._credited
        is_reading = unsent != self._unsent
        is_servers_turn = not unsent and self.conn.their_state in (h11.DONE, h11.MUST_CLOSE)
        self._unsent, self._credited = unsent, self._received
        if is_reading or is_servers_turn:
            self._check_in(PATIENCE_S)
        elif earned:
            self._check_in(earned / SLOWEST_BYTES_PER_S)
        else:
            self.transport.abort()  # closing would wait for the client to read
