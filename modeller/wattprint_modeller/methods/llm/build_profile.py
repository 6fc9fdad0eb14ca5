"""Build a profile of language models, for one device or, from several types of GPU, for any."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from threadpoolctl import threadpool_limits

from wattprint_core.errors import InputError
from wattprint_core.notice import Notice
from wattprint_core.run import DEVICE, RUNTIME
from wattprint_modeller.methods.llm.samples import LlmSample, llm_samples, sheet_of
from wattprint_modeller.methods.llm.train import fit
from wattprint_modeller.methods.llm.validate import Validation, validate
from wattprint_modeller.prepare.load_bundles import Calibration
from wattprint_models.catalogue.gpus import listed_gpu
from wattprint_models.llm.data_sheet import DataSheet, listed_sheet
from wattprint_models.llm.model import LlmModel
from wattprint_models.llm.work import model_name
from wattprint_models.profiles.profile import Domain, Profile

FEW_UNITS = 4


@dataclass(frozen=True)
class LlmBuild:
    """A profile that was just built, with the held-out predictions of each domain's models."""

    profile: Profile
    validations: Mapping[tuple[str, str], Validation]
    unit: str
    """What was held out, in the plural."""
    notices: tuple[Notice, ...]


def build(
    calibration: Calibration, *, name: str | None = None, max_error: float | None = None
) -> LlmBuild:
    runs = calibration.real_runs
    samples, notices = llm_samples(runs, calibration.machine.name)
    is_general = len({sample.device for sample in samples}) > 1
    unit = "types of GPU" if is_general else "workloads"
    by_work = defaultdict(list)
    for sample in samples:
        by_work[model_name(sample.job)].append(sample)
    models: defaultdict[str, dict[str, LlmModel]] = defaultdict(dict)
    validations = {}
    for work, members in sorted(by_work.items()):
        units = [sample.device if is_general else sample.workload for sample in members]
        notices += _shortage(work, len(set(units)), unit)
        for domain in members[0].token_j if len(set(units)) > 1 else ():
            own = None if is_general else sheet_of(samples, domain, runs)
            sheets = {members[0].device: own} if own else listed_sheets(members, domain)
            with threadpool_limits(1):
                validations[domain, work] = tested = validate(members, sheets, domain, units)
                model = tested.stated_by(replace(fit(members, sheets, domain), sheet=own))
            models[domain][work] = (
                model if max_error is None else replace(model, max_error=max_error)
            )
    if not models:
        raise InputError(
            f"The error is measured on {unit} that the fit never saw, which takes at least two "
            "for one engine or for training. Measure more sizes of model."
        )
    runtimes = tuple(sorted({run.tags[RUNTIME] for run in runs if RUNTIME in run.tags}))
    holds_for = {RUNTIME: runtimes, DEVICE: () if is_general else (samples[0].device,)}
    profile = Profile(
        name or calibration.machine.name,
        calibration.machine,
        {d: Domain(by_name, calibration.sensors.covers.get(d)) for d, by_name in models.items()},
        source=calibration.source,
        credit=calibration.credit,
        bundles=calibration.bundles,
        holds_for={tag: values for tag, values in holds_for.items() if values} or None,
    )
    return LlmBuild(profile, validations, unit, tuple(notices))


def listed_sheets(samples: Sequence[LlmSample], domain: str) -> dict[str, DataSheet]:
    """Return the catalogue's data sheet of each sample's device."""
    sheets = {}
    for device in dict.fromkeys(sample.device for sample in samples):
        if domain != "gpu" or not (sheet := listed_sheet(listed_gpu(device))):
            raise InputError(
                f"A profile of several devices needs gpu_j and a data sheet for each, and {device} "
                "lacks one. Name it as the catalogue does, or give it a bundle of its own."
            )
        sheets[device] = sheet
    return sheets


def _shortage(work: str, count: int, unit: str) -> list[Notice]:
    if count >= FEW_UNITS:
        return []
    text = f"With only {count} {unit} the error of {work} is itself uncertain. Measure more."
    if count == 1:
        text = f"There is no model of {work}, since its error takes at least two {unit} to measure."
    return [Notice("few_workloads", text, work)]
