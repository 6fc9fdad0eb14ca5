"""Comparing two commands from paired runs: their difference, and its confidence interval."""

import math
import statistics
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from wattprint_core import serialization
from wattprint_core.caveats import caveat_notices
from wattprint_core.errors import InputError
from wattprint_core.estimate import Basis, Estimate, weakest
from wattprint_core.notice import Notice, warning_fields
from wattprint_core.option_names import option
from wattprint_core.statistics import student_t

FORMAT_MAJOR = 1
CONFIDENCE = 0.95
MIN_PAIRS = 2
SHORT_S = 0.1


@dataclass(frozen=True)
class PairedDifference:
    """One figure of commands A and B, as geometric means, so that b / a − 1 is `change`."""

    a: float
    b: float
    change: float
    low: float
    high: float
    """The confidence interval of `change`, from the variation between pairs."""
    verdict: Literal["less", "more", "unclear"]
    """How B compares with A."""


@dataclass(frozen=True)
class Comparison:
    """The differences between two commands, as `estimate compare` gives them."""

    pairs: int
    confidence: float
    energy_j: PairedDifference
    wall_s: PairedDifference
    energy_delay_js: PairedDifference
    co2e_g: PairedDifference | None
    basis: Basis
    boundaries: tuple[str, ...]
    warnings: tuple[str, ...]
    warning_codes: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        data: dict[str, Any] = serialization.dump(self, keep_none=True)
        return serialization.versioned("comparison", FORMAT_MAJOR) | data


def order(pair_index: int) -> tuple[int, int]:
    """Return A B, then B A, so that a warming machine or a cache left behind favours neither."""
    return (1, 0) if pair_index % 2 else (0, 1)


def compare(
    pairs: Sequence[tuple[Estimate, Estimate]], look_confidence: float = CONFIDENCE
) -> Comparison:
    """Compare the pairs. One of several looks needs a higher confidence, for all to hold at 95%."""
    if len(pairs) < MIN_PAIRS:
        raise InputError(f"A comparison needs {MIN_PAIRS} runs of each command, or more.")
    results = [result for pair in pairs for result in pair]

    def compared(figure: Callable[[Estimate], float]) -> PairedDifference:
        a, b = ([figure(pair[side]) for pair in pairs] for side in (0, 1))
        return difference(a, b, look_confidence)

    energy = compared(lambda result: result.energy_j)
    return Comparison(
        pairs=len(pairs),
        confidence=CONFIDENCE,
        energy_j=energy,
        wall_s=compared(_wall_s),
        energy_delay_js=compared(lambda result: result.energy_j * _wall_s(result)),
        co2e_g=compared(lambda r: r.co2e_g or 0) if all(r.co2e_g for r in results) else None,
        basis=weakest(result.basis for result in results),
        boundaries=tuple(sorted({"+".join(result.boundary) for result in results})),
        **warning_fields(_warnings(results, energy)),
    )


def difference(
    a: Sequence[float], b: Sequence[float], confidence: float = CONFIDENCE
) -> PairedDifference:
    """Take Student's interval of the pairs' log ratios, in which what slows both runs cancels."""
    if not all(figure > 0 for figure in (*a, *b)):
        raise InputError("A run was too short to show any energy. Give the commands more work.")
    ratios = [math.log(y / x) for x, y in zip(a, b, strict=True)]
    mean = statistics.fmean(ratios)
    t = student_t(len(ratios) - 1, confidence)
    margin = t * statistics.stdev(ratios) / math.sqrt(len(ratios))
    return PairedDifference(
        statistics.geometric_mean(a),
        statistics.geometric_mean(b),
        change=math.expm1(mean),
        low=math.expm1(mean - margin),
        high=math.expm1(min(mean + margin, 700)),
        verdict="unclear" if abs(mean) <= margin else "more" if mean > 0 else "less",
    )


def _wall_s(result: Estimate) -> float:
    return result.inputs["wall_s"]


def _warnings(results: Sequence[Estimate], energy: PairedDifference) -> Iterator[Notice]:
    if len(boundaries := {"+".join(result.boundary) for result in results}) > 1:
        yield Notice(
            "mixed_boundaries",
            f"This comparison mixes boundaries ({', '.join(sorted(boundaries))}), so its runs "
            "cover different parts of the machine. Run it again, or choose one with "
            f"{option('profile')}.",
        )
    if len(bases := {result.basis for result in results}) > 1:
        yield Notice(
            "mixed_bases",
            f"This comparison mixes bases ({', '.join(sorted(bases))}), which can differ by "
            "more than the commands do. Run it again on a quiet machine.",
        )
    error = statistics.median(result.high_j / result.energy_j for result in results)
    if energy.verdict != "unclear" and abs(math.log1p(energy.change)) < math.log(max(error, 1)):
        yield Notice(
            "within_model_error",
            "The difference in energy is repeatable, but within the error of each estimate. "
            "It holds as far as both commands do the same kind of work, so that their errors "
            "cancel. A meter, on a machine that does nothing else, would settle it.",
        )
    if min(statistics.median(map(_wall_s, results[side::2])) for side in (0, 1)) < SHORT_S:
        yield Notice(
            "runs_too_short",
            f"A command takes under {SHORT_S:g} s, so starting it is much of what was "
            "compared. Give it more work.",
        )
    yield from dict.fromkeys(notice for result in results[:2] for notice in result.notices)
    # One sentence of each kind is enough, though later runs may word it with other figures.
    told = {code for result in results[:2] for code in result.warning_codes}
    yield from caveat_notices(n for r in results[2:] for n in r.notices if n.code not in told)
