"""Separate runs that shared a host: counting its idle power, and each of its meters, once.

Each run is right to log the idle power of the CPUs that it may use, and all that its GPUs drew.
Only a sum of runs that had the same hardware at the same time is too high.
"""

from collections.abc import Sequence
from functools import lru_cache
from math import fsum

from msgspec import structs

from wattprint.runlog.entry import DomainFigure, LogEntry
from wattprint.runlog.host_runs import HostRun, sharing_a_host
from wattprint.runlog.overlap import CountedRun
from wattprint.runlog.shared_idle import count_idle_once
from wattprint.runlog.shared_meters import count_meters_once
from wattprint_core.caveats import caveat_codes
from wattprint_core.energy import Energy

_ROUNDING = 1e-6
_NOTABLE = 0.01
"""A run that loses more than this part of its energy gets the caveat `overlap_removed`."""


def count_hosts_once(counted: Sequence[CountedRun]) -> list[CountedRun]:
    """Take off each run what it and the runs beside it logged beyond their host's energy."""
    reduced = list(counted)
    for runs in sharing_a_host(counted):
        count_idle_once(runs)
        count_meters_once(runs)
        _follow_the_gpus(runs)
        _keep_the_largest(runs)
        for run in runs:
            reduced[run.place] = _reduced_entry(run), counted[run.place][1]
    return reduced


def _follow_the_gpus(runs: Sequence[HostRun]) -> None:
    """Take off each host what it drew for the GPU energy that was taken off."""
    for run in runs:
        if per_gpu_j := run.entry.host_per_gpu_j:
            run.kept_j["host"] -= per_gpu_j * (run.logged_j["gpu"] - run.kept_j["gpu"])


def _keep_the_largest(runs: Sequence[HostRun]) -> None:
    """Give back enough that the runs together have at least what any one of them logged.

    They can have less if their profiles or boundaries disagree on the machine's idle power.
    """
    logged_j = [sum(run.logged_j.values()) for run in runs]
    kept_j = fsum([sum(run.kept_j.values()) for run in runs])
    if (missing_j := max(logged_j) - kept_j) > _ROUNDING * max(logged_j):
        back = missing_j / (fsum(logged_j) - kept_j)
        for run in runs:
            run.idle_kept += back * (1 - run.idle_kept)
            for name, joules in run.logged_j.items():
                run.kept_j[name] += back * (joules - run.kept_j[name])


def _reduced_entry(run: HostRun) -> LogEntry:
    """Give an entry the joules that count. Carbon follows them, and embodied follows idle."""
    entry = run.entry
    kept_j = {name: max(joules, 0.0) / run.fraction for name, joules in run.kept_j.items()}
    removed_j = sum([figure.energy_j for figure in entry.figures]) - sum(kept_j.values())
    if removed_j <= _ROUNDING * entry.energy.energy_j:
        return entry
    figures = tuple([_resized(run, name, energy_j) for name, energy_j in kept_j.items()])
    is_notable = removed_j > _NOTABLE * entry.energy.energy_j
    return structs.replace(
        entry.with_energy(Energy.sum(figures), run.idle_kept),
        figures=figures,
        overlap_j=removed_j,
        caveats=_with_overlap_removed(entry.caveats) if is_notable else entry.caveats,
    )


@lru_cache(maxsize=64)
def _with_overlap_removed(caveats: tuple[str, ...]) -> tuple[str, ...]:
    return caveat_codes((*caveats, "overlap_removed"))


def _resized(run: HostRun, domain: str, energy_j: float) -> DomainFigure:
    figure = run.figures[domain]
    factor = energy_j / figure.energy_j if figure.energy_j else 1.0
    idle_j = min(figure.idle_j * run.idle_kept, energy_j)
    margin_j = (figure.high_j * factor - energy_j) * run.margin_kept.get(domain, 1.0)
    return DomainFigure(energy_j, figure.low_j * factor, energy_j + margin_j, idle_j)
