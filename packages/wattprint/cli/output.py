"""The printing of one estimate, as JSON or as lines for people."""

from wattprint.text.energy import result_lines
from wattprint_core.estimate import Estimate
from wattprint_report.terminal import print_json, say, warn


def show(result: Estimate, *, as_json: bool = False) -> None:
    if as_json:
        print_json(result.to_dict())
        return
    headline, *details = result_lines(result)
    say(headline, style="bold")
    say("\n".join(details))
    warn(*result.notices)
