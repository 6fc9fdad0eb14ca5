"""Small made-up bills in each layout, and a way to import them and read the report back."""

import csv
import json
from pathlib import Path

from tests.support.commands import cli

DAY, NEXT_DAY = "2026-03-10T00:00:00Z", "2026-03-11T00:00:00Z"


def cur(hours=24, kind="m5.xlarge", *, team="web", region="us-east-1", **changes):
    """A row of AWS's legacy report."""
    cells = {
        "UsageAccountId": "111122223333",
        "LineItemType": "Usage",
        "UsageStartDate": DAY,
        "UsageEndDate": NEXT_DAY,
        "ProductCode": "AmazonEC2",
        "UsageType": f"BoxUsage:{kind}",
        "ResourceId": "",
        "UsageAmount": hours,
    }
    unit = changes.pop("unit", "Hrs")
    assert changes.keys() <= cells.keys()
    row = {f"lineItem/{name}": cell for name, cell in (cells | changes).items()}
    others = {"product/instanceType": kind, "product/region": region, "pricing/unit": unit}
    return row | others | {"resourceTags/user:team": team}


def as_cur2(row):
    """The same row in CUR 2.0."""
    *cells, team = row.values()
    names = "usage_account_id line_item_type usage_start_date usage_end_date product_code"
    names += " usage_type resource_id usage_amount"
    titles = [f"line_item_{name}" for name in names.split()]
    titles += ["product_instance_type", "product_region_code", "pricing_unit"]
    tags = {"user_team": team, "aws_created_by": "someone"} if team else {}
    return dict(zip(titles, cells, strict=True)) | {"resource_tags": json.dumps(tags)}


def focus(description="$0.1 per On Demand Linux m5.xlarge Instance Hour", hours=24, **changes):
    return {
        "ChargeCategory": "Usage",
        "ChargeClass": "NULL",
        "ChargeDescription": description,
        "ChargePeriodStart": "2026-03-10 00:00:00",
        "ChargePeriodEnd": "2026-03-11 00:00:00",
        "CommitmentDiscountStatus": "NULL",
        "ConsumedQuantity": hours,
        "ConsumedUnit": "Hours",
        "ProviderName": "AWS",
        "RegionId": "us-east-1",
        "ResourceId": "NULL",
        "ServiceCategory": "Compute",
        "ServiceName": "Amazon Elastic Compute Cloud",
        "SubAccountId": "111122223333",
        "Tags": '{"team": "web"}',
    } | changes


def azure(hours=24, usage_type="ComputeHR", machine="vm-1", **changes):
    details = {"UsageType": usage_type, "ServiceType": "Standard_D2s_v3", "VMName": machine}
    return {
        "SubscriptionId": "0000-1111",
        "Date": "03/10/2026",
        "BillingPeriodEndDate": "",
        "ChargeType": "Usage",
        "MeterCategory": "Virtual Machines",
        "MeterSubCategory": "Dv3/DSv3 Series",
        "MeterName": "D2 v3/D2s v3",
        "Quantity": hours,
        "UnitOfMeasure": "1 Hour",
        "ResourceLocation": "WestEurope",
        "ResourceId": "/subscriptions/0000-1111/virtualMachineScaleSets/pool",
        "ReservationId": "",
        "AdditionalInfo": json.dumps(details),
        "Tags": '"team": "web"',
    } | changes


def write(path, rows, **dialect):
    with Path(path).open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]), **dialect)
        writer.writeheader()
        writer.writerows(rows)
    return path


class Fleet:
    """A folder with a run log to import into."""

    def __init__(self, folder):
        self.folder, self.log, self._files = folder, folder / "fleet.jsonl", 0

    def file(self, rows, **dialect):
        self._files += 1
        return write(self.folder / f"export-{self._files}.csv", rows, **dialect)

    def run(self, *given):
        """Import files and options. A list of rows stands for a file that holds them."""
        words = [self.file(item) if isinstance(item, list) else item for item in given]
        return cli("estimate", "import", *words, "--log", self.log)

    def add(self, *given, status=0):
        done = self.run(*given, "--json")
        assert done.status == status, done.out + done.err
        return json.loads(done.out)

    def report(self, *options):
        return cli("estimate", "report", self.log, "--json", *options).json()

    def hours(self, by="label", *options):
        """The report's hours, by one column or by a tuple of several."""
        names, found = by.split(","), {}
        for group in self.report("--by", by, *options)["groups"]:
            key = tuple(group[name] for name in names)
            found[key if len(key) > 1 else key[0]] = round(group["wall_s"] / 3600, 6)
        return found

    def lines(self):
        return [json.loads(line) for line in self.log.read_text(encoding="utf-8").splitlines()]

    def written(self):
        """Every byte of the log and of its left-out file."""
        return {path.name: path.read_bytes() for path in self.folder.glob("fleet*")}
