"""The energy counter of an AMD board, through ROCm's optional amdsmi package."""

import sys
import threading
from collections.abc import Callable
from contextlib import redirect_stdout
from typing import Any


def open_counter(pci_address: str) -> Callable[[], float | None] | None:
    """Return a reader of a board's joules, or None if amdsmi cannot give them.

    amdsmi is never shut down, since the job may be using it too.
    """
    try:
        with redirect_stdout(_OtherThreadsOnly(sys.stdout)):  # it prints if ROCm is missing
            import amdsmi
        amdsmi.amdsmi_init()
        handles = amdsmi.amdsmi_get_processor_handles()
        handle = next(h for h in handles if amdsmi.amdsmi_get_gpu_device_bdf(h) == pci_address)
    except Exception:  # without ROCm, the import alone raises KeyError
        return None

    def read_j() -> float | None:
        try:
            count = amdsmi.amdsmi_get_energy_count(handle)
            ticks = count.get("energy_accumulator", count.get("power"))  # its older name
            return float(ticks * count["counter_resolution"] / 1e6)
        except Exception:  # as in a virtual machine
            return None

    return read_j


class _OtherThreadsOnly:
    """A stream that drops what this thread writes, and passes on what the job's others do."""

    def __init__(self, stream: Any) -> None:
        self._stream, self._muted = stream, threading.get_ident()

    def write(self, text: str) -> int:
        return len(text) if threading.get_ident() == self._muted else int(self._stream.write(text))

    def flush(self) -> None:
        self._stream.flush()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)
