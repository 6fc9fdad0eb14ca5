"""Infer a server's sockets, CPUs, rating and memory, of which a guest sees only a slice."""

import math
import re
from collections.abc import Mapping

from wattprint_core.machine import Machine
from wattprint_core.record import record
from wattprint_models.catalogue.cpu_names import cores_in_name, model_key
from wattprint_models.catalogue.generations import (
    ARM,
    Generation,
    default_generation,
    generation_of,
)

GIB = 1 << 30
_LEAST_OF_A_SOCKET = 0.25
"""Bare metal shows this much of a socket's threads, even with SMT and half of the cores off."""
_ONE_SOCKET_ONLY = re.compile(
    r"epyc(?:....p|[48]|emb)|e3|xeon(?:[de][12]\d{3}|[elx]?3\d{3})|.*\du$"
)
# Parts made for one cloud, whose names give no core count: the vCPUs of one socket there.
# fmt: off
_CLOUD_THREADS = {
    "e52666v3": 20, "e52673v3": 24, "e52676v3": 24, "e52673v4": 40, "e52686v4": 36,
    "platinum8124m": 36, "platinum8171m": 52, "platinum8175m": 48, "platinum8259cl": 48,
    "platinum8272cl": 52, "platinum8273cl": 56, "platinum8275cl": 48, "platinum8370c": 64,
    "platinum8375c": 64, "platinum8481c": 96, "platinum8488c": 96,
    "epyc7571": 64, "epyc7b12": 128, "epyc7b13": 128, "epyc7r32": 96, "epyc9r14": 96,
}
# fmt: on


@record
class Server:
    """The hardware of a whole server, as far as it is known or can be inferred."""

    generation: Generation
    generation_known: bool
    sockets: int
    logical_cpus: int
    size_known: bool
    tdp_w: float
    """The thermal design power of one socket."""
    rated: bool
    """Whether `tdp_w` is this model's own rating."""
    memory_gib: float | None


def describe_server(
    machine: Machine, host_cpus: int | None, tdp_w: float | None, threads: Mapping[str, int]
) -> Server:
    """Describe a host. `host_cpus` is None if unknown, and `threads` is a socket's, by model."""
    found = generation_of(machine)
    generation = found or default_generation(machine)
    per_socket = _threads_per_socket(machine, generation, tdp_w, threads)
    seen = machine.logical_cpus or 1
    if host_cpus is None:
        sockets = max(_usual_sockets(machine, generation), math.ceil(seen / per_socket))
    elif machine.sockets and not machine.virtual and host_cpus == seen:
        sockets = machine.sockets
    else:
        sockets = max(round(host_cpus / per_socket), 1)
    logical_cpus = host_cpus or sockets * per_socket
    cores = logical_cpus / generation.threads_per_core
    if machine.cores and not machine.virtual and logical_cpus == seen:
        cores = machine.cores
    memory_gib = machine.memory_bytes / GIB * logical_cpus / seen if machine.memory_bytes else None
    return Server(
        generation=generation,
        generation_known=found is not None,
        sockets=sockets,
        logical_cpus=logical_cpus,
        size_known=host_cpus is not None,
        # Parts with more cores are clocked lower, so the rating grows slower than the count.
        tdp_w=tdp_w or generation.tdp_w * math.sqrt(cores / sockets / generation.cores),
        rated=tdp_w is not None,
        memory_gib=memory_gib,
    )


def is_part_of_a_socket(machine: Machine, tdp_w: float | None, threads: Mapping[str, int]) -> bool:
    """Tell whether a machine has too few CPUs to be a whole server with its processor."""
    generation = generation_of(machine)
    if not (generation and machine.logical_cpus):
        return False
    per_socket = _threads_per_socket(machine, generation, tdp_w, threads)
    return machine.logical_cpus < _LEAST_OF_A_SOCKET * per_socket


def _threads_per_socket(
    machine: Machine, generation: Generation, tdp_w: float | None, threads: Mapping[str, int]
) -> int:
    name = machine.cpu_model or ""
    key = model_key(name)
    if listed := _CLOUD_THREADS.get(key) or threads.get(key):
        return listed
    by_rating = round(generation.cores * (tdp_w or generation.tdp_w) / generation.tdp_w / 2) * 2
    return (cores_in_name(name) or max(by_rating, 2)) * generation.threads_per_core


def _usual_sockets(machine: Machine, generation: Generation) -> int:
    alone = generation.vendor == ARM or _ONE_SOCKET_ONLY.match(model_key(machine.cpu_model or ""))
    return 1 if alone else 2
