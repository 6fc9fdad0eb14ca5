"""What a request may hold: `wattprint.estimate`'s keywords that reach no file or host."""

import codecs
import difflib
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, ConfigDict, Field, TypeAdapter, ValidationError, with_config
from pydantic_core import from_json
from typing_extensions import TypedDict

from wattprint.service.errors import ApiError
from wattprint_core.files import MIB

LIMIT_BYTES = 4 * MIB
LIMIT_JOBS = 10_000
LIMIT_ENTRIES = 64
LIMIT_CHARACTERS = 200
_LIMIT_BRACKETS = 10 * LIMIT_JOBS
"""A job opens up to four, and its text may hold a few."""

_SERVERS_OWN = {
    "series": "A request cannot name a file. Start the server with --series, or give intensity.",
    "zone": "A request cannot ask a grid service. Start the server with --live and --zone.",
    "live": 'A request cannot ask a grid service, so live is only "off". '
    "Start the server with --live.",
}
_FLAGS = {"ins": "instructions", "cyc": "cycles", "seconds": "wall_s", "cpu_seconds": "cpu_s"}


def _few_entries(value: object) -> object:
    """Before pydantic, which would first find fault with each of them."""
    if isinstance(value, dict) and len(value) > LIMIT_ENTRIES:
        raise ValueError("too many entries")
    return value


Text = Annotated[str, Field(max_length=LIMIT_CHARACTERS)]
Quantity = float | Text
Amounts = Annotated[
    dict[Text, Quantity], Field(max_length=LIMIT_ENTRIES), BeforeValidator(_few_entries)
]


@with_config(
    ConfigDict(strict=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)
)
class EstimateRequest(TypedDict, total=False):
    """Give whichever counts you have. A number may be text such as "420G". Null means not given."""

    profile: Text | None
    """A name from /v1/profiles. Needed unless the server was started with one."""
    instructions: Quantity | None
    cycles: Quantity | None
    wall_s: Quantity | None
    """The job's duration, in seconds."""
    cpu_s: Quantity | None
    """CPU seconds, summed over its threads and children."""
    counters: Amounts | None
    """Other counts by name, such as cache_misses."""
    frequency_hz: Quantity | None
    share: Quantity | None
    """The fraction of the machine that the job held. Default: 1."""
    region: Text | None
    """A country, state or cloud region: DE, US-CA, aws:eu-west-1."""
    year: Annotated[int, Field(ge=0, le=9999)] | Text | None
    """Of the published figure. Default: the newest."""
    mix: Text | Amounts | None
    """Shares by source, or "region" for the region's own."""
    intensity: Quantity | None
    """Your own figure, in g CO2e/kWh."""
    live: Literal["off"] | None
    """Take the published figure, on a server that follows a live grid or a series."""
    start: Text | None
    """When the job began, for such a server. Default: it has just ended."""
    timezone: Text | None
    """Of a start that has no offset. Default: the server's."""
    pue: Quantity | None
    """The building's overhead factor."""
    embodied: Quantity | Amounts | None
    """The whole machine's manufacture: kg CO2e, or counts by item."""
    lifespan_years: Quantity | None
    functional_unit: Text | None
    """Also give carbon per request, token, image..."""
    unit_count: Quantity | None
    """How many of them the job delivered."""


JOB = TypeAdapter(EstimateRequest)
_FIELDS = frozenset(EstimateRequest.__annotations__)
_IN_WORDS = {
    "number": "a finite number",
    "integer": "a year such as 2023",
    "string": f"text of up to {LIMIT_CHARACTERS} characters",
    "object": f"an object of up to {LIMIT_ENTRIES} numbers",
}


def parse_body(body: bytes) -> object:
    """One job or a list of them, not yet checked."""
    # A million empty ones fit in a body, and would take seconds and 150 MiB to build.
    if body.count(b"{") + body.count(b"[") > _LIMIT_BRACKETS:
        message = f"The body holds more than a batch of {LIMIT_JOBS:,} jobs can. Split it."
        raise ApiError(message, ("body",), status=413)
    try:
        data = from_json(body.removeprefix(codecs.BOM_UTF8))
    except ValueError as error:
        raise ApiError(f"The body is not JSON in UTF-8: {error}.", ("body",)) from None
    if isinstance(data, list) and len(data) > LIMIT_JOBS:
        message = f"A batch holds up to {LIMIT_JOBS:,} jobs, not {len(data):,}. Split it."
        raise ApiError(message, ("body",), status=413)
    return data


def checked_job(data: object) -> dict[str, Any]:
    """The fields that are given, each of its right type."""
    if not isinstance(data, dict):
        raise ApiError('A job is an object: {"profile": "obelix96", "wall_s": 60, "cpu_s": 200}.')
    if None in data.values():
        data = {
            name: value
            for name, value in data.items()
            if value is not None or not (name in _FIELDS or name in _SERVERS_OWN)
        }
    if not _FIELDS.issuperset(data):
        raise _unknown(next(name for name in data if name not in _FIELDS)[:LIMIT_CHARACTERS])
    try:
        job: dict[str, Any] = JOB.validator.validate_python(data)
    except ValidationError as error:
        raise _mistyped(str(error.errors()[0]["loc"][0])) from None
    return job


def _unknown(name: str) -> ApiError:
    if name in _SERVERS_OWN:
        return ApiError(_SERVERS_OWN[name], (name,))
    near = _FLAGS.get(name.replace("-", "_")) or "".join(
        difflib.get_close_matches(name.lower(), _FIELDS, n=1, cutoff=0.7)
    )
    advice = (
        f"Did you mean {near}?"
        if near
        else f"It takes {', '.join(EstimateRequest.__annotations__)}."
    )
    return ApiError(f"A job has no field {name!r}. {advice}", (name,))


def _mistyped(name: str) -> ApiError:
    if name in _SERVERS_OWN:
        return ApiError(_SERVERS_OWN[name], (name,))
    kinds = (_IN_WORDS.get(each["type"]) for each in _SCHEMA["properties"][name]["anyOf"])
    return ApiError(f"{name} should be {', or '.join(filter(None, kinds))}.", (name,))


_SCHEMA = JOB.json_schema()
