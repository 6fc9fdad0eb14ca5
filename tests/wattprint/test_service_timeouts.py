"""Clients that stop halfway are dropped, and keep nobody else from being served."""

import json
import socket
import time
from contextlib import ExitStack, contextmanager, suppress
from urllib.parse import urlsplit

import pytest

from tests.support.service import TOKEN, in_process
from wattprint.service import timeouts

JOB = {"profile": "obelix96", "wall_s": 60, "cpu_s": 100}
START = b"POST /v1/estimate HTTP/1.1\r\nHost: localhost\r\n"
AUTHORISED = START + f"Authorization: Bearer {TOKEN}\r\n".encode()
HALVES = (
    b"",
    START,
    START + b"Content-Length: 99\r\n\r\n{",
    AUTHORISED + b"Content-Length: 99\r\n\r\n{",
    b"GET /health HTTP/1.1\r\nHost: localhost\r\n\r\n" + START,
)


@contextmanager
def serving(monkeypatch, patience_s):
    monkeypatch.setattr(timeouts, "PATIENCE_S", patience_s)
    with in_process(token=TOKEN) as client:
        client.headers["Authorization"] = f"Bearer {TOKEN}"
        yield client


def connect(client, sent=b""):
    connection = socket.socket()
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1 << 16)
    connection.settimeout(60)
    connection.connect(("127.0.0.1", urlsplit(client.url).port))
    connection.sendall(sent)
    return connection


def read_to_the_end(connection):
    """It raises a TimeoutError if the server leaves the connection open."""
    received = bytearray()
    with suppress(ConnectionResetError):
        while chunk := connection.recv(1 << 16):
            received += chunk
    return received


def post(body):
    return AUTHORISED + b"Connection: close\r\nContent-Length: %d\r\n\r\n" % len(body) + body


def test_others_are_served_beside_half_sent_requests(monkeypatch):
    with serving(monkeypatch, 3600) as client, ExitStack() as stack:
        for half in HALVES * 20:
            stack.enter_context(connect(client, half))
        assert client.estimate(JOB).json()["energy_j"] > 0


def test_half_sent_requests_time_out(monkeypatch, caplog):
    with serving(monkeypatch, 1) as client, ExitStack() as stack:
        for connection in [stack.enter_context(connect(client, half)) for half in HALVES * 20]:
            assert b"energy_j" not in read_to_the_end(connection)
    assert not caplog.records


def test_a_request_that_drips_times_out(monkeypatch):
    def drip(connection):
        for _ in range(3000):
            connection.sendall(b"x")
            time.sleep(0.02)

    with (
        serving(monkeypatch, 0.2) as client,
        connect(client, START + b"X: ") as connection,
        pytest.raises(ConnectionError),
    ):
        drip(connection)


def test_a_large_body_earns_time(monkeypatch):
    request = post(json.dumps(JOB).encode().ljust(2 << 20))
    with serving(monkeypatch, 1) as client, connect(client, request[:-1]) as connection:
        time.sleep(1.5)
        connection.sendall(request[-1:])
        assert read_to_the_end(connection).startswith(b"HTTP/1.1 200")


def test_a_long_batch_is_not_cut_off(monkeypatch):
    from wattprint.service.estimator import Estimator

    estimate = Estimator.estimate
    monkeypatch.setattr(Estimator, "estimate", lambda *both: time.sleep(0.01) or estimate(*both))
    with serving(monkeypatch, 1) as client:
        assert len(client.estimate([JOB] * 250).json()) == 250


def test_a_client_that_reads_no_answer_is_dropped(monkeypatch):
    lost, connection_lost = [], timeouts.TimedProtocol.connection_lost
    monkeypatch.setattr(
        timeouts.TimedProtocol,
        "connection_lost",
        lambda *both: lost.append(True) or connection_lost(*both),
    )
    request = post(json.dumps([JOB] * 10_000).encode())
    with serving(monkeypatch, 1) as client, connect(client, request) as connection:
        until_s = time.monotonic() + 60
        while not lost and time.monotonic() < until_s:
            time.sleep(0.05)
        assert lost
        assert not read_to_the_end(connection).endswith(b"}]")
