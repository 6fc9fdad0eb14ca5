import threading
import time
from contextlib import contextmanager
from datetime import datetime, timedelta, timezone
from pathlib import Path

import pytest

from tests.collector.calibrations import NAP, QUICK
from tests.support.commands import cli
from wattprint_collector.bundle.external_meter import ExternalPowerLog, read_power_log
from wattprint_collector.settings import MeterLog
from wattprint_core.errors import InputError
from wattprint_core.formats.envelope import read_bundle

START = datetime(2026, 2, 3, 14, 59, 57, 250_000).astimezone()
TIMES = [START + timedelta(seconds=second) for second in range(6)]
WATTS = [50.5, 60.5, 70.5, 80.5, 90.5, 100.5]
INDIA = timezone(timedelta(hours=5, minutes=30))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(text, **options):
    Path("w.csv").write_text(text)
    return read_power_log(MeterLog("w.csv", **options), START.timestamp())


def log_text(header, row):
    return "".join(f"{line}\n" for line in [header, *map(row, TIMES, WATTS)])


FORMS = {
    "unix": ("timestamp,watts", lambda t, w: f"{t.timestamp()},{w}"),
    "milliseconds": ("time_ms,Power (mW)", lambda t, w: f"{t.timestamp() * 1e3:.0f},{w * 1e3}"),
    "nanoseconds": ("ts\tkW", lambda t, w: f"{t.timestamp() * 1e9:.0f}\t{w / 1e3}"),
    "iso": ("power_w,time", lambda t, w: f"{w},{t.astimezone(INDIA).isoformat()}"),
    "zulu": ("Time,W", lambda t, w: f"{t.astimezone(timezone.utc):%Y-%m-%dT%H:%M:%S.%fZ},{w}"),
    "nvidia": ("timestamp, power.draw [W]", lambda t, w: f"{t:%Y/%m/%d %H:%M:%S.%f}, {w} W"),
    "american": ("Date,Time,Watts", lambda t, w: f"{t:%m/%d/%Y,%I:%M:%S.%f %p},{w}"),
    "german": ("Time;Power", lambda t, w: f"{t:%d.%m.%Y %H:%M:%S,%f};{str(w).replace('.', ',')}"),
    "date": ("time;watts", lambda t, w: f"{t:%a %b %d %H:%M:%S.%f %Z %Y};{w} W"),
    "no date": ("time,watts", lambda t, w: f"{t:%H:%M:%S.%f},{w}"),
    "more columns": (
        "Logger 3\nelapsed time,timestamp,Volts,Active Power,Power Factor,Apparent Power (VA)",
        lambda t, w: f"1,{t.isoformat()},230,{w},0.9,99",
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_logs_as_meters_write_them(form):
    log = read(log_text(*FORMS[form]))
    assert log.watts == pytest.approx(WATTS)
    assert log.times_s == pytest.approx([t.timestamp() for t in TIMES], abs=1e-3, rel=0)


def test_newest_first_blanks_zeros_and_a_half_written_line_change_nothing():
    header, *rows = log_text(*FORMS["unix"]).splitlines()
    rows = [*reversed(rows), "1770000000.5,", "1770000000.6,NaN", "1770000001.5,0", "-,0", "17700"]
    assert read("\n".join([header, *rows])) == read(log_text(*FORMS["unix"]))


def test_whole_second_stamps_are_spread_over_their_second():
    log = read("t,w\n1770000000,1\n1770000000,2\n1770000001,3\n", offset_s=10)
    assert log == ExternalPowerLog([1769999990.25, 1769999990.75, 1769999991.5], [1, 2, 3])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("time,watts\n0.5,40\n", "row 2.*'0.5'"),
        ("time,watts\n2026-02-03 14:59,40\n", "'2026-02-03 14:59'"),
        ("time,watts\n2026-02-03 14:59:57 ACWST,40\n", "ACWST"),
        ("time,watts\n1770000000,-40\n", "row 2.*-40 W"),
        ("time,watts\n1770000000,high\n", "row 2.*'high'"),
        ("time,volts\n1770000000,230\n", "(?s)time, volts.*meter_column"),
        ("time,psu1_w,psu2_w\n1770000000,1,2\n", "(?s)psu1_w, psu2_w.*meter_column"),
        ("sample,watts\n1,40\n", "(?s)sample, watts.*timestamp,watts"),
    ],
)
def test_a_log_that_cannot_be_joined_says_why(text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_a_log_with_no_rows_yet_is_empty():
    assert read("time,watts\n").interval_s is None


def test_a_column_can_be_named():
    assert read("time,psu1_w,Wall\n1770000000,1,2\n", column="wall").watts == [2]


def test_a_window_takes_only_the_samples_inside_it():
    log = ExternalPowerLog([9.5, 10.5, 11.5, 12.5, 13.5], [900, 10, 20, 30, 900])
    assert log.energy_j(10, 3) == pytest.approx(0.5 * 10 + 15 + 25 + 0.5 * 30)


def test_a_window_that_the_log_barely_covers_has_no_energy():
    log = ExternalPowerLog([*range(10), *range(18, 30)], [50] * 22)
    assert log.energy_j(0.5, 8) == pytest.approx(400)
    assert [log.energy_j(*window) for window in ((8, 12), (27, 9), (40, 5), (1.5, 1))] == [None] * 4


@contextmanager
def logger(path, ahead_s):
    """Write 55 W fifty times a second, filling in the samples that a busy machine delays."""
    stop = threading.Event()

    def write():
        with path.open("w", buffering=1) as file:
            file.write("timestamp,watts\n")
            due_s = time.time()
            while not stop.wait(0.02):
                while due_s < time.time():
                    file.write(f"{due_s + ahead_s},55\n")
                    due_s += 0.02

    thread = threading.Thread(target=write)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


@pytest.mark.heavy
def test_an_external_meter_is_joined_and_a_wrong_clock_loses_nothing(monkeypatch):
    monkeypatch.setenv("WATTPRINT_SYSFS", "no-meter-here")
    options = ("calibrate", "--meter-log", "w.csv", "--out", "b")
    with logger(Path("w.csv"), ahead_s=3600):
        done = cli("collector", *options, *QUICK, *NAP, "--counters", "none")
    assert done.status == 2
    assert "0 of 6" in done.err
    assert not Path("b").exists()

    result = cli("collector", *options, "--resume", "--meter-offset", "3600", "--json").json()
    assert result["warning_codes"][0] == "meter_ignores_load"
    assert Path("b.journal").exists()
    bundle = read_bundle(Path("b")).bundle
    assert (bundle.sensors.meter, len(bundle.runs)) == ("log", 6)
    for run in bundle.runs:
        assert run.energy_j == {"system": pytest.approx(55 * run.features["wall_s"], rel=1e-4)}
