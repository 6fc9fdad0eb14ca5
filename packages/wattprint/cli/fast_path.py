"""The fast path that answers the plainest `estimate` lines without the argument parser.

Scripts call these in loops, and loading typer takes several times as long as the estimate. Any
other line, and any line that fails, goes to the full command, which alone words the errors.
"""

from collections.abc import Sequence
from typing import Any

from wattprint_core.errors import WattprintError
from wattprint_core.option_names import spelled_as_flags

COUNT_FLAGS = {
    "instructions": "--ins",
    "cycles": "--cyc",
    "wall_s": "--seconds",
    "cpu_s": "--cpu-seconds",
    "frequency_hz": "--frequency",
}
_KEYWORDS = {flag: keyword for keyword, flag in COUNT_FLAGS.items()}
_KEYWORDS |= {"--profile": "profile", "--share": "share", "--region": "region"}


def answer(arguments: Sequence[str]) -> bool:
    """Print the result and return True, or do nothing."""
    words = [word for word in arguments if word != "--json"]
    flags, values = words[::2], words[1::2]
    if not flags or len(flags) != len(values) or not _KEYWORDS.keys() >= set(flags):
        return False
    from wattprint.cli.output import show
    from wattprint.from_counters import estimate
    from wattprint_report.terminal import stop_for

    keywords: dict[str, Any] = {_KEYWORDS[f]: v for f, v in zip(flags, values, strict=True)}
    try:
        with spelled_as_flags(COUNT_FLAGS):
            show(estimate(**keywords), as_json="--json" in arguments)
    except WattprintError:
        return False
    except OSError as error:
        stop_for(error)
    return True
