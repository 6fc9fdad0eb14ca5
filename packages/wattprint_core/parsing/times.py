"""Times and durations as people write them. Inside wattprint a time is Unix seconds."""

import re
from datetime import date, datetime, time, timedelta, timezone, tzinfo

from wattprint_core.errors import InputError
from wattprint_core.option_names import option

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_CLOCK = (
    r"(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d+)?))?\s*(?P<half>[ap]m)?"
    r"\s*(?P<utc>z|utc|gmt)?(?:(?P<sign>[+-])(?P<hours>\d\d):?(?P<minutes>\d\d)?)?"
)
_DATE = r"(?P<a>\d{1,4}|[a-z]{3,9})[-/. ]+(?P<b>\d\d?|[a-z]{3,9})[-/., ]+(?P<c>\d{1,4})"
_STAMP = rf"{_DATE}(?:(?:t|,?\s+){_CLOCK})?"


def find_zone(name: str) -> tzinfo:
    if name.upper() in ("UTC", "Z", "GMT"):
        return timezone.utc
    import zoneinfo

    try:
        return zoneinfo.ZoneInfo(name)
    except (zoneinfo.ZoneInfoNotFoundError, ValueError, OSError):
        for known in zoneinfo.available_timezones():
            if known.lower() == name.lower():
                return zoneinfo.ZoneInfo(known)
    raise InputError(
        f"No time zone is named {name!r}. Give one like UTC or Europe/Berlin. "
        "Where the system has no zones, as on Windows, run: pip install tzdata"
    )


def read_stamp(text: str, *, day_first: bool | None = None) -> datetime | None:
    """None if it is no time, or needs a `day_first` to say what 01/02/2024 is."""
    if re.fullmatch(r"[1-3][0-9]{9}([0-9]{3}|\.[0-9]+)?", text):
        unix = float(text)
        return datetime.fromtimestamp(unix / 1000 if unix > 1e11 else unix, timezone.utc)
    parts = re.fullmatch(_STAMP, " ".join(text.lower().split()), re.ASCII)
    try:
        return _at(_date(parts["a"], parts["b"], parts["c"], day_first), parts) if parts else None
    except ValueError:
        return None


def instants(stamp: datetime, zone: tzinfo | None) -> list[float]:
    """None where the clocks skipped it and two where they repeated it. No zone means local time."""
    if stamp.tzinfo:
        return [stamp.timestamp()]
    both = {stamp.replace(tzinfo=zone, fold=fold).timestamp() for fold in (0, 1)}
    return sorted(t for t in both if datetime.fromtimestamp(t, zone).replace(tzinfo=None) == stamp)


def parse_time(
    value: str | datetime, keyword: str, zone: tzinfo | None, after_s: float | None = None
) -> float:
    """A date and time. With `after_s`, also a time of day, which means the next one."""
    stamp = value if isinstance(value, datetime) else read_stamp(str(value).strip())
    clock = re.fullmatch(_CLOCK, str(value).strip().lower(), re.ASCII)
    if clock and after_s is not None:
        stamp = _next(clock, zone, after_s)
    if stamp is None:
        raise InputError(
            f"{option(keyword)} is {value!r}, which is not a time. "
            "Write it like 2026-03-29T08:00, or with an offset: 2026-03-29T08:00+02:00."
        )
    found = instants(stamp, zone)
    if len(found) != 1:
        raise InputError(
            f"{option(keyword)} is {value}, which the clock change "
            f"{'repeats' if found else 'skips'}. Add the offset from UTC, as in "
            "2026-10-25T02:30+01:00."
        )
    return found[0]


def utc_text(unix_s: float) -> str:
    return datetime.fromtimestamp(round(unix_s), timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ")


def clock_text(unix_s: float, zone: tzinfo | None = timezone.utc) -> str:
    """For people. No zone means local time."""
    moment = datetime.fromtimestamp(unix_s, timezone.utc).astimezone(zone)
    return moment.strftime("%Y-%m-%d %H:%M %Z")


def duration_text(seconds: float) -> str:
    if seconds < 59.5:
        return f"{seconds:.2g} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    return " ".join(f"{n:,} {unit}" for n, unit in ((hours, "h"), (minutes, "min")) if n)


def _date(a: str, b: str, c: str, day_first: bool | None) -> date:
    if len(a) == 4 and a.isdecimal():
        year, month, day = a, b, c
    elif a.isalpha() or b.isalpha() or day_first is not None:
        swap = b.isalpha() or (day_first and not a.isalpha())
        year, month, day = (c, b, a) if swap else (c, a, b)
    else:
        raise ValueError("the day and month could be either way round")
    full_year = int(year) + 2000 * (len(year) == 2)
    if not 1971 <= full_year <= 2200:
        raise ValueError("the year is out of range")
    return date(
        full_year, _MONTHS.index(month[:3]) + 1 if month.isalpha() else int(month), int(day)
    )


def _at(day: date, clock: re.Match[str]) -> datetime:
    hour, minute = int(clock["hour"] or 0), int(clock["minute"] or 0)
    second = float((clock["second"] or "0").replace(",", "."))
    if (hour, minute) > ((12, 59) if clock["half"] else (24, 0)) or max(minute, second) >= 60:
        raise ValueError("no such time of day")
    if clock["half"]:
        hour = hour % 12 + 12 * (clock["half"] == "pm")
    zone = timezone.utc if clock["utc"] else None
    if clock["sign"]:
        offset = timedelta(hours=int(clock["hours"]), minutes=int(clock["minutes"] or 0))
        zone = timezone(-offset if clock["sign"] == "-" else offset)
    return datetime.combine(day, time(), zone) + timedelta(
        hours=hour, minutes=minute, seconds=second
    )


def _next(clock: re.Match[str], zone: tzinfo | None, after_s: float) -> datetime | None:
    today = datetime.fromtimestamp(after_s, zone).date()
    try:
        stamps = [_at(today + timedelta(days), clock) for days in (-1, 0, 1, 2)]
    except ValueError:
        return None
    return next(s for s in stamps if s.replace(tzinfo=s.tzinfo or zone).timestamp() > after_s)
