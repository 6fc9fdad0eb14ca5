"""The options that `track()` is given, and those of a window once the settings are read."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from wattprint import settings
from wattprint.runlog.writer import default_path
from wattprint.tracking.job_errors import reraise_if_the_jobs
from wattprint.tracking.launchers import find_job
from wattprint_carbon.calculator import CarbonCalculator
from wattprint_core.files import expanded
from wattprint_core.formats.tracked_result import DistributedJob
from wattprint_core.notice import Notice
from wattprint_core.option_names import option

PathLike = str | os.PathLike[str]


class WindowOptions(NamedTuple):
    """All that a window and its sinks are told. The defaults give no log and no carbon."""

    label: str = ""
    profile: str | None = None
    host_cpus: int | None = None
    log: Path | None = None
    calculator: CarbonCalculator | None = None
    job: DistributedJob | None = None
    reserved_cpus: float | None = None
    """The CPUs that a scheduler has set aside for this process alone."""
    notices: tuple[Notice, ...] = ()
    has_gpus: bool = True
    """False if a scheduler has given the job none, though it can see the machine's."""


class TrackOptions(NamedTuple):
    """The arguments of `track()`."""

    label: str
    profile: PathLike | None
    log: bool | PathLike
    host_cpus: int | None
    carbon: Mapping[str, Any]
    job: str | None

    def resolve(self) -> WindowOptions:
        """Read the settings. One that cannot be used becomes a warning, never a stand-in figure."""
        profile, calculator, log, notices = None, None, None, []
        if isinstance(self.profile, str | os.PathLike):
            profile = os.fspath(self.profile) or None
        elif self.profile:
            notices.append(_not_a_path("profile", self.profile, "This machine's default"))
        try:
            default_profile, carbon = settings.resolve(self.carbon)
            profile = profile or default_profile
            calculator = CarbonCalculator(carbon)
        except Exception as error:
            reraise_if_the_jobs(error)
            notices.append(Notice("carbon_missing", f"No carbon figure. {error}"))
        if self.log:
            log = expanded(self.log) if isinstance(self.log, str | os.PathLike) else default_path()
            if not isinstance(self.log, str | os.PathLike) and self.log != 1:
                notices.append(_not_a_path("log", self.log, "The default run log"))
            with suppress(OSError):  # the working directory has been deleted
                log = log.absolute()  # the job may change its directory
        job = find_job(self.job)
        return WindowOptions(
            self.label, profile, self.host_cpus, log, calculator, job, notices=tuple(notices)
        )


def _not_a_path(name: str, value: object, default: str) -> Notice:
    text = f"{default} was used. Give {option(name)} as text or a path, not {value!r:.60}."
    return Notice("defaults_used", text)
