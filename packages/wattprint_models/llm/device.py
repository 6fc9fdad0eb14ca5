"""The device that a job runs on, and the profile that knows it best."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from wattprint_core.errors import InputError
from wattprint_core.files import expanded
from wattprint_core.notice import Notice
from wattprint_core.option_names import bad_option, option
from wattprint_core.run import DEVICE
from wattprint_models.catalogue.gpus import Gpu, listed_gpu
from wattprint_models.llm.data_sheet import DataSheet, listed_sheet
from wattprint_models.llm.job import LlmJob
from wattprint_models.llm.model import LlmModel
from wattprint_models.llm.work import model_name
from wattprint_models.profiles import registry
from wattprint_models.profiles.profile import Profile, read_profile

ANY_GPU = "any-GPU"
"""The name of the shipped profile that takes any GPU by its data sheet."""


@dataclass(frozen=True)
class LlmDevice:
    """A GPU of the catalogue, or anything that has a profile, with its profiles in order."""

    name: str
    gpu: Gpu | None
    own: tuple[Profile, ...]
    """The profiles that the user has chosen or installed for it."""
    shipped: tuple[Profile, ...]
    general: Profile
    """The profile for any GPU."""
    is_chosen: bool = False
    """Whether the user asked for one profile, so that no other may stand in."""

    def profile_for(self, job: LlmJob) -> Profile:
        """Return the first profile that has a model of such a job, or else the general one."""
        work = model_name(job)
        if found := next((p for p in (*self.own, *self.shipped) if llm_models(p, work)), None):
            return found
        if listed_sheet(self.gpu) and not self.is_chosen:
            return self.general
        if self.own:
            known = " and ".join(next(iter(self.own[0].domains.values())).models)
            problem = f"Profile {self.own[0].name} has {known}, but no model of {work}"
            raise InputError(f"{problem}. Ask for one of those.", fields=("engine",))
        raise InputError(
            f"The catalogue lacks the bandwidth and FLOPs of {self.name}. "
            "Measure it with `collector calibrate --llm`, or name a GPU that is like it.",
            fields=("gpu",),
        )

    def sheet_for(self, model: LlmModel) -> DataSheet:
        if sheet := model.sheet or listed_sheet(self.gpu):
            return sheet
        raise InputError(
            f"This profile takes any GPU by its data sheet. Name one: {option('gpu', 'L4')}.",
            fields=("gpu",),
        )


@dataclass(frozen=True)
class LlmProfiles:
    """The known profiles of language models, read once. The user's come before those that ship."""

    own: tuple[Profile, ...]
    shipped: tuple[Profile, ...]
    general: Profile
    notices: tuple[Notice, ...]

    @staticmethod
    def read() -> "LlmProfiles":
        folder = registry.shipped_folder() / registry.LLM
        installed = [
            p for p in registry.profile_paths(registry.LLM).values() if not registry.is_shipped(p)
        ]
        found, notices = registry.read_profiles(installed)
        own = tuple(profile for profile in found.values() if profile.is_for_llms)
        shipped = {path.stem: read_profile(path) for path in sorted(folder.glob("*.toml"))}
        general = shipped.pop(ANY_GPU)
        return LlmProfiles(own, tuple(shipped.values()), general, tuple(notices))

    def own_named(self, name: str) -> Profile | None:
        """Return the user's profile of this name, or else that of a device of this name."""
        named = (p for p in self.own if name in (p.holds_for or {}).get(DEVICE, ()))
        return _named(name, self.own) or next(named, None)

    def named(self, name: str) -> Profile:
        known = (*self.own, *self.shipped, self.general)
        if profile := _named(name, known):
            return profile
        names = ", ".join(dict.fromkeys(profile.name for profile in known))
        message = f"No profile of language models is named {name!r:.100}. These are: {names}."
        raise InputError(message, fields=("profile",))

    def find(self, name_or_file: str | os.PathLike[str]) -> Profile:
        """Return a profile by its name, or read it from a file."""
        if not isinstance(name_or_file, str | os.PathLike):
            raise bad_option("profile", name_or_file, "Give a profile's name or its file.")
        text = os.fspath(name_or_file)
        if not (text.lower().endswith(".toml") or os.path.isfile(text)):  # noqa: PTH113 (never raises)
            return self.named(text)
        if (profile := read_profile(expanded(text))).is_for_llms:
            return profile
        raise InputError(
            f"{text} is no profile of language models. `collector calibrate --llm` measures one.",
            fields=("profile",),
        )

    def device(self, gpu: Gpu | None, first: Profile | None = None) -> LlmDevice:
        """Return a GPU with its profiles, or else the device that the profile `first` is of."""
        preferred = [first] if first else []
        gpu = gpu or (measured_gpu(first) if first else None)
        own, shipped = (
            tuple(profile for profile in profiles if gpu and measured_gpu(profile) == gpu)
            for profiles in (self.own, self.shipped)
        )
        name = gpu.name if gpu else preferred[0].name
        return LlmDevice(name, gpu, (*preferred, *own), shipped, self.general)

    def with_only(self, chosen: Profile, gpu: Gpu | None) -> LlmDevice:
        """Return the device of a profile that the user has chosen, which must be the named GPU."""
        measured = measured_gpu(chosen)
        if gpu and ("gpu" not in chosen.domains or measured not in (None, gpu)):
            message = f"Profile {chosen.name} is not of {gpu.name}. Drop {option('profile')}."
            raise InputError(message, fields=("profile",))
        gpu = gpu or measured
        return LlmDevice(gpu.name if gpu else chosen.name, gpu, (chosen,), (), self.general, True)


def _named(name: str, profiles: Iterable[Profile]) -> Profile | None:
    key = registry.lookup_key(name)
    return next((p for p in profiles if registry.lookup_key(p.name) == key), None)


def measured_gpu(profile: Profile) -> Gpu | None:
    """Return the catalogue's GPU that a profile was measured on, if there is one."""
    names = (profile.holds_for or {}).get(DEVICE)
    return listed_gpu(names[0]) if names and "gpu" in profile.domains else None


def llm_models(profile: Profile, work: str) -> Mapping[str, LlmModel]:
    """Return the model of an engine, or of "training", in each of a profile's domains."""
    return {
        name: model
        for name, domain in profile.domains.items()
        for model in domain.models.values()
        if isinstance(model, LlmModel) and model.work == work
    }
