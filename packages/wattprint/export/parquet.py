"""A report as Parquet, in rows that hold each joule once, so that a warehouse can sum them."""

import json
from collections.abc import Iterator
from itertools import islice
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from wattprint.export.audit.scope import wattprint_version
from wattprint.export.csv import group_rows
from wattprint.runlog.groups import own_amounts
from wattprint.runlog.selection import group_key
from wattprint.runlog.summary import FORMAT_MAJOR, Summary
from wattprint_core import serialization
from wattprint_core.files import as_utf8

_ROWS_A_GROUP = 20_000
_NAMES = (
    *("id", "label", "origin", "status", "day", "month", "job", "host", "node", "machine"),
    *("profile", "region", "basis", "boundary"),
)
_FIGURES = ("energy_j", "low_j", "high_j", "wall_s", "co2e_g", "embodied_g", "pue")
_MOMENT = pa.timestamp("us", "UTC")
_RUN_SCHEMA = pa.schema(
    {
        **dict.fromkeys((*_NAMES, "hardware"), pa.string()),
        "rank": pa.int64(),
        "started": _MOMENT,
        "ended": _MOMENT,
        **dict.fromkeys(_FIGURES, pa.float64()),
        "interval_assumed": pa.bool_(),
        "caveats": pa.list_(pa.string()),
        "tags": pa.map_(pa.string(), pa.string()),
        "counts": pa.map_(pa.string(), pa.float64()),
    }
)
_GROUP_TYPES = {
    **dict.fromkeys(("runs", "unfinished", "failed", "terminated", "exited", "count"), pa.int64()),
    **dict.fromkeys(("basis", "boundaries", "caveats"), pa.string()),
    "interval_assumed": pa.bool_(),
}


def write_parquet(summary: Summary, file: IO[bytes], is_grouped: bool) -> None:
    """Write a row for each run, or else the rows and columns of the CSV."""
    rows: Iterator[dict[str, Any]]
    if is_grouped:
        columns, rows = group_rows(summary)
        types = _GROUP_TYPES | dict.fromkeys(summary.by.names, pa.string())
        schema = pa.schema({name: types.get(name, pa.float64()) for name in columns})
    else:
        schema, rows = _RUN_SCHEMA, _run_rows(summary)
    about = serialization.versioned("report", FORMAT_MAJOR) | {
        "wattprint_version": wattprint_version()
    }
    schema = schema.with_metadata({"wattprint": json.dumps(about)})
    with pq.ParquetWriter(file, schema, compression="zstd") as writer:
        while some := list(islice(rows, _ROWS_A_GROUP)):
            writer.write_table(pa.Table.from_pylist(some, schema))


def _run_rows(summary: Summary) -> Iterator[dict[str, Any]]:
    """Give a nested run its own energy, and the run around it the rest, as a report by tag does."""
    names_of = group_key(_NAMES, summary.zone)
    for nesting in summary.nestings():
        amounts = own_amounts(nesting, range(len(nesting.counted)))
        for index, ((entry, _), own) in enumerate(zip(nesting.counted, amounts, strict=True)):
            outer = nesting.counted[nesting.outermost(index)][0]
            yield {
                **{name: cell or None for name, cell in zip(_NAMES, names_of(entry), strict=True)},
                "hardware": as_utf8(entry.provenance.hardware or "") or None,
                "rank": entry.job and entry.job.rank,
                "started": round(entry.started_unix_s * 1e6),
                "ended": round(entry.ended_unix_s * 1e6),
                **vars(own.energy),
                "wall_s": own.wall_s,
                "co2e_g": own.co2e_g,
                "embodied_g": own.embodied_g if own.has_embodied else None,
                "pue": outer.pue,
                "interval_assumed": entry.interval_assumed or outer.interval_assumed,
                "caveats": list(dict.fromkeys((*entry.caveats, *outer.caveats))),
                "tags": list(entry.details.tags),
                "counts": list(zip(entry.details.units, entry.counts, strict=True)),
            }
