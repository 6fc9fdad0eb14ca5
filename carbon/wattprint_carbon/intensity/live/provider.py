"""What a grid service's client must do, and the parts that clients share."""

import math
import os
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol
from urllib.parse import urlsplit

from wattprint_carbon.intensity.annual import MAX_G_PER_KWH
from wattprint_carbon.intensity.series import Point
from wattprint_carbon.tables import DataSource
from wattprint_core.errors import InputError
from wattprint_core.parsing.times import read_stamp


class ServiceError(Exception):
    """A service gave no figures. Never raised to a caller: it becomes a warning.

    The message continues a sentence that begins with the service's name.
    """


class Refused(ServiceError):
    """One request was turned down, as for an endpoint outside the plan. Others may succeed."""


class Throttled(ServiceError):
    def __init__(self, until_s: float) -> None:
        super().__init__("asked for a pause between requests")
        self.until_s = until_s


@dataclass(frozen=True)
class HttpRequest:
    path: str
    query: Mapping[str, str | int] = field(default_factory=dict)
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    forecast: bool = False


Get = Callable[[HttpRequest], Any]


class Provider(Protocol):
    """One service, for one zone. Frozen, so that equal ones can share what they fetch."""

    @property
    def source(self) -> DataSource: ...
    @property
    def base_url(self) -> str: ...
    @property
    def zone(self) -> str: ...
    @property
    def secrets(self) -> tuple[str, ...]: ...

    def __hash__(self) -> int: ...

    def requests(
        self, start_s: float, end_s: float, now_s: float, get: Get
    ) -> Iterator[HttpRequest]:
        """Those that cover a span, the most useful first. `get` is for logging in."""

    def parse(self, body: Any, request: HttpRequest) -> list[Point]:
        """A body of the wrong shape may raise any of `NONSENSE`."""


NONSENSE = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError)


def base_url(variable: str, default: str) -> str:
    """From the environment alone: a project's file must not choose where a token is sent."""
    url = os.environ.get(variable, "").strip().rstrip("/") or default
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return url
    except ValueError:
        pass
    raise InputError(f"{variable} is not a URL. Set it like {default}, or unset it.")


def secret(variable: str, service: str, *, in_header: bool = False) -> str:
    value = os.environ.get(variable, "").strip()
    if not value:
        raise InputError(
            f"{service} needs {variable}. Set it in the environment, or use --live off."
        )
    if in_header and not is_token(value):
        raise InputError(
            f"{variable} holds a space or an odd character. Set it to the token alone."
        )
    return value


def is_token(value: str) -> bool:
    return re.fullmatch(r"[!-~]+", value) is not None


def chunks(start_s: float, end_s: float, longest_s: float) -> Iterator[tuple[float, float]]:
    """Newest first."""
    for index in range(math.ceil((end_s - start_s) / longest_s)):
        yield max(start_s, end_s - (index + 1) * longest_s), end_s - index * longest_s


def unix_s(text: str) -> float:
    stamp = read_stamp(text)
    if stamp is None or stamp.tzinfo is None:
        raise ValueError("not a time with an offset")
    return stamp.timestamp()


def points(
    start_s: float, end_s: float, value: object, *, forecast: bool, scale: float = 1.0
) -> list[Point]:
    """One point; or none for a null, or a figure that no grid could have."""
    if not 0 < start_s < end_s <= min(start_s + 86400, 1e10):
        raise ValueError("not an interval")
    if value is None:
        return []
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise TypeError("not a number")
    figure = value * scale
    return [Point(start_s, end_s, figure, forecast)] if 0 <= figure <= MAX_G_PER_KWH else []
