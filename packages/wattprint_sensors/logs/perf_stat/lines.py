"""Parsing each line that `perf stat` prints, as text, with -x or with -j, in any locale.

Its JSON is read with patterns too, since perf writes lines that no JSON parser accepts: decimal
commas, `-nan`, and objects that are never closed.
"""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import lru_cache

from wattprint_core.parsing.numbers import parse_candidates

WHOLE_UNITS = ("", "ns")

_UNCOUNTED = r"<not (?:counted|supported)>"
_EVENT = r"[A-Za-z_][\w.:-]*(?:/[^/\s]*/\w*)?"
_TIME = r"\d+[.,]\d{9}"
_GROUP_OF_CPUS = r"(?:S\d+(?:-[A-Z]+\d+)*|N\d+)"
_UNIT = r"msec|ns|Joules|[KMG]i?B|Bytes|Watts|C|MHz"
_TEXT = re.compile(
    rf"(?:(?P<time>{_TIME})\s+)?"
    rf"(?:(?P<cpus>CPU\d+|{_GROUP_OF_CPUS}\s+\d+)\s+|(?P<thread>\S.{{0,15}}-\d+)\s+)?"
    rf"(?P<value>{_UNCOUNTED}|\d+(?:[.,'\u2019]\d+|\s\d{{3}}(?!\d))*)\s+"
    rf"(?:(?P<unit>{_UNIT})\s+)?(?P<event>{_EVENT})(?:\s+\((?P<old_unit>msec)\))?"
    r"(?:\s+\[(?P<pmu>[A-Za-z]\w*)\])?(?:\s+(?P<cgroup>[\w/][\w/.@:\\-]*))?\s*(?P<rest>[#(\[].*)?"
)
_TEXT_PERCENT = re.compile(r"[(\[]\s*(\d+[.,]\d+)%[)\]]")
_SECONDS = re.compile(
    r"(?P<value>\d+(?:[.,]\d+)?)\s+(?:\+-\s+\S+\s+)?seconds\s+(?P<kind>time elapsed|user|sys)\b"
)
_SEPARATOR = re.compile(rf"([^\w.<>])(?:{_UNIT})?\1[A-Za-z]")
_JSON_PAIR = re.compile(r'"([\w-]+)"\s*:\s*(?:"([^"]*)"|(\d+(?:[.,]\d+)?))')
_CLOCK = re.compile(r"\b(?:(?:task|cpu)-clock|(?:duration|user|system)_time)\b")
_OLD_MILLISECONDS = re.compile(r"\d{1,5}[.,]0{6}")
_ADDITIONS = re.compile('["\xa0]| [,;|]|[,;|] ')
_QUOTED_COUNT = re.compile(r'"([1-9]\d{0,2}(?:,\d{3})+)"')
_PADDING = re.compile(r" {0,8}([,;|]) *")
_NEEDED_EVENT = r"(?:\w+/)?(?:instructions|(?:cpu-)?cycles|task-clock|energy-pkg)(?:[:/][\w/]*)?"
_NEEDED = re.compile(
    rf"([,;|\t])(?:{_UNIT})?\1{_NEEDED_EVENT}(?:\1|$)|\S\s{{2,}}{_NEEDED_EVENT}\s*$"
    rf"|msec task-clock|event ?: ?{_NEEDED_EVENT}(?:,|$)"
)
_DECIMAL = re.compile(r"\d+(?:[.,]\d+)?")
_JSON_CPUS = ("cpu", "core", "cache", "cluster", "die", "socket", "node")


@dataclass(frozen=True)
class CountLine:
    """One event's count, as one line gives it."""

    event: str
    """The name as perf spells it: "cpu_core/cycles/u"."""
    value: float | None
    """The count, or None if it was not counted."""
    unit: str
    percent: float
    """How much of the time it was being counted."""
    time_s: float | None = None
    """The end of its interval, with -I."""
    cpus: str = ""
    """Which CPUs it covers, with -A, --per-core and the like."""
    thread: str = ""
    cgroup: str = ""


def parser_for(lines: Collection[str], has_header: bool) -> Callable[[str], CountLine | None]:
    """Return the parser of the form that the counts are in. Only the text form has a header."""
    others = () if has_header else (_json_count, _separated_count)
    return next((parse for parse in others if any(map(parse, lines))), _text_count)


