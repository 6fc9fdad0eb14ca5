"""The energy of one pass of a counted ONNX graph, before it has run."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from wattprint_core.apply import apply_profile, best_model
from wattprint_core.domains import boundary
from wattprint_core.errors import InputError
from wattprint_core.estimate import DomainEstimate, Estimate, total
from wattprint_core.profile import Profile
from wattprint_graphs.network.layers import Count, Layer, Work, summed
from wattprint_graphs.network.precision import bits
from wattprint_report.units import percent

TENSOR_CORE_GAIN = 16
"""An A100's peak rate in 16 bits over that in float32: 312 against 19.5 TFLOP/s."""
_NOTABLE_MACS = 0.01
_MOSTLY = 0.5
_NAMED = 5


@dataclass(frozen=True)
class GraphEstimate:
    result: Estimate
    profile: Profile
    count: Count
    unit_j: tuple[float, ...]
    """Joules for one of each of `Work`'s features."""

    def energy_j(self, work: Work) -> float:
        return sum(unit_j * value for unit_j, value in zip(self.unit_j, work, strict=True))

    def to_dict(self) -> dict[str, Any]:
        count = self.count
        return {
            **self.result.to_dict(),
            "holds_for": self.profile.holds_for or {},
            "covers": {name: self.profile.domains[name].covers for name in self.result.boundary},
            "shapes": count.shapes,
            "operations": [
                {"op": op, "nodes": nodes, **self._part(work)}
                for op, nodes, work in by_operation(self)
            ],
            "layers": [
                {
                    "name": layer.name,
                    "op": layer.op,
                    "status": layer.status,
                    "shape": layer.shape,
                    "precision": layer.precision,
                    **(_UNKNOWN if layer.status == "uncosted" else self._part(layer.work)),
                }
                for layer in count.layers
            ],
            "uncosted": [
                {"name": layer.name, "op": layer.op, "reason": layer.reason}
                for layer in count.uncosted
            ],
        }

    def _part(self, work: Work) -> dict[str, float]:
        """A part takes its share of the whole's interval: no part's own error was measured."""
        whole, energy_j = self.result, self.energy_j(work)
        share = energy_j / whole.energy_j
        bounds = {"low_j": share * whole.low_j, "high_j": share * whole.high_j}
        return {**work._asdict(), "energy_j": energy_j, **bounds}


_UNKNOWN = dict.fromkeys((*Work._fields, "energy_j", "low_j", "high_j"))


def require_graph_model(profile: Profile) -> None:
    features = dict.fromkeys(Work._fields, 0.0)
    if not any(best_model(profile.domains[d].models, features) for d in boundary(profile.domains)):
        raise InputError(
            f"Profile {profile.name} was not calibrated on graphs: it has no model of MACs, bytes "
            "and operations. Use A100, H100, or a profile from `collector calibrate --ops`."
        )


def estimate_graph(count: Count, profile: Profile) -> GraphEstimate:
    work = count.work
    if not work.ops:
        problems = list(_uncosted_warnings(count.uncosted)) or ["No node computes anything."]
        raise InputError("\n".join(["Nothing in this graph can be costed.", *problems]))
    plain = apply_profile(profile, work._asdict())
    if not plain.energy_j:
        raise InputError(f"Profile {profile.name} prices nothing that this graph does.")
    parts_j: Counter[str] = Counter()
    for name in plain.boundary:
        parts_j.update(plain.domains[name].parts_j)
    calibrated = (profile.holds_for or {}).get("precision", ())
    foreign = _foreign_precisions(count.layers, calibrated)
    domains = {name: _widened(part, foreign, calibrated) for name, part in plain.domains.items()}
    warnings = [
        *count.warnings,
        *_uncosted_warnings(count.uncosted),
        *_precision_warnings(profile.name, foreign, calibrated),
        *plain.warnings,
        *_launch_warnings(profile, parts_j["ops"] / plain.energy_j),
    ]
    result = total(domains, inputs=plain.inputs, profile=profile.name, warnings=warnings)
    unit_j = tuple(parts_j[name] / (value or 1) for name, value in work._asdict().items())
    return GraphEstimate(result, profile, count, unit_j)


