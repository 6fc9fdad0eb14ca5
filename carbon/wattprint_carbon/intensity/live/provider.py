"""The base class of a grid service's client, and the parts that clients share."""

import math
import os
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, ClassVar
from urllib.parse import urlsplit

from wattprint_carbon.intensity.annual import MAX_G_PER_KWH
from wattprint_carbon.intensity.series import Point
from wattprint_carbon.tables import DataSource
from wattprint_core.errors import InputError
from wattprint_core.option_names import option
from wattprint_core.parsing.times import read_stamp
from wattprint_core.parsing.units import DAY_S


class ServiceError(Exception):
    """A service gave no figures. Never raised to a caller: it becomes a warning.

    The message continues a sentence that begins with the service's name.
    """


class Refused(ServiceError):
    """One request was turned down, as for an endpoint outside the plan. Others may succeed."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.is_unauthorised = status in (401, 403)


class Throttled(ServiceError):
    """The service wants no requests before `until_s`."""

    def __init__(self, until_s: float) -> None:
        super().__init__("asked for a pause between requests")
        self.until_s = until_s


@dataclass(frozen=True)
class HttpRequest:
    """One GET request to a service, and whether its answer is a forecast."""

    path: str
    query: Mapping[str, str | int] = field(default_factory=dict)
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    forecast: bool = False


Get = Callable[[HttpRequest], Any]
Requests = Iterator[HttpRequest]


@dataclass(frozen=True)
class Provider(ABC):
    """One service, for one zone. It is frozen, so that equal ones can share what they fetch."""

    source: ClassVar[DataSource]
    base_url: str
    zone: str
    secrets: tuple[str, ...] = field(default=(), repr=False)

    @abstractmethod
    def requests(self, start_s: float, end_s: float, now_s: float) -> Requests:
        """Yield the requests that cover a span, the most useful first."""

    def ask(self, request: HttpRequest, get: Get) -> Any:
        """Return the answer to a request. A service may need a login first, or a second try."""
        return get(request)

    @abstractmethod
    def parse(self, body: Any, request: HttpRequest) -> list[Point]:
        """Return an answer's figures. A body of the wrong shape may raise as it is read."""


def base_url(variable: str, default: str) -> str:
    """Read a URL from the environment. A project's file must not choose where a token goes."""
    url = os.environ.get(variable, "").strip().rstrip("/") or default
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return url
    raise InputError(f"{variable} is not a URL. Set it like {default}, or unset it.")


def secret(variable: str, service: str, *, in_header: bool = False) -> str:
    value = os.environ.get(variable, "").strip()
    if not value:
        advice = f"Set it in the environment, or use {option('live', 'off')}."
        raise InputError(f"{service} needs {variable}. {advice}")
    if in_header and not is_token(value):
        raise InputError(f"{variable} holds a space or an odd character. Give the token alone.")
    return value


def is_token(value: str) -> bool:
    return re.fullmatch(r"[!-~]+", value) is not None


def chunks(start_s: float, end_s: float, longest_s: float) -> Iterator[tuple[float, float]]:
    """Split a span into parts of at most `longest_s`, the newest first."""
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
    """Return one point, or none for a null or a figure that no grid could have."""
    if not 0 < start_s < end_s <= min(start_s + DAY_S, 1e10):
        raise ValueError("not an interval")
    if value is None:
        return []
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise TypeError("not a number")
    figure = value * scale
    return [Point(start_s, end_s, figure, forecast)] if 0 <= figure <= MAX_G_PER_KWH else []
