"""The printing of one estimate, as JSON or as lines for people."""

from wattprint.text.result import lines_of
from wattprint_core.estimate import Estimate
from wattprint_report.terminal import print_json, say, warn


def show(result: Estimate, *, as_json: bool = False, quiet: bool = False) -> None:
    """Print a result. `quiet` leaves people only its first line."""
    if as_json:
        print_json(result.to_dict())
        return
    headline, *details = lines_of(result)
    say(headline, style="bold")
    if not quiet:
        say("\n".join(details))
        warn(*result.notices)
