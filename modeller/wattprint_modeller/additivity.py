"""The SLOPE test: a usable counter is reproducible, and count(A then B) = count(A) + count(B)."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from wattprint_core.domains import DOMAINS
from wattprint_core.run import FIRST, FLAG, IDLE, SECOND, VARIANT, Run
from wattprint_modeller.results import Floats
from wattprint_report.units import percent

TOLERANCE = 0.05
LOOSER_TOLERANCES = (0.2, 0.3)
SAME_FREQUENCY = 1.03
"""Runs of one variant are repeats only if their frequencies are within this factor."""
NEGLIGIBLE_RATE = 0.01
"""Below this share of a counter's highest rate, a pair counts only background noise."""

Kind = Literal["counter", "time", "energy"]
Verdict = Literal["passes", "fails", "untested"]
_KINDS: dict[str, Kind] = {"wall_s": "time", "cpu_s": "time"}
_KINDS |= {f"{domain}_j": "energy" for domain in DOMAINS}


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

    @property
    def error_text(self) -> str:
        if self.error is None:
            return "-"
        return "infinite" if math.isinf(self.error) else f"{round(self.error, 4) + 0:+.2%}"

    @property
    def spread_text(self) -> str:
        return "-" if self.spread is None else f"{self.spread:.2%}"

    def failure(self, tolerance: float) -> str | None:
        limit = f"(tolerance {100 * tolerance:g}%)"
        if self.spread is not None and self.spread > tolerance:
            return f"not reproducible: repeats differ by {percent(self.spread)} {limit}"
        if self.error is None or abs(self.error) <= tolerance:
            return None
        if math.isinf(self.error):
            return f"not additive: it counts in {self.worst_pair}, but in neither part alone"
        return f"not additive: {self.worst_pair} is off by {percent(abs(self.error))} {limit}"

    def verdict(self, tolerance: float) -> Verdict:
        if self.failure(tolerance):
            return "fails"
        return "untested" if self.error is None else "passes"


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
        spreads = _spreads(totals, rates, repeats)
        errors = _errors(totals, rates, list(pairs.values()), repeats)
    evidence, labels = [], list(pairs)
    for name, spread, column in zip(names, spreads, errors.T, strict=True):
        kind: Kind = _KINDS.get(name, "counter") if name in features else "energy"
        tested = int(np.sum(~np.isnan(column)))
        if tested:
            worst = int(np.nanargmax(np.abs(column)))
            evidence.append(Evidence(name, kind, spread, column.item(worst), labels[worst], tested))
        else:
            evidence.append(Evidence(name, kind, spread, None, None, 0))
    return Additivity(tuple(evidence), tuple(labels), tuple(incomplete))


def _find_repeats(runs: Sequence[Run]) -> Iterator[list[int]]:
    """Groups of rows that did the same thing. Rows with no variant may be anything."""
    groups: dict[tuple[str | None, ...], list[tuple[float, int]]] = defaultdict(list)
    for index, run in enumerate(runs):
        key = (run.tags.get(VARIANT), run.tags.get(FIRST), run.tags.get(SECOND))
        if any(key):
            groups[(run.workload, *key)].append((run.conditions.get("frequency_hz", 0.0), index))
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


def _moments(values: Floats, groups: Sequence[list[int]]) -> tuple[Floats, Floats]:
    """The mean and standard deviation of each group and column, over the rows that have a value."""
    sizes = np.array([len(group) for group in groups])
    starts = np.cumsum(sizes) - sizes
    rows = values[np.concatenate(groups)]
    counts = np.add.reduceat(~np.isnan(rows), starts, dtype=float)
    means = np.add.reduceat(np.nan_to_num(rows), starts) / counts
    squares = np.add.reduceat(np.nan_to_num(rows - np.repeat(means, sizes, axis=0)) ** 2, starts)
    return means, np.where(counts > 1, np.sqrt(squares / (counts - 1)), np.nan)


def _spreads(totals: Floats, rates: Floats, repeats: Sequence[list[int]]) -> list[float | None]:
    """By column: the median relative spread of the groups, each weighted by how much it counts.

    Repeats of fixed work agree in their totals and repeats of fixed time in their rates, so the
    smaller of the two spreads stands.
    """
    if not repeats:
        return [None] * totals.shape[1]
    total, total_deviation = _moments(totals, repeats)
    rate, rate_deviation = _moments(rates, repeats)
    spreads = np.fmin(total_deviation / total, rate_deviation / rate)
    weights = total if np.isnan(rate).all() else np.nan_to_num(rate)
    medians: list[float | None] = []
    for spread, weight in zip(spreads.T, weights.T, strict=True):
        order = np.argsort(spread)[: np.sum(~np.isnan(spread))]
        mass = np.cumsum(weight[order])
        known = len(order) and mass[-1] > 0
        medians.append(float(spread[order[np.searchsorted(mass, mass[-1] / 2)]]) if known else None)
    return medians


def _errors(
    totals: Floats, rates: Floats, pairs: Sequence[list[list[int]]], repeats: Sequence[list[int]]
) -> Floats:
    """By pair and column: the signed error, or NaN where the pair says nothing."""
    if not pairs:
        return np.empty((0, totals.shape[1]))
    groups = [rows for triple in pairs for rows in triple]
    means = _moments(totals, groups)[0]
    expected = means[0::3] + means[1::3]
    mean_rates = _moments(rates, [*groups, *repeats])[0]
    pair_rates = np.fmax.reduce(mean_rates[: len(groups)].reshape(len(pairs), 3, -1), axis=1)
    negligible = pair_rates < NEGLIGIBLE_RATE * np.fmax.reduce(mean_rates)
    return np.where(negligible, np.nan, (means[2::3] - expected) / expected)
