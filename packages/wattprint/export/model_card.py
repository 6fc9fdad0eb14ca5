"""Writing a result's carbon into a Hugging Face model card, of which all else stays as it is.

The front matter is edited as lines, since a YAML writer would drop comments and change quotes.
"""

import codecs
import os
import re
from pathlib import Path

from wattprint.export.publication import emissions_block
from wattprint.runlog.entry import make_entry
from wattprint.runlog.totals import add_up, counted_runs
from wattprint_core.errors import InputError
from wattprint_core.files import MIB, expanded, read_text, write_atomic
from wattprint_core.formats.tracked_result import TrackedResult
from wattprint_core.notice import Notice

_LIMIT_BYTES = 16 * MIB
_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_ANCHOR = re.compile(r"^[^#:]*:\s+&\w")
_KEY = re.compile(r"""(?P<name>"[^"]*"|'[^']*'|[^\s"'#\[\]{}-][^#]*?)\s*:(?:\s|$)""")


def write_model_card(
    result: TrackedResult | None, path: str | os.PathLike[str] = "README.md"
) -> Path:
    """Write a result as `co2_eq_emissions`, in grams, into an existing model card.

    `path` is the card, or the folder of its README.md. An older block is replaced, apart from its
    `training_type`, and every other byte is kept. Return the card's path.
    """
    block, card = _block(result), expanded(path)
    if os.path.isdir(card):  # noqa: PTH112 (never raises)
        card /= "README.md"
    if not os.path.isfile(card):  # noqa: PTH113
        raise InputError(f"{card} is no file. Create the model card first, or give its path.")
    text = read_text(card, "a model card", _LIMIT_BYTES)
    with card.open("rb") as file:
        mark = "\ufeff" if file.read(3) == codecs.BOM_UTF8 else ""
    write_atomic(card, mark + "".join(_with_block(_LINE.findall(text), block, card)))
    return card


def _block(result: TrackedResult | None) -> list[str]:
    if not isinstance(result, TrackedResult):
        raise InputError(
            f"A model card needs a run's result, and not {type(result).__name__}. "
            "Give the `result` of a tracker or a callback, or that of estimate_job()."
        )
    if result.co2e_g is None:
        raise InputError(
            "This result has no carbon figure to write. Its `warnings` say why, and "
            "`estimate report --format model-card` can work it out from the run log."
        )
    if result.job and (result.job.ranks or 1) > 1:
        result = result.with_notices(Notice("ranks_missing", "This is the result of one rank."))
    return emissions_block([result], add_up(counted_runs([make_entry(result)]))).split("\n")


def _with_block(lines: list[str], block: list[str], card: Path) -> list[str]:
    """Return a card's lines with the block in its front matter, which is added if there is none."""
    first = next((number for number, line in enumerate(lines) if line.strip()), 0)
    sample = lines[first] if lines else ""
    ending = sample[len(sample.rstrip("\r\n")) :] or "\n"
    if sample.strip() != "---":
        return [*(line + ending for line in ("---", *block, "---")), *lines]
    if sample.lstrip() != "---" + ending:
        raise InputError(
            f"{card}: line {first + 1} must be --- alone, with metadata below it, or the Hub's "
            "library will not read that metadata. Remove any spaces after the dashes."
        )
    last = next((n for n in range(first + 1, len(lines)) if lines[n].rstrip() == "---"), None)
    if last is None:
        raise InputError(f"{card}: the metadata from line {first + 1} has no end. Add a line ---.")
    metadata = lines[first + 1 : last]
    if "".join(metadata).strip() == "{}":  # how the Hub's library writes no metadata
        metadata = []
    margin = _margin(metadata, card)
    kept, older, place = _without_block(metadata, margin)
    if any(line.rstrip() == "..." or (line in older and _ANCHOR.search(line)) for line in metadata):
        raise InputError(
            f"{card}: the metadata has a line ... or an anchor (&name) in co2_eq_emissions, so it "
            "cannot be changed safely. Remove that."
        )
    if training_type := _training_type(older):
        block = [*block[:-1], f"  training_type: {training_type}"]
    kept[place:place] = [margin + line + ending for line in block]
    return [*lines[: first + 1], *kept, *lines[last:]]


def _margin(metadata: list[str], card: Path) -> str:
    """Return the indentation of the outermost keys, and refuse metadata that has no such keys."""
    line = next(filter(_has_content, metadata), None)
    if line is None:
        return ""
    if not _KEY.match(line.lstrip(" ")):
        raise InputError(
            f"{card}: the metadata between the --- lines starts with {line.strip()!r:.60}. "
            "Write it as `key: value` lines, or remove the first --- if it is no metadata."
        )
    return line[: len(line) - len(line.lstrip(" "))]


def _without_block(metadata: list[str], margin: str) -> tuple[list[str], list[str], int]:
    """Return the lines that stay, those of any older block, and where the new one belongs."""
    kept: list[str] = []
    older: list[str] = []
    place, is_inside = None, False
    for line in metadata:
        if key := line.startswith(margin) and _KEY.match(line, len(margin)):
            is_inside = key["name"].strip("\"'") == "co2_eq_emissions"
        is_indented = line.startswith(margin + " ") and line.strip()
        if is_inside and (_has_content(line) or is_indented):
            older.append(line)
            place = len(kept) if place is None else place
        else:
            kept.append(line)
    return kept, older, len(kept) if place is None else place


def _training_type(older: list[str]) -> str:
    """Return an older block's `training_type` as it was written, since only its author knows it."""
    value = r"""("(?:[^"\\]|\\.)*"|'(?:[^']|'')*'|[^\s"'#|>,}][^#,}\r\n]*)"""
    pattern = rf"""(?:^|[{{,])[ ]*["']?training_type["']?[ ]*:[ ]*{value}"""
    matches = (re.search(pattern, line) for line in older if _has_content(line))
    return next((match[1].strip() for match in matches if match), "")


def _has_content(line: str) -> bool:
    return bool(line.strip()) and not line.lstrip().startswith("#")
