"""Turning a power log into an energy estimate, with its warnings."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

from wattprint_core import readings
from wattprint_core.energy import Energy
from wattprint_core.errors import InputError
from wattprint_core.estimate import DomainEstimate, Estimate, total
from wattprint_core.notice import Notice
from wattprint_core.option_names import bad_option, option
from wattprint_sensors.logs.power import integrate
from wattprint_sensors.logs.power.nvidia_smi import boards_within, is_module
from wattprint_sensors.logs.power.samples import PowerLog, Trimmed
from wattprint_sensors.logs.power.tegrastats import rails_within, refuse_overlap


@dataclass(frozen=True, kw_only=True)
class LogResult(Estimate):
    """The energy in a power log, with a row for each device and field."""

    tool: str
    time_basis: str
    power_w: float
    series: tuple[integrate.SeriesTotal, ...]
    trimmed: Trimmed | None


def select(log: PowerLog, devices: Collection[str], field: str | None) -> PowerLog:
    """Make other devices or another field the total."""
    logged = [series.device for series in log.series]
    _require_known("device", devices, logged)
    _require_known("field", [field] if field else [], [series.field for series in log.series])
    if log.tool == "tegrastats":  # each rail is a device, with one field
        refuse_overlap(devices)
        rails = tuple(rail for rail in log.series if rail.device in devices)
        domain = "+".join(rail.device for rail in rails)
        return replace(log, summed=rails, domain=domain) if devices else log
    pool = [series for series in log.series if series.field == field] or log.summed
    summed = tuple(series for series in pool if not devices or series.device in devices)
    if not summed:
        problem = f"Those devices have no {pool[0].field}. Choose a {option('field')}."
        raise InputError(problem, fields=("device", "field"))
    if lacking := sorted(set(devices or logged) - {series.device for series in summed}):
        text = f"The total leaves out {', '.join(lacking)}, with no {summed[0].field}."
        log = log.with_notices(Notice("device_left_out", text))
    domain = "module" if is_module(summed[0].field) else log.domain
    return replace(log, summed=summed, domain=domain)


def trim_idle(log: PowerLog) -> PowerLog:
    """Drop the idle time before the first load and after the last."""
    whole, active = integrate.span_s(log.summed), integrate.active_span_s(log.summed)
    if active is None or active == whole:
        text = "Nothing was trimmed: the log shows no idle time before or after a load."
        return log.with_notices(Notice("nothing_trimmed", text))
    idle_w = sum(min(series.watts) for series in log.summed)
    return replace(
        log,
        series=tuple(integrate.cut(series, *active) for series in log.series),
        summed=tuple(integrate.cut(series, *active) for series in log.summed),
        trimmed=Trimmed(active[0] - whole[0], whole[1] - active[1], idle_w),
    )


def log_result(log: PowerLog) -> LogResult:
    """Integrate each series, and add those that make up the total."""
    keys = {(series.device, series.field) for series in log.summed}
    rows = [integrate.integrate(s, (s.device, s.field) in keys) for s in log.series]
    summed = [row for row in rows if row.in_total]
    start_s, end_s = integrate.span_s(log.summed)
    energy_j, wall_s = sum(row.energy_j for row in summed), end_s - start_s
    part = DomainEstimate(energy_j, energy_j, energy_j, "measured", log.tool)
    within = rails_within(log) if log.tool == "tegrastats" else boards_within(log)
    parts_j = sum(integrate.energy_j(integrate.cut(series, start_s, end_s)) for series in within)
    if readings.exceeds(parts_j, energy_j):
        part, energy_j = readings.at_least(part, Energy.exact(parts_j)), parts_j
        log = log.with_notices(readings.below_parts_notice(log.domain))
    if log.trimmed:
        static_j = min(log.trimmed.idle_w * wall_s, energy_j)
        part = replace(part, static_j=static_j, dynamic_j=energy_j - static_j)
    notices = [*log.notices, *_doubts(log, summed, wall_s)]
    basis = "timestamps" if log.dated else "none"
    return LogResult(
        **vars(total({log.domain: part}, inputs={"wall_s": wall_s}, notices=notices)),
        tool=log.tool,
        time_basis=f"interval_{log.interval_s * 1000:g}ms" if log.interval_s else basis,
        power_w=energy_j / wall_s if wall_s else sum(row.mean_power_w for row in summed),
        series=tuple(rows),
        trimmed=log.trimmed,
    )


def _require_known(keyword: str, wanted: Collection[str], known: Sequence[str]) -> None:
    if unknown := set(wanted) - set(known):
        raise bad_option(keyword, min(unknown), f"The log has {', '.join(dict.fromkeys(known))}.")


def _doubts(
    log: PowerLog, summed: Sequence[integrate.SeriesTotal], wall_s: float
) -> Iterator[Notice]:
    if not wall_s:
        text = "The log covers one instant, so it shows power but no energy. Log for longer."
        yield Notice("log_too_short", text)
    if (
        log.domain == "gpu"
        and (peak_w := max(r.max_power_w for r in summed)) > readings.RATED_GPU_W
    ):
        yield Notice(
            "power_unit_in_doubt",
            f"No one GPU draws {peak_w:,.0f} W. If the log is not a sum of several, it is likely "
            "in milliwatts, and the figure 1,000 times too high: put mW in the header.",
        )
    for row in summed:
        is_constant = row.min_power_w == row.max_power_w > 0
        if is_constant and readings.is_stuck(row.samples, row.duration_s):
            text = f"{row.device} reads {row.max_power_w:g} W throughout. Its sensor may be stuck."
            yield Notice("sensor_stuck", text)
    for row in summed:
        if wall_s - row.duration_s > max(0.05 * wall_s, 1):
            text = f"{row.device} has readings for only {row.duration_s:.4g} s of {wall_s:.4g} s."
            yield Notice("readings_partial", text)
    pauses = [integrate.bridged(series) for series in log.summed]
    if pause_s := max(seconds for seconds, _ in pauses):
        yield Notice(
            "log_pauses",
            f"The log pauses for {pause_s:,.0f} s, so {sum(j for _, j in pauses):,.0f} J of "
            "the total are interpolated. If it holds several runs, split it.",
        )
