"""Reading a file of `perf stat` output into a run's times, counts and energies."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from wattprint_core import readings
from wattprint_core.errors import InputError
from wattprint_core.files import MIB, read_text
from wattprint_core.machine import Counting
from wattprint_core.notice import Notice
from wattprint_sensors.logs.perf_stat import totals
from wattprint_sensors.logs.perf_stat.lines import CountLine, is_damaged, parser_for, seconds_line
from wattprint_sensors.logs.perf_stat.totals import MAIN_EVENTS, EventTotal

LIMIT_BYTES = 16 * MIB
LONGEST_LINE = 1000
"""The longest line that is taken for perf's. A longer one is the measured program's."""
WELL_COUNTED_PERCENT = 50

_ENERGY = {
    "power_energy_pkg": "package",
    "power_energy_ram": "dram",
    "power_energy_cores": "core",
    "power_core_energy_core": "core",
    "power_energy_gpu": "uncore",
    "power_energy_psys": "psys",
}
_CLOCKS = ("task_clock", "cpu_clock", "duration_time", "user_time", "system_time")
_WITHOUT_LEVELS = {*_CLOCKS, *_ENERGY}
_HEADER = re.compile(r"Performance counter stats for (?P<cpus>'(?:system wide'|CPU\(s\) ))?")
_SEVERAL_RUNS = (
    "it holds more than one run of perf stat. Save each run in its own file, "
    "or use `perf stat -r N` for their mean."
)
_COLOUR = re.compile(r"\x1b\[[\d;]*m|\ufeff")


@dataclass(frozen=True)
class PerfStat:
    """What perf measured of one run."""

    inputs: dict[str, float]
    """`wall_s`, `cpu_s` and events, by feature name. What was not counted is absent."""
    energy_j: dict[str, float]
    """The joules by domain. An energy counter always covers the whole machine."""
    counting: Counting | None
    """The privilege level of the instructions and cycles, if there are any."""
    system_wide: bool
    """Whether the counts are those of whole CPUs, and not of one job."""
    notices: tuple[Notice, ...] = ()


def read_perf_stat(path: Path) -> PerfStat:
    """Read text, -x or -j output. The measured program's own output may be mixed in."""
    text = _COLOUR.sub("", read_text(path, "the output of perf stat", LIMIT_BYTES))
    try:
        return _summarise(*_scan([line.strip() for line in text.splitlines()]))
    except InputError as error:
        raise InputError(f"Cannot use {path}: {error}") from None


def _scan(lines: Sequence[str]) -> tuple[list[CountLine], dict[str, float], bool | None]:
    """Return the counts, the footer's seconds, and whether a header names whole CPUs."""
    headers = [(n, found) for n, line in enumerate(lines) if (found := _HEADER.search(line))]
    if len(headers) > 1 or sum(line.startswith("# started on ") for line in lines) > 1:
        raise InputError(_SEVERAL_RUNS)
    start, header = headers[0] if headers else (-1, None)
    numbered = {
        number: line
        for number, line in enumerate(lines[start + 1 :], start + 2)
        if 0 < len(line) <= LONGEST_LINE
    }
    seconds: dict[str, float] = {}
    parse, counts = parser_for(numbered.values(), has_header=bool(header)), []
    for number, line in numbered.items():
        if footer := seconds_line(line):
            seconds.setdefault(*footer)
        elif seconds:
            continue  # whatever was printed after perf
        elif count := parse(line):
            counts.append(count)
        elif is_damaged(line):
            raise InputError(
                f"line {number} is not as perf prints it: {' '.join(line.split())[:80]!r}. "
                "Give perf's own file, whole and unedited."
            )
    return counts, seconds, bool(header["cpus"]) if header else None


def _summarise(
    lines: Sequence[CountLine], seconds: Mapping[str, float], header_per_cpu: bool | None
) -> PerfStat:
    counts = _one_run(lines)
    names = {totals.event_parts(count.event)[0] for count in counts}
    per_cpu = header_per_cpu
    if per_cpu is None:  # -x, -j and -I print no header
        hinted = "task_clock" not in names and not names.isdisjoint(["cpu_clock", *_ENERGY])
        per_cpu = hinted or any(count.cpus for count in counts)
    system_wide = per_cpu and not any(count.cgroup or count.thread for count in counts)
    found = totals.by_event(counts, per_cpu=per_cpu)
    apart = found.keys() & _WITHOUT_LEVELS
    whole = {name: next(iter(found.pop(name).values())).value for name in apart}
    counting, events = totals.at_widest_level(found)
    inputs = _times(whole, seconds, counts, system_wide)
    energy_j = {domain: whole[name] for name, domain in _ENERGY.items() if name in whole}
    if not (inputs or energy_j or (events and (counting or header_per_cpu is not None))):
        raise InputError(
            "it holds no time, energy, instructions or cycles from perf stat. perf prints to "
            "standard error: save it with `perf stat -o FILE -- COMMAND`. Leave out --metric-only, "
            "and with -x or -j add -e duration_time."
        )
    energy_j, unused = _believed(energy_j, inputs.get("wall_s"))
    notices = [*unused, *_notices(names, events, inputs, system_wide)]
    inputs |= {name: total.value for name, total in events.items() if name not in inputs}
    return PerfStat(inputs, energy_j, counting, system_wide, tuple(notices))


