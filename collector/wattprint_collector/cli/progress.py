"""What `collector calibrate` prints: its plan, its progress and its result."""

import shlex
import sys
import textwrap
import time
from collections.abc import Sequence
from pathlib import Path

from rich.progress import BarColumn, Progress, TextColumn
from rich.table import Column

from wattprint_collector.calibration import CalibrationResult
from wattprint_collector.llm.sizes import SIZES
from wattprint_collector.plan.llm_schedule import FEWEST_SIZES, sizes_covered
from wattprint_collector.plan.schedule import JournalEntry, Schedule
from wattprint_collector.workloads.variant import Variant
from wattprint_core.domains import boundary
from wattprint_core.notice import Notice, warning_fields
from wattprint_core.run import FIRST, FLAG, IDLE, VARIANT
from wattprint_report.terminal import console, note, plain, print_json, say, warn
from wattprint_report.units import counted

_FEWEST_FOR_A_PROFILE = 3
_WORKLOAD = {None: "workload", "ops": "operation", "llm": "model size"}
_VARIANT = {None: "size or thread-count variant", "ops": "chain", "llm": "setting"}


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes}:{rest:02}"


def left_out_lines(schedule: Schedule, planned: Sequence[Variant] = ()) -> list[str]:
    left_out = schedule.left_out(planned)
    wanted = {slot.variant.name: slot.variant for slot in schedule.wanted()}
    seen = {*+schedule.repeats, *(variant.name for variant in planned)}
    never = [wanted[name] for name in left_out if name not in seen]
    ran = {v.workload for v in schedule.variants if v.name in seen}
    missing = {v.workload: v for v in never if v.workload not in ran}
    pairs = sum(bool(variant.parts) for variant in missing.values())
    sizes = sum(variant.workload in ran for variant in never)
    repeats = sum(count for name, count in left_out.items() if name in seen)
    parts = [name for name, variant in missing.items() if not variant.parts]
    parts += [
        counted(count, what)
        for count, what in (
            (pairs, "additivity pair"),
            (sizes, _VARIANT[schedule.settings.mode]),
            (repeats, "repeat"),
        )
        if count
    ]
    text = f"Left out for lack of time: {', '.join(parts)}."
    return textwrap.wrap(text, 79, subsequent_indent="  ", break_on_hyphens=False) if parts else []


def plan_lines(schedule: Schedule) -> list[str]:
    settings, planned = schedule.settings, schedule.forecast()
    sensors, groups = settings.sensors, settings.event_groups
    counters = "none"
    if sensors.counters:
        events = len({event for group in groups for event in group})
        counters = f"{sensors.counters}, {sensors.counting} mode, events: {events}"
        if len(groups) > 1:
            counters += f", in {len(groups)} groups that take turns"
    workloads = {v.workload for v in planned if not v.parts} - {IDLE}
    replaced = ", under WATTPRINT_SYSFS" if settings.sysfs_replaced else ""
    done = f"{counted(len(schedule.entries), 'run')} done, then " if schedule.entries else ""
    gpus = settings.gpus
    gpu = [f"gpu       {', '.join(gpus.names)}, driver {gpus.driver}"] if gpus else []
    how = [f"runtime   {settings.ops.runtime}" if settings.ops else f"counters  {counters}"]
    if llm := settings.llm:
        sizes = ", ".join(size for size in SIZES if size in workloads)
        how = [
            f"runtime   {llm.runtime}, in {llm.runtime.precision}",
            f"models    {sizes or 'none left'}",
        ]
    return [
        f"machine   {settings.machine.name}, {settings.machine.logical_cpus} CPUs",
        f"meter     {sensors.meter} ({', '.join(sensors.covers)}){replaced}",
        *gpu,
        *how,
        f"plan      {done}{counted(len(planned), 'run')} of "
        f"{counted(len(workloads), _WORKLOAD[settings.mode])} in about "
        f"{duration(sum(map(schedule.cost_s, planned)))}, seed {settings.seed}",
        *left_out_lines(schedule, planned),
    ]


def print_plan(schedule: Schedule, as_json: bool) -> None:
    planned = schedule.forecast()
    if as_json:
        print_json(
            {
                "planned": [variant.name for variant in planned],
                "expected_s": sum(map(schedule.cost_s, planned)),
                "seed": schedule.settings.seed,
                "event_groups": schedule.settings.event_groups,
                "left_out": schedule.left_out(planned),
            }
        )
    else:
        say("\n".join(plan_lines(schedule)))


