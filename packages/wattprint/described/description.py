"""What a user says of a job, checked: its hardware, its duration and whatever usage is known."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from wattprint import settings
from wattprint.described.names import find_cpu, find_gpu, find_instance
from wattprint_carbon.options import conflict
from wattprint_core.errors import InputError
from wattprint_core.machine import Machine
from wattprint_core.option_names import bad_option, option
from wattprint_core.parsing.numbers import parse_bounded
from wattprint_core.parsing.units import parse_duration_s, parse_share, read_amount
from wattprint_core.plausibility import MAX_LOGICAL_CPUS
from wattprint_models.catalogue.clouds import InstanceType
from wattprint_models.catalogue.gpus import Gpu
from wattprint_models.host_options import HostOptions, host_options

HARDWARE = ("instance", "cpu", "gpu")
"""The options of which one at least must be given."""
_OF_THE_CPUS_HOST = ("sockets", "threads", "memory")
# People write GB for memory, and mean the same as GiB.
_GIB = {
    prefix + suffix: size
    for prefix, size in {"M": 1 / 1024, "G": 1.0, "T": 1024.0}.items()
    for suffix in ("", "B", "i", "iB")
}
_GPUS_PER_HOST = 8
_MOST_SOCKETS, _MOST_GIB, MOST_GPUS, _MOST_MACHINES = 64, 65536, 100_000, 1_000_000


@dataclass(frozen=True)
class Description:
    """One job on `count` like machines. Whatever the user did not say is None."""

    wall_s: float
    instance: InstanceType | None
    cpu: Machine | None
    sockets: int | None
    threads: int | None
    memory_gib: float | None
    cpus: float | None
    cpu_util: float | None
    gpu: Gpu | None
    gpus: float
    gpu_util: float | None
    count: int
    host: HostOptions


def read_description(typed: Mapping[str, Any]) -> Description:
    """Check the options of `estimate_job`. One that is None counts as not given."""
    given = {name: value for name, value in typed.items() if value is not None}
    _check_combination(given)
    instance = find_instance(given["instance"]) if "instance" in given else None
    gpu_name = given.get("gpu", instance.gpu if instance else None)
    if gpu_name is None and (needless := given.keys() & {"gpus", "gpu_util"}):
        subject = f"{instance.name} has no GPU" if instance else "No GPU is named"
        message = f"{subject}, so {option(min(needless))} needs {option('gpu', 'NAME')}."
        raise InputError(message, fields=(min(needless),))
    gpus, count = _gpus(given, instance), whole_number(given, "count", _MOST_MACHINES) or 1
    cpus = _amount(given, "cpus", MAX_LOGICAL_CPUS)
    if not instance and "cpu" not in given:
        hosts = _typical_hosts(gpus)
        gpus, cpus, count = gpus / hosts, cpus and cpus / hosts, count * hosts
    duration = given["duration"]
    seconds = duration.total_seconds() if isinstance(duration, timedelta) else duration
    # The settings' watts are those of the machine that this runs on, so they do not apply.
    wall = settings.host({"boundary": given.get("boundary")}).wall
    watts = host_options(None, given.get("idle_watts"), given.get("full_watts"))
    return Description(
        wall_s=parse_duration_s(seconds, "duration"),
        instance=instance,
        cpu=find_cpu(given["cpu"]) if "cpu" in given else None,
        sockets=whole_number(given, "sockets", _MOST_SOCKETS),
        threads=whole_number(given, "threads", MAX_LOGICAL_CPUS),
        memory_gib=_memory_gib(given["memory"]) if "memory" in given else None,
        cpus=cpus,
        cpu_util=_utilisation(given, "cpu_util"),
        gpu=None if gpu_name is None else find_gpu(gpu_name),
        gpus=gpus,
        gpu_util=_utilisation(given, "gpu_util"),
        count=count,
        host=HostOptions(None, watts.idle_w, watts.full_w, wall),
    )


def described_hardware(
    wall_s: float, instance: InstanceType | None, gpu: Gpu, gpus: float, count: int
) -> Description:
    """Describe a job of which only the GPUs, and perhaps the instance type, are known."""
    hosts = 1 if instance else _typical_hosts(gpus)
    unknown = dict.fromkeys(("cpu", "sockets", "threads", "memory_gib", "cpus", "cpu_util"))
    return Description(
        wall_s=wall_s,
        instance=instance,
        gpu=gpu,
        gpus=gpus / hosts,
        gpu_util=None,
        count=count * hosts,
        host=HostOptions(None, None, None, False),
        **unknown,
    )


def _typical_hosts(gpus: float) -> int:
    return math.ceil(gpus / _GPUS_PER_HOST)


def _check_combination(given: Mapping[str, Any]) -> None:
    if given.keys().isdisjoint(HARDWARE):
        examples = option("instance", "p4d.24xlarge"), option("cpu", "NAME"), option("gpu", "A100")
        raise InputError(
            "Say what the job ran on: {}, {} or {}.".format(*examples), fields=HARDWARE
        )
    if "duration" not in given:
        message = f"Say how long the job ran: {option('duration', '36h')}."
        raise InputError(message, fields=("duration",))
    for name in ("cpu", *_OF_THE_CPUS_HOST):
        if name in given and "instance" in given:
            raise conflict("instance", name, "the machine")
        if name in given and "cpu" not in given:
            message = f"{option(name)} describes the host of a CPU. Add {option('cpu', 'NAME')}."
            raise InputError(message, fields=(name,))
    if given.keys() & {"idle_watts", "full_watts"} and given.keys().isdisjoint({"cpu", "instance"}):
        message = f"{option('idle_watts')} describes a host. Add {option('cpu', 'NAME')}."
        raise InputError(message, fields=("idle_watts",))


def _gpus(given: Mapping[str, Any], instance: InstanceType | None) -> float:
    gpus, own = _amount(given, "gpus", MOST_GPUS), instance.gpus if instance else 0.0
    if instance and gpus and 0 < own < gpus:
        message = f"{option('gpus')} is {gpus:g}, but {instance.name} has {own:g}."
        raise InputError(
            f"{message} For several machines, give {option('count')}.", fields=("gpus",)
        )
    return gpus or own or 1.0


def whole_number(given: Mapping[str, Any], keyword: str, most: int) -> int | None:
    if keyword not in given:
        return None
    if not (number := parse_bounded(given[keyword], keyword, 1, most)).is_integer():
        raise bad_option(keyword, given[keyword], "Give a whole number.")
    return int(number)


def _amount(given: Mapping[str, Any], keyword: str, most: int) -> float | None:
    """Parse a count that may hold a part of one, such as 8, 0.5 or 1/7."""
    if keyword not in given:
        return None
    value = given[keyword]
    is_fraction = isinstance(value, str) and "/" in value
    return parse_bounded(
        parse_share(value, keyword) if is_fraction else value, keyword, 0.001, most
    )


def _memory_gib(value: float | str) -> float:
    with_unit = read_amount(value, "memory", _GIB) if isinstance(value, str) else None
    return parse_bounded(value if with_unit is None else with_unit, "memory", 0.1, _MOST_GIB, "GiB")


def _utilisation(given: Mapping[str, Any], keyword: str) -> float | None:
    if keyword not in given:
        return None
    value = given[keyword]
    if isinstance(value, bool) or not 0 <= (part := parse_share(value, keyword)) <= 1:
        raise bad_option(keyword, value, "Give the busy part, from 0 to 1: 0.4, 40% or 4/24.")
    return part
