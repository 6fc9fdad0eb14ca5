"""The meter of NVIDIA GPUs, read through the NVML library."""

import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from wattprint_core.notice import Notice
from wattprint_core.statistics import trapezoid_j
from wattprint_sensors.availability import NoGpu, Unavailable
from wattprint_sensors.meters.meter import GpuMeter

BOARD_VARIABLES = _VISIBLE, _ORDER = "CUDA_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER"
UPDATE_S = 0.1
"""How often NVML updates. A query may take milliseconds, so none is made sooner."""
STALE_S = 2.0
_FIRST_PID_NAMESPACE = "pid:[4026531836]"
_ORDER_UNSURE = Notice(
    "gpu_order_unsure",
    "This machine has unlike GPUs, which CUDA may number otherwise than the meter. Set "
    "CUDA_DEVICE_ORDER=PCI_BUS_ID, or put UUIDs in CUDA_VISIBLE_DEVICES.",
)


def open_meter() -> "NvmlMeter":
    setting = os.environ.get(_VISIBLE)
    if setting is not None and setting.strip() in ("", "-1"):
        raise NoGpu("CUDA_VISIBLE_DEVICES hides every GPU.")
    if not _has_driver():
        raise NoGpu("There is no NVIDIA driver.", "In a container: `docker run --gpus all`")
    try:
        import pynvml
    except ImportError:
        raise Unavailable(
            "Reading an NVIDIA GPU needs wattprint's 'gpu' extra.", "pip install nvidia-ml-py"
        ) from None
    try:
        pynvml.nvmlInit()
    except pynvml.NVMLError as error:
        raise Unavailable(f"NVML does not start: {error}.", "See that nvidia-smi works.") from None
    try:
        return NvmlMeter(pynvml, setting)
    except BaseException:
        with suppress(pynvml.NVMLError):
            pynvml.nvmlShutdown()
        raise


def _has_driver() -> bool:
    """Look for the driver without importing its library. WSL and Windows have only the program."""
    folders = os.environ.get("PATH", "").split(os.pathsep)
    program = "nvidia-smi.exe" if os.name == "nt" else "nvidia-smi"
    signs = ("/dev/nvidiactl", *(folder + os.sep + program for folder in folders))
    return any(os.access(sign, os.F_OK) for sign in signs)


class _Board:
    """One board's joules: its energy counter, or else its power, integrated."""

    def __init__(self, query: Callable[..., Any]) -> None:
        self.query = query
        self._origin_mj = query("nvmlDeviceGetTotalEnergyConsumption")
        self.has_counter = self._origin_mj is not None
        self._watts = self._power_w()
        self.readable = self.has_counter or self._watts is not None
        self._joules, self._at_s, self._reported_j = 0.0, time.monotonic(), 0.0
        self._queried_s = self._at_s

    def read_j(self) -> float | None:
        """Return the joules so far. The last power bridges updates, or a short job would read 0."""
        now_s = time.monotonic()
        if now_s - self._queried_s >= UPDATE_S:
            self._queried_s = now_s
            self._update(now_s)
        if now_s - self._at_s > STALE_S:
            return None
        so_far_j = self._joules + (self._watts or 0.0) * (now_s - self._at_s)
        self._reported_j = max(self._reported_j, so_far_j)
        return self._reported_j

    def _update(self, now_s: float) -> None:
        watts = self._power_w()
        if self.has_counter:
            counter_mj = self.query("nvmlDeviceGetTotalEnergyConsumption")
            if (
                counter_mj is None
                or (joules := (counter_mj - self._origin_mj) / 1e3) == self._joules
            ):
                return
            if joules < self._joules:  # the driver was reloaded, and counts from zero again
                self._origin_mj = -self._joules * 1e3
                joules = self._joules + counter_mj / 1e3
        elif watts is None or self._watts is None:
            return
        else:
            joules = self._joules + trapezoid_j(self._watts, watts, now_s - self._at_s)
        self._joules, self._at_s, self._watts = joules, now_s, watts

    def _power_w(self) -> float | None:
        milliwatts = self.query("nvmlDeviceGetPowerUsage")
        return None if milliwatts is None else milliwatts / 1e3


