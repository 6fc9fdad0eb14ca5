"""What to publish about some runs: a paragraph for a paper, and a model card's metadata.

The results are summed as they are, so they must not count the same work twice.
"""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from wattprint.text.carbon import g_per_kwh, scope_text
from wattprint_core.energy import J_PER_KWH
from wattprint_core.errors import InputError
from wattprint_core.estimate import Intensity
from wattprint_core.formats.tracked_result import TrackedResult
from wattprint_report import units

_DOMAINS = {
    "package": "CPU package",
    "core": "CPU cores",
    "uncore": "CPU uncore",
    "dram": "DRAM",
    "gpu": "GPU",
    "psys": "platform",
    "system": "power at the wall socket",
}
_BASES = {
    "measured": "read from a meter",
    "calibrated": "estimated from a calibrated profile",
    "prior": "estimated from rated power, with no calibration",
}
_METHODS = {
    "annual": "annual average",
    "mix": "from the energy mix",
    "given": "supplied by the authors",
    "series": "at the time of each run",
    "live": "at the time of each run",
}


@dataclass(frozen=True)
class _Priced:
    energy_j: float
    intensity: Intensity
    co2e_g: float
    embodied_g: float


def paper_statement(results: Sequence[TrackedResult]) -> str:
    priced = _priced(results)
    energy_j, low_j, high_j = (
        sum(getattr(result, name) for result in results) for name in ("energy_j", "low_j", "high_j")
    )
    digits = units.supported_digits(energy_j, low_j, high_j)
    scale, unit = (J_PER_KWH, "kWh") if energy_j >= J_PER_KWH / 10 else (3600, "Wh")
    energy, low, high = (units.significant(j / scale, digits) for j in (energy_j, low_j, high_j))
    used, emitted = f"{energy} {unit}", f"{units.grams(sum(p.co2e_g for p in priced), digits)} CO2e"
    if high_j > low_j:
        used += f" (90% interval: {low} to {high} {unit})"
        low_g, high_g = (_bound_g(results, priced, name) for name in ("low_j", "high_j"))
        emitted += (
            f" ({units.grams(low_g, digits)} to {units.grams(high_g, digits)} over that interval)"
        )
    runs = "The run" if len(results) == 1 else f"The {len(results):,} runs"
    sentences = [
        f"{runs} took {_time(results)} on {_hardware(results)}, used {used} and emitted {emitted}.",
        f"Energy was tracked with wattprint and covers {_boundary(results)}.",
        f"It was {_basis(results)}.",
        f"Carbon is location-based, with no offsets, at {_grids(priced)}.",
        *_footprint(results, digits),
    ]
    if unfinished := sum(result.status == "running" for result in results):
        sentences.append(f"Runs with no recorded end ({unfinished}) count up to their last record.")
    if credits := _distinct(part.intensity.credit for part in priced):
        sentences.append(f"Grid data: {'. '.join(credits)}.")
    return " ".join(sentences)


def model_card_block(results: Sequence[TrackedResult]) -> str:
    """YAML for the front matter of a Hugging Face model card. `emissions` is in grams."""
    priced = _priced(results)
    rounded = float(f"{sum(part.co2e_g for part in priced):.3g}")
    source = f"wattprint. Covers {_boundary(results)}, {_basis(results)}, at {_grids(priced)}."
    words = {
        "source": " ".join([source, *_footprint(results, 2)]),
        "geographical_location": "; ".join(_distinct(_name(p.intensity) for p in priced)),
        "hardware_used": _hardware(results),
    }
    # Fixed point, as YAML 1.1 reads 1e-05 as text. A JSON string is a quoted YAML string.
    lines = [f"emissions: {f'{rounded:.12f}'.rstrip('0').rstrip('.')}"]
    lines += [f"{key}: {_quoted(text)}" for key, text in words.items() if text]
    lines.append('# training_type: "pre-training" or "fine-tuning"')
    return "\n  ".join(["co2_eq_emissions:", *lines])


def _quoted(text: str) -> str:
    return json.dumps("".join(c if c.isprintable() else " " for c in text), ensure_ascii=False)


def _priced(results: Sequence[TrackedResult]) -> list[_Priced]:
    priced = [
        _Priced(r.energy_j, r.intensity, r.co2e_g, (r.footprint and r.footprint.embodied_g) or 0)
        for r in results
        if r.intensity and r.co2e_g is not None
    ]
    if not results:
        raise InputError("No run with any energy is selected. Widen the selection.")
    if missing := len(results) - len(priced):
        raise InputError(
            f"{missing} of these runs have no carbon figure, so a total would be too low. "
            "Give --region to work it out again."
        )
    return priced


