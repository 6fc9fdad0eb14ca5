"""The GPUs of watched work: those of the machine's boards that its processes are seen to use."""

import math
import threading
import time
from collections.abc import Callable, Collection

from wattprint_sensors.meters.meter import GpuMeter

_LOOK_S = 0.5


class UsedGpus(GpuMeter):
    """The sum of the boards that a job uses, each from when it was first seen on it."""

    why_unread = "on which no process of the job was seen"

    def __init__(self, machine: GpuMeter, job_pids: Callable[[], Collection[int]]) -> None:
        super().__init__((), ())
        self.name, self.may_be_simulated = machine.name, machine.may_be_simulated
        self.covers = {"gpu": "the whole of each board that the job was seen to use"}
        self.poll_s = _LOOK_S
        self._machine, self._unused = machine, machine.each_board(job_pids)
        self._start_j: dict[GpuMeter, float] = {}
        self._lock, self._looked_s = threading.RLock(), -math.inf

    def read_j(self) -> dict[str, float]:
        with self._lock:
            if time.monotonic() - self._looked_s >= _LOOK_S:
                self._add_boards_in_use()
            readings = [board.read_j() for board in self._start_j]
            self._describe()
            if not all(readings):
                return {}
            return {"gpu": sum(each["gpu"] for each in readings) - sum(self._start_j.values())}

    def sharing(self) -> str | None:
        return next(filter(None, (board.sharing() for board in list(self._start_j))), None)

    def sharing_doubt(self) -> str | None:
        return next(filter(None, (board.sharing_doubt() for board in list(self._start_j))), None)

    def close(self) -> None:
        self._machine.close()

    def _add_boards_in_use(self) -> None:
        self._looked_s = time.monotonic()
        for board in self._unused[:]:
            if board.has_seen_job() and (reading := board.read_j()):
                self._unused.remove(board)
                self._start_j[board] = reading["gpu"]
                self.names, self.uuids = self.names + board.names, self.uuids + board.uuids
                self.why_unread = GpuMeter.why_unread

    def _describe(self) -> None:
        if boards := self._start_j:
            self.limit_w = sum(board.limit_w for board in boards)
            self.lag_s = max(board.lag_s for board in boards)
            self.poll_s = min(_LOOK_S, *(board.poll_s for board in boards))
            self.faults = {key: count for board in boards for key, count in board.faults.items()}
