"""Importing a run log: the tracked jobs that a meter read while they had the machine alone."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from wattprint_collector.importers.runs_csv import MAX_RUNS
from wattprint_collector.settings import PlanRecord
from wattprint_core import serialization
from wattprint_core.errors import InputError
from wattprint_core.files import as_utf8
from wattprint_core.formats.bundle import Bundle, Sensors
from wattprint_core.formats.run_log import begins_as_json, read_log
from wattprint_core.machine import Counting, Machine
from wattprint_core.notice import Notice, Notify
from wattprint_core.option_names import option
from wattprint_core.plausibility import impossibility
from wattprint_core.run import CONDITIONS, IDLE, Run, feature_name

_SUFFIXES = (".jsonl", ".ndjson", ".json")


@dataclass(frozen=True)
class _LoggedDomain:
    """The part of a domain's estimate that calibration needs."""

    energy_j: float
    basis: str


@dataclass(frozen=True)
class _LoggedRun:
    """The fields of a `TrackedResult` that calibration needs.

    A log that was stripped of the others, such as its process ids, still imports.
    """

    id: str
    label: str
    status: str
    started_unix_s: float
    ended_unix_s: float
    node: str
    machine: Machine
    inputs: Mapping[str, float]
    domains: Mapping[str, _LoggedDomain]
    counting: Counting | None = None
    alone: bool | None = None
    warning_codes: tuple[str, ...] = ()

    @property
    def measured_j(self) -> dict[str, float]:
        return {name: d.energy_j for name, d in self.domains.items() if d.basis == "measured"}


def is_run_log(path: Path) -> bool:
    if path.suffix.lower() in _SUFFIXES:
        return True
    if not path.is_file() or path.suffix.lower() == ".csv":  # a pipe can be read only once
        return False
    return begins_as_json(path)


def import_log(
    path: Path, wanted: Mapping[str, object], ignore: Collection[str], warn: Notify
) -> Bundle:
    """Make a bundle of a log. `wanted` holds fields of `Machine`, to pick one of several."""
    left_out: Counter[str] = Counter()
    usable = []
    for result in read_log(path, _LoggedRun, warn):
        if reason := _reason_to_leave_out(result, wanted):
            left_out[reason] += 1
            continue
        usable.append(result)
        if len(usable) > MAX_RUNS:
            raise InputError(f"{path} has over {MAX_RUNS:,} usable runs, the limit. Split it.")
    if not usable:
        reasons = "".join(f"\n  {count:,}: {why}" for why, count in left_out.most_common())
        raise InputError(
            f"{path} has no result that can calibrate a profile.{reasons}\nTrack labelled jobs "
            "one at a time on a machine with a meter. `collector doctor` says if this has one."
        )
    _require_one_machine(path, usable)
    kinds = Counter(result.counting for result in usable if result.counting)
    counting = kinds.most_common(1)[0][0] if kinds else None
    alike = [result for result in usable if result.counting in (None, counting)]
    left_out[f"its counters cover other code than most ({counting})"] = len(usable) - len(alike)
    kept = _disjoint(alike)
    left_out["it repeats or overlaps another, whose joules it shares"] = len(alike) - len(kept)
    runs = _runs(kept, _ignored(path, kept, ignore))
    if any(separator in run.workload for run in runs for separator in "/\\"):
        text = "Some labels look like paths. They are in the bundle, as workload names."
        warn(Notice("labels_like_paths", text))
    counts = dict((+left_out).most_common())
    for reason, count in counts.items():
        warn(Notice("runs_left_out", f"Left out {count:,}: {reason}."))
    simulated = any("meter_may_be_simulated" in result.warning_codes for result in kept)
    plan = serialization.dump(PlanRecord(left_out=counts, sysfs_replaced=simulated or None))
    return Bundle(kept[-1].machine, "imported", runs, Sensors(counting=counting), plan)


def _reason_to_leave_out(result: _LoggedRun, wanted: Mapping[str, object]) -> str | None:
    measured_j = result.measured_j
    reasons = {
        "it ran on another machine": any(
            _spelling(getattr(result.machine, field)) != _spelling(value)
            for field, value in wanted.items()
        ),
        "it is unfinished": result.status == "running",
        "other work shared the machine, so the reading is not its own": result.alone is False,
        "other work may have shared its GPU": "gpu_sharing_unknown" in result.warning_codes,
        "no meter read it": not (result.alone and measured_j),
        "it has no label to name its workload": not result.label.strip(),
        "its figures cannot be real": not result.inputs
        or impossibility(result.inputs)
        or impossibility(measured_j),
    }
    return next((reason for reason, holds in reasons.items() if holds), None)


def _spelling(value: object) -> list[str]:
    return str(value).casefold().split()


def _require_one_machine(path: Path, results: Iterable[_LoggedRun]) -> None:
    machines = Counter(
        (r.machine.cpu_model, r.machine.sockets, r.machine.logical_cpus) for r in results
    )
    if len(machines) == 1:
        return
    lines = []
    for identity, count in machines.most_common(20):
        given = zip(("cpu", "sockets", "logical_cpus"), identity, strict=True)
        flags = " ".join(f"{option(keyword)} {value!r}" for keyword, value in given if value)
        lines.append(f"  {flags}   ({count:,} usable)")
    raise InputError(
        f"{path} holds runs from {len(machines)} kinds of machine, and a bundle describes one. "
        "Choose with:\n" + "\n".join(lines)
    )


def _disjoint(results: Iterable[_LoggedRun]) -> list[_LoggedRun]:
    """Keep, of the results that overlap on one machine, the one that began first."""
    kept, seen = [], set()
    busy_until: dict[str, float] = {}
    for result in sorted(results, key=lambda r: (r.started_unix_s, -r.ended_unix_s)):
        if result.id not in seen and result.started_unix_s >= busy_until.get(result.node, -1e308):
            kept.append(result)
            seen.add(result.id)
            busy_until[result.node] = result.ended_unix_s
    return kept


def _ignored(path: Path, results: Sequence[_LoggedRun], ignore: Collection[str]) -> set[str]:
    inputs = {name for result in results for name in result.inputs}
    names = set(map(feature_name, ignore))
    if unknown := names - inputs:
        raise InputError(
            f"{option('ignore')} names {min(unknown)}, but the inputs in {path} are "
            f"{', '.join(sorted(inputs))}."
        )
    if names >= inputs:
        raise InputError(
            f"{option('ignore')} names every input. Keep at least one, such as wall_s."
        )
    return names


def _runs(results: Iterable[_LoggedRun], ignored: Collection[str]) -> tuple[Run, ...]:
    spellings = {IDLE: IDLE}  # "SVM" and "svm" on both sides of a split would flatter the error
    runs = []
    for result in results:
        label = " ".join(as_utf8(result.label).split())
        inputs = {name: value for name, value in result.inputs.items() if name not in ignored}
        conditions = {name: inputs.pop(name) for name in CONDITIONS if name in inputs}
        workload = spellings.setdefault(label.casefold(), label)
        runs.append(Run(workload, inputs, result.measured_j, conditions))
    return tuple(runs)
