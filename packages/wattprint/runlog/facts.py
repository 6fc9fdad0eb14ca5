"""What a report says about its runs beyond the groups: their period, sources and warnings."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

from wattprint.runlog.entry import LogEntry, shared
from wattprint.runlog.left_out import read_left_out
from wattprint.runlog.provenance import Provenance
from wattprint.runlog.selected_runs import Batch, DatedFigures
from wattprint.runlog.selection import Selection
from wattprint_core.energy import Energy
from wattprint_core.notice import Notify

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
    below_g: float = 0.0
    above_g: float = 0.0
    domains_j: dict[str, float] = field(default_factory=dict)
    """The joules of each domain of the boundary. A day has none."""

    @property
    def energy(self) -> Energy:
        return Energy(self.energy_j, self.low_j, self.high_j)

    @property
    def low_co2e_g(self) -> float | None:
        return self.co2e_g and self.co2e_g - self.below_g

    @property
    def high_co2e_g(self) -> float | None:
        return self.co2e_g and self.co2e_g + self.above_g

    def add(self, runs: int, figures: DatedFigures) -> None:
        _, energy_j, low_j, high_j, co2e_g, embodied_g, below_g, above_g = figures
        self.runs += runs
        self.energy_j += energy_j
        self.low_j += low_j
        self.high_j += high_j
        self.embodied_g += embodied_g
        self.below_g += below_g
        self.above_g += above_g
        self.co2e_g = None if co2e_g is None or self.co2e_g is None else self.co2e_g + co2e_g


@dataclass(slots=True)
class LoggedWarning:
    """A warning, other than a caveat, that the log holds about some runs."""

    text: str
    """Its words in the run that has the first of `labels`."""
    runs: int = 0
    labels: list[str] = field(default_factory=list)
    """A few of their labels."""


@dataclass(frozen=True, slots=True)
class LeftOutSum:
    """The selected usage that imports could not price, for one reason."""

    origin: str
    reason: str
    rows: int
    hours: float


@dataclass
class LogFacts:
    """Sums and sets over all of a report's runs."""

    first_unix_s: float = math.inf
    last_unix_s: float = -math.inf
    sources: dict[Provenance, PartSum] = field(default_factory=lambda: defaultdict(PartSum))
    days: dict[date, PartSum] = field(default_factory=lambda: defaultdict(PartSum))
    """The runs by the day on which they began."""
    warnings: dict[str, LoggedWarning] = field(default_factory=dict)
    """By code. A warning of release 1.0 that has no code is under its text, without numbers."""
    caveat_runs: Counter[str] = field(default_factory=Counter)
    """The number of runs that have each caveat."""
    tag_runs: Counter[str] = field(default_factory=Counter)
    """The number of runs that have each key of a tag."""
    has_steps: bool = False
    merged_runs: int = 0
    merged_hosts: set[str] = field(default_factory=set)
    merged_alone_j: float = 0.0
    """What the ranks that were merged had logged apart."""
    left_out: Sequence[LeftOutSum] = ()
    """Largest first."""

    def add(self, batch: Batch, day_of: Callable[[float], date]) -> None:
        counted, dated = batch.nesting.counted, list[DatedFigures]()
        for entry, exclusive in counted:
            fraction, energy = exclusive.energy, entry.energy
            source, (below_g, above_g) = self.sources[entry.provenance], entry.margins_g
            joules = energy.energy_j * fraction, energy.low_j * fraction, energy.high_j * fraction
            grams = entry.co2e_g and entry.co2e_g * fraction, (entry.embodied_g or 0.0) * fraction
            margins = below_g * fraction, above_g * fraction
            dated.append((entry.started_unix_s, *joules, *grams, *margins))
            source.add(entry.runs, dated[-1])
            for name, figure in zip(entry.boundary, entry.figures, strict=True):
                source.domains_j[name] = source.domains_j.get(name, 0) + figure.energy_j * fraction
            self._add_remarks(entry)
        self.first_unix_s = min(self.first_unix_s, counted[0][0].started_unix_s)
        self.last_unix_s = max(self.last_unix_s, *(entry.ended_unix_s for entry, _ in counted))
        for figures in batch.summed or dated:
            self.days[day_of(figures[0])].add(1, figures)

    def _add_remarks(self, entry: LogEntry) -> None:
        for code, text in entry.warnings:
            if (warning := self.warnings.get(code)) is None:
                warning = self.warnings[code] = LoggedWarning(text)
            warning.runs += entry.runs
            if len(warning.labels) < _MAX_LABELS and entry.label not in warning.labels:
                warning.labels.append(entry.label)
        for code in entry.caveats:
            self.caveat_runs[code] += entry.runs
        for key in entry.details.tag_keys:
            self.tag_runs[key] += entry.runs
        self.has_steps |= entry.details.has_steps
        if entry.merged:
            self.merged_runs += 1
            self.merged_hosts.add(entry.host)
            self.merged_alone_j += entry.merged.alone_j


def left_out_sums(logs: Sequence[Path], selection: Selection, warn: Notify) -> list[LeftOutSum]:
    """Add up the selected usage that imports into these logs could not price, largest first."""
    latest: dict[str, tuple[tuple[str, str], float]] = {}
    for row in (row for log in logs for row in read_left_out(log, warn)):
        is_selected = selection.takes_run(row.started_unix_s, row.label, row.job_id or "")
        if row.hours and is_selected and selection.takes_tags(row.tags):
            latest[row.id] = shared((row.origin, row.reason)), row.hours
        else:
            latest.pop(row.id, None)
    hours: dict[tuple[str, str], list[float]] = defaultdict(list)
    for cause, of_row in latest.values():
        hours[cause].append(of_row)
    sums = (LeftOutSum(*cause, len(rows), math.fsum(rows)) for cause, rows in hours.items())
    return sorted(sums, key=lambda one: -one.hours)
