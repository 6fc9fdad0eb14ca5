"""The machine's totals, in Prometheus's text format."""

from collections.abc import Iterator

from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from wattprint.service.monitor import Monitor

MEDIA_TYPE = "text/plain; version=0.0.4; charset=utf-8"
_COUNTERS = (
    ("energy_joules", "Energy of this machine. Domains do not overlap, so they add."),
    ("energy_low_joules", "The low end of the energy's 90% interval."),
    ("energy_high_joules", "The high end of the energy's 90% interval."),
    ("co2e_grams", "CO2e of that energy, with the building's overhead if it is known."),
)


def exposition(monitor: Monitor) -> bytes:
    return generate_latest(_MachineCollector(monitor))


class _MachineCollector(Collector):
    """The monitor's totals, brought up to date at each scrape."""

    def __init__(self, monitor: Monitor) -> None:
        self._monitor = monitor

    def collect(self) -> Iterator[Metric]:
        totals, context = self._monitor.advance(), self._monitor.context
        figures = {key: (*t.energy.joules, t.co2e_g) for key, t in sorted(totals.amounts.items())}
        for index, (name, meaning) in enumerate(_COUNTERS):
            family = CounterMetricFamily(f"wattprint_{name}", meaning, labels=("domain", "basis"))
            for labels, values in figures.items():
                family.add_metric(labels, values[index])
            yield family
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


def _gauge(name: str, meaning: str, value: float, **labels: str) -> Metric:
    family = GaugeMetricFamily(f"wattprint_{name}", meaning, labels=list(labels))
    family.add_metric(list(labels.values()), value)
    return family
