"""Merging several bundles' runs into one list, in which repeats still do the same work."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from wattprint_core.formats.bundle import Bundle
from wattprint_core.run import FIRST, SECOND, VARIANT, Run

# The only keys of a bundle's `plan` that the modeller reads. The collector writes them.
PLAN_STEPS = "steps"
PLAN_SYSFS_REPLACED = "sysfs_replaced"


def merged_runs(bundles: Sequence[Bundle]) -> tuple[Run, ...]:
    """Join the runs. A variant that two calibrations sized differently is named with its steps."""
    plans = [_steps(bundle) for bundle in bundles]
    runs: list[Run] = []
    for bundle, steps in zip(bundles, plans, strict=True):
        names = {
            task: f"{task} ({count} steps)"
            for task, count in steps.items()
            if any(other.get(task, count) != count for other in plans)
        }
        runs += [_renamed(run, names) for run in bundle.runs]
    return tuple(runs)


def _steps(bundle: Bundle) -> Mapping[str, object]:
    steps = bundle.plan.get(PLAN_STEPS)
    return steps if isinstance(steps, Mapping) else {}


def _renamed(run: Run, names: Mapping[str, str]) -> Run:
    tags = {
        key: names.get(value, value) if key in (VARIANT, FIRST, SECOND) else value
        for key, value in run.tags.items()
    }
    if FIRST in tags and SECOND in tags and tags != run.tags:
        tags[VARIANT] = f"{tags[FIRST]} then {tags[SECOND]}"
    return replace(run, tags=tags)
