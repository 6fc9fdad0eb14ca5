"""The fast path that answers the plainest `estimate` lines without the argument parser.

Scripts call these in loops, and loading typer takes several times as long as the estimate. Any
other line, and any line that fails, goes to the full command, which alone words the errors.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from wattprint_core.errors import WattprintError
from wattprint_core.option_names import option, spelled_as_flags

COUNT_FLAGS = {
    "instructions": "--ins",
    "cycles": "--cyc",
    "wall_s": "--seconds",
    "cpu_s": "--cpu-seconds",
    "frequency_hz": "--frequency",
}
_KEYWORDS = {flag: keyword for keyword, flag in COUNT_FLAGS.items()}
_KEYWORDS |= {"--profile": "profile", "--share": "share", "--region": "region"}
REPEATABLE = ("gpu", "instance")


def answer(arguments: Sequence[str]) -> bool:
    """Print the result and return True, or do nothing."""
    words, as_json = [word for word in arguments if word != "--json"], "--json" in arguments
    try:
        if arguments and arguments[0] == "llm":
            return _llm(words[1:], as_json)
        return _counts(words, as_json)
    except WattprintError:
        return False
    except OSError as error:
        from wattprint_report.terminal import stop_for

        stop_for(error)
    return True


def _keywords(words: Sequence[str], by_flag: Mapping[str, str]) -> dict[str, Any]:
    """Read words that are pairs of a known flag and its value. Any others give no keywords."""
    flags, values = words[::2], words[1::2]
    if len(flags) != len(values) or not by_flag.keys() >= set(flags):
        return {}
    keywords: dict[str, Any] = {}
    for name, value in zip(map(by_flag.__getitem__, flags), values, strict=True):
        keywords[name] = [*keywords.get(name, ()), value] if name in REPEATABLE else value
    return keywords


def _counts(words: Sequence[str], as_json: bool) -> bool:
    if not (keywords := _keywords(words, _KEYWORDS)):
        return False
    from wattprint.cli.output import show
    from wattprint.from_counters import estimate

    with spelled_as_flags(COUNT_FLAGS):
        show(estimate(**keywords), as_json=as_json)
    return True


def _llm(words: Sequence[str], as_json: bool) -> bool:
    from wattprint.llm.options import LLM_OPTIONS
    from wattprint_carbon.options import OPTIONS

    words = [part for w in words for part in (w.split("=", 1) if w.startswith("--") else [w])]
    model = words[0] if words and not words[0].startswith("-") else None
    with spelled_as_flags({}):
        by_flag = {option(name): name for name in (*LLM_OPTIONS, *OPTIONS)}
    if not (typed := _keywords(words[model is not None :], by_flag)):
        return False
    from wattprint.cli.llm_output import show_llm
    from wattprint.llm.api import llm_results
    from wattprint.settings import carbon_options

    with spelled_as_flags({}):
        carbon = carbon_options(**{name: typed.pop(name, None) for name in OPTIONS})
        show_llm(llm_results({**typed, "model": model}, carbon), as_json)
    return True
