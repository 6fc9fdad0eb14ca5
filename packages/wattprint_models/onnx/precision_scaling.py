"""Scaling a graph's energy when its number format is not the one that its profile measured.

An element's cost goes with its width, and arithmetic may also gain or lose the tensor cores.
Bytes are already counted at their real width, and a launch costs the same in any format.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from wattprint_core.energy import Energy
from wattprint_core.estimate import DomainEstimate
from wattprint_core.notice import Notice
from wattprint_core.option_names import option
from wattprint_models.onnx.layers import Layer
from wattprint_models.onnx.number_formats import bits
from wattprint_models.profiles.profile import Profile
from wattprint_report.units import percent

TENSOR_CORE_SPEEDUP = 16
"""An A100's peak rate in 16 bits over its rate in float32: 312 against 19.5 TFLOP/s."""
TF32_SPEEDUP = 2
"""The same over its rate in TF32, in which PyTorch runs a float32 convolution: 312 against 156."""
_NOTABLE_MACS = 0.01


@dataclass(frozen=True)
class PrecisionScaling:
    """The factors between a graph's number formats and those in which a profile was calibrated."""

    calibrated: Sequence[str]
    foreign: Mapping[str, float]
    """The share of the MACs in each format of a width that the profile has not seen."""
    float32_share: float = 0.0
    """The share that is scaled as PyTorch runs float32. The rest counts as calibrated."""
    mac_factor: float = 1.0
    """The factor by which the float32 share raises the mean energy of a MAC."""

    @property
    def element_factor(self) -> float:
        return 1 + self.float32_share

    def equivalent_work(self, layer: Layer) -> tuple[float, ...]:
        """Return the features of work that would use as much energy in the calibrated format."""
        work = layer.work
        if not self.float32_share:
            return work
        macs, elements = work.macs * _mac_factor(layer), work.elements * self.element_factor
        return macs, work.bytes, work.ops, elements, work.matrix_bytes

    def apply(self, part: DomainEstimate) -> DomainEstimate:
        """Scale a domain, and stretch its interval to the most and least these formats can use."""
        if not self.foreign or not part.energy_j:
            return part
        macs_j, elements_j = (part.parts_j.get(name, 0) for name in ("macs", "elements"))
        more_j = less_j = 0.0
        for name, share in self.foreign.items():
            theirs, ours = bits(name), bits(self.calibrated[0])
            width = arithmetic = theirs / ours
            if (theirs > 16) != (ours > 16):
                arithmetic = TENSOR_CORE_SPEEDUP if theirs > ours else 1 / TENSOR_CORE_SPEEDUP
            change_j = share * (macs_j * (arithmetic - 1) + elements_j * (width - 1))
            more_j, less_j = more_j + max(change_j, 0), less_j + min(change_j, 0)
        scales = {"macs": self.mac_factor, "elements": self.element_factor}
        energy = Energy(
            part.energy_j + macs_j * (self.mac_factor - 1) + elements_j * self.float32_share,
            part.low_j * (1 + less_j / part.energy_j),
            part.high_j * (1 + more_j / part.energy_j),
        )
        return replace(
            part.with_energy(energy),
            held_out_error=None,  # it was measured in another format
            parts_j={name: j * scales.get(name, 1) for name, j in part.parts_j.items()},
        )

    def notices(self, profile: str) -> Iterator[Notice]:
        for name, share in self.foreign.items():
            if name == "float32" and self.float32_share:
                effect = (
                    "Their cost is scaled by the card's peak rates, as PyTorch runs float32. A "
                    "runtime that multiplies in TF32 uses less, so the interval reaches far down."
                )
            elif bits(name) > bits(self.calibrated[0]):
                effect = "They count as such but likely cost more, so the interval reaches up."
            else:
                effect = "They count as such but likely cost less, so the interval reaches down."
            if "float" in name and bits(name) >= 16:
                converted = option("precision", self.calibrated[0])
                effect += f" If it will run converted, pass {converted}."
            yield Notice(
                "precision_differs",
                f"{percent(share)} of the MACs are in {name}, but {profile} was calibrated in "
                f"{' and '.join(self.calibrated)}. {effect}",
            )


def choose_scaling(layers: Sequence[Layer], profile: Profile) -> PrecisionScaling:
    holds_for = profile.holds_for or {}
    calibrated, runtimes = holds_for.get("precision", ()), " ".join(holds_for.get("runtime", ()))
    macs: Counter[str] = Counter()
    for layer in layers:
        if layer.precision and layer.work.macs:
            macs[layer.precision] += layer.work.macs
    widths = set(map(bits, calibrated))
    foreign = {
        name: share
        for name, value in macs.most_common()
        if widths and bits(name) not in widths and (share := value / macs.total()) >= _NOTABLE_MACS
    }
    if "float32" not in foreign or widths != {16} or "PyTorch" not in runtimes:
        return PrecisionScaling(calibrated, foreign)
    mean = sum(layer.work.macs * _mac_factor(layer) for layer in layers) / macs.total()
    return PrecisionScaling(calibrated, foreign, foreign["float32"], mean)


def _mac_factor(layer: Layer) -> int:
    if layer.precision != "float32":
        return 1
    return TF32_SPEEDUP if "Conv" in layer.op else TENSOR_CORE_SPEEDUP
