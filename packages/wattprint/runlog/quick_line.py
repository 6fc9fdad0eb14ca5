"""The fields of a line that the first pass needs, which msgspec reads in a few microseconds.

A line that does not fit these types is not refused for that. The full reader decides about it.
"""

from typing import Annotated, Literal

from msgspec import Meta, Raw, Struct

from wattprint_core.formats.log_parts import LAST_UNIX_S

Figure = Annotated[float, Meta(ge=0, le=1e20)]
Moment = Annotated[float, Meta(ge=0, le=LAST_UNIX_S)]
_ABSENT = Raw()


class QuickDomain(Struct, gc=False):
    """The figures of one domain."""

    energy_j: Figure
    low_j: Figure
    high_j: Figure
    basis: str
    held_out_error: float | None = None
    static_j: Figure | None = None


class QuickIntensity(Struct, frozen=True, gc=False):
    """A run's grid, without the times that it was averaged over."""

    g_per_kwh: float
    region: str
    year: int | None
    source: str
    name: str | None = None
    scope: str = "unstated"
    marginal: bool = False
    method: str = "annual"
    credit: str | None = None


class QuickFootprint(Struct, gc=False):
    """What a run's carbon includes beyond its computing."""

    pue: float | None = None
    embodied_g: Figure | None = None
    assumptions: dict[str, str] = {}


class QuickJob(Struct, frozen=True, gc=False):
    """A run's place in a distributed job."""

    id: str
    rank: Annotated[int, Meta(ge=0)] | None = None
    ranks: Annotated[int, Meta(ge=1)] | None = None


class QuickInputs(Struct, gc=False):
    """A run's duration."""

    wall_s: Figure


class QuickCount(Struct, gc=False):
    """How many of a unit a run counted."""

    count: Annotated[float, Meta(ge=1e-12, le=1e20)]


class QuickLine(Struct, kw_only=True, gc=False):
    """A line of the log. A `Raw` field is left as JSON, and is only compared with others'.

    The fields are in the order in which they are written, in which msgspec finds them soonest.
    """

    format: Literal["wattprint-estimate"]
    format_version: Literal["1.0"]
    energy_j: Figure
    low_j: Figure
    high_j: Figure
    basis: Raw
    boundary: tuple[str, ...]
    share: Figure
    static_j: Figure | None
    dynamic_j: float | None = None
    profile: Raw
    inputs: QuickInputs
    domains: dict[str, QuickDomain]
    co2e_g: Figure | None = None
    intensity: Raw = _ABSENT
    warnings: Raw = _ABSENT
    footprint: QuickFootprint | None = None
    warning_codes: Raw = _ABSENT
    id: str
    label: str
    status: str
    started_unix_s: Moment
    ended_unix_s: Moment
    uptime_s: tuple[float, float] | None = None
    machine: Raw
    host_cpus: Raw
    node: str
    host: str = ""
    pid: int
    ancestors: tuple[int, ...] = ()
    shared_j: dict[str, Figure] = {}
    job: QuickJob | None = None
    exit_status: int | None = None
    machine_j: Figure | None = None
    alone: bool | None = None
    steps: list[Raw] = []
    covers: Raw = _ABSENT
    gpus: tuple[str, ...] = ()
    cpu_mask: Annotated[str, Meta(pattern="^[1-9a-f][0-9a-f]{0,9999}$")] | None = None
    quota_cpus: Annotated[float, Meta(ge=1e-6, le=1e20)] | None = None
    origin: Raw = _ABSENT
    hardware: Raw = _ABSENT
    tags: dict[str, str] = {}
    per_unit: dict[str, QuickCount] = {}
