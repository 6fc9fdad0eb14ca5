"""The energy counters of AMD's boards, through ROCm's optional amdsmi package."""

import sys
import threading
from contextlib import redirect_stdout
from typing import Any

from wattprint_core.job_errors import reraise_if_the_jobs, suppress
from wattprint_sensors.meters.boards import Board
from wattprint_sensors.meters.gpu_sharing import BoardUse


class AmdsmiBoard(Board):
    """A board as amdsmi alone shows it."""

    def __init__(self, amdsmi: Any, handle: Any, index: int) -> None:
        self._amdsmi, self._handle = amdsmi, handle
        self.address: str | None = None
        with suppress(Exception):
            self.address = amdsmi.amdsmi_get_gpu_device_bdf(handle)
        self.name, self.uuid = "AMD GPU", self.address or f"amdsmi-{index}"

    def counter_j(self) -> float | None:
        try:
            count = self._amdsmi.amdsmi_get_energy_count(self._handle)
            ticks = count.get("energy_accumulator", count.get("power"))  # its older name
            return float(ticks * count["counter_resolution"] / 1e6)
        except Exception as error:  # as in a virtual machine
            reraise_if_the_jobs(error)
            return None

    def power_w(self) -> None:
        return None

    def use(self) -> BoardUse:
        return BoardUse(None)


def amdsmi_boards() -> list[AmdsmiBoard]:
    """List amdsmi's boards, which are in the order of their PCI addresses, if it works.

    amdsmi is never shut down, since the job may be using it too.
    """
    try:
        with redirect_stdout(_OtherThreadsOnly(sys.stdout)):  # it prints if ROCm is missing
            import amdsmi
        amdsmi.amdsmi_init()
        handles = amdsmi.amdsmi_get_processor_handles()
    except Exception as error:  # without ROCm, the import alone raises KeyError
        reraise_if_the_jobs(error)
        return []
    return [AmdsmiBoard(amdsmi, handle, index) for index, handle in enumerate(handles)]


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