def _believed(
    read_j: Mapping[str, float], wall_s: float | None
) -> tuple[dict[str, float], list[Notice]]:
    """Return the energies that can be real, and a warning for each of the others."""
    problems = {}
    for name, joules in read_j.items():
        # Idle cores and graphics can read nothing, and so can any counter in a very short run.
        if not joules and name not in ("core", "uncore") and (wall_s or 1) > readings.WATCH_S:
            problems[name] = "meter_stalled", "its counter stood still"
        elif wall_s and not readings.is_plausible_total_w(joules / wall_s, name):
            problems[name] = "reading_implausible", f"no machine draws {joules / wall_s:,.0f} W"
    sound_j = {name: joules for name, joules in read_j.items() if name not in problems}
    for name in readings.exceeded_wholes(sound_j):
        problems[name] = "reading_implausible", "it is below that of the parts which it contains"
    notices = [
        Notice(code, f"perf's {name} energy of {read_j[name]:,.2f} J is not used: {reason}.")
        for name, (code, reason) in problems.items()
    ]
    return {name: joules for name, joules in read_j.items() if name not in problems}, notices


def _one_run(counts: Sequence[CountLine]) -> Sequence[CountLine]:
    """Return the counts of a single run, without the summary that follows intervals."""
    if intervals := [count for count in counts if count.time_s is not None]:
        counts = intervals
    if len(cgroups := {count.cgroup for count in counts} - {""}) > 1:
        raise InputError(f"it counts {len(cgroups)} cgroups. Run perf stat with -G for one only.")
    repeats = Counter((c.event, c.time_s, c.cpus, c.thread) for c in counts)
    restarted = any((a.time_s or 0) > (b.time_s or 0) for a, b in pairwise(counts))
    if restarted or min(repeats.values(), default=1) > 1:
        raise InputError(_SEVERAL_RUNS)
    return counts


def _times(
    clocks: Mapping[str, float],
    seconds: Mapping[str, float],
    counts: Sequence[CountLine],
    system_wide: bool,
) -> dict[str, float]:
    last_interval_s = counts[-1].time_s if counts else None
    wall_s = _first(seconds.get("time elapsed"), last_interval_s, clocks.get("duration_time"))
    cpu_s = _first(
        clocks.get("task_clock") or None,  # some kernels count it as zero
        _both(seconds, "user", "sys"),
        _both(clocks, "user_time", "system_time"),
        clocks.get("cpu_clock"),
    )
    # The clocks of whole CPUs run while they idle.
    times = {"wall_s": wall_s, "cpu_s": None if system_wide else cpu_s}
    return {name: value for name, value in times.items() if value is not None}


def _notices(
    names: set[str], events: Mapping[str, EventTotal], times: Mapping[str, float], system_wide: bool
) -> Iterable[Notice]:
    if missing := [name for name in MAIN_EVENTS if name in names and name not in events]:
        yield Notice(
            "counters_missing",
            f"perf could not count {' or '.join(missing)}, as in most virtual machines.",
        )
    for name in MAIN_EVENTS:
        if name in events and events[name].percent < WELL_COUNTED_PERCENT:
            yield Notice(
                "counters_multiplexed",
                f"perf counted {name} only {events[name].percent:.0f}% of the time and scaled "
                "it up. Ask for fewer events to make it exact.",
            )
    if "wall_s" not in times:
        yield Notice(
            "wall_time_missing",
            "perf's output gives no elapsed time. With -x or -j, add -e duration_time.",
        )
    if system_wide:
        yield Notice(
            "counts_system_wide",
            "perf counted whole CPUs, so the figure covers everything that ran on them.",
        )


def _first(*values: float | None) -> float | None:
    return next((value for value in values if value is not None), None)


def _both(values: Mapping[str, float], first: str, second: str) -> float | None:
    return values[first] + values[second] if first in values and second in values else None
