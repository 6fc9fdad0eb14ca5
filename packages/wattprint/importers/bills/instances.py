"""The energy of one hour of an instance type, which every row that bills the type scales."""

from collections.abc import Mapping
from functools import lru_cache

from wattprint.described.description import read_description
from wattprint.described.job import described_result
from wattprint.importers.bills.aws import ec2_type
from wattprint_core.formats.tracked_result import TrackedResult
from wattprint_core.record import replace
from wattprint_models.catalogue.clouds import listed_instance

OPTIONS = ("cpu_util", "gpu_util", "boundary")
"""The options of `estimate job` that apply to a bill, which names the hardware itself."""


class InstanceHours:
    """Each instance type's hour, as `estimate job` gives it with the options that were typed."""

    def __init__(self, typed: Mapping[str, str]) -> None:
        self._typed = {name: typed[name] for name in OPTIONS if name in typed}
        if self._typed:  # a bad option is refused at once, and is no fault of each row
            read_description({**self._typed, "gpu": "A100", "duration": "1h"})
        self.hour_of = lru_cache(maxsize=4096)(self._hour_of)

    def _hour_of(self, billed_type: str, machines: int) -> TrackedResult | None:
        """Return the result of an hour on so many machines, or None if the type is not known."""
        if not (instance := listed_instance(ec2_type(billed_type))):
            return None
        typed = {**self._typed, "instance": instance.name, "count": machines, "duration": "1h"}
        if not instance.gpu:
            typed.pop("gpu_util", None)
        result = described_result(read_description(typed), None)
        # The parts of each domain would double the size of a log, and no report reads them.
        domains = {name: replace(result.domains[name], parts_j={}) for name in result.boundary}
        return result.with_fields({"domains": domains})
