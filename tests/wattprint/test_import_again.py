"""Importing usage that the log holds already, in whole or in part."""

import gzip
import itertools
import subprocess
from datetime import datetime
from decimal import Decimal

import pytest

from tests.support import needs
from tests.support.bills import Fleet, as_cur2, azure, cur, focus
from tests.support.commands import executable
from wattprint.importers import log_update
from wattprint.importers.bills import instances
from wattprint.runlog import writer
from wattprint.runlog.left_out import read_left_out
from wattprint_core.formats import log_parts

PLAN = {"LineItemType": "SavingsPlanCoveredUsage"}
BILL = [
    cur(6.5),
    cur(17.5, **PLAN),
    cur(3, team="ml"),
    cur(3, team="ml"),
    cur(2, "c5.large", team=""),
    cur(5, "m99.large"),
]
HOURS = {("m5.xlarge", "web"): 24, ("m5.xlarge", "ml"): 6, ("c5.large", ""): 2}


@pytest.fixture
def fleet(tmp_path):
    return Fleet(tmp_path)


def hourly(count, **changes):
    stamps = [f"2026-03-{10 + hour // 24}T{hour % 24:02}:00:00Z" for hour in range(count + 1)]
    periods = itertools.pairwise(stamps)
    return [cur(1, UsageStartDate=start, UsageEndDate=end, **changes) for start, end in periods]


def gzipped(fleet):
    path = fleet.folder / "no-suffix"
    path.write_bytes(gzip.compress(fleet.file(BILL).read_bytes()))
    return path


def parquet(fleet):
    """CUR 2.0 as AWS types it."""
    needs.library("pyarrow")
    import pyarrow as pa
    import pyarrow.parquet

    rows = [as_cur2(row) for row in BILL]
    columns = {name: [row[name] or None for row in rows] for name in rows[0]}
    for name, zone in (("start", None), ("end", "UTC")):
        stamps = [datetime.fromisoformat(t[:-1]) for t in columns[f"line_item_usage_{name}_date"]]
        columns[f"line_item_usage_{name}_date"] = pa.array(stamps, pa.timestamp("ms", zone))
    columns["line_item_usage_amount"] = [Decimal(n) for n in columns["line_item_usage_amount"]]
    columns["product_region_code"] = pa.array(columns["product_region_code"]).dictionary_encode()
    teams = [row["resourceTags/user:team"] for row in BILL]
    tags = [[("user_team", team)] if team else None for team in teams]
    columns["resource_tags"] = pa.array(tags, pa.map_(pa.string(), pa.string()))
    pyarrow.parquet.write_table(pa.table(columns), path := fleet.folder / "bill", row_group_size=4)
    return path


def from_a_spreadsheet(fleet):
    rows = [row | {(n := "lineItem/UsageAmount"): str(row[n]).replace(".", ",")} for row in BILL]
    path = fleet.file(rows, delimiter=";", quoting=1)
    path.write_bytes(b"\xef\xbb\xbfMarch\r\n" + path.read_bytes() + b";;;\r\n")
    return path


