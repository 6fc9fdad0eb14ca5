"""The host of a described job, as a machine that the models take in the same way as this one."""

import math
from dataclasses import replace
from typing import NamedTuple

from wattprint.described.description import Description
from wattprint_core.errors import InputError
from wattprint_core.machine import Machine
from wattprint_core.option_names import option
from wattprint_models.catalogue.clouds import GIB
from wattprint_models.catalogue.cpu_names import names_a_model
from wattprint_models.catalogue.cpus import listed_cpu
from wattprint_models.catalogue.generations import generation_of
from wattprint_models.catalogue.servers import cpus_per_socket, is_part_of_a_socket, usual_sockets
from wattprint_models.choose_profile import machine_named
from wattprint_models.prior.constants import constants
from wattprint_models.prior.desktop import is_desktop, usual_cpus
from wattprint_sensors.cpu_names import short_name

TYPICAL_CPU = "Intel Xeon Platinum 8358"
"""The CPU that stands in for that of a GPU's host, if none is named."""
_MOST_PER_CORE = 4


class JobHost(NamedTuple):
    """A machine, and the logical CPUs that the job holds of it."""

    machine: Machine
    cpus: float


def job_host(job: Description) -> JobHost:
    if job.instance:
        machine = job.instance.machine
    elif job.cpu:
        machine = _sized(job.cpu, job)
    else:
        return job_host(with_typical_host(job))
    own_cpus = machine.logical_cpus or 1
    if job.cpus and job.cpus > own_cpus:
        raise InputError(
            f"{option('cpus')} is {job.cpus:g}, but the machine has {own_cpus} logical CPUs. For "
            f"several machines, give those of one and {option('count')}.",
            fields=("cpus",),
        )
    return JobHost(machine, job.cpus or own_cpus)


def with_typical_host(job: Description) -> Description:
    """Give a job that names only GPUs the CPUs and memory that clouds usually pair them with."""
    cpus_per_gpu, gib_per_gpu = constants().gpu.usual_host
    typical = replace(job, cpu=machine_named(TYPICAL_CPU), cpus=job.cpus or cpus_per_gpu * job.gpus)
    threads = job_host(typical).machine.logical_cpus or 1
    return replace(typical, threads=threads, memory_gib=gib_per_gpu / cpus_per_gpu * threads)


def _sized(cpu: Machine, job: Description) -> Machine:
    """Complete a host's size. It has one socket, or the usual number if the job has only a part."""
    sockets, threads = job.sockets, job.threads
    if threads:
        _check_threads(cpu, job, threads)
    elif is_desktop(cpu):
        listed = listed_cpu(cpu.cpu_model or "")
        threads = (sockets or 1) * usual_cpus(cpu)
        threads = threads if listed and listed.threads else max(threads, math.ceil(job.cpus or 1))
    else:
        per_socket = cpus_per_socket(cpu)
        needed = math.ceil((job.cpus or 1) / per_socket)
        sockets = sockets or (max(usual_sockets(cpu), needed) if job.cpus else 1)
        threads = sockets * per_socket
    memory_bytes = round(job.memory_gib * GIB) if job.memory_gib else None
    return replace(
        cpu, sockets=sockets, logical_cpus=threads, memory_bytes=memory_bytes, virtual=False
    )


def _check_threads(cpu: Machine, job: Description, threads: int) -> None:
    """Refuse threads that cannot be those of a whole host, such as a virtual machine's."""
    listed, sockets = listed_cpu(cpu.cpu_model or ""), job.sockets
    if sockets and threads % sockets:
        problem = f"{threads} threads do not divide among {sockets} sockets."
    elif (
        not sockets
        and not is_desktop(cpu)
        and is_part_of_a_socket(replace(cpu, logical_cpus=threads))
    ):
        problem = f"{threads} threads are only a part of one {cpu.name}."
    elif sockets and listed and listed.cores and threads > _MOST_PER_CORE * listed.cores * sockets:
        problem = (
            f"A {cpu.name} has {listed.cores} cores, too few for {threads // sockets} threads."
        )
    else:
        return
    advice = f"{option('threads')} is for the whole host's, and {option('cpus')} for the job's."
    raise InputError(f"{problem} {advice}", fields=("threads",))


def cpu_text(machine: Machine) -> str:
    """Name a machine's CPU in short, with its generation if its name is masked."""
    name, generation = machine.cpu_model or "", generation_of(machine)
    short = short_name(name)
    is_masked = generation and not names_a_model(name) and generation.name not in short
    return f"{short} ({generation.name})" if generation and is_masked else short
