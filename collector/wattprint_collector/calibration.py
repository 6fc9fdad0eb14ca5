"""A calibration from start to end: journal, sensors, runs, bundle."""

import re
import shlex
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Protocol

from wattprint_collector.bundle.assemble import assemble
from wattprint_collector.meters import Meters, open_meters
from wattprint_collector.plan import prepare
from wattprint_collector.plan.pmu_events import usable_cpus
from wattprint_collector.plan.schedule import Schedule
from wattprint_collector.plan.settings import CalibrationRequest, Settings
from wattprint_collector.plan.target import default_name, resolve_target
from wattprint_collector.run.journal import CalibrationJournal, JournalEntry, journal_path
from wattprint_collector.run.measure import RunMeasurer
from wattprint_collector.run.runner import CalibrationObserver, run_schedule
from wattprint_collector.sudo import as_invoker, program
from wattprint_core.errors import InputError, WattprintError
from wattprint_core.formats import keys
from wattprint_core.formats.envelope import SignedBundle, write_bundle


class Display(CalibrationObserver, Protocol):
    def planned(self, schedule: Schedule) -> None: ...

    def tick(self) -> None:
        """A moment at which drawing disturbs no measurement."""


@dataclass(frozen=True)
class CalibrationResult:
    signed: SignedBundle
    schedule: Schedule
    warnings: tuple[str, ...]


def bundle_path(out: Path | None, request: CalibrationRequest, resume: bool) -> Path:
    """Where the bundle goes. A finished bundle or an unfinished journal is never written over."""
    name = "" if out or resume else request.machine or default_name(resolve_target(request))
    with as_invoker():
        try:
            return _interrupted(out) if resume else _unused(out, name)
        except OSError as error:
            raise InputError(
                f"Cannot use {out or 'this folder'}: {error.strerror}. Choose another --out."
            ) from None


def _interrupted(out: Path | None) -> Path:
    if out is None:
        found = sorted(path.with_suffix("") for path in Path().glob("*.journal"))
        if len(found) != 1:
            raise InputError(
                f"This folder has {len(found) or 'no'} journals. Give --resume the same --out "
                "as the calibration that was interrupted."
            )
        return found[0]
    if out.suffix == ".journal" and out.exists():
        return out.with_suffix("")
    if not out.name or not journal_path(out).exists():
        advice = "That calibration is complete." if out.is_file() else "Start without --resume."
        raise InputError(f"There is no journal for {out}, so nothing to resume. {advice}")
    return out


def _unused(out: Path | None, machine: str) -> Path:
    if out is None:
        stem = re.sub(r"[^\w.+]+", "-", machine).strip("-.")[:80]
        names = (Path(f"{stem}{f'-{n}' * (n > 1)}.bundle") for n in count(1))
        out = next(path for path in names if not path.exists())
    if out.is_dir():
        raise InputError(f"{out} is a folder. Give --out a file, such as {out / 'this.bundle'}.")
    if out.exists() and not out.is_file():
        raise InputError(f"{out} is not a file, so no journal can lie beside it. Give --out one.")
    if out.is_file() and out.stat().st_size:
        raise InputError(
            f"{out} exists, and would be lost. Choose another --out; "
            f"with --after {out}, the new bundle adds to it."
        )
    return out


def preview(request: CalibrationRequest, display: Display) -> Schedule:
    """The plan of a new calibration. Nothing is run or written."""
    with ExitStack() as stack:
        return _new(request, stack, display)[0]


def calibrate(
    request: CalibrationRequest, out: Path, resume: bool, display: Display
) -> CalibrationResult:
    with ExitStack() as stack:
        path = journal_path(out)
        with as_invoker():
            journal = (
                stack.enter_context(closing(CalibrationJournal(path))) if path.exists() else None
            )
        settings, entries = journal.read() if journal else (None, [])
        if entries and not resume:
            raise InputError(
                f"{path} holds an unfinished calibration. Go on with --resume, or delete it."
            )
        if journal and settings and resume:
            schedule, meters = _resumed(settings, entries, request, stack, display)
        else:
            schedule, meters = _new(request, stack, display)
            with as_invoker():
                keys.own_signer()  # a key that cannot be made should cost seconds, not minutes
                journal = journal or stack.enter_context(closing(CalibrationJournal(path)))
            journal.start(schedule.settings)
        display.planned(schedule)
        try:
            bench = RunMeasurer(
                schedule.settings, meters.whole, usable_cpus(), display.tick, meters.gpu
            )
            run_schedule(schedule, bench.measure, journal.append, display)
            if schedule.has_work():
                return _finish(schedule, out, path)
        except WattprintError as error:
            raise type(error)(f"{error}\n{how_to_resume(out)}") from None
        with as_invoker():
            path.unlink()
        raise InputError("No workload ran to its end, so there is no bundle. Fix those above.")


def how_to_resume(out: Path) -> str:
    return (
        "Finished runs are kept in the journal. To go on:\n"
        f"{program()} calibrate --resume --out {shlex.quote(str(out))}"
    )


def _new(
    request: CalibrationRequest, stack: ExitStack, display: Display
) -> tuple[Schedule, Meters]:
    request, meters = resolve_target(request), Meters()
    if not request.meter_log:
        meters = open_meters(request.meter or "auto", stack, one_gpu=bool(request.ops))
    settings = prepare.new_settings(request, meters, display.warn)
    schedule = prepare.make_schedule(settings, display.warn)
    prepare.check_worth_starting(schedule)
    return schedule, meters


def _resumed(
    settings: Settings,
    entries: Sequence[JournalEntry],
    request: CalibrationRequest,
    stack: ExitStack,
    display: Display,
) -> tuple[Schedule, Meters]:
    settings = prepare.resumed(settings, request, display.warn)
    schedule = prepare.make_schedule(settings, display.warn)
    for entry in entries:
        schedule.record(entry)
    meters = Meters()
    if schedule.forecast():
        if not settings.meter_log:
            meters = open_meters(
                settings.sensors.meter or "auto", stack, one_gpu=bool(settings.ops)
            )
        prepare.check_can_go_on(settings, meters)
    return schedule, meters


def _finish(schedule: Schedule, out: Path, journal: Path) -> CalibrationResult:
    assembled = assemble(schedule)
    warnings = assembled.warnings
    with as_invoker():
        signed = write_bundle(assembled.bundle, out)
        if assembled.log_in_doubt:
            warnings += (f"{journal} is kept, so that --resume can join the log again.",)
        else:
            journal.unlink(missing_ok=True)
    return CalibrationResult(signed, schedule, warnings)
