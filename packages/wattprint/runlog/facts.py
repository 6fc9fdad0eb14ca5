"""What a report says about its runs beyond the groups: their period, sources and warnings."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime

from wattprint.runlog.overlap import CountedRun
from wattprint.runlog.provenance import Provenance
from wattprint.runlog.selection import Zone
from wattprint_core.energy import Energy

_MAX_LABELS = 5


@dataclass(slots=True)
class PartSum:
    """The sum of some of a report's runs. Such sums add up to its total."""

    runs: int = 0
    energy_j: float = 0.0
    low_j: float = 0.0
    high_j: float = 0.0
    co2e_g: float | None = 0.0
    embodied_g: float = 0.0
    domains_j: dict[str, float] = field(default_factory=dict)
    """The joules of each domain of the boundary."""

    @property
    def energy(self) -> Energy:
        return Energy(self.energy_j, self.low_j, self.high_j)

    def add(self, run: CountedRun) -> None:
        entry, fraction = run[0], run[1].energy
        self.runs += 1
        self.energy_j += entry.energy.energy_j * fraction
        self.low_j += entry.energy.low_j * fraction
        self.high_j += entry.energy.high_j * fraction
        self.embodied_g += (entry.embodied_g or 0.0) * fraction
        if self.co2e_g is not None:
            self.co2e_g = None if entry.co2e_g is None else self.co2e_g + entry.co2e_g * fraction
        for name, figure in zip(entry.boundary, entry.figures, strict=True):
            self.domains_j[name] = self.domains_j.get(name, 0.0) + figure.energy_j * fraction


@dataclass(slots=True)
class LoggedWarning:
    """A warning, other than a caveat, that the log holds about some runs."""

    text: str
    """Its words in the first of those runs."""
    runs: int = 0
    labels: list[str] = field(default_factory=list)
    """The first few of their labels."""


@dataclass(frozen=True, slots=True)
class LeftOutSum:
    """The selected usage that imports could not price, for one reason."""

    origin: str
    reason: str
    rows: int
    hours: float


@dataclass
class LogFacts:
    """Sums and sets over all of a report's runs. Their size does not grow with the log's."""

    first_unix_s: float = math.inf
    last_start_unix_s: float = -math.inf
    last_unix_s: float = -math.inf
    sources: dict[Provenance, PartSum] = field(default_factory=lambda: defaultdict(PartSum))
    days: dict[date, PartSum] = field(default_factory=lambda: defaultdict(PartSum))
    """The runs by the day on which they began."""
    warnings: dict[str, LoggedWarning] = field(default_factory=dict)
    """By code. A warning of release 1.0 that has no code is under its text."""
    warned_runs: int = 0
    caveat_runs: Counter[str] = field(default_factory=Counter)
    """The number of runs that have each caveat."""
    tag_keys: set[str] = field(default_factory=set)
    has_steps: bool = False
    merged_runs: int = 0
    merged_hosts: set[str] = field(default_factory=set)
    merged_alone_j: float = 0.0
    """What the ranks that were merged had logged apart."""
    left_out: Sequence[LeftOutSum] = ()
    """Largest first."""

    def add(self, runs: Iterable[CountedRun], zone: Zone) -> None:
        for run in runs:
            entry = run[0]
            self.first_unix_s = min(self.first_unix_s, entry.started_unix_s)
            self.last_start_unix_s = max(self.last_start_unix_s, entry.started_unix_s)
            self.last_unix_s = max(self.last_unix_s, entry.ended_unix_s)
            self.sources[entry.provenance].add(run)
            self.days[datetime.fromtimestamp(entry.started_unix_s, zone).date()].add(run)
            self.warned_runs += bool(entry.warnings)
            for code, text in entry.warnings:
                warning = self.warnings.setdefault(code, LoggedWarning(text))
                warning.runs += 1
                if len(warning.labels) < _MAX_LABELS and entry.label not in warning.labels:
                    warning.labels.append(entry.label)
            self.caveat_runs.update(entry.caveats)
            self.tag_keys.update(entry.details.tag_keys)
            self.has_steps |= entry.details.has_steps
            if entry.merged:
                self.merged_runs += 1
                self.merged_hosts.add(entry.host)
                self.merged_alone_j += entry.merged.alone_j
