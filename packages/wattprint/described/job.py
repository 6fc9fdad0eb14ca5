"""`estimate_job`: the energy and carbon of a job that nobody tracked."""

import os
from collections.abc import Mapping
from datetime import timedelta
from typing import TYPE_CHECKING

from wattprint import settings
from wattprint.described.description import Description, read_description
from wattprint.described.energy import JobEnergy, covered, job_energy
from wattprint.described.hosts import cpu_text
from wattprint.described.narrowing import narrowest, unknown_to_the_prior
from wattprint.described.unknowns import unknowns
from wattprint.runlog import writer
from wattprint_carbon.calculator import CarbonCalculator
from wattprint_carbon.options import CarbonKeywords, CarbonOptions, require_unit_count
from wattprint_core.errors import InputError
from wattprint_core.files import expanded
from wattprint_core.formats.tracked_result import TrackedResult
from wattprint_core.option_names import bad_option
from wattprint_core.record import KW_ONLY, record
from wattprint_models.catalogue.clouds import GIB

if TYPE_CHECKING:
    from typing_extensions import Unpack

Quantity = float | str
_NOT_THE_JOB = ("label", "tags", "log", "carbon")


@record
class DescribedResult(TrackedResult):
    """The estimate of a described job. Its `share` counts each of several machines as 1."""

    _: KW_ONLY
    assumptions: Mapping[str, str]
    """What stands in for each option that was not given, in words."""
    narrowed_most_by: str | None
    """The option that would narrow the interval most."""

    WRITE_LINES = "wattprint.text.job:described_lines"


def estimate_job(
    *,
    duration: Quantity | timedelta | None = None,
    instance: str | None = None,
    cpu: str | None = None,
    sockets: int | str | None = None,
    threads: int | str | None = None,
    memory: Quantity | None = None,
    cpus: Quantity | None = None,
    cpu_util: Quantity | None = None,
    gpu: str | None = None,
    gpus: Quantity | None = None,
    gpu_util: Quantity | None = None,
    count: int | str | None = None,
    idle_watts: Quantity | None = None,
    full_watts: Quantity | None = None,
    boundary: str | None = None,
    label: str | None = None,
    tags: Mapping[str, object] | None = None,
    log: bool | str | os.PathLike[str] | None = None,
    **carbon: "Unpack[CarbonKeywords]",
) -> DescribedResult:
    """Estimate the energy and carbon of a job from its hardware and its duration.

    Name an `instance` type or a `cpu`, with or without a `gpu`, or a `gpu` alone. `sockets`,
    `threads` and `memory` (GiB) are the host's, and `cpus` and `gpus` are the job's on each of
    `count` machines. `cpu_util` and `gpu_util` are their busy part, such as 0.4 or "40%". Whatever
    is left out widens the interval. `log` is a run log to add the result to, or True for your own.
    Raises `WattprintError` for options that cannot be used.
    """
    typed = {name: value for name, value in locals().items() if name not in _NOT_THE_JOB}
    require_unit_count(carbon)
    calculator = CarbonCalculator(settings.carbon_options(**carbon))
    result = described_result(read_description(typed), calculator, label, settings.tags(tags))
    if log:
        add_to_log(result, log)
    return result


def described_result(
    job: Description,
    calculator: CarbonCalculator | None,
    label: str | None = None,
    tags: Mapping[str, str] | None = None,
) -> DescribedResult:
    """Return a job's result with the calculator's carbon. By default, the job has just ended."""
    found, result_id = job_energy(job), os.urandom(8).hex()
    facts, estimate = [*unknowns(job), *unknown_to_the_prior(job, found)], found.estimate
    started_unix_s, ended_unix_s = (calculator or CarbonCalculator(CarbonOptions())).span(
        job.wall_s
    )
    named = job.instance or job.gpu or found.host.machine
    result = DescribedResult(
        *vars(estimate).values(),
        id=result_id,
        label=named.name if label is None else str(label),
        status="completed",
        started_unix_s=started_unix_s,
        ended_unix_s=ended_unix_s,
        machine=found.host.machine,
        host_cpus=found.match.host_cpus,
        node=result_id,  # nothing says that two described jobs shared a machine
        pid=0,
        covers=covered(estimate.boundary, found.match),
        host_watts=found.match.host_watts,
        origin="described",
        tags=tags or {},
        hardware=_hardware_text(job, found),
        assumptions={fact.keyword: fact.assumption for fact in facts if fact.assumption},
        narrowed_most_by=narrowest(found, facts),
    )
    return calculator.apply(result) if calculator else result


def add_to_log(result: DescribedResult, log: bool | str | os.PathLike[str]) -> None:
    if not isinstance(log, bool | str | os.PathLike):
        raise bad_option("log", log, "Give a path, or True for your own run log.")
    path = writer.default_path() if isinstance(log, bool) else expanded(log)
    try:
        writer.append(result, path)
    except OSError as error:
        message = f"Cannot add to {path}: {error.strerror}. Choose another run log."
        raise InputError(message, fields=("log",)) from None


def _hardware_text(job: Description, found: JobEnergy) -> str:
    """Return words such as "p4d.24xlarge (8 × A100, 96 CPUs of Xeon-Platinum-8275CL)"."""
    machine, cpus = found.host
    parts = [f"{job.gpus:g} × {job.gpu.name}"] if job.gpu else []
    if job.cpu or job.instance:
        size = "" if cpus == found.match.host_cpus else f" of {found.match.host_cpus}"
        parts.append(f"{cpus:g}{size} CPUs of {cpu_text(machine)}")
        parts += [f"{machine.memory_bytes / GIB:g} GiB"] if machine.memory_bytes else []
    text = f"{job.instance.name} ({', '.join(parts)})" if job.instance else ", ".join(parts)
    return text if job.count == 1 else f"{job.count:,} machines, each {text}"
