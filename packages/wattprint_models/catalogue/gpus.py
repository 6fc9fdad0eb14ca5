"""The catalogue of GPUs, and finding one by the name that a person or a driver gives it."""

import re
from collections.abc import Iterator, Mapping
from functools import cache
from itertools import product

from wattprint_core.record import record
from wattprint_models.catalogue.nearest import LONGEST_NAME
from wattprint_models.catalogue.tables import GPUS, rows_starting

_FILLER = re.compile(
    r"\((?:r|tm)\)|\b(?:nvidia|geforce|tesla|grid|amd|instinct|radeon|gpu|tensor core|generation"
    r"|edition|hbm\d?e?)\b"
)


@record
class GpuRates:
    """The peak rates of one GPU, as its maker states them."""

    bandwidth_gb_s: float
    """The memory's bandwidth."""
    tflops: float
    """The dense 16-bit matrix rate with 32-bit accumulation.

    For a GPU without matrix units, it is the better of the 16-bit and 32-bit rates.
    """
    fp8_tflops: float | None
    """The dense FP8 rate with 32-bit accumulation, if the GPU has such units."""
    link_gb_s: float
    """The rate in one direction to other such GPUs, as they are usually installed.

    That is the sum of a module's NVLink or Infinity Fabric links, or else a card's PCIe rate.
    """


@record
class Gpu:
    """One GPU as its driver counts them: a K80 board holds two, and an A16 board four."""

    name: str
    tdp_w: float
    """The maker's rating."""
    idle_w: float | None
    """The power with no program on it, if that has been read."""
    memory_gib: float
    rates: GpuRates | None
    """The peak rates, if the catalogue has them."""


def listed_gpu(name: str) -> Gpu | None:
    """Look up a name such as `a100`, `4090` or `NVIDIA H100 80GB HBM3`.

    A name that fits several variants gives the commonest.
    """
    return _by_spelling().get(gpu_key(name))


def gpu_names() -> list[str]:
    return [row["key"] for row in rows_starting(GPUS)]


def gpu_key(name: str) -> str:
    """Reduce a name to its letters and digits, without the maker's and the brand's names."""
    return re.sub(r"[\W_]", "", _FILLER.sub("", name[:LONGEST_NAME].lower().replace("_", " ")))


def spellings(row: Mapping[str, str]) -> Iterator[str]:
    """Yield the key of each way to write a row's name: its model, then its form and memory."""
    model, form = gpu_key(row["model"]), gpu_key(row["form"])
    models = {model, re.sub(r"^(?:rtx|gtx|rx)(?=a?\d|pro)", "", model)}
    forms = {"", form, form.rstrip("0123456789")}
    memories = {"", *(row["memory_gib"] + unit for unit in ("", "g", "gb", "gib"))}
    for first, second, third in product(models, forms, memories):
        yield from (first + second + third, first + third + second)
    yield from (gpu_key(alias) for alias in row["also"].split(";") if alias)


def _rates(row: Mapping[str, str]) -> GpuRates | None:
    if not row["tflops"]:
        return None
    return GpuRates(
        bandwidth_gb_s=float(row["bandwidth_gb_s"]),
        tflops=float(row["tflops"]),
        fp8_tflops=float(row["fp8_tflops"] or 0) or None,
        link_gb_s=float(row["link_gb_s"]),
    )


@cache
def _by_spelling() -> dict[str, Gpu]:
    found: dict[str, Gpu] = {}
    for row in rows_starting(GPUS):
        idle_w = float(row["idle_w"] or 0) or None
        gpu = Gpu(row["key"], float(row["tdp_w"]), idle_w, float(row["memory_gib"]), _rates(row))
        for key in spellings(row):
            found.setdefault(key, gpu)  # the commonest variant is listed first
    return found