class NvmlMeter(GpuMeter):
    """The sum of the NVIDIA boards that this process can see."""

    reads_sysfs = False

    def __init__(self, nvml: Any, setting: str | None) -> None:
        # For `sharing`. A fork during a first import on the sampler's thread can hang the child.
        import psutil  # noqa: F401

        from wattprint_sensors.meters.cuda_devices import visible_boards

        self._nvml, self._lock = nvml, threading.RLock()
        count = self._query("nvmlDeviceGetCount") or 0
        # A board that a cgroup denies has no handle, and CUDA does not number it either.
        listed = (self._query("nvmlDeviceGetHandleByIndex", index) for index in range(count))
        handles = [handle for handle in listed if handle is not None]
        uuids = [self._query("nvmlDeviceGetUUID", handle) or "" for handle in handles]
        names = [self._query("nvmlDeviceGetName", handle) or "GPU" for handle in handles]
        chosen = visible_boards(setting, uuids, self._mig_parent)
        if not chosen and "MIG-" in (setting or ""):
            raise Unavailable(f"NVML does not know the MIG device {setting}.")
        if not chosen:
            raise NoGpu("No GPU is visible to this process.")
        super().__init__([names[i] for i in chosen], [uuids[i] for i in chosen])
        self._boards = [_Board(partial(self._query_board, handles[index])) for index in chosen]
        for board, name in zip(self._boards, self.names, strict=True):
            if not board.readable:
                raise Unavailable(f"The {name} reports neither energy nor power.")
        self.driver = self._query("nvmlSystemGetDriverVersion") or self.driver
        if not all(board.has_counter for board in self._boards):
            self.poll_s = UPDATE_S
        entries = [entry.strip() for entry in (setting or "").split(",")]
        self._first_id = entries[0] if entries[0].startswith("MIG-") else self.uuids[0]
        # CUDA numbers unlike boards fastest first, and NVML by their place on the bus.
        unlike = len(set(names)) > 1 and os.environ.get(_ORDER) != "PCI_BUS_ID"
        if unlike and len(chosen) < len(names) and any(map(str.isdecimal, entries)):
            self.notices = (_ORDER_UNSURE,)

    def read_j(self) -> dict[str, float]:
        with self._lock:
            readings = [board.read_j() for board in self._boards]
        known = [joules for joules in readings if joules is not None]
        return {"gpu": sum(known)} if known and len(known) == len(readings) else {}

    def sharing(self) -> str | None:
        pids: set[int] = set()
        for board, name in zip(self._boards, self.names, strict=False):
            if (board.query("nvmlDeviceGetMigMode") or [0])[0]:
                return f"the {name} is split by MIG, and its energy is known only as a whole"
            for kind in ("Compute", "Graphics"):
                pids |= {p.pid for p in board.query(f"nvmlDeviceGet{kind}RunningProcesses") or ()}
        return "other processes are using it" if pids and _has_other_processes(pids) else None

    def clocks_hz(self) -> dict[str, float]:
        kinds = {"sm": self._nvml.NVML_CLOCK_SM, "memory": self._nvml.NVML_CLOCK_MEM}
        read = {
            name: board.query("nvmlDeviceGetClockInfo", kind)
            for board in self._boards[:1]
            for name, kind in kinds.items()
        }
        return {name: megahertz * 1e6 for name, megahertz in read.items() if megahertz}

    def keep_first_board(self) -> None:
        if len(self.names) > 1 or self.notices:
            os.environ[_VISIBLE] = self._first_id
            self._boards, self.notices = self._boards[:1], ()
            super().__init__(self.names[:1], self.uuids[:1])

    def close(self) -> None:
        boards, self._boards = self._boards, []
        if boards:
            self._query("nvmlShutdown")

    def _mig_parent(self, uuid: str) -> str | None:
        handle = self._query("nvmlDeviceGetHandleByUUID", uuid)
        parent = handle and self._query("nvmlDeviceGetDeviceHandleFromMigDeviceHandle", handle)
        return str(self._query("nvmlDeviceGetUUID", parent)) if parent else None

    def _query_board(self, handle: Any, function: str, *arguments: Any) -> Any:
        return self._query(function, handle, *arguments)

    def _query(self, function: str, *arguments: Any) -> Any:
        """Call an NVML function. Return None if this board or driver does not support it."""
        try:
            return getattr(self._nvml, function)(*arguments)
        except Exception:  # a call that an older driver lacks raises no NVMLError
            return None


def _has_other_processes(pids: set[int]) -> bool:
    """Whether any of these processes is neither this one nor a descendant."""
    import psutil

    ours = {os.getpid(), *(child.pid for child in psutil.Process().children(recursive=True))}
    with suppress(OSError):
        if str(Path("/proc/self/ns/pid").readlink()) != _FIRST_PID_NAMESPACE:
            # In a container NVML may give the host's ids. Then only the counts can be compared.
            return not pids <= ours and len(pids) > sum(map(_uses_cuda, ours))
    return not pids <= ours


def _uses_cuda(pid: int) -> bool:
    with suppress(OSError):
        for descriptor in Path(f"/proc/{pid}/fd").iterdir():
            with suppress(OSError):
                if str(descriptor.readlink()) == "/dev/nvidia-uvm":
                    return True
    return False
