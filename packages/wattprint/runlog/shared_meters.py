"""Keeping separate runs that read the same meter within what it read in all."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from math import fsum

from wattprint.runlog.claims import excess_s
from wattprint.runlog.entry import WholeReading
from wattprint.runlog.host_runs import HostRun
from wattprint.runlog.meter_total import MeterWindow, read_in_all_j
from wattprint.runlog.stretches import side_by_side

_ROUNDING = 1e-6
Readings = Mapping[HostRun, WholeReading]


def count_meters_once(runs: Sequence[HostRun]) -> None:
    for readings in _by_meter(runs):
        _limit_to_meter(readings)


def _by_meter(runs: Sequence[HostRun]) -> Iterator[Readings]:
    """Group the readings of runs that overlap, and that have a domain or a board in common."""
    read = [(run, reading) for run in runs for reading in run.entry.readings]
    if len(read) < 2:
        return
    meter_of = _meter_numbers([reading.devices for _, reading in read])
    meters: dict[int, dict[HostRun, WholeReading]] = defaultdict(dict)
    for run, reading in read:
        meters[meter_of[reading.devices]][run] = reading
    for readings in meters.values():
        for group in side_by_side(readings):
            yield {run: readings[run] for run in group}


def _meter_numbers(sets: Sequence[frozenset[str]]) -> dict[frozenset[str], int]:
    """Give sets of devices one number if they have a device in common, even through others."""
    holders: dict[str, list[frozenset[str]]] = defaultdict(list)
    distinct = set(sets)
    for devices in distinct:
        for device in devices:
            holders[device].append(devices)
    numbers = {}
    for number, devices in enumerate(distinct):
        linked = [devices]
        while linked:
            if (found := linked.pop()) not in numbers:
                numbers[found] = number
                for device in found:
                    linked += holders.pop(device, ())
    return numbers


def _limit_to_meter(readings: Readings) -> None:
    """Take off what the runs were given beyond what their meter read while any of them ran."""
    read_j = read_in_all_j(MeterWindow(*run.window, reading) for run, reading in readings.items())
    given_j = _given_j(readings)
    # The excess is of the time in which they overlapped. What that cannot yield comes off all.
    for by_overlap in (True, False):
        if (excess_j := fsum(given_j) - read_j) <= _ROUNDING * read_j:
            break
        weights = _overlap_weights(readings, given_j) if by_overlap else given_j
        if whole := fsum(weights):
            for run, weight, own_j in zip(readings, weights, given_j, strict=True):
                kept = max(1 - excess_j * weight / whole / (own_j or 1.0), 0.0)
                for name in readings[run].domains:
                    run.kept_j[name] *= kept
            given_j = _given_j(readings)
    _limit_upper_bounds(readings, max(read_j - fsum(given_j), 0.0))


def _given_j(readings: Readings) -> list[float]:
    return [sum(map(run.kept_j.__getitem__, read.domains)) for run, read in readings.items()]


def _overlap_weights(readings: Readings, given_j: Sequence[float]) -> list[float]:
    """Weigh each run by its part of the reading, and the time that it would lose to the others."""
    shared_s = excess_s([(run.spans, 1.0) for run in readings])
    return [
        seconds * own_j / (reading.energy_j or 1.0)
        for seconds, own_j, reading in zip(shared_s, given_j, readings.values(), strict=True)
    ]


def _limit_upper_bounds(readings: Readings, spare_j: float) -> None:
    """Keep the sum of the upper bounds within the reading, where they only doubt its division."""
    margins_j = {
        (run, name): run.kept_j[name] * (figure.high_j / (figure.energy_j or 1.0) - 1)
        for run, reading in readings.items()
        for name, figure in run.figures.items()
        # A GPU's lag, and a killed job's last moments, are energy that the reading lacks.
        if name in reading.domains and name != "gpu" and run.entry.status != "terminated"
    }
    if (margin_j := fsum(margins_j.values())) > spare_j:
        for run, name in margins_j:
            run.margin_kept[name] = spare_j / margin_j