def print_result(
    result: CalibrationResult, out: Path, after: Sequence[Path], as_json: bool
) -> None:
    bundle, schedule = result.signed.bundle, result.schedule
    workloads = len({run.workload for run in bundle.runs if FIRST not in run.tags} - {IDLE})
    warn(*result.notices)
    if as_json:
        print_json(
            {
                "bundle": str(out),
                "sha256": result.signed.sha256,
                "signer": result.signed.signer,
                "runs": len(bundle.runs),
                "workloads": workloads,
                "flagged": sum(FLAG in run.tags for run in bundle.runs),
                "failed": schedule.failed,
                "left_out": schedule.left_out(),
                **warning_fields(result.notices),
            }
        )
        return
    summary = f"runs: {len(bundle.runs):,}, workloads: {workloads}, in {duration(schedule.spent_s)}"
    say(f"Wrote {out} ({summary})", style="bold")
    if schedule.failed:
        say(f"Skipped: {', '.join(f'{name} ({how})' for name, how in schedule.failed.items())}.")
    if compounds := {run.tags[VARIANT] for run in bundle.runs if FIRST in run.tags}:
        converged = len(compounds & schedule.converged)
        say(f"Additivity pairs whose means converged: {converged} of {len(compounds)}.")
    bundles = [shlex.quote(str(path)) for path in (*after, out)]
    if lines := left_out_lines(schedule):
        say("\n".join(lines))
        say(f"To add them, calibrate again with --after {' --after '.join(bundles)}")
    profile = shlex.quote(str(out.with_suffix(".toml")))
    if schedule.settings.ops:
        say(f"\nFor the joules per operation: modeller ops {' '.join(bundles)}")
        if workloads < _FEWEST_FOR_A_PROFILE:
            return
    build = f"modeller build {' '.join(bundles)} --out {profile}"
    if not schedule.settings.llm:
        say(f"\nNext: {build}")
    elif max(sizes_covered(schedule).values()) >= FEWEST_SIZES:
        gpus = schedule.settings.gpus
        flag, name = ("--gpu", gpus.names[0]) if gpus else ("--profile", bundle.machine.name)
        say(f"\nNext: {build} --install")
        say(f"Then: estimate llm MODEL {flag} {shlex.quote(name)}")


class TerminalDisplay:
    """A bar on a terminal, or else a line for each run. It never draws inside a measured window."""

    def __init__(self) -> None:
        self._bar = Progress(
            TextColumn("{task.fields[count]}"),
            BarColumn(24),
            TextColumn("{task.fields[left]} left"),
            TextColumn("{task.description}", markup=False, table_column=Column(no_wrap=True)),
            console=console(sys.stderr),
            auto_refresh=False,
            transient=True,
            expand=False,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        self._live = self._bar.console.is_terminal and not self._bar.console.is_dumb_terminal
        self._task = self._bar.add_task("", count="", left="")
        self._began_s = self._end_s = time.monotonic()
        self._count = ""

    def planned(self, schedule: Schedule) -> None:
        self._began_s = time.monotonic() - schedule.spent_s
        note("\n".join(plan_lines(schedule)))

    def starting(self, variant: Variant, done: int, planned: int, left_s: float) -> None:
        self._end_s, self._count = time.monotonic() + left_s, f"{done + 1}/{planned}"
        self._bar.update(self._task, description=plain(variant.name), count=self._count)
        self.tick()

    def tick(self) -> None:
        if self._live:
            self._bar.update(
                self._task,
                completed=time.monotonic() - self._began_s,
                total=self._end_s - self._began_s,
                left=self._left(),
            )
            self._bar.start()
            self._bar.refresh()

    def finished(self, entry: JournalEntry) -> None:
        if self._live or entry.run is None:
            return
        run, wall_s = entry.run, entry.run.features["wall_s"]
        energy_j = sum(run.energy_j[domain] for domain in boundary(run.energy_j))
        power = f", {energy_j / wall_s:.1f} W" if energy_j else ""
        flag = f", {run.tags[FLAG]}" if FLAG in run.tags else ""
        note(f"{self._count:>7}  {self._left()} left  {entry.variant}: {wall_s:.1f} s{power}{flag}")

    def warn(self, notice: Notice) -> None:
        self.close()
        warn(notice)

    def close(self) -> None:
        if self._bar.live.is_started:
            self._bar.stop()

    def _left(self) -> str:
        return duration(max(self._end_s - time.monotonic(), 0))
