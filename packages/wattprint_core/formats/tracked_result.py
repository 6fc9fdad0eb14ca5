"""The result of tracking a job, which is also one line of the run log."""

import re
from collections.abc import Mapping
from typing import Any

from wattprint_core.energy import Energy
from wattprint_core.estimate import Basis, Estimate
from wattprint_core.machine import Counting, Machine
from wattprint_core.metrics import UnitCost, flat_metrics
from wattprint_core.record import KW_ONLY, field, record


@record
class Step(Energy):
    """The energy of one named part of a run, such as an epoch."""

    name: str
    count: int
    """The number of steps in this one. It is 1 unless later steps were added up by name."""
    wall_s: float
    parents: tuple[str, ...] = ()
    """The names of the steps that it ran inside, outermost first. Their figures include its own."""
    per_unit: Mapping[str, UnitCost] = field(default_factory=dict)
    """The cost of each unit that the job counted while the step was open."""
    co2e_g: float | None = None
    basis: Basis | None = None

    @property
    def power_w(self) -> float | None:
        return self.energy_j / self.wall_s if self.wall_s else None

    def metrics(self) -> dict[str, float]:
        """Return the figures as a flat dict of floats, with the names that a result's have."""
        figures = {"co2e_g": self.co2e_g, "wall_s": self.wall_s, "power_w": self.power_w}
        return flat_metrics(self, figures, self.per_unit)


def without_numbers(step_name: str) -> str:
    """Return the name under which numbered steps are added up: `epoch #` for `epoch 7`."""
    return re.sub(r"\d+", "#", step_name)


@record
class DistributedJob:
    """A job that was launched as several processes, or ranks, and this process's place in it."""

    id: str
    rank: int | None = None
    ranks: int | None = None


@record
class UsageSample:
    """A run's totals at one moment. `busy_s` and `meter_j` are those of the whole host."""

    wall_s: float
    cpu_s: float
    busy_s: float
    meter_j: Mapping[str, float]


@record
class HostUse:
    """What a rank used of its host, which a report needs to merge the ranks that shared it."""

    _: KW_ONLY
    cpu_mask: str
    """The CPUs that the rank may run on, as a hexadecimal bit mask."""
    quota_cpus: float | None = None
    quota_group: str | None = None
    """A digest that is the same for the ranks that share `quota_cpus` between them."""
    gpus: tuple[str, ...] = ()
    """A digest for each board that the rank sees."""
    idle_w: Mapping[str, tuple[float, float, float]] = field(default_factory=dict)
    """The host's idle power and its bounds, for each metered domain."""
    bends: Mapping[str, tuple[tuple[float, float], ...]] = field(default_factory=dict)
    """The knot k and coefficient of each term min(cpu_s, k × wall_s), for each modelled domain."""
    marks: tuple[UsageSample, ...]
    """The rank's totals over time. The last is from the end of the run."""


@record
class TrackedResult(Estimate):
    """An estimate of a tracked job, with where and when it ran.

    Its `inputs` hold `wall_s`, `cpu_s` and any hardware counters.
    """

    _: KW_ONLY
    id: str
    label: str
    status: str
    """One of completed, failed, terminated (by a signal), exited (with a status that is not
    known) and running (no end is recorded)."""
    started_unix_s: float
    ended_unix_s: float
    uptime_s: tuple[float, float] | None = None
    """The start and end in seconds since the machine started, a clock that nobody can set."""
    machine: Machine
    host_cpus: int
    node: str
    """A digest that tells machines and containers apart without naming them."""
    host: str = ""
    """A digest like `node`, which is the same for all the containers on a machine."""
    pid: int
    ancestors: tuple[int, ...] = ()
    """The ids of the parent processes. A run tracked in one of them counts this work too."""
    shared_j: Mapping[str, float] = field(default_factory=dict)
    """The joules that older runs in this process count as well, by the id of each.

    The stretches are disjoint and in order, each under a run that was open throughout it.
    """
    job: DistributedJob | None = None
    host_use: HostUse | None = None
    """What the run used of its host. Only the ranks of a job record it."""
    exit_status: int | None = None
    counting: Counting | None = None
    machine_j: float | None = None
    """What the meter read for the whole machine, over the same boundary."""
    alone: bool | None = None
    """Whether the job had a metered machine to itself, so that the reading is its own.

    None if there is no meter, or if that cannot be told.
    """
    disagreement: Mapping[str, float] = field(default_factory=dict)
    """The profile's error against the meter, as a fraction, for each domain that has both."""
    steps: tuple[Step, ...] = ()
    covers: Mapping[str, str] = field(default_factory=dict)
    """What each domain of the boundary covers, in the words of its meter or profile."""
    gpus: tuple[str, ...] = ()
    """A digest for each board that the job sees, so that a report can count a board once."""
    cpu_mask: str | None = None
    """The CPUs that the job was pinned to, as a hexadecimal bit mask. None if it had them all."""
    quota_cpus: float | None = None
    """The cgroup quota or SLURM grant that the job ran under. None if it had all the CPUs."""
    quota_group: str | None = None
    """A digest that is the same for the jobs that share `quota_cpus` between them."""
    host_watts: tuple[float, float] | None = None
    """The host's idle and full-load power as the user gave them, if the figure rests on those."""
    origin: str = "tracked"
    """How the usage is known: tracked, watched, described, or imported from slurm, a bill or
    codecarbon."""
    hardware: str | None = None
    """The hardware of a described or imported job, in words."""
    tags: Mapping[str, str] = field(default_factory=dict)
    per_unit: Mapping[str, UnitCost] = field(default_factory=dict)
    """The whole energy and carbon over the count of each unit, such as `token`."""

    def derived_fields(self) -> dict[str, Any]:
        return super().derived_fields() | {"wall_s": self.wall_s, "power_w": self.power_w}