def seconds_line(line: str) -> tuple[str, float] | None:
    """Parse a line of the text footer: "time elapsed", "user" or "sys", and its seconds."""
    match = _SECONDS.match(line)
    return (match["kind"], _decimal(match["value"])) if match else None


def _text_count(line: str) -> CountLine | None:
    match = _TEXT.fullmatch(line)
    if not match:
        return None
    fields = match.groupdict("")
    fields["unit"] += fields["old_unit"]
    if fields["pmu"]:
        fields["event"] = f"{fields['pmu']}/{fields['event']}/"
    percent = _TEXT_PERCENT.search(fields["rest"])
    return _count({**fields, "percent": percent[1] if percent else ""})


def _separated_count(line: str) -> CountLine | None:
    """Parse a line of -x, whatever its separator."""
    line = _unquoted(line)
    separator = _SEPARATOR.search(line)
    match = _separated(separator[1]).match(line) if separator else None
    return _count(match.groupdict("")) if match else None


def _json_count(line: str) -> CountLine | None:
    pairs = {key: text or number for key, text, number in _JSON_PAIR.findall(line)}
    if "event" not in pairs or "counter-value" not in pairs:
        return None
    return _count(
        {
            **pairs,
            "value": pairs["counter-value"],
            "percent": pairs.get("pcnt-running", ""),
            "time": pairs.get("interval", ""),
            "cpus": next((f"{key} {pairs[key]}" for key in _JSON_CPUS if key in pairs), ""),
        }
    )


def is_damaged(line: str) -> bool:
    """Whether a line that gave no count stands where perf puts one that an estimate needs."""
    return bool(_NEEDED.search(_unquoted(line).partition("#")[0]))


def _unquoted(line: str) -> str:
    """Undo what a spreadsheet adds to a line of -x: quotes, grouped digits and padding."""
    if not _ADDITIONS.search(line):
        return line
    line = _QUOTED_COUNT.sub(lambda match: re.sub(r"\D", "", match[1]), line).replace('"', "")
    return _PADDING.sub(r"\1", line.replace("\xa0", " "))


@lru_cache(maxsize=16)
def _separated(separator: str) -> re.Pattern[str]:
    s = re.escape(separator)
    return re.compile(
        rf"(?:summary{s}|(?P<time>\d+\.\d+|{_TIME}){s}(?=[^{s}]+{s}))??"
        rf"(?:(?P<cpus>CPU\d+|{_GROUP_OF_CPUS}{s}\d+){s}|(?P<thread>[^{s}]{{1,16}}-\d+){s})?"
        rf"(?P<value>{_UNCOUNTED}|\d+(?:[.,]\d+)?){s}(?P<unit>{_UNIT})?{s}(?P<event>{_EVENT}){s}"
        rf"(?:(?P<cgroup>[A-Za-z/][^{s}]*)?{s})?(?:[\d.,]+%{s})?"
        rf"\d+(?:\.0+)?{s}(?P<percent>\d{{1,3}}(?:\.\d+|,\d\d)?)(?:{s}|$)"
    )


def _count(fields: dict[str, str]) -> CountLine | None:
    text, unit, event = fields["value"], fields.get("unit", ""), fields["event"]
    value = _value(text, unit)
    if value is None and not re.fullmatch(_UNCOUNTED, text):
        return None
    if value and not unit and _CLOCK.search(event):  # old versions mean milliseconds, new ones not
        unit = "msec" if value % 1 or _OLD_MILLISECONDS.fullmatch(text) else "ns"
    return CountLine(
        event=event,
        value=value,
        unit=unit,
        percent=_decimal(fields["percent"]) if _DECIMAL.fullmatch(fields["percent"]) else 100.0,
        time_s=_decimal(fields["time"]) if _DECIMAL.fullmatch(fields["time"]) else None,
        cpus=fields["cpus"],
        thread=fields.get("thread", ""),
        cgroup=fields.get("cgroup", ""),
    )


def _value(text: str, unit: str) -> float | None:
    """Parse a count. 2.036 is a grouped one, since perf never gives a fraction three digits."""
    if text.isdecimal() and len(text) < 30:
        return float(text)
    found = parse_candidates(text).values()
    return max(found, default=None) if unit in WHOLE_UNITS else min(found, default=None)


def _decimal(text: str) -> float:
    return float(text.replace(",", "."))
