"""The plainest `estimate` lines, answered without the argument parser.

Scripts call these in loops, and loading typer takes several times as long as the estimate. Any
other line, and any line that fails, goes to the full command, which alone words the errors.
"""

import sys
from collections.abc import Sequence
from typing import Any

from wattprint_core.errors import WattprintError

_KEYWORDS = {
    "--profile": "profile",
    "--ins": "instructions",
    "--cyc": "cycles",
    "--seconds": "wall_s",
    "--cpu-seconds": "cpu_s",
    "--frequency": "frequency_hz",
    "--share": "share",
    "--region": "region",
}


def answer(arguments: Sequence[str]) -> bool:
    """Print the result and return True, or do nothing."""
    words = [word for word in arguments if word != "--json"]
    flags, values = words[::2], words[1::2]
    if not flags or len(flags) != len(values) or not _KEYWORDS.keys() >= set(flags):
        return False
    from wattprint.cli.output import show
    from wattprint.from_counters import estimate
    from wattprint_report.terminal import abandon, stop_for

    keywords: dict[str, Any] = {_KEYWORDS[f]: v for f, v in zip(flags, values, strict=True)}
    try:
        show(estimate(**keywords), as_json="--json" in arguments)
    except WattprintError:
        return False
    except BrokenPipeError:
        abandon(sys.stdout)
    except OSError as error:
        stop_for(error)
    return True