FORMS = {
    "the same": lambda fleet: BILL,
    "reordered": lambda fleet: BILL[::-1],
    "CUR 2.0": lambda fleet: [as_cur2(row) for row in BILL],
    "gzip": gzipped,
    "Parquet": parquet,
    "spreadsheet": from_a_spreadsheet,
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_bill_gives_the_same_bytes_and_adds_none(fleet, form):
    fleet.add(BILL)
    assert fleet.hours("label,tag:team") == HOURS
    before, other = fleet.written(), FORMS[form](fleet)
    again = fleet.add(other)
    assert (again["already_logged"], fleet.written()) == ({"rows": 5, "hours": 32}, before)
    for name in before:
        (fleet.folder / name).unlink()
    fleet.add(other)
    assert fleet.written() == before


@pytest.mark.parametrize("together", [True, False])
@pytest.mark.parametrize("parts", [(BILL[:1], BILL[1:]), (BILL[:4], BILL[1:]), (BILL[:3], BILL)])
def test_parts_and_overlapping_exports_add_up_to_the_whole(fleet, parts, together):
    summaries = [fleet.add(*parts)] if together else [fleet.add(part) for part in parts]
    assert fleet.hours("label,tag:team") == HOURS
    assert sum(summary["rows"] for summary in summaries) == sum(map(len, parts))
    added_j = sum(s["priced"]["energy_j"] - s["replaced"]["energy_j"] for s in summaries)
    assert fleet.report()["energy_j"] == pytest.approx(added_j)


def test_overlapping_exports_that_were_joined_count_once(fleet):
    first, second = fleet.file(BILL[:4]), fleet.file(BILL[1:])
    first.write_bytes(first.read_bytes() + second.read_bytes())
    assert (fleet.add(first)["rows"], fleet.hours("label,tag:team")) == (9, HOURS)


ONE = {"ResourceId": "i-0abc"}
CORRECTED = {"ChargeClass": "Correction"}
RESTATED = {
    "grown": ([cur(10)], [cur(24)], 24),
    "moved to a plan": ([cur(24)], [cur(24, **PLAN)], 24),
    "partly moved and grown": ([cur(10)], [cur(4), cur(20, **PLAN)], 24),
    "one machine moved and grown": ([cur(10, **ONE)], [cur(24, **ONE, **PLAN)], 24),
    "tagged later": ([cur(**ONE, team="")], [cur(**ONE)], 24),
    "corrected": ([cur(24)], [cur(24), cur(-4)], 20),
    "taken back": ([cur(24)], [cur(24), cur(-24)], 0),
    "CUR and FOCUS": ([cur(24)], [focus()], 24),
    "actual and amortized": ([azure()], [azure(ReservationId="r-1")], 24),
    "two of a scale set": ([azure()], [azure(machine="vm-2")], 48),
}


@pytest.mark.parametrize("case", RESTATED)
@pytest.mark.parametrize("step", [1, -1])
def test_two_exports_give_the_right_hours_in_either_order(fleet, case, step):
    *exports, hours = RESTATED[case]
    for export in exports[::step]:
        fleet.add(export)
    assert sum(fleet.hours().values()) == hours
    before = fleet.written()
    fleet.add(*exports)
    assert fleet.written() == before


def test_fewer_hours_than_the_log_has_are_said(fleet):
    fleet.add([cur(24)])
    summary = fleet.add([cur(20)])
    assert summary["warning_codes"] == ["bill_hours_lower"]
    assert " 4 hours" in summary["warnings"][0]


def test_a_later_bill_corrects_an_earlier_one_once(fleet):
    correction = [focus(hours=-24, **CORRECTED), focus(hours=20, **CORRECTED)]
    alone = fleet.add(correction, status=1)
    assert (alone["unapplied_corrections"], fleet.written()) == ({"rows": 2, "hours": 4}, {})
    for export in ([focus()], correction, correction, [focus()]):
        fleet.add(export)
    assert (fleet.hours(), len(fleet.lines())) == ({"m5.xlarge": 20}, 2)


def test_corrections_that_cancel_are_not_said_to_be_in_the_log(fleet):
    summary = fleet.add([focus(hours=-2, **CORRECTED), focus(hours=2, **CORRECTED)], status=1)
    assert summary["unapplied_corrections"] == {"rows": 2, "hours": 0}


def test_usage_is_found_in_every_part_of_a_log(fleet, monkeypatch):
    monkeypatch.setattr(log_parts, "PART_BYTES", 1)
    monkeypatch.setattr(log_update, "_BATCH_LINES", 2)
    fleet.add(hourly(6))
    assert len(before := fleet.written()) == 3
    assert (fleet.add(hourly(6))["already_logged"]["rows"], fleet.written()) == (6, before)


def test_no_result_is_negative(fleet):
    assert fleet.add([cur(1), cur(-3)])["unapplied_corrections"]["hours"] == 2
    assert fleet.lines()[0]["energy_j"] == 0


@pytest.mark.parametrize("together", [True, False])
@pytest.mark.parametrize("step", [1, -1])
def test_a_day_and_its_hours_count_once(fleet, step, together):
    exports = ([cur(24, **ONE)], hourly(24, **ONE))[::step]
    summaries = [fleet.add(*exports)] if together else [fleet.add(export) for export in exports]
    assert fleet.hours() == {"m5.xlarge": 24}
    assert summaries[-1]["warning_codes"] == ["bill_periods_differ"]


def test_periods_that_overlap_within_one_bill_all_count(fleet):
    later = {"UsageStartDate": "2026-03-10T05:00:00Z", **PLAN}
    fleet.add([cur(10), cur(3, **later)])
    fleet.add([cur(24), cur(19, **later)])
    assert fleet.hours() == {"m5.xlarge": 43}


def test_left_out_usage_is_recorded_once_and_taken_back_when_it_is_priced(fleet, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(instances, "listed_instance", lambda name: None)
        for hours in (10, 10, 24, 10):
            fleet.add([cur(hours)], status=1)
    fleet.add([cur()])
    fleet.add([cur()])
    recorded = [(row.id, row.hours, row.tags["team"]) for row in read_left_out(fleet.log)]
    assert recorded == [(fleet.lines()[0]["id"], hours, "web") for hours in (10, 24, 0)]


def test_an_interrupted_import_is_completed_by_running_it_again(fleet, monkeypatch):
    def die_in_mid_line(lines, log):
        append(lines, log)
        log.write_bytes(log.read_bytes()[:-200])
        raise KeyboardInterrupt

    append, bill = writer.append_lines, fleet.file(hourly(10))
    monkeypatch.setattr(log_update, "_BATCH_LINES", 4)
    with monkeypatch.context() as patch:
        patch.setattr(writer, "append_lines", die_in_mid_line)
        assert fleet.run(bill).status
    summary = fleet.add(bill)
    assert (summary["already_logged"]["rows"], summary["priced"]["rows"]) == (3, 7)
    assert fleet.hours() == {"m5.xlarge": 10}


@pytest.mark.heavy
def test_imports_at_the_same_time_add_each_result_once(fleet):
    bill = fleet.file([cur(ResourceId=f"i-{n}") for n in range(3000)])
    command = [executable("estimate"), "import", bill, "--log", fleet.log]
    running = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for _ in range(3)]
    assert [process.wait() for process in running] == [0, 0, 0]
    assert len(fleet.lines()) == 3000
