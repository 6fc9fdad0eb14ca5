"""Each sample bill gives the totals that its notes state."""

import csv

import pytest

from tests.support import needs
from tests.support.bills import Fleet

EC2_IN_FOCUS = {
    ("c5.large", "aws:us-east-1"): 1,
    ("c5.xlarge", "aws:us-west-2"): 1,
    ("c5.2xlarge", "aws:us-east-1"): 3,
    ("c5.4xlarge", "aws:us-east-1"): 0.774167,
    ("g3.4xlarge", "aws:us-east-1"): 1.686667,
    ("g5.4xlarge", "aws:us-east-1"): 6.283056,
    ("m4.10xlarge", "aws:us-east-1"): 1,
    ("m5.large", "aws:eu-west-2"): 2,
    ("m5.2xlarge", "aws:ap-south-1"): 1,
    ("m5.2xlarge", "aws:eu-west-2"): 1,
    ("m7i-flex.xlarge", "aws:us-west-2"): 1,
    ("t2.micro", "aws:us-east-2"): 1,
    ("t2.medium", "aws:us-west-2"): 1,
    ("t3.micro", "aws:ap-south-1"): 1,
    ("t3.medium", "aws:us-east-2"): 1,
}


@pytest.fixture
def fleet(tmp_path):
    return Fleet(tmp_path)


def imported(fleet, name):
    """Import a sample, and check that its rows and its totals are all accounted for."""
    path = needs.shared(f"fleet/{name}")
    summary, total = fleet.add(path), fleet.report()
    with path.open(encoding="utf-8-sig", newline="") as file:
        assert summary["rows"] == len(list(csv.DictReader(file)))
    for figure in ("energy_j", "low_j", "high_j", "co2e_g"):
        assert total[figure] == pytest.approx(summary["priced"][figure])
    assert summary["unreadable"]["rows"] == 0
    return summary


def test_focus(fleet):
    summary = imported(fleet, "focus-sample/focus.csv")
    assert fleet.hours("label,region") == EC2_IN_FOCUS | {("db.t3.micro", "aws:eu-west-1"): 1}
    assert summary["unapplied_corrections"] == {"rows": 1, "hours": 1}
    # Oracle's 8 OCPU-hours, and then six rows of Fargate's vCPUs and one of Aurora's capacity.
    oracle, managed = sorted(summary["unpriced"]["reasons"], key=lambda reason: reason["rows"])
    assert (oracle["rows"], oracle["hours"], managed["rows"]) == (1, 8, 7)


@pytest.mark.parametrize(("first", "second"), [("cur", "cur2"), ("cur2", "cur")])
def test_both_versions_of_cur(fleet, first, second):
    assert imported(fleet, f"aws-cur-written/{first}.csv")["priced"]["hours"] == 118.75
    assert fleet.hours("label,region,tag:team") == {
        ("m5.xlarge", "aws:us-east-1", "web"): 72,
        ("g5.2xlarge", "aws:eu-central-1", "ml"): 24,
        ("c6g.4xlarge", "aws:us-west-2", "batch"): 9.25,
        ("p4d.24xlarge", "aws:us-west-2", "ml"): 10,
        ("ml.g5.2xlarge", "aws:us-east-1", "ml"): 3.5,
    }
    before = fleet.written()
    again = fleet.add(needs.shared(f"fleet/aws-cur-written/{second}.csv"))
    assert (again["already_logged"]["hours"], fleet.written()) == (118.75, before)


def test_azure(fleet):
    imported(fleet, "azure-ea/amortized.csv")
    assert fleet.hours("label,region") == {
        ("Standard_DS2_v2", "azure:eastus"): 8,
        ("Standard_B2s", "azure:eastus"): 0.320856,
    }
    before = fleet.written()
    actual = fleet.add(needs.shared("fleet/azure-ea/actual.csv"))
    assert (actual["priced"]["rows"], actual["unpriced"]["hours"]) == (0, 24)
    assert fleet.written() == before
