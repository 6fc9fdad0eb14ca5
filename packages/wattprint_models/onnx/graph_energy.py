"""The energy of one pass of a counted ONNX graph, before it has run."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from wattprint_core.domains import boundary
from wattprint_core.errors import InputError
from wattprint_core.estimate import Estimate, total
from wattprint_core.notice import Notice
from wattprint_models.onnx import precision_scaling
from wattprint_models.onnx.layers import GraphCount, Layer, Work, summed
from wattprint_models.profiles.apply import apply_profile, best_model
from wattprint_models.profiles.profile import Profile
from wattprint_report.units import percent

_MOSTLY = 0.5
_NAMED = 5


@dataclass(frozen=True)
class GraphEstimate:
    result: Estimate
    profile: Profile
    count: GraphCount
    unit_j: tuple[float, ...]
    """Joules for one of each of `Work`'s features, in the profile's own precision."""
    gains: precision_scaling.PrecisionScaling

    def energy_j(self, layers: Sequence[Layer]) -> float:
        priced = map(self.gains.priced, layers)
        return sum(j * value for work in priced for j, value in zip(self.unit_j, work, strict=True))

    def to_dict(self) -> dict[str, Any]:
        count = self.count
        return {
            **self.result.to_dict(),
            "holds_for": self.profile.holds_for or {},
            "covers": {name: self.profile.domains[name].covers for name in self.result.boundary},
            "shapes": count.shapes,
            "operations": [
                {"op": op, "nodes": len(layers), **self._part(layers)}
                for op, layers in by_operation(self)
            ],
            "layers": [
                {
                    "name": layer.name,
                    "op": layer.op,
                    "status": layer.status,
                    "shape": layer.shape,
                    "precision": layer.precision,
                    **(_UNKNOWN if layer.status == "uncosted" else self._part([layer])),
                }
                for layer in count.layers
            ],
            "uncosted": [
                {"name": layer.name, "op": layer.op, "reason": layer.reason}
                for layer in count.uncosted
            ],
        }

    def _part(self, layers: Sequence[Layer]) -> dict[str, float]:
        """A part takes its share of the whole's interval: no part's own error was measured."""
        whole, energy_j = self.result, self.energy_j(layers)
        work = summed(layer.work for layer in layers)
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


def estimate_graph(count: GraphCount, profile: Profile) -> GraphEstimate:
    work = count.work
    if not work.ops:
        problems = [notice.text for notice in _uncosted_notices(count.uncosted)]
        problems = problems or ["No node computes anything."]
        raise InputError("\n".join(["Nothing in this graph can be costed.", *problems]))
    plain = apply_profile(profile, work._asdict())
    if not plain.energy_j:
        raise InputError(f"Profile {profile.name} prices nothing that this graph does.")
    parts_j: Counter[str] = Counter()
    for name in plain.boundary:
        parts_j.update(plain.domains[name].parts_j)
    gains = precision_scaling.gains(count.layers, profile)
    domains = {name: gains.applied(part) for name, part in plain.domains.items()}
    energy_j = sum(domains[name].energy_j for name in plain.boundary)
    notices = [
        *count.notices,
        *_uncosted_notices(count.uncosted),
        *precision_scaling.notices(profile.name, gains),
        *plain.notices,
        *_launch_notices(profile, parts_j["ops"] / energy_j),
    ]
    result = total(domains, inputs=plain.inputs, profile=profile.name, notices=notices)
    unit_j = tuple(parts_j[name] / (value or 1) for name, value in work._asdict().items())
    return GraphEstimate(result, profile, count, unit_j, gains)


def by_operation(estimate: GraphEstimate) -> list[tuple[str, list[Layer]]]:
    """Each operation type with its nodes, the dearest first."""
    nodes: dict[str, list[Layer]] = {}
    for layer in estimate.count.layers:
        if layer.status == "costed":
            nodes.setdefault(layer.op, []).append(layer)
    return sorted(nodes.items(), key=lambda item: -estimate.energy_j(item[1]))


def _uncosted_notices(layers: Sequence[Layer]) -> Iterator[Notice]:
    ops: dict[str | None, Counter[str]] = {}
    for layer in layers:
        ops.setdefault(layer.reason, Counter())[layer.op] += 1
    for reason, counted in ops.items():
        listed = ", ".join(f"{nodes} × {op}" for op, nodes in counted.most_common(_NAMED))
        if len(counted) > _NAMED:
            listed += f" and {len(counted) - _NAMED} more types"
        yield Notice(
            "operations_left_out",
            f"Not costed, so missing from the total and its interval: {listed} ({reason}).",
        )


def _launch_notices(profile: Profile, launch_share: float) -> Iterator[Notice]:
    if launch_share > _MOSTLY and (runtimes := (profile.holds_for or {}).get("runtime")):
        yield (
            Notice(
                "launch_overhead",
                f"On {profile.name}, {percent(launch_share)} of this is the overhead of launching "
                f"small operations from {' or '.join(runtimes)}. Another runtime will differ, and "
                "a larger batch spreads it.",
            )
        )