def _bound_g(results: Sequence[TrackedResult], priced: Sequence[_Priced], bound: str) -> float:
    """Embodied carbon does not move with the energy."""
    return sum(
        part.embodied_g
        + (part.co2e_g - part.embodied_g) * float(getattr(result, bound)) / (part.energy_j or 1)
        for result, part in zip(results, priced, strict=True)
    )


def _time(results: Sequence[TrackedResult]) -> str:
    seconds = sum(result.inputs.get("wall_s", 0) for result in results)
    scale, unit = (
        (3600, "hours")
        if seconds >= 3600
        else (60, "minutes")
        if seconds >= 120
        else (1, "seconds")
    )
    return f"{units.significant(seconds / scale, 2)} {unit}" + " in all" * (len(results) > 1)


def _hardware(results: Sequence[TrackedResult]) -> str:
    def machine(result: TrackedResult) -> str:
        cpu = " ".join((result.machine.cpu_model or result.machine.name).split())
        held = f" ({units.percent(result.share)} of the machine)" * (result.share < 0.995)
        return cpu + held + " with GPU" * ("gpu" in result.boundary)

    return _listed(_distinct(map(machine, results)))


def _boundary(results: Sequence[TrackedResult]) -> str:
    boundaries = _distinct(
        _listed([_DOMAINS.get(name, name) for name in result.boundary]) for result in results
    )
    if len(boundaries) > 1:
        return f"different parts in different runs ({'; '.join(boundaries)})"
    return f"the {boundaries[0]}" + " only" * ("system" not in results[0].boundary)


def _basis(results: Sequence[TrackedResult]) -> str:
    parts = [(r, r.domains[name]) for r in results for name in r.boundary if name in r.domains]
    joules = {basis: sum(p.energy_j for _, p in parts if p.basis == basis) for basis in _BASES}
    used = [basis for basis in _BASES if any(part.basis == basis for _, part in parts)]
    phrases = []
    for basis in used:
        phrase = _BASES[basis]
        if basis == "calibrated":
            calibrated = [(result, part) for result, part in parts if part.basis == basis]
            facts = _distinct(result.profile for result, _ in calibrated)
            errors = [part.held_out_error for _, part in calibrated if part.held_out_error]
            if errors:
                limit = "up to " * (len(set(errors)) > 1)
                facts.append(f"held-out error {limit}{units.percent(max(errors))}")
            phrase += f" ({', '.join(facts)})" * bool(facts)
        share = units.percent(joules[basis] / (sum(joules.values()) or 1))
        phrases.append(f"{share} {phrase}" if len(used) > 1 else phrase)
    return _listed(phrases)


def _grids(priced: Sequence[_Priced]) -> str:
    groups: dict[str, list[_Priced]] = {}
    for part in priced:
        grid = part.intensity
        facts = [scope_text(grid), _METHODS[grid.method]]
        if grid.method != "given":
            facts.append(f"{grid.source} {grid.year or ''}".strip())
        where = "the world average" if grid.region == "WORLD" else _name(grid)
        groups.setdefault(f"{f' for {where}' * bool(where)} ({', '.join(facts)})", []).append(part)
    return _listed([g_per_kwh(_mean_g_per_kwh(parts)) + text for text, parts in groups.items()])


def _mean_g_per_kwh(parts: Sequence[_Priced]) -> float:
    weights = [part.energy_j or 1e-30 for part in parts]
    return sum(w * p.intensity.g_per_kwh for w, p in zip(weights, parts, strict=True)) / sum(
        weights
    )


def _name(intensity: Intensity) -> str | None:
    return None if intensity.region == "WORLD" else intensity.name


def _footprint(results: Sequence[TrackedResult], digits: int) -> list[str]:
    footprints = [result.footprint for result in results if result.footprint]
    lines = (
        ("Data-centre overhead", [f.overhead_g for f in footprints if f.overhead_g is not None]),
        ("Embodied carbon", [f.embodied_g for f in footprints if f.embodied_g is not None]),
    )
    assumptions = (
        "; ".join(_distinct(f.assumptions.get("overhead") for f in footprints)),
        "; ".join(_distinct(f.assumptions.get("embodied") for f in footprints)),
    )
    sentences = []
    for (name, values), assumed in zip(lines, assumptions, strict=True):
        if not values:
            sentences.append(f"{name} is not included.")
            continue
        some = f" in {len(values)} of the runs" * (len(values) < len(results))
        sentences.append(f"{name}{some} makes up {units.grams(sum(values), digits)} ({assumed}).")
    return sentences


def _distinct(texts: Iterable[str | None]) -> list[str]:
    return [text for text in dict.fromkeys(texts) if text]


def _listed(items: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(items[:-1]), *items[-1:])))
