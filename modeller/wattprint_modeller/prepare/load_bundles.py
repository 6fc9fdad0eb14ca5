"""Reading and verifying bundles, and merging them into the calibration of one machine."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path

from wattprint_core.errors import InputError
from wattprint_core.formats.bundle import Bundle, Sensors
from wattprint_core.formats.envelope import SignedBundle, read_bundle
from wattprint_core.load_response import ignores_load
from wattprint_core.machine import Machine
from wattprint_core.notice import Notice
from wattprint_core.run import FIRST, SECOND, VARIANT, Run
from wattprint_modeller.prepare.magnitudes import absurdity
from wattprint_models.profiles.profile import BundleRecord

# Memory is not among them: what the kernel reports shifts from one boot to the next.
_IDENTITY = ("cpu_model", "vendor", "family", "model", "architecture", "sockets", "logical_cpus")
# The only keys of a bundle's `plan` that the modeller reads. The collector writes them.
_PLAN_STEPS = "steps"
_PLAN_SYSFS_REPLACED = "sysfs_replaced"
_PLAN_IGNORES_LOAD = "meter_ignores_load"


@dataclass(frozen=True)
class Calibration:
    """All the runs of one machine, with the sensors and the bundles that they came from."""

    machine: Machine
    runs: tuple[Run, ...]
    sensors: Sensors = Sensors()  # noqa: RUF009 (frozen)
    source: str | None = None
    credit: str | None = None
    bundles: tuple[BundleRecord, ...] = ()
    notices: tuple[Notice, ...] = ()
    """Warnings about the bundles, which put every figure that comes from them in doubt."""

    @property
    def real_runs(self) -> tuple[Run, ...]:
        """The runs that arithmetic survives, for the work that does not `clean` them."""
        return tuple(run for run in self.runs if not absurdity(run))


def load_bundles(paths: Sequence[Path]) -> Calibration:
    """Merge bundles of one machine. A bundle that is given twice counts once."""
    signed: dict[str, tuple[Path, SignedBundle]] = {}
    for path in paths:
        new = read_bundle(path)
        for other_path, other in signed.values():
            _require_alike(other_path, other, path, new)
        signed.setdefault(new.sha256, (path, new))
    records = {digest: _record(loaded) for digest, (_, loaded) in signed.items()}
    notices = tuple(
        notice
        for digest, (path, _) in signed.items()
        for notice in records[digest].notices(path.name)
    )
    # By digest, so that the order of the arguments cannot change a profile.
    bundles = [signed[digest][1].bundle for digest in sorted(signed)]
    runs = _merged_runs(bundles)
    return Calibration(
        machine=_merged_machine([bundle.machine for bundle in bundles]),
        runs=runs,
        sensors=_merged_sensors([bundle.sensors for bundle in bundles]),
        source=distinct_text(bundle.source for bundle in bundles),
        credit=distinct_text(bundle.credit for bundle in bundles),
        bundles=tuple(records[digest] for digest in sorted(signed)),
        notices=(*notices, *_absurd_run_notices(runs)),
    )


def _absurd_run_notices(runs: Sequence[Run]) -> list[Notice]:
    found = [f"run {n}: {why}" for n, run in enumerate(runs, 1) if (why := absurdity(run))]
    if not found:
        return []
    text = f"Runs left out for an absurd number: {len(found):,}. The first is {found[0]}."
    return [Notice("runs_impossible", text)]


def machine_difference(first: Machine, second: Machine) -> str | None:
    """Say how two machines differ, or return None. Names count only if a CPU model is missing."""
    named = () if first.cpu_model and second.cpu_model else ("name",)
    for field in (*named, *_IDENTITY):
        ours, theirs = getattr(first, field), getattr(second, field)
        if None not in (ours, theirs) and _spelling(ours) != _spelling(theirs):
            return f"{field} is {ours!r} in one and {theirs!r} in the other"
    return None


def _record(signed: SignedBundle) -> BundleRecord:
    bundle = signed.bundle
    # Bundles of release 1.0 do not note that the meter ignored the load, but their runs show it.
    flat = bundle.plan.get(_PLAN_IGNORES_LOAD) or (
        bundle.origin == "collected" and ignores_load(bundle.runs)
    )
    doubts = bool(bundle.plan.get(_PLAN_SYSFS_REPLACED)) or None, bool(flat) or None
    return BundleRecord(signed.sha256, signed.signer, bundle.origin, len(bundle.runs), *doubts)


def _require_alike(
    first_path: Path, first: SignedBundle, second_path: Path, second: SignedBundle
) -> None:
    if difference := machine_difference(first.bundle.machine, second.bundle.machine):
        raise InputError(
            f"{first_path} and {second_path} come from different machines: {difference}.\n"
            "Build one profile for each machine. If they are one machine, give both the same "
            "name with `collector import --machine NAME`."
        )
    countings = first.bundle.sensors.counting, second.bundle.sensors.counting
    if None not in countings and countings[0] != countings[1]:
        raise InputError(
            f"{first_path} counted {countings[0]} events and {second_path} counted {countings[1]}, "
            "which cannot share a model.\nBuild from one of them, or calibrate again with the "
            "same kernel.perf_event_paranoid."
        )


def _spelling(value: object) -> str:
    return " ".join(str(value).casefold().split())


def _merged_sensors(sensors: Sequence[Sensors]) -> Sensors:
    return Sensors(
        meter=distinct_text(s.meter for s in sensors),
        counters=distinct_text(s.counters for s in sensors),
        counting=next(filter(None, (s.counting for s in sensors)), None),
        counters_at_once=min(filter(None, (s.counters_at_once for s in sensors)), default=None),
        covers={name: text for s in sensors for name, text in s.covers.items()},
    )


def _merged_machine(machines: Sequence[Machine]) -> Machine:
    known = {
        field.name: value
        for machine in reversed(machines)
        for field in fields(machine)
        if (value := getattr(machine, field.name)) is not None
    }
    return replace(machines[0], **known)


def distinct_text(texts: Iterable[str | None], between: str = "; ") -> str | None:
    """Join the texts in order, without repeats. Return None if there is none."""
    return between.join(dict.fromkeys(filter(None, texts))) or None


def _merged_runs(bundles: Sequence[Bundle]) -> tuple[Run, ...]:
    """Join the runs. A variant that two calibrations sized differently is named with its steps."""
    stated = [bundle.plan.get(_PLAN_STEPS) for bundle in bundles]
    plans = [steps if isinstance(steps, Mapping) else {} for steps in stated]
    runs: list[Run] = []
    for bundle, steps in zip(bundles, plans, strict=True):
        names = {
            task: f"{task} ({count} steps)"
            for task, count in steps.items()
            if any(other.get(task, count) != count for other in plans)
        }
        runs += [_renamed(run, names) for run in bundle.runs]
    return tuple(runs)


def _renamed(run: Run, names: Mapping[str, str]) -> Run:
    tags = {
        key: names.get(value, value) if key in (VARIANT, FIRST, SECOND) else value
        for key, value in run.tags.items()
    }
    if FIRST in tags and SECOND in tags and tags != run.tags:
        tags[VARIANT] = f"{tags[FIRST]} then {tags[SECOND]}"
    return replace(run, tags=tags)
