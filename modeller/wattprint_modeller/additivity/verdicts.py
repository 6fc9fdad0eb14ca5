"""The SLOPE test: a usable counter is reproducible, and count(A then B) = count(A) + count(B)."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from wattprint_core.domains import DOMAINS
from wattprint_core.run import FIRST, FLAG, IDLE, SECOND, VARIANT, Run
from wattprint_modeller.additivity.statistics import Spread, gaps, spreads
from wattprint_modeller.arrays import Floats
from wattprint_modeller.prepare.pool_short_runs import set_frequency_hz
from wattprint_report.units import percent

TOLERANCE = 0.05
LOOSER_TOLERANCES = (0.2, 0.3)
SAME_FREQUENCY = 1.03
"""Runs of one variant are repeats only if the frequencies set for them are within this factor."""

Kind = Literal["counter", "time", "energy"]
Verdict = Literal["passes", "fails", "untested"]
_KINDS: dict[str, Kind] = {"wall_s": "time", "cpu_s": "time"}
_KINDS |= {f"{domain}_j": "energy" for domain in DOMAINS}


@dataclass(frozen=True)
class Gap:
    pair: str
    error: float
    noise: float
    """How large an error the scatter of repeats explains."""


@dataclass(frozen=True)
class Evidence:
    name: str
    kind: Kind
    spread: float | None
    """The typical standard deviation between repeats, over their mean. None without repeats."""
    error: float | None
    """(C − (A + B)) / (A + B) on the worst pair. None without a pair."""
    worst_pair: str | None
    pairs: int
    least_spread: float = 0.0
    """The part of `spread` that chance does not explain."""
    surest: Gap | None = None
    """The pair whose error passes its noise by the most."""

    @property
    def error_text(self) -> str:
        if self.error is None:
            return "-"
        return "infinite" if math.isinf(self.error) else f"{round(self.error, 4) + 0:+.2%}"

    @property
    def spread_text(self) -> str:
        return "-" if self.spread is None else f"{self.spread:.2%}"

    def failure(self, tolerance: float) -> str | None:
        """Only what passes the tolerance by more than noise explains."""
        limit, gap = f"(tolerance {100 * tolerance:g}%)", self.surest
        if self.spread is not None and self.least_spread > tolerance:
            return f"not reproducible: repeats differ by {percent(self.spread)} {limit}"
        if gap is None or abs(gap.error) - gap.noise <= tolerance:
            return None
        if math.isinf(gap.error):
            return f"not additive: it counts in {gap.pair}, but in neither part alone"
        return f"not additive: {gap.pair} is off by {percent(abs(gap.error))} {limit}"

    def doubt(self, tolerance: float) -> str | None:
        """What passes the tolerance, but may be noise."""
        if self.failure(tolerance):
            return None
        if self.error is not None and abs(self.error) > tolerance:
            return f"{self.worst_pair} is off by {percent(abs(self.error))}, which may be noise"
        if self.spread is not None and self.spread > tolerance:
            return f"its few repeats differ by {percent(self.spread)}, which may be chance"
        return None

    def verdict(self, tolerance: float) -> Verdict:
        if self.failure(tolerance):
            return "fails"
        return "untested" if self.error is None or self.doubt(tolerance) else "passes"


@dataclass(frozen=True)
class Additivity:
    evidence: tuple[Evidence, ...]
    pairs: tuple[str, ...]
    incomplete_pairs: tuple[str, ...]
    """Compound runs with a part that never ran alone, or that several workloads could be."""

    @property
    def counters(self) -> list[Evidence]:
        return [item for item in self.evidence if item.kind == "counter"]

    @property
    def worst_first(self) -> list[Evidence]:
        def badness(item: Evidence) -> tuple[bool, float]:
            return item.kind == "counter", max(abs(item.error or 0), item.spread or 0)

        return sorted(self.evidence, key=badness, reverse=True)

    def tally(self, tolerance: float) -> dict[str, int]:
        """How many counters get each verdict."""
        verdicts = [item.verdict(tolerance) for item in self.counters]
        return {verdict: verdicts.count(verdict) for verdict in get_args(Verdict)}

    def doubts(self, tolerance: float) -> list[str]:
        return [
            f"{item.name} counts as untested: {doubt}. More repeats would tell."
            for item in self.worst_first
            if (doubt := item.doubt(tolerance))
        ]

    def summary(self, tolerance: float) -> str:
        if not self.counters:
            return "There are no counters to test."
        tally = self.tally(tolerance)
        return (
            f"Counters that pass at {100 * tolerance:g}%: {tally['passes']} of "
            f"{len(self.counters)} (failing: {tally['fails']}, untested: {tally['untested']})"
        )


def failing_counters(runs: Sequence[Run], tolerance: float = TOLERANCE) -> dict[str, str]:
    """Each counter that the runs show to be unusable, with the reason."""
    reasons = {item.name: item.failure(tolerance) for item in examine(runs).counters}
    return {name: reason for name, reason in reasons.items() if reason}


def untested_counters(runs: Sequence[Run], tolerance: float = TOLERANCE) -> set[str]:
    """The counters that do not fail, but that no pair shows to be additive."""
    return {item.name for item in examine(runs).counters if item.verdict(tolerance) == "untested"}


def examine(runs: Sequence[Run]) -> Additivity:
    """Test every feature and energy. Idle and flagged runs are no evidence."""
    features = sorted({name for run in runs for name in run.features})
    domains = sorted({name for run in runs for name in run.energy_j})
    names = [*features, *(f"{domain}_j" for domain in domains)]
    runs = [run for run in runs if run.workload != IDLE and FLAG not in run.tags]
    pairs, incomplete = _find_pairs(runs)
    repeats = list(_find_repeats(runs))
    totals = np.full((len(runs), len(names)), np.nan)
    if pairs or repeats:
        for row, run in zip(totals, runs, strict=True):
            row[: len(features)] = [run.features.get(name, np.nan) for name in features]
            row[len(features) :] = [run.energy_j.get(name, np.nan) for name in domains]
    wall_s = np.array([run.features.get("wall_s") or np.nan for run in runs])
    with np.errstate(all="ignore"):
        rates = totals / wall_s[:, None]
        scatter = spreads(totals, rates, repeats, [name == "wall_s" for name in names])
        # A counter that never had a second turn on the PMU may be as noisy as one that passes.
        # With no repeats at all, the counts are taken as they are, as in the published test.
        unknown = TOLERANCE if any(scatter) else 0.0
        noise = [spread.typical if spread else unknown for spread in scatter]
        errors, margins = gaps(totals, rates, list(pairs.values()), repeats, noise)
    evidence, labels = [], list(pairs)
    for name, spread, error, margin in zip(names, scatter, errors.T, margins.T, strict=True):
        kind: Kind = _KINDS.get(name, "counter") if name in features else "energy"
        evidence.append(_evidence(name, kind, labels, spread, error, margin))
    return Additivity(tuple(evidence), tuple(labels), tuple(incomplete))


def _evidence(
    name: str,
    kind: Kind,
    labels: Sequence[str],
    spread: Spread | None,
    errors: Floats,
    margins: Floats,
) -> Evidence:
    typical, least = (spread.typical, spread.least) if spread else (None, 0.0)
    found = map(Gap, labels, errors.tolist(), margins.tolist())
    tested = [gap for gap in found if not math.isnan(gap.error)]
    if not tested:
        return Evidence(name, kind, typical, None, None, 0, least)
    worst = max(tested, key=lambda gap: abs(gap.error))
    surest = max(tested, key=lambda gap: abs(gap.error) - gap.noise)
    return Evidence(name, kind, typical, worst.error, worst.pair, len(tested), least, surest)


def _find_repeats(runs: Sequence[Run]) -> Iterator[list[int]]:
    """Groups of rows that did the same thing. Rows with no variant may be anything."""
    groups: dict[tuple[str | None, ...], list[tuple[float, int]]] = defaultdict(list)
    for index, run in enumerate(runs):
        key = (run.tags.get(VARIANT), run.tags.get(FIRST), run.tags.get(SECOND))
        if any(key):
            groups[(run.workload, *key)].append((set_frequency_hz(run) or 0.0, index))
    for members in groups.values():
        bands: list[list[int]] = []
        top_hz = -1.0
        for frequency_hz, index in sorted(members):
            if frequency_hz > top_hz:
                bands.append([])
                top_hz = frequency_hz * SAME_FREQUENCY
            bands[-1].append(index)
        yield from (band for band in bands if len(band) > 1)


def _find_pairs(runs: Sequence[Run]) -> tuple[dict[str, list[list[int]]], list[str]]:
    """The rows of A, of B and of A then B, by the pair's label; and pairs that lack a part."""
    alone: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    compounds: dict[tuple[str, str, str], list[int]] = defaultdict(list)
    for index, run in enumerate(runs):
        if FIRST in run.tags or SECOND in run.tags:
            first, second = run.tags.get(FIRST, "?"), run.tags.get(SECOND, "?")
            compounds[run.workload, first, second].append(index)
        else:
            alone[run.tags.get(VARIANT, run.workload)][run.workload].append(index)

    def part(variant: str, workload: str) -> list[int]:
        found = alone.get(variant, {})
        return found.get(workload) or (next(iter(found.values())) if len(found) == 1 else [])

    pairs, incomplete = {}, []
    for (workload, first, second), rows in compounds.items():
        label = f"{first} then {second}"
        label += f" ({workload})" * (label in pairs)
        triple = [part(first, workload), part(second, workload), rows]
        if all(triple):
            pairs[label] = triple
        else:
            incomplete.append(label)
    return pairs, incomplete
