"""Bundles, verified and merged into the calibration of one machine."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path

from wattprint_core.errors import InputError
from wattprint_core.formats.bundle import Sensors
from wattprint_core.formats.envelope import SignedBundle, read_bundle
from wattprint_core.machine import Machine
from wattprint_core.run import Run
from wattprint_modeller.prepare.merge_bundles import merged_runs
from wattprint_models.profiles.profile import BundleRecord
from wattprint_report.terminal import warn

# Memory is not among them: what the kernel reports shifts from one boot to the next.
_IDENTITY = ("cpu_model", "vendor", "family", "model", "architecture", "sockets", "logical_cpus")


@dataclass(frozen=True)
class Calibration:
    machine: Machine
    runs: tuple[Run, ...]
    sensors: Sensors = Sensors()  # noqa: RUF009 (frozen)
    source: str | None = None
    credit: str | None = None
    bundles: tuple[BundleRecord, ...] = ()
    warnings: tuple[str, ...] = ()
    """Printed as the bundles were loaded, and kept for JSON and pages."""


def load_bundles(paths: Sequence[Path]) -> Calibration:
    """Merge bundles of one machine. A bundle that is given twice counts once."""
    signed: dict[str, tuple[Path, SignedBundle]] = {}
    for path in paths:
        new = read_bundle(path)
        for other_path, other in signed.values():
            _require_alike(other_path, other, path, new)
        signed.setdefault(new.sha256, (path, new))
    warnings = tuple(
        f"{path.name} was measured under WATTPRINT_SYSFS, so its meter may be simulated. "
        "Use its figures only if that folder was a real /sys."
        for path, each in signed.values()
        if _record(each).sysfs_replaced
    )
    for warning in warnings:
        warn(warning)
    # By digest, so that the order of the arguments cannot change a profile.
    ordered = [signed[digest][1] for digest in sorted(signed)]
    bundles = [each.bundle for each in ordered]
    sensors = [bundle.sensors for bundle in bundles]
    return Calibration(
        machine=_fullest([bundle.machine for bundle in bundles]),
        runs=merged_runs(bundles),
        sensors=Sensors(
            meter=distinct_text(each.meter for each in sensors),
            counters=distinct_text(each.counters for each in sensors),
            counting=next((each.counting for each in sensors if each.counting), None),
            counters_at_once=min(
                (each.counters_at_once for each in sensors if each.counters_at_once), default=None
            ),
            covers={name: text for each in sensors for name, text in each.covers.items()},
        ),
        source=distinct_text(bundle.source for bundle in bundles),
        credit=distinct_text(bundle.credit for bundle in bundles),
        bundles=tuple(map(_record, ordered)),
        warnings=warnings,
    )


def machine_difference(first: Machine, second: Machine) -> str | None:
    """How two machines differ, or None. Names count only where a CPU model is missing."""
    named = () if first.cpu_model and second.cpu_model else ("name",)
    for field in (*named, *_IDENTITY):
        ours, theirs = getattr(first, field), getattr(second, field)
        if None not in (ours, theirs) and _spelling(ours) != _spelling(theirs):
            return f"{field} is {ours!r} in one and {theirs!r} in the other"
    return None


def _record(signed: SignedBundle) -> BundleRecord:
    bundle = signed.bundle
    replaced = True if bundle.plan.get("sysfs_replaced") else None
    return BundleRecord(signed.sha256, signed.signer, bundle.origin, len(bundle.runs), replaced)


def _require_alike(
    first_path: Path, first: SignedBundle, second_path: Path, second: SignedBundle
) -> None:
    if difference := machine_difference(first.bundle.machine, second.bundle.machine):
        raise InputError(
            f"{first_path} and {second_path} come from different machines: {difference}.\n"
            "Build one profile for each machine. If they are one machine, import both with the "
            "same --machine."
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


def _fullest(machines: Sequence[Machine]) -> Machine:
    known = {
        field.name: value
        for machine in reversed(machines)
        for field in fields(machine)
        if (value := getattr(machine, field.name)) is not None
    }
    return replace(machines[0], **known)


def distinct_text(texts: Iterable[str | None], between: str = "; ") -> str | None:
    """Each text once, in order. None if there is none."""
    return between.join(dict.fromkeys(filter(None, texts))) or None
