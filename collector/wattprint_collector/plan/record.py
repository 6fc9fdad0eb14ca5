"""The `plan` table of a bundle, which records how its runs were made."""

from collections.abc import Mapping
from dataclasses import dataclass

from wattprint_collector.settings import ChainSeries, Gpus, Runtime


@dataclass(frozen=True)
class OpsRecord(Runtime):
    """The runtime and the chains of a calibration of ONNX operations."""

    series: tuple[ChainSeries, ...] = ()
    cpu_model: str | None = None
    """The CPU's model, which such a bundle's machine leaves out."""


@dataclass(frozen=True)
class PlanRecord:
    """The keys of a bundle's `plan`. An imported bundle has few of them, or none."""

    seed: int | None = None
    minutes: float | None = None
    spent_s: float | None = None
    run_s: float | None = None
    max_other_load: float | None = None
    kernel: str | None = None
    governors: tuple[str, ...] | None = None
    versions: Mapping[str, str] | None = None
    event_groups: tuple[tuple[str, ...], ...] | None = None
    steps: Mapping[str, int] | None = None
    """The steps in one run of each task."""
    own_workloads: tuple[str, ...] | None = None
    """The names of the user's commands."""
    tight_pairs: tuple[str, ...] | None = None
    """The compounds whose additivity pairs have converged."""
    left_out: Mapping[str, int] | None = None
    """The runs that are missing: by variant, or by reason if a run log was imported."""
    failed: Mapping[str, str] | None = None
    after: tuple[str, ...] | None = None
    """The SHA-256 of each bundle that this one adds to."""
    sysfs_replaced: bool | None = None
    gpus: Gpus | None = None
    ops: OpsRecord | None = None
