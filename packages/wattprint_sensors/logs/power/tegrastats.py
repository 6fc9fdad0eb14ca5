"""tegrastats: one line a sample, with each rail as `NAME current/average` in milliwatts."""

import re
from collections.abc import Collection, Iterable

from wattprint_core.errors import InputError
from wattprint_core.notice import Notice
from wattprint_sensors.logs.power.samples import PowerLog, Recorder

SAMPLE = re.compile(r"\bRAM\s+\d+/\d+\s?MB")
_RAIL = re.compile(
    r"(?<!\S)([A-Z]\w{0,40})\s+(\d{1,9})(?:mW)?/\d+(?:mW)?(?:/\d+(?:mW)?)?(?![^\s\"])"
)
_MONTH_FIRST = re.compile(r"^(\d\d)-(\d\d)-(\d{4})")
_WHOLE_MODULE = ("VDD_IN", "POM_5V_IN", "VIN")
_WITHIN = {"VDDQ_VDD2_1V8AO": "VIN_SYS_5V0"}
_NOT_RAILS = ("RAM", "SWAP", "IRAM", "NC")
"""Memory sizes, and channels that are not connected."""


def read_tegrastats(lines: Iterable[str], recorder: Recorder) -> PowerLog:
    for number, line in enumerate(lines, 1):
        if not (start := SAMPLE.search(line)):
            continue
        stamp = _MONTH_FIRST.sub(r"\3-\1-\2", line[: start.start()].strip(' \t[]:,"')) or None
        for rail, milliwatts in dict(_RAIL.findall(line, start.end())).items():
            if rail not in _NOT_RAILS:
                recorder.add(number, rail, stamp, {"current": int(milliwatts) / 1000})
    series, notices = recorder.series(), recorder.notices()
    summed = [rail for rail in series if rail.device in _WHOLE_MODULE][:1]
    if not summed:
        names = {rail.device for rail in series}
        summed = [rail for rail in series if _WITHIN.get(rail.device) not in names]
        notices.append(
            Notice(
                "rails_summed",
                "No rail covers the whole module, so the total is the sum of the rails, "
                "and misses what they do not feed.",
            )
        )
    return PowerLog("tegrastats", "module", series, tuple(summed), recorder.dated, tuple(notices))


def refuse_overlap(rails: Collection[str]) -> None:
    for inner in rails:
        for outer in (*_WHOLE_MODULE, _WITHIN.get(inner)):
            if outer in rails and outer != inner:
                raise InputError(f"{outer} contains {inner}. Give only one of them.")
