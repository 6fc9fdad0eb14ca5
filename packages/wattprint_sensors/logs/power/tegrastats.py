"""The reader for a Jetson's tegrastats, whose lines give each rail as `NAME current/average`."""

import re
from collections.abc import Collection, Iterable, Sequence

from wattprint_core.errors import InputError
from wattprint_core.notice import Notice
from wattprint_sensors.logs.power.samples import PowerLog, PowerSeries, Recorder

SAMPLE = re.compile(r"\bRAM\s+\d+/\d+\s?MB")
_RAIL = re.compile(
    r"(?<!\S)([A-Z]\w{0,40})\s+(\d{1,9})(?:mW)?/\d+(?:mW)?(?:/\d+(?:mW)?)?(?![^\s\"])"
)
_MONTH_FIRST = re.compile(r"^(\d\d)-(\d\d)-(\d{4})")
_WHOLE_MODULE = ("VDD_IN", "POM_5V_IN", "VIN")
_WITHIN = {"VDDQ_VDD2_1V8AO": "VIN_SYS_5V0"}
_NOT_RAILS = ("RAM", "SWAP", "IRAM", "NC")
"""Memory sizes, and channels that are not connected."""
_RAILS_SUMMED = Notice(
    "rails_summed",
    "No rail covers the whole module, so the total is the sum of the rails, "
    "and misses what they do not feed.",
)


def read_tegrastats(lines: Iterable[str], recorder: Recorder) -> PowerLog:
    """Read each rail's milliwatts. The total is the module's input, or else the rails' sum."""
    for number, line in enumerate(lines, 1):
        if not (start := SAMPLE.search(line)):
            continue
        stamp = _MONTH_FIRST.sub(r"\3-\1-\2", line[: start.start()].strip(' \t[]:,"')) or None
        for rail, milliwatts in dict(_RAIL.findall(line, start.end())).items():
            if rail not in _NOT_RAILS:
                recorder.add(
                    number, rail, stamp, [("current", int(milliwatts) / 1000, "module", None)]
                )
    series = recorder.series()
    if whole := [rail for rail in series if rail.device in _WHOLE_MODULE]:
        return recorder.log("tegrastats", "module", whole[:1])
    return recorder.log("tegrastats", "module", _apart(series)).with_notices(_RAILS_SUMMED)


def rails_within(log: PowerLog) -> list[PowerSeries]:
    """Return the rails that the total feeds and that do not feed each other."""
    summed = {rail.device for rail in log.summed}
    if summed.isdisjoint(_WHOLE_MODULE):
        return [rail for rail in log.series if _WITHIN.get(rail.device) in summed]
    return _apart([rail for rail in log.series if rail.device not in _WHOLE_MODULE])


def _apart(rails: Sequence[PowerSeries]) -> list[PowerSeries]:
    names = {rail.device for rail in rails}
    return [rail for rail in rails if _WITHIN.get(rail.device) not in names]


def refuse_overlap(rails: Collection[str]) -> None:
    """Refuse to add rails of which one feeds another."""
    for inner in rails:
        for outer in (*_WHOLE_MODULE, _WITHIN.get(inner)):
            if outer in rails and outer != inner:
                problem = f"{outer} contains {inner}. Give only one of them."
                raise InputError(problem, fields=("device",))
