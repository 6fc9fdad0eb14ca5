"""What `track()` was asked for, and what that comes to with the environment's settings."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from wattprint import settings
from wattprint.runlog.writer import default_path
from wattprint.tracking.launchers import find_job
from wattprint_carbon.calculator import CarbonCalculator
from wattprint_core.errors import WattprintError
from wattprint_core.files import expanded
from wattprint_core.formats.tracked_result import DistributedJob
from wattprint_core.notice import Notice

PathLike = str | os.PathLike[str]


@dataclass(frozen=True)
class TrackOptions:
    label: str
    profile: PathLike | None
    log: bool | PathLike
    host_cpus: int | None
    carbon: Mapping[str, Any]
    job: str | None = None


@dataclass(frozen=True)
class ResolvedOptions:
    profile: str | None
    log: Path | None
    calculator: CarbonCalculator | None
    notices: tuple[Notice, ...]
    job: DistributedJob | None


def resolve(request: TrackOptions) -> ResolvedOptions:
    """A setting that cannot be used becomes a warning, and never a stand-in figure."""
    profile = os.fspath(request.profile) if request.profile else None
    calculator, notices = None, []
    try:
        profile = profile or settings.default_profile()
        calculator = CarbonCalculator(settings.carbon_options(**request.carbon))
    except WattprintError as error:
        notices.append(Notice("carbon_missing", f"No carbon figure. {error}"))
    log = None
    if request.log:  # absolute, since the job may change its directory
        log = (default_path() if request.log is True else expanded(request.log)).absolute()
    return ResolvedOptions(profile, log, calculator, tuple(notices), find_job(request.job))
