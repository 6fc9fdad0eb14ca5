"""The usage of everything that runs on this machine."""

from wattprint_sensors.usage.cpu_time import machine_busy_s
from wattprint_sensors.usage.process_identity import ProcessIdentity, host_digest
from wattprint_sensors.usage.source import UsageSource


class WholeMachine(UsageSource):
    """The machine, as one job that may use every CPU."""

    has_neighbours = False

    def cpu_s(self, thorough: bool) -> float:
        return machine_busy_s()

    def identity(self) -> ProcessIdentity:
        return ProcessIdentity(host_digest())
