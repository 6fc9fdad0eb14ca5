"""A report as JSON."""

import json

from wattprint.runlog.summary import Summary


def report_json(summary: Summary) -> str:
    return json.dumps(summary.to_dict(), indent=2, allow_nan=False)
