"""Finding the boards that Slurm's names for types of GPU stand for."""

from collections.abc import Mapping, Sequence
from itertools import accumulate

from wattprint.described.names import mig_slices, slices_of
from wattprint_models.catalogue.gpus import Gpu, gpu_key, listed_gpu


def board_of(
    slurm_type: str, named: Mapping[str, Gpu], on_nodes: Sequence[Gpu]
) -> tuple[Gpu, float] | None:
    """Return a type's board, and the part of it that one such GPU is. None if it is not known.

    `named` is the user's table of types, and `on_nodes` the GPUs that the job's nodes are said to
    have. Those tell the variant of a type such as a100, and stand in for one that is not listed.
    """
    model, slices = mig_slices(slurm_type)
    gpu = (
        named.get(slurm_type.lower())
        or named.get(model.lower())
        or next((own for own in on_nodes if _is_variant(own, model)), None)
        or listed_gpu(model)
        or next(iter(on_nodes), None)
    )
    return (gpu, min(slices / slices_of(gpu), 1.0) if slices else 1.0) if gpu else None


def _is_variant(gpu: Gpu, model: str) -> bool:
    """Say whether a GPU's name starts with the words of a model, as A100-PCIe-80GB with a100."""
    return gpu_key(model) in accumulate(map(gpu_key, gpu.name.split("-")))
