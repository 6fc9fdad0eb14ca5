"""Finding the hardware that a user names. An unknown name is refused with the nearest ones."""

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from wattprint_core.errors import InputError
from wattprint_core.files import MIB
from wattprint_core.machine import Machine
from wattprint_core.option_names import bad_option, option
from wattprint_models.catalogue.clouds import InstanceType, instance_names, listed_instance
from wattprint_models.catalogue.cpu_names import model_key, name_words, names_a_model
from wattprint_models.catalogue.cpus import cpu_names, listed_cpu
from wattprint_models.catalogue.generations import generation_of
from wattprint_models.catalogue.gpus import Gpu, gpu_key, gpu_names, listed_gpu
from wattprint_models.catalogue.nearest import LONGEST_NAME, nearest
from wattprint_models.choose_profile import machine_named

_MASKED_SERVER = r"(?:amd)?epyc|xeon"
_KNOWN_BY_KIND = (
    r"(?:i[3579]|ultra[3579]|ryzen(?:ai|threadripper)?(?:max\+?|pro|[3579])*)\d{3,5}[a-z\d]{0,4}"
    r"|applem\d+(?:pro|max|ultra)?|cortex[ax]\d+|.*(?:snapdragon|oryon).*"
)
"""The keys of CPUs that the prior can take without a listing."""
_CLOUDS = {"amazon": "aws", "google": "gcp", "alibaba": "alicloud", "hetzner": "hcloud"}
_MIG = re.compile(r"(?:(.+?)[ _-])??(?:mig[ _-])?([1-7])g\.\d+gb(?:[+.-]\w+)*", re.IGNORECASE)


def find_instance(text: object) -> InstanceType:
    """Find a type, with or without its cloud, SageMaker's `ml.` or Azure's `Standard_`."""
    cloud, _, name = typed_name(text, "instance").rpartition(":")
    cloud, name = cloud.strip().lower(), re.sub(r"(?i)^ml\.", "", name.strip())
    found = listed_instance(name) or listed_instance(f"Standard_{name.replace(' ', '_')}")
    if (found := found or _custom_type(name.lower())) is None:
        raise _unknown("instance", "instance type", name, nearest(name, instance_names()))
    if _CLOUDS.get(cloud, cloud) not in ("", found.machine.cloud):
        message = f"{found.name} is a type of {found.machine.cloud}, not of {cloud}."
        raise InputError(f"{message} Give it without the prefix.", fields=("instance",))
    return found


def find_gpu(text: object) -> Gpu:
    name = typed_name(text, "gpu")
    if gpu := listed_gpu(name):
        return gpu
    model, count = counted(name)
    board, slices = mig_slices(name)
    if gpu := listed_gpu(board if slices else model):
        count = f"{slices}/{slices_of(gpu)}" if slices else count
        raise bad_option(
            "gpu", name, f"Give {option('gpu', gpu.name)} and {option('gpus', count)}."
        )
    raise _unknown("gpu", "GPU", name, nearest(name, gpu_names(), gpu_key))


def mig_slices(name: str) -> tuple[str, int | None]:
    """Split a MIG instance's name, such as a100_3g.20gb, into its board and its compute slices."""
    parts = _MIG.fullmatch(name)
    return (parts[1] or "", int(parts[2])) if parts else (name, None)


def slices_of(gpu: Gpu) -> int:
    """Return the compute slices into which MIG divides a board."""
    return 4 if gpu.name == "A30" else 7


def find_cpu(text: object) -> Machine:
    """Return a machine with this CPU, which is listed or else names its generation or its kind."""
    model, count = counted(name := typed_name(text, "cpu"))
    if count and listed_cpu(model):
        advice = f"Give {option('cpu', model)} and {option('sockets', count)}."
        raise bad_option("cpu", name, advice)
    machine, key = machine_named(name), model_key(name)
    is_masked = not names_a_model(name) and re.match(_MASKED_SERVER, key)
    if listed_cpu(name) or generation_of(machine) or is_masked or re.fullmatch(_KNOWN_BY_KIND, key):
        return machine
    words = set(name_words(name))  # people leave one out, as in "Xeon 8358" or "M2 Pro"
    fuller = [known for known in cpu_names() if words <= set(name_words(known))]
    if len(fuller) == 1 and names_a_model(name):
        return machine_named(fuller[0])
    raise _unknown("cpu", "CPU", name, nearest(name, fuller or cpu_names(), model_key))


def _custom_type(name: str) -> InstanceType | None:
    """Read one of Google's custom types, such as n2-custom-8-32768, whose last number is MiB."""
    parts = re.fullmatch(r"(?:(\w+)-)?custom-([1-9]\d{0,2})-([1-9]\d{2,6})(?:-ext)?", name)
    if not (parts and (usual := listed_instance(f"{parts[1] or 'n1'}-standard-8"))):
        return None
    size: dict[str, Any] = {"logical_cpus": int(parts[2]), "memory_bytes": int(parts[3]) * MIB}
    machine, *others = (replace(m, **size) for m in (usual.machine, *usual.on_other_hosts))
    return replace(usual, name=name, machine=machine, on_other_hosts=tuple(others))


def counted(name: str) -> tuple[str, str | None]:
    """Split a name such as "8xA100", "A100 x 8" or Slurm's "a100:8" into a model and a count."""
    parts = re.fullmatch(r"(\d{1,3}) ?[x×] ?(.+)|(.+?) ?[x×:] ?(\d{1,2})", name)
    return (parts[2] or parts[3], parts[1] or parts[4]) if parts else (name, None)


def typed_name(text: object, keyword: str) -> str:
    if isinstance(text, bool) or not isinstance(text, str | int) or len(str(text)) > LONGEST_NAME:
        raise bad_option(keyword, text, f"Give a name, of up to {LONGEST_NAME} characters.")
    # A name that was pasted from a web page may hold characters that do not show.
    if name := "".join(filter(str.isprintable, " ".join(str(text).split()))).strip():
        return name
    raise bad_option(keyword, text, "Give a name.")


def _unknown(keyword: str, kind: str, name: str, names: Iterable[str]) -> InputError:
    message = f"No {kind} is known as {name!r}. Nearest: {', '.join(names)}."
    return InputError(message, fields=(keyword,))
