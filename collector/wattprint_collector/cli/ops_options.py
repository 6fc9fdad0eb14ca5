"""Parsing the options of `collector calibrate --ops`."""

from collections.abc import Mapping, Sequence

from wattprint_collector.ops.operations import parse_sizes
from wattprint_collector.settings import Device, OpsRequest
from wattprint_core.errors import InputError

_DEVICES: Mapping[str, Device] = {"cpu": "cpu", "gpu": "gpu", "cuda": "gpu"}


def ops_request(
    ops: bool,
    sweep: bool,
    sizes: Sequence[str],
    device: str | None,
    threads: int | None,
    no_tf32: bool,
) -> OpsRequest | None:
    if not ops:
        if sweep or sizes or device or threads is not None or no_tf32:
            raise InputError("--sweep, --sizes, --device, --threads and --no-tf32 need --ops.")
        return None
    if sweep and sizes:
        raise InputError("--sweep stands for --sizes 500:550:2,600:650:2. Give one of them.")
    if threads is not None and threads < 1:
        raise InputError(f"--threads is {threads}. Give it at least 1.")
    chosen = _DEVICES.get((device or "").strip().lower())
    if device and not chosen:
        raise InputError(
            f"--device takes cpu or gpu, not {device!r}. CUDA_VISIBLE_DEVICES chooses the GPU."
        )
    return OpsRequest(chosen, parse_sizes(sizes), sweep, threads, not no_tf32)
