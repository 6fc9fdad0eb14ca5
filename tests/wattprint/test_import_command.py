"""What `estimate import` says and returns, for good, damaged and unusable files."""

import gzip
import os
import shlex
import sys
from pathlib import Path

import pytest

from tests.support import needs
from tests.support.bills import Fleet, cur
from tests.support.commands import cli
from tests.support.sacct import START_S, job, parsable
from wattprint.runlog.left_out import read_left_out

SACCT = """\
JobID|User|Account|Partition|State|Start|End|Elapsed|TotalCPU|NodeList|AllocTRES
7|ann|lab|cpu|COMPLETED|2026-03-10T08:00:00|2026-03-10T10:00:00|02:00:00|06:00:00|n1|cpu=4,node=1
"""


@pytest.fixture
def fleet(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Fleet(tmp_path)


def test_the_output_accounts_for_every_row(fleet):
    fleet.add([cur(8, team="old")])
    rows = [cur(), cur(8, team="old"), cur(8, "m99.large"), cur(LineItemType="Tax"), cur("soon")]
    done = fleet.run(fleet.file(rows).name)
    headline, *lines = done.out.splitlines()
    assert (done.status, headline.endswith("CO2e"), "assumed)" in headline) == (0, True, True)
    assert lines[:-2] == [
        "read: 5 rows",
        "priced: 1 row, 24 hours, as 1 result",
        "already in the log: 1 row, 8 hours",
        "not priced: 1 row, 8 hours, 20% of the hours",
        "  The catalogue has no instance type m99.large.",
        "ignored: 1 row",
        "  purchases, fees, credits, adjustments and tax: 1",
        "unreadable: 1 row",
    ]
    assert lines[-2].startswith("  export-2.csv, row 6: In the column lineItem/UsageAmount, 'soon'")


DAMAGE = {
    "cut short": lambda line: line[:40] + b"\r\n",
    "a cell too many": lambda line: b"x," + line,
    "a stray quote": lambda line: b'"' + line,
    "a stray quote in the last cell": lambda line: line.replace(b",t1", b',"t1'),
    "a huge cell": lambda line: b"x" * 200_000 + line,
    "no quantity": lambda line: line.replace(b",24,", b",,"),
    "no finite quantity": lambda line: line.replace(b",24,", b",nan,"),
    "an impossible quantity": lambda line: line.replace(b",24,", b",1e300,"),
    "no date": lambda line: line.replace(b"2026-03-10", b"2026-13-45"),
    "an end before the start": lambda line: line.replace(b"2026-03-11", b"2026-03-01"),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_row_costs_only_itself(fleet, damage):
    path = fleet.file([cur(team=team) for team in ("t0", "t1", "t2", "t,3", "two\nlines")])
    lines = path.read_bytes().splitlines(keepends=True)
    lines[2] = DAMAGE[damage](lines[2])
    path.write_bytes(b"".join(lines))
    summary = fleet.add(path)
    assert (summary["rows"], [row["line"] for row in summary["unreadable"]["first"]]) == (5, [3])
    assert {line["tags"]["team"] for line in fleet.lines()} == {"t0", "t2", "t,3", "two\nlines"}


def test_a_bills_row_that_is_not_utf8_is_named_and_comes_with_the_mended_file(fleet):
    path = fleet.file([cur(team="Zürich"), cur(2, "c5.large")])
    mended = path.read_bytes()
    path.write_bytes(mended.decode().encode("cp1252"))
    assert "not UTF-8" in fleet.run(path).out
    assert fleet.hours("tag:team") == {"web": 2}
    path.write_bytes(mended)
    fleet.add(path)
    assert fleet.hours("tag:team") == {"web": 2, "Zürich": 24}


def test_a_job_whose_name_is_not_utf8_is_priced(fleet):
    jobs = parsable(job(JobName="Zürich", Partition="Zürich"), job(JobID=8))
    Path("jobs.psv").write_bytes(jobs.encode("cp1252"))
    assert "Drafted" in fleet.run("jobs.psv").err
    fleet.add("jobs.psv", "--cpu", "EPYC 7763")
    assert fleet.hours() == {"Z\ufffdrich": 1, "train": 1}


def test_a_file_in_utf16_is_refused(fleet):
    Path("jobs.psv").write_text(SACCT, encoding="utf-16")
    assert fleet.run("jobs.psv").err == "jobs.psv is not UTF-8 text. Save it again as UTF-8.\n"


@pytest.mark.parametrize(("hours", "unit"), [(1, "kJ"), (2400, "kWh")])
def test_the_first_line_is_the_reports(fleet, hours, unit):
    headline = fleet.run([cur(hours)]).out.splitlines()[0]
    assert headline == cli("estimate", "report", fleet.log).out.splitlines()[0]
    assert headline.split()[1] == unit


UNUSABLE = {
    "Cannot read": None,
    "is empty": b"",
    "none of the columns": b"a,b\n1,2\n",
    "not UTF-8": "lineItem/UsageType,x\n".encode("utf-16"),
    "zip file": b"PK\x03\x04",
    "cut short": gzip.compress(b"a,b\n" * 100)[:-12],
    "without lineItem/UsageAmount": ",".join(list(cur())[:7]).encode(),
    "Parquet": b"PAR1 and no more",
}


@pytest.mark.parametrize("problem", UNUSABLE)
def test_an_unusable_file_does_not_lose_the_others(fleet, problem):
    if UNUSABLE[problem] is not None:
        Path("bad").write_bytes(UNUSABLE[problem])
    done = fleet.run([cur(1)], "bad", [cur(2, team="ml")])
    assert (done.status, problem in done.err, "bad" in done.err) == (2, True, True), done.err
    assert sum(line["wall_s"] for line in fleet.lines()) == 3 * 3600


def test_parquet_without_pyarrow_names_the_extra(fleet, monkeypatch):
    needs.library("pyarrow")
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    monkeypatch.delitem(sys.modules, "wattprint.importers.parquet_table", raising=False)
    Path("bill").write_bytes(b"PAR1")
    assert "'parquet' extra" in fleet.run("bill").err


def test_a_pipe_can_be_imported(fleet):
    reading, writing = os.pipe()
    os.write(writing, fleet.file([cur()]).read_bytes())
    os.close(writing)
    try:
        assert fleet.add(f"/dev/fd/{reading}")["priced"]["hours"] == 24
    finally:
        os.close(reading)


def test_nothing_priced_is_a_failure_only_if_there_was_a_machine(fleet):
    nothing, unknown = fleet.run([cur(LineItemType="Tax")]), fleet.run([cur(kind="m99.large")])
    assert (nothing.status, nothing.out.splitlines()[0]) == (0, "No row is the use of a machine.")
    assert (unknown.status, unknown.out.splitlines()[0]) == (1, "Nothing could be priced.")


@pytest.mark.parametrize(
    "options",
    [("--cpu-util", "7"), ("--start", "2026-03-01"), ("--unit-count", "5"), ("--region", "Mars")],
)
def test_a_bad_option_is_refused_before_anything_is_written(fleet, options):
    done = fleet.run([cur()], *options)
    assert (done.status, done.out, fleet.written()) == (2, "", {})
    assert options[0] in done.err or options[1] in done.err


def test_a_file_that_is_no_run_log_is_not_added_to(fleet):
    bill, other = fleet.file([cur()]), fleet.file([cur(1)])
    before = bill.read_bytes(), other.read_bytes()
    for log in (["--log", bill], ["--log", other], ["--log", os.devnull], []):
        assert cli("estimate", "import", bill, *log).status == 2
    assert (bill.read_bytes(), other.read_bytes()) == before


def test_hardware_that_a_bill_does_not_use_is_said(fleet):
    summary = fleet.add([cur()], "--instance", "c5.large", "--cpu-util", "1")
    assert summary["warning_codes"] == ["hardware_unused"]
    assert "--cpu-util" not in summary["warnings"][0]


@pytest.mark.parametrize(("options", "drafted"), [([], "nodes.toml"), (["--nodes", "a b"], "a b")])
def test_sacct_without_hardware_gets_a_draft_and_the_next_command(fleet, options, drafted):
    Path("jobs").write_text(SACCT, encoding="utf-8")
    done = fleet.run("jobs", [cur()], *options)
    assert (done.status, len(fleet.lines())) == (2, 1)
    assert "cpu" in Path(drafted).read_text(encoding="utf-8")
    words = shlex.split(done.err.splitlines()[-1])
    assert (words[:3], words[words.index("--nodes") + 1]) == (
        ["estimate", "import", "jobs"],
        drafted,
    )


def test_a_draft_never_replaces_a_file(fleet):
    Path("jobs").write_text(SACCT, encoding="utf-8")
    Path("nodes.toml").write_text("mine", encoding="utf-8")
    assert "--nodes nodes.toml" in fleet.run("jobs").err
    assert Path("nodes.toml").read_text(encoding="utf-8") == "mine"


def test_a_job_that_has_ended_is_no_longer_left_out(fleet):
    running = SACCT.replace("COMPLETED", "RUNNING").replace("2026-03-10T10:00:00|02", "Unknown|01")
    Path("running").write_text(running.replace("06:00:00", "03:00:00"), encoding="utf-8")
    Path("ended").write_text(SACCT, encoding="utf-8")
    names = ("running", "running", "ended", "running", "ended")
    statuses = [fleet.run(name, "--cpu", "EPYC 7763").status for name in names]
    assert (statuses, len(fleet.lines())) == ([1, 1, 0, 0, 0], 1)
    assert [row.hours for row in read_left_out(fleet.log)] == [1, 0]
    assert fleet.hours("job,status") == {("slurm-7", "completed"): 2}


def import_jobs(fleet, *exports, zone="UTC"):
    """Import exports, each a list of jobs, in one command."""
    for number, jobs in enumerate(exports):
        Path(f"{number}.psv").write_text(parsable(*jobs), encoding="utf-8")
    names = [f"{number}.psv" for number in range(len(exports))]
    return fleet.add(*names, "--cpu", "EPYC 7763", "--timezone", zone)


@pytest.mark.parametrize("zone", ["Asia/Kathmandu", "America/Los_Angeles"])
def test_a_job_counts_once_in_any_time_zone(fleet, zone):
    in_unix_time = job(Start=START_S, End=START_S + 3600)
    summary = import_jobs(fleet, [in_unix_time], [job()], zone=zone)
    assert (summary["priced"]["rows"], summary["warning_codes"]) == (1, ["sacct_zones_differ"])
    before = fleet.written()
    summary = import_jobs(fleet, [job(TotalCPU="00:00:00")], zone="Europe/Berlin")
    assert (summary["already_logged"]["rows"], fleet.written()) == (1, before)


def test_attempts_that_only_look_alike_all_count(fleet):
    def later(hours, **changes):
        return job(Start=START_S + 3600 * hours, End=START_S + 3600 * (hours + 1), **changes)

    import_jobs(fleet, [later(0), later(2)])
    others = later(26), later(4, TotalCPU="02:00:01"), later(0, NodeList="other01")
    for other in (*others, later(6, Elapsed="00:59:00")):
        import_jobs(fleet, [other])
    assert len(fleet.lines()) == 6


@pytest.mark.parametrize("step", [1, -1])
def test_a_job_counts_once_with_and_without_its_nodes(fleet, step):
    first, second = (job(NodeList=None), job())[::step]
    running = first | {"State": "RUNNING", "End": "Unknown"}
    import_jobs(fleet, [running, first | {"JobID": "8"}])
    import_jobs(fleet, [second, second | {"JobID": "8"}], [first])
    assert fleet.hours("job") == {"slurm-7": 1, "slurm-8": 1}
    assert "usage_left_out" not in fleet.report()["warning_codes"]


@pytest.mark.parametrize("partition", ["cpu", None])
def test_the_draft_of_an_export_without_nodes_can_be_filled_in(fleet, partition):
    Path("jobs").write_text(parsable(job(NodeList=None, Partition=partition)), encoding="utf-8")
    fleet.run("jobs")
    draft = Path("nodes.toml").read_text(encoding="utf-8")
    Path("nodes.toml").write_text(draft.replace('cpu = ""', 'cpu = "EPYC 7763"'), encoding="utf-8")
    assert fleet.add("jobs", "--nodes", "nodes.toml")["priced"]["hours"] == 1
