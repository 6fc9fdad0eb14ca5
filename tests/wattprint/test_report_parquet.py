"""`estimate report --format parquet`."""

import io
import subprocess
import sys
from collections import Counter
from datetime import datetime, timezone

import pyarrow.parquet as pq
import pytest

from tests.support.fleet_log import SIZES, write_fleet_log
from tests.support.logged import NOON, result
from tests.support.reports import counting, data, groups, inside, log, report, rows, step
from wattprint_core.formats.tracked_result import DistributedJob


def parquet(folder, *arguments):
    done = report(*arguments, "--output", folder / "runs.parquet")
    assert done.status == 0, done.err
    return pq.read_table(folder / "runs.parquet").to_pylist()


def test_rows_simply_sum_to_the_reports_totals(tmp_path):
    path = tmp_path / "fleet.jsonl"
    count, logged_j = write_fleet_log(path, 200, dict.fromkeys(SIZES, 1))
    found, total = parquet(tmp_path, path), data(path)
    assert len(found) == count
    assert total["energy_j"] < 0.99 * logged_j
    for name in ("energy_j", "low_j", "high_j", "co2e_g", "wall_s"):
        assert sum(row[name] for row in found) == pytest.approx(total[name])
    summed = Counter()
    for row in found:
        summed[f"{row['month']}|{dict(row['tags'])['team']}"] += row["energy_j"]
    assert summed == pytest.approx(groups(path, "--by", "month,tag:team"))


def test_a_row_has_typed_fields_and_text_as_it_was_logged(tmp_path):
    outer = result("=1+1", 100, tags={"team": "Zoë"}, co2e_g=None, intensity=None)
    log(outer, counting(inside(outer, "fit", 30, 2, 5), token=64))
    first, second = parquet(tmp_path)
    assert (first["label"], first["energy_j"], first["co2e_g"]) == ("=1+1", pytest.approx(70), None)
    assert first["started"] == datetime.fromtimestamp(NOON, timezone.utc)
    assert (second["tags"], second["counts"]) == ([("team", "Zoë")], [("token", 64)])


def test_grouped_rows_are_those_of_the_csv(tmp_path):
    log(counting(result("a", steps=(step("load", 40),)), token=5), result("b", start=60))
    found, expected = parquet(tmp_path, "--by", "label,step"), rows("--by", "label,step")
    assert [list(row) for row in found] == [list(row) for row in expected]
    figures = [(row["step"], row["energy_j"], row["runs"]) for row in found]
    assert figures == [("load", 40, 1), ("", 60, 1), ("", 100, 1)]


def test_it_can_be_piped():
    log(result())
    command = [sys.executable, "-m", "wattprint", "report", "--format", "parquet"]
    written = subprocess.run(command, capture_output=True, check=True).stdout
    assert pq.read_table(io.BytesIO(written))["energy_j"].to_pylist() == [100]


def test_without_pyarrow_the_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.delitem(sys.modules, "wattprint.export.parquet", raising=False)
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    assert "'parquet' extra" in report("--output", tmp_path / "runs.parquet").err


def test_names_that_are_not_utf8_are_written(tmp_path):
    log(result(job=DistributedJob("a\udc80"), hardware="b\udc80"))
    (row,) = parquet(tmp_path)
    assert (row["job"], row["hardware"]) == ("a?", "b?")
    assert report("--by", "job", "--output", tmp_path / "jobs.csv").status == 0
