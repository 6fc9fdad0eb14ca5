"""The machine's totals, in Prometheus's text format."""

from collections.abc import Iterator

from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from wattprint.service.monitor import MachineTotals, Monitor
from wattprint.service.workloads import WorkloadTotals
from wattprint.tracking.attribution import as_reported
from wattprint.tracking.context import TrackingContext
from wattprint_core.caveats import CAVEATS, caveat_codes, interval_name
from wattprint_core.estimate import total
from wattprint_core.notice import Notice

MEDIA_TYPE = "text/plain; version=0.0.4; charset=utf-8"
_COUNTERS = (
    ("energy_joules", "Energy of this machine. Domains do not overlap, so they add."),
    ("energy_low_joules", "The low end of the energy's {interval}."),
    ("energy_high_joules", "The high end of the energy's {interval}."),
    ("co2e_grams", "CO2e of that energy, with the building's overhead if it is known."),
)
_ABOUT_ONE_JOB = {"machine_shared", "gpu_shared", "gpu_sharing_unknown", "gpu_unused"}
"""These doubt whose joules a meter read, which does not matter for the whole machine."""


def exposition(monitor: Monitor) -> bytes:
    return generate_latest(_MachineCollector(monitor))


class _MachineCollector(Collector):
    """The monitor's totals, brought up to date at each scrape."""

    def __init__(self, monitor: Monitor) -> None:
        self._monitor = monitor

    def collect(self) -> Iterator[Metric]:
        totals, context = self._monitor.advance(), self._monitor.context
        figures = {key: amount.figures for key, amount in sorted(totals.amounts.items())}
        notices = _notices(context, totals)
        assumed = _is_assumed(context, totals, notices)
        for index, (name, template) in enumerate(_COUNTERS):
            meaning = template.format(interval=interval_name(assumed))
            family = CounterMetricFamily(f"wattprint_{name}", meaning, labels=("domain", "basis"))
            for labels, values in figures.items():
                family.add_metric(labels, values[index])
            yield family
        meaning = "1 if any part of the energy's interval is assumed, and not tested."
        yield _gauge("interval_assumed", meaning, assumed)
        if codes := caveat_codes(notice.code for notice in notices):
            meaning = " ".join(CAVEATS[code].text for code in codes)
            caveats = GaugeMetricFamily("wattprint_caveat_info", meaning, labels=["code"])
            for code in codes:
                caveats.add_metric([code], 1)
            yield caveats
        if totals.embodied_g is not None:
            meaning = "This machine's share of its host's manufacture, by time."
            yield CounterMetricFamily("wattprint_embodied_co2e_grams", meaning, totals.embodied_g)
        meaning = "Readings that failed. The next one that works makes up for them."
        yield CounterMetricFamily("wattprint_sampling_failures", meaning, totals.failures)
        if totals.share is not None:
            meaning = "The part of its host that this machine is charged for."
            yield _gauge("host_share_ratio", meaning, totals.share)
        if grid := totals.intensity:
            yield _gauge(
                "grid_co2e_grams_per_kwh",
                "The grid's intensity in the last interval.",
                grid.g_per_kwh,
                region=grid.region,
                source=grid.source,
                scope=grid.scope,
                method=grid.method,
            )
        yield _gauge(
            "machine_info",
            "The CPU, and the profile or prior that stands in where no meter reads.",
            1,
            cpu_model=context.machine.cpu_model or "",
            profile=context.match.profile.name,
        )
        if totals.workloads:
            yield from _workload_metrics(totals.workloads)


def _workload_metrics(workloads: WorkloadTotals) -> Iterator[Metric]:
    samples = []
    for workload, amounts in workloads.series():
        labels = {name: value for name, value in workload._asdict().items() if value}
        for (domain, basis), amount in amounts.items():
            samples.append(({**labels, "domain": domain, "basis": basis}, amount.figures))
    for index, (name, _) in enumerate(_COUNTERS):
        meaning = f"wattprint_{name}_total, divided among the workloads, the rest and idle."
        family = CounterMetricFamily(f"wattprint_workload_{name}", meaning)
        for labels, figures in samples:
            family.add_sample(f"{family.name}_total", labels, figures[index])
        yield family
    meaning = "Running workloads that have no series, because of the limit. They are in the rest."
    yield _gauge("workloads_over_limit", meaning, workloads.over_limit)


def _notices(context: TrackingContext, totals: MachineTotals) -> list[Notice]:
    """Return the warnings of a job that had run on the whole machine since the start."""
    notices = list(context.notices)
    if so_far := totals.so_far:
        if any(basis != "measured" for _, basis in totals.amounts):
            notices += so_far.match.notices
        notices += so_far.notices.values()
        notices += context.meters.findings(so_far)[1] if context.meters else []
    return [notice for notice in notices if notice.code not in _ABOUT_ONE_JOB]


def _is_assumed(context: TrackingContext, totals: MachineTotals, notices: list[Notice]) -> bool:
    """Judge the counters, whose bounds may differ from those that a job would be given."""
    if totals.so_far is None:
        return False
    domains = {
        name: part.with_energy(totals.amounts[name, part.basis])
        for name, part in as_reported(context, totals.so_far).domains.items()
        if (name, part.basis) in totals.amounts
    }
    return bool(domains) and total(domains, inputs={}, notices=notices).interval_assumed


def _gauge(name: str, meaning: str, value: float, **labels: str) -> Metric:
    family = GaugeMetricFamily(f"wattprint_{name}", meaning, labels=list(labels))
    family.add_metric(list(labels.values()), value)
    return family
