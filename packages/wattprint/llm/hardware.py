"""The GPUs or instance types that a language model is to be tried on."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from wattprint.described.description import MOST_GPUS, whole_number
from wattprint.described.names import counted, find_gpu, find_instance, typed_name
from wattprint_core.errors import InputError
from wattprint_core.option_names import bad_option, option
from wattprint_models.catalogue.clouds import InstanceType
from wattprint_models.catalogue.gpus import listed_gpu
from wattprint_models.llm.device import LlmDevice, LlmProfiles
from wattprint_models.profiles.profile import Profile

MOST_CHOICES = 32


@dataclass(frozen=True)
class LlmHardware:
    """So many devices, in machines of an instance type or else in typical hosts."""

    device: LlmDevice
    gpus: int
    instance: InstanceType | None = None
    is_counted: bool = False
    """Whether the GPU's name held the count, as 8xA100 does."""

    @property
    def machines(self) -> int:
        """How many of its instance type it takes."""
        return -(-self.gpus // round(self.instance.gpus)) if self.instance else 1

    @property
    def text(self) -> str:
        """Words such as "8 × H100-SXM5" or "2 × p5.48xlarge (16 × H100-SXM5)"."""
        devices = f"{self.gpus:,} × {self.device.name}"
        if not self.instance:
            return devices
        count = f"{self.machines:,} × " if self.machines > 1 else ""
        return f"{count}{self.instance.name} ({devices})"


def read_hardware(
    given: Mapping[str, Any], profiles: LlmProfiles, chosen: Profile | None
) -> list[LlmHardware]:
    """Read `gpu`, `instance` and `gpus`. `chosen` is a profile to use in place of the best one."""
    gpus = whole_number(given, "gpus", MOST_GPUS)
    names, types = (_names(given.get(keyword, ()), keyword) for keyword in ("gpu", "instance"))
    if len(names) + len(types) > MOST_CHOICES:
        message = f"Up to {MOST_CHOICES} GPUs and instance types can be compared. Give fewer."
        raise InputError(message, fields=("gpu", "instance"))
    found = [_of_gpu(name, gpus, profiles, chosen) for name in names]
    found += [_of_instance(name, gpus, profiles, chosen) for name in types]
    if chosen and len(found) > 1:
        message = f"{option('profile')} is of one device. Drop it, or name only one GPU."
        raise InputError(message, fields=("profile",))
    if not found and chosen:
        found = [LlmHardware(profiles.with_only(chosen, None), gpus or 1)]
    if gpus and found and all(hardware.is_counted for hardware in found):
        message = f"{names[0]} already holds a count. Change that, and drop {option('gpus')}."
        raise InputError(message, fields=("gpu", "gpus"))
    if not found:
        examples = option("gpu", "H100"), option("instance", "g6.xlarge")
        raise InputError("Say what it runs on: {} or {}.".format(*examples), fields=("gpu",))
    return list({hardware.text: hardware for hardware in found}.values())


def _names(value: object, keyword: str) -> list[str]:
    """Take one name, several with commas between them, or a list."""
    values = value if isinstance(value, Sequence) and not isinstance(value, str) else [value]
    texts = [part for v in values for part in (v.split(",") if isinstance(v, str) else [v])]
    return [typed_name(text, keyword) for text in texts[: MOST_CHOICES + 1]]


def _of_gpu(
    name: str, gpus: int | None, profiles: LlmProfiles, chosen: Profile | None
) -> LlmHardware:
    """A name may hold its own count, as 8xA100 does, or be that of one of the user's profiles."""
    model, count = (name, None) if listed_gpu(name) or profiles.own_named(name) else counted(name)
    if count and not int(count):
        raise bad_option("gpu", name, "Give a count of at least 1.")
    own = profiles.own_named(model)
    gpu = None if own else find_gpu(model)
    device = profiles.with_only(chosen, gpu) if chosen else profiles.device(gpu, own)
    return LlmHardware(device, int(count or gpus or 1), is_counted=bool(count))


def _of_instance(
    name: str, gpus: int | None, profiles: LlmProfiles, chosen: Profile | None
) -> LlmHardware:
    instance = find_instance(name)
    if not instance.gpu or instance.gpus < 1:
        held = "only a part of a GPU" if instance.gpu else "no GPU that is known"
        message = f"{instance.name} has {held}. Give a type with whole GPUs, such as g6.xlarge."
        raise InputError(message, fields=("instance",))
    own = round(instance.gpus)
    if gpus and gpus > own and gpus % own:
        advice = f"{instance.name} has {own}, so give at most that, or a multiple of it."
        raise bad_option("gpus", gpus, advice)
    gpu = find_gpu(instance.gpu)
    device = profiles.with_only(chosen, gpu) if chosen else profiles.device(gpu)
    return LlmHardware(device, gpus or own, instance)
