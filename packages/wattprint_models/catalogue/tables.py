"""The tables that `make prior` derives from data sheets and SPECpower results."""

import json
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from wattprint_core import serialization
from wattprint_core.record import record

FOLDER = Path(__file__).parent / "data"
RATINGS_FILE, SERVERS_FILE = "ratings.txt", "servers.json"
FORMAT_MAJOR = 1


@record
class Accuracy:
    """The prior's error and interval on servers that it was not fitted to."""

    held_out_error: float
    interval_factor: float


@record
class Watts:
    """One part of a server's power, as a sum over what the server holds."""

    per_server: float
    per_tdp_w: float
    per_gib: float


@record
class Era:
    """The power of servers whose CPUs came out from `first_year` up to the next era."""

    first_year: int
    last_year: int
    """The year of the newest generation that was measured."""
    idle: Watts
    waking: Watts
    """The power added over the first tenth of the load."""
    working: Watts
    """The power added evenly from idle to full load."""
    usual_gib_per_socket: float
    most_gib_per_socket: float
    accuracy: Mapping[str, Accuracy]
    """The accuracy in each `situation`."""


@record
class ServerTables:
    """The contents of `servers.json`."""

    eras: tuple[Era, ...]
    threads: Mapping[str, int]
    """Logical CPUs of one socket, by `model_key`."""

    def era(self, year: int) -> Era:
        return next((era for era in reversed(self.eras) if era.first_year <= year), self.eras[0])


def situation(*, rated: bool, size_known: bool) -> str:
    return f"{'rated' if rated else 'unrated'} CPU, host {'known' if size_known else 'guessed'}"


@cache
def server_tables() -> ServerTables:
    return serialization.load(ServerTables, json.loads((FOLDER / SERVERS_FILE).read_bytes()))


def rated_tdp_w(key: str) -> float | None:
    """Look up the TDP of exactly this model. A line of the table is watts, a colon, and keys."""
    text = _ratings()
    found = text.find(f" {key};") if key else -1
    if found < 0:
        return None
    line_start = text.rfind("\n", 0, found) + 1
    return float(text[line_start : text.index(":", line_start)])


@cache
def _ratings() -> str:
    return (FOLDER / RATINGS_FILE).read_text(encoding="utf-8")
