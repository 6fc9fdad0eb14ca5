"""What tracking gives: an estimate, with where and when it was made. One line of the run log."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from wattprint_core.energy import Energy
from wattprint_core.estimate import Estimate
from wattprint_core.formats.bundle import Counting
from wattprint_core.machine import Machine


@dataclass(frozen=True)
class Step(Energy):
    """The energy of one named part of a run, such as an epoch."""

    name: str
    count: int
    """1, except where a long run's later steps were added up by name."""
    wall_s: float


@dataclass(frozen=True)
class DistributedJob:
    """What a process shares with the other ranks that were launched with it."""

    id: str
    rank: int | None = None
    ranks: int | None = None


@dataclass(frozen=True)
class UsageSample:
    """A window's running totals at one moment. `busy_s` and `meter_j` are the whole host's."""

    wall_s: float
    cpu_s: float
    busy_s: float
    meter_j: Mapping[str, float]


@dataclass(frozen=True, kw_only=True)
class HostUse:
    """What a report needs to price the ranks on one host as one."""

    cpu_mask: str
    """The CPUs that the rank may run on, in hexadecimal."""
    quota_cpus: float | None = None
    quota_group: str | None = None
    """A digest. Ranks with the same one have `quota_cpus` between them."""
    gpus: tuple[str, ...] = ()
    """A digest for each board that the rank sees."""
    idle_w: Mapping[str, tuple[float, float, float]] = field(default_factory=dict)
    """By metered domain: the host's idle power, and its low and high."""
    bends: Mapping[str, tuple[tuple[float, float], ...]] = field(default_factory=dict)
    """By modelled domain: k and the coefficient of each term min(cpu_s, k × wall_s)."""
    marks: tuple[UsageSample, ...]
    """In order. The last is at the window's end."""


@dataclass(frozen=True, kw_only=True)
class TrackedResult(Estimate):
    """`inputs` holds `wall_s`, `cpu_s` and any counters."""

    id: str
    label: str
    status: str
    """completed, failed, terminated (by a signal), or running (no end was recorded yet)."""
    started_unix_s: float
    ended_unix_s: float
    machine: Machine
    host_cpus: int
    node: str
    """A digest that tells machines and containers apart without naming them."""
    host: str = ""
    """Like `node`, but the same for all the containers on a machine."""
    pid: int
    ancestors: tuple[int, ...] = ()
    """A window in one of these processes, on this node, counts this process's work too."""
    shared_j: Mapping[str, float] = field(default_factory=dict)
    """By the id of an older window in this process: the joules that it counts as well.

    The stretches are disjoint and in order, each under a window that was open throughout it.
    """
    job: DistributedJob | None = None
    host_use: HostUse | None = None
    """In a job."""
    exit_status: int | None = None
    counting: Counting | None = None
    machine_j: float | None = None
    """What the meter read for the whole machine, over the same boundary."""
    alone: bool | None = None
    """Under a meter: whether the job had the machine to itself, so that the reading is its own."""
    disagreement: Mapping[str, float] = field(default_factory=dict)
    """By domain with both a meter and a profile: (profile − meter) / meter."""
    steps: tuple[Step, ...] = ()