def by_operation(estimate: GraphEstimate) -> list[tuple[str, int, Work]]:
    """Each operation type with its nodes and their work, the dearest first."""
    works: dict[str, list[Work]] = {}
    for layer in estimate.count.layers:
        if layer.status == "costed":
            works.setdefault(layer.op, []).append(layer.work)
    rows = [(op, len(members), summed(members)) for op, members in works.items()]
    return sorted(rows, key=lambda row: -estimate.energy_j(row[2]))


def _foreign_precisions(layers: Sequence[Layer], calibrated: Sequence[str]) -> dict[str, float]:
    """The share of the MACs in each format of a width that the profile has not seen."""
    macs: Counter[str] = Counter()
    for layer in layers:
        if layer.precision and layer.work.macs:
            macs[layer.precision] += layer.work.macs
    widths = set(map(bits, calibrated))
    shares = {name: value / macs.total() for name, value in macs.most_common()}
    return {
        name: share
        for name, share in shares.items()
        if widths and bits(name) not in widths and share >= _NOTABLE_MACS
    }


def _widened(
    part: DomainEstimate, foreign: Mapping[str, float], calibrated: Sequence[str]
) -> DomainEstimate:
    """Stretch the interval to the most, or least, that another precision can cost.

    An element's cost goes with its width, and arithmetic may also gain or lose the tensor cores.
    Bytes are already counted at their real width, and a launch costs the same in any.
    """
    more_j = less_j = 0.0
    for name, share in foreign.items():
        theirs, ours = bits(name), bits(calibrated[0])
        width = arithmetic = theirs / ours
        if (theirs > 16) != (ours > 16):
            arithmetic = TENSOR_CORE_GAIN if theirs > ours else 1 / TENSOR_CORE_GAIN
        change_j = share * (
            part.parts_j.get("macs", 0) * (arithmetic - 1)
            + part.parts_j.get("elements", 0) * (width - 1)
        )
        more_j, less_j = more_j + max(change_j, 0), less_j + min(change_j, 0)
    if not part.energy_j:
        return part
    return replace(
        part,
        low_j=part.low_j * (1 + less_j / part.energy_j),
        high_j=part.high_j * (1 + more_j / part.energy_j),
    )


def _precision_warnings(
    profile: str, foreign: Mapping[str, float], calibrated: Sequence[str]
) -> Iterator[str]:
    for name, share in foreign.items():
        wider = bits(name) > bits(calibrated[0])
        advice = f" If it will run converted, pass --precision {calibrated[0]}."
        yield (
            f"{percent(share)} of the MACs are in {name}, but {profile} was calibrated in "
            f"{' and '.join(calibrated)} and prices them as such. The real figure is likely "
            f"{'higher' if wider else 'lower'}, so the interval reaches further "
            f"{'up' if wider else 'down'}." + advice * ("float" in name and bits(name) >= 16)
        )


def _uncosted_warnings(layers: Sequence[Layer]) -> Iterator[str]:
    ops: dict[str | None, Counter[str]] = {}
    for layer in layers:
        ops.setdefault(layer.reason, Counter())[layer.op] += 1
    for reason, counted in ops.items():
        listed = ", ".join(f"{nodes} × {op}" for op, nodes in counted.most_common(_NAMED))
        if len(counted) > _NAMED:
            listed += f" and {len(counted) - _NAMED} more types"
        yield f"Not costed, so missing from the total and its interval: {listed} ({reason})."


def _launch_warnings(profile: Profile, launch_share: float) -> Iterator[str]:
    if launch_share > _MOSTLY and (runtimes := (profile.holds_for or {}).get("runtime")):
        yield (
            f"On {profile.name}, {percent(launch_share)} of this is the overhead of launching "
            f"small operations from {' or '.join(runtimes)}. Another runtime will differ, and a "
            "larger batch spreads it."
        )
