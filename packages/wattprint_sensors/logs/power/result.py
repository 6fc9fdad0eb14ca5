"""A power log as a result: the total, and a row for each device and field."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from wattprint_core.errors import InputError
from wattprint_core.estimate import DomainEstimate, Estimate, total
from wattprint_core.notice import Notice
from wattprint_sensors.logs.power.integrate import (
    Integral,
    active_span_s,
    bridged,
    cut,
    integrate,
    span_s,
)
from wattprint_sensors.logs.power.nvidia_smi import is_module
from wattprint_sensors.logs.power.samples import PowerLog, PowerSeries
from wattprint_sensors.logs.power.tegrastats import refuse_overlap

_STUCK_SAMPLES, _STUCK_S = 20, 10


@dataclass(frozen=True, kw_only=True)
class SeriesTotal(Integral):
    in_total: bool


@dataclass(frozen=True)
class Trimmed:
    lead_in_s: float
    tail_s: float
    idle_w: float
    """The sum of each summed device's lowest power."""


@dataclass(frozen=True, kw_only=True)
class LogResult(Estimate):
    tool: str
    time_basis: str
    power_w: float
    series: tuple[SeriesTotal, ...]
    trimmed: Trimmed | None


def select(log: PowerLog, devices: Collection[str], field: str | None) -> PowerLog:
    """Make other devices or another field the total."""
    _require_known("--device", devices, [each.device for each in log.series])
    _require_known("--field", [field] if field else [], [each.field for each in log.series])
    pool = log.series if log.tool == "tegrastats" and devices else log.summed
    if field and log.tool != "tegrastats":
        pool = tuple(each for each in log.series if each.field == field)
    summed = tuple(each for each in pool if not devices or each.device in devices)
    if not summed:
        raise InputError(f"Those devices have no {field or log.summed[0].field}. Choose a --field.")
    if log.tool == "tegrastats":
        rails = [each.device for each in summed]
        if devices:
            refuse_overlap(rails)
        return replace(log, summed=summed, domain="+".join(rails) if devices else log.domain)
    notices = log.notices
    if lacking := {*(devices or (s.device for s in log.series))} - {s.device for s in summed}:
        notices += (
            Notice(
                "device_left_out",
                f"The total leaves out {', '.join(sorted(lacking))}, with no {summed[0].field}.",
            ),
        )
    domain = "module" if is_module(summed[0].field) else log.domain
    return replace(log, summed=summed, domain=domain, notices=notices)


def trim(log: PowerLog) -> tuple[PowerLog, Trimmed | None]:
    """Drop the idle time before the first load and after the last."""
    whole, active = span_s(log.summed), active_span_s(log.summed)
    if active is None or active == whole:
        notice = Notice(
            "nothing_trimmed",
            "Nothing was trimmed: the log shows no idle time before or after a load.",
        )
        return replace(log, notices=(*log.notices, notice)), None
    idle_w = sum(min(each.watts) for each in log.summed)
    return (
        replace(
            log,
            series=tuple(cut(each, *active) for each in log.series),
            summed=tuple(cut(each, *active) for each in log.summed),
        ),
        Trimmed(active[0] - whole[0], whole[1] - active[1], idle_w),
    )


def log_result(log: PowerLog, interval_s: float | None, trimmed: Trimmed | None) -> LogResult:
    keys = {(each.device, each.field) for each in log.summed}
    rows = [
        SeriesTotal(**vars(integrate(each)), in_total=(each.device, each.field) in keys)
        for each in log.series
    ]
    summed = [row for row in rows if row.in_total]
    energy_j, (start_s, end_s) = sum(row.energy_j for row in summed), span_s(log.summed)
    wall_s = end_s - start_s
    static_j = min(trimmed.idle_w * wall_s, energy_j) if trimmed else None
    part = DomainEstimate(
        *(energy_j, energy_j, energy_j, "measured", log.tool),
        static_j=static_j,
        dynamic_j=None if static_j is None else energy_j - static_j,
    )
    notices = [*log.notices, *_doubts(log.summed, summed, wall_s)]
    basis = f"interval_{interval_s * 1000:g}ms" if interval_s else "timestamps"
    return LogResult(
        **vars(total({log.domain: part}, inputs={"wall_s": wall_s}, notices=notices)),
        tool=log.tool,
        time_basis=basis if interval_s or log.dated else "none",
        power_w=energy_j / wall_s if wall_s else sum(row.mean_power_w for row in summed),
        series=tuple(rows),
        trimmed=trimmed,
    )


def _require_known(option: str, wanted: Collection[str], known: Sequence[str]) -> None:
    if unknown := set(wanted) - set(known):
        raise InputError(
            f"{option} names {min(unknown)!r}, but the log has {', '.join(dict.fromkeys(known))}."
        )


def _doubts(
    series: Sequence[PowerSeries], rows: Sequence[SeriesTotal], wall_s: float
) -> list[Notice]:
    if not wall_s:
        return [
            Notice(
                "log_too_short",
                "The log covers one instant, so it shows power but no energy. Log for longer.",
            )
        ]
    doubts = [
        Notice(
            "sensor_stuck",
            f"{row.device} reads {row.max_power_w:g} W throughout. Its sensor may be stuck.",
        )
        for row in rows
        if row.min_power_w == row.max_power_w > 0
        and row.samples >= _STUCK_SAMPLES
        and row.duration_s >= _STUCK_S
    ]
    doubts += [
        Notice(
            "readings_partial",
            f"{row.device} has readings for only {row.duration_s:.4g} s of {wall_s:.4g} s.",
        )
        for row in rows
        if wall_s - row.duration_s > max(0.05 * wall_s, 1)
    ]
    pauses = [bridged(each) for each in series]
    if pause_s := max(seconds for seconds, _ in pauses):
        doubts.append(
            Notice(
                "log_pauses",
                f"The log pauses for {pause_s:,.0f} s, so {sum(j for _, j in pauses):,.0f} J of "
                "the total are interpolated. If it holds several runs, split it.",
            )
        )
    return doubts
