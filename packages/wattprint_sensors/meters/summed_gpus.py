"""One meter for a machine that has GPUs of several makers."""

from collections.abc import Callable, Collection, Sequence

from wattprint_sensors.meters.meter import GpuMeter


class SummedGpus(GpuMeter):
    """The sum of several makers' meters."""

    def __init__(self, meters: Sequence[GpuMeter]) -> None:
        names = [name for meter in meters for name in meter.names]
        super().__init__(names, [uuid for meter in meters for uuid in meter.uuids])
        self._meters = meters
        self.name = "+".join(meter.name for meter in meters)
        self.may_be_simulated = any(meter.may_be_simulated for meter in meters)
        self.notices = tuple(notice for meter in meters for notice in meter.notices)
        self._describe()

    def read_j(self) -> dict[str, float]:
        readings = [meter.read_j() for meter in self._meters]
        self._describe()
        return {"gpu": sum(reading["gpu"] for reading in readings)} if all(readings) else {}

    def raw_readings(self) -> list[tuple[float | None, float | None]]:
        return [reading for meter in self._meters for reading in meter.raw_readings()]

    def sharing(self) -> str | None:
        return next(filter(None, (meter.sharing() for meter in self._meters)), None)

    def sharing_doubt(self) -> str | None:
        return next(filter(None, (meter.sharing_doubt() for meter in self._meters)), None)

    def unused_boards(self) -> int:
        return sum(meter.unused_boards() for meter in self._meters)

    def each_board(self, job_pids: Callable[[], Collection[int]]) -> list[GpuMeter]:
        return [board for meter in self._meters for board in meter.each_board(job_pids)]

    def is_asleep(self) -> bool:
        return all(meter.is_asleep() for meter in self._meters)

    def close(self) -> None:
        for meter in self._meters:
            meter.close()

    def _describe(self) -> None:
        """Update the attributes that each meter may change while it is open."""
        self.limit_w = sum(meter.limit_w for meter in self._meters)
        self.lag_s = max(meter.lag_s for meter in self._meters)
        self.poll_s = min(meter.poll_s for meter in self._meters)
        self.faults = {key: count for meter in self._meters for key, count in meter.faults.items()}
