"""The requests to `estimate serve` whose answers are recorded. A released one is never changed."""

import contextlib
import re
from pathlib import Path

from tests.compatibility.comparing import catalogue, shape
from tests.support.commands import cli
from tests.support.service import TOKEN, as_command

_JOB = {"profile": "timed", "wall_s": 60, "cpu_s": 100}
_COUNTS = {"profile": "box", "instructions": "9G", "cycles": 7e9, "wall_s": 2}
_CARBON = {"region": "FR", "year": 2020, "pue": 1.2, "embodied": "server", "unit_count": 10}

ESTIMATES = {
    "single": _COUNTS | {"counters": {"llc_misses": 1e8}, "frequency_hz": "3G"},
    "server's profile": {"wall_s": 60, "cpu_s": 100, "share": 0.5},
    "carbon": _JOB | _CARBON | {"lifespan_years": 5, "functional_unit": "request", "live": "off"},
    "batch": [_JOB | {"mix": {"coal": 30, "wind": 70}}, _JOB | {"intensity": 250}],
    "empty batch": [],
    "unknown field": _JOB | {"ins": 1},
    "unknown profile": _JOB | {"profile": "none"},
    "profile as a file": _JOB | {"profile": "box.toml"},
    "bad count": _COUNTS | {"instructions": "many"},
    "negative time": _JOB | {"wall_s": -1},
    "bad counter": _COUNTS | {"counters": {"llc_misses": "many"}},
    "bad share": _JOB | {"share": 2},
    "bad region": _JOB | {"region": "Atlantis"},
    "bad year": _JOB | {"year": 1066},
    "bad mix": _JOB | {"mix": "coal=30"},
    "bad pue": _JOB | {"pue": 0.5},
    "bad embodied": _JOB | {"embodied": "piano"},
    "series": _JOB | {"series": "series.csv"},
    "no counts": {"profile": "timed"},
    "bad job in a batch": [_JOB, _JOB | {"cpu_s": "long"}],
    "not a job": 3,
    "batch too large": [{}] * 10_001,
}
LOOKUPS = (
    "/health",
    "/v1/profiles/timed",
    "/v1/profiles/none",
    "/v1/grid/DE?year=2022",
    "/v1/grid/FR?year=2020&mix=region",
    "/v1/grid/Atlantis",
    "/v1/grid/DE?year=1066",
    "/v1/grid/DE?month=3",
    "/v1/none",
)
LISTS = ("/v1/profiles", "/v1/grid")
PAGES = ("/", "/docs", "/openapi.json")
NAMES = (*ESTIMATES, *LOOKUPS, *LISTS, *PAGES, "/metrics", "in words", "no token")


@contextlib.contextmanager
def serving():
    """A client of the real command, which runs on loopback in the current sandbox."""
    for profile in ("box.toml", "timed.toml"):
        cli("estimate", "profiles", "--add", profile, "--json").json()
    Path("token").write_text(TOKEN)
    options = "--profile timed --region DE --year 2022 --embodied server --token-file token"
    with as_command(*options.split()) as client:
        client.headers["Authorization"] = f"Bearer {TOKEN}"
        yield client


def observe(client, name):
    """The status, the media type and the body of one answer."""
    if name in ESTIMATES:
        reply = client.estimate(ESTIMATES[name])
    elif name == "in words":
        reply = client.post("/v1/estimate", json=_JOB, headers={"Accept": "text/plain"})
    elif name == "no token":
        reply = client.post("/v1/estimate", json=_JOB, headers={"Authorization": None})
    else:
        reply = client.get(name)
    media = reply.headers["Content-Type"].partition(";")[0]
    return {"http status": reply.status_code, "media": media, "body": _body(name, reply)}


def recording(client, name):
    """The part of an answer that later releases must keep."""
    seen = observe(client, name)
    if name == "/v1/profiles":
        seen["body"] = catalogue(seen["body"])
    elif name in LISTS:
        seen["body"] = shape(seen["body"])
    return seen


def _body(name, reply):
    if name == "/metrics":
        return _metrics(reply.text)
    if name == "in words":
        return {"prose": reply.text}
    if name == "/openapi.json":
        return {path: dict.fromkeys(verbs, True) for path, verbs in reply.json()["paths"].items()}
    return None if name in PAGES else reply.json()


def _metrics(text):
    """Each metric is given with its type and the names of its labels."""
    found = {}
    for name, kind in re.findall(r"^# TYPE (wattprint_\w+) (\w+)", text, re.MULTILINE):
        labels = " ".join(re.findall(rf"^{name}{{(.*)}}", text, re.MULTILINE))
        found[name] = {"type": kind, "labels": dict.fromkeys(re.findall(r'(\w+)="', labels), True)}
    return found
