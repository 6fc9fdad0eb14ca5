"""A report as JSON, with all that the page states for an audit, and no list cut."""

import io
import json
import math
from collections.abc import Callable
from typing import Any

from wattprint.export.audit import exclusions, method, scope, sources, subtotals
from wattprint.export.audit.subtotals import SourceSubtotal, Subtotal
from wattprint.runlog.carbon_bounds import CARBON_FIELDS
from wattprint.runlog.provenance import GridSource, Provenance
from wattprint.runlog.summary import Summary
from wattprint_core import serialization
from wattprint_core.files import as_utf8

Fields = dict[str, Any]


def report_json(summary: Summary) -> str:
    text = io.StringIO()  # `dumps` would hold every piece of the text in a list.
    json.dump(summary.to_dict() | {"audit": _audit(summary)}, text, indent=2, allow_nan=False)
    return text.getvalue()


def _audit(summary: Summary) -> Fields:
    grids = subtotals.by_source(summary, lambda source: source.grid)
    return {
        **_scope(summary),
        "low_co2e_g": summary.total.low_co2e_g,
        "high_co2e_g": summary.total.high_co2e_g,
        "totals_by": {
            column: [{column: name} | _sums(part) for name, part in parts.items()]
            for column, parts in subtotals.by_column(summary).items()
        },
        "bases": [
            {"basis": basis, "energy_j": math.fsum(joules.values()), "domains_j": joules}
            for basis, joules in subtotals.by_basis(summary).items()
        ],
        "origins": [
            {"origin": origin} | _sums(part)
            for origin, part in subtotals.by_source(summary, lambda source: source.origin).items()
        ],
        "left_out": _left_out(summary),
        "logged_warnings": [
            {"code": code if code.isidentifier() else None} | serialization.dump(warning)
            for code, warning in summary.facts.warnings.items()
        ],
        "hardware": _hardware(summary),
        "grids": [_grid(grid, part) for grid, part in grids.items() if grid],
        "overhead": _assumed(
            summary, "overhead", lambda p: {"overhead_j": p.overhead_j, "overhead_g": p.overhead_g}
        ),
        "embodied": _assumed(summary, "embodied", lambda part: {"embodied_g": part.embodied_g}),
        "method": method.paragraphs(summary),
        "credits": [credit._asdict() for credit in method.credits(summary)],
    }


def _scope(summary: Summary) -> Fields:
    def stamp(unix_s: float) -> str | None:
        is_set = math.isfinite(unix_s)
        return scope.moment(summary, unix_s).isoformat(timespec="seconds") if is_set else None

    facts, selection = summary.facts, summary.selection
    return {
        "wattprint_version": scope.wattprint_version(),
        "made": scope.made_at(summary).isoformat(timespec="seconds"),
        "period": {
            "start": stamp(facts.first_unix_s),
            "end": stamp(facts.last_unix_s),
            "timezone": scope.zone_name(summary),
        },
        "logs": [as_utf8(str(log)) for log in summary.logs],
        "filters": {
            "labels": selection.labels,
            "jobs": selection.jobs,
            "tags": selection.tags,
            "since": stamp(selection.since_unix_s),
            "before": stamp(selection.until_unix_s),
        },
        "carbon_options": scope.carbon_options(summary),
    }


def _sums(part: Subtotal) -> Fields:
    names = ("runs", "energy_j", "low_j", "high_j", *CARBON_FIELDS)
    return {name: getattr(part, name) for name in names}


def _left_out(summary: Summary) -> Fields:
    return {
        "unpriced": [serialization.dump(part) for part in summary.facts.left_out],
        "caveats": [caveat._asdict() for caveat in exclusions.caveats(summary)],
        "outside_boundary": [
            {"code": code, "text": text, "runs": of.runs, "energy_j": of.energy_j}
            for code, text, of in exclusions.outside_boundary(summary)
        ],
        "skipped": [notice.text for notice in exclusions.skipped(summary)],
    }


def _hardware(summary: Summary) -> list[Fields]:
    def without_carbon(source: Provenance) -> Provenance:
        return source._replace(grid=None, pue=None, assumptions=())

    return [
        {
            "hardware": sources.hardware(source),
            "machine": serialization.dump(source.machine),
            "origin": source.origin,
            "model": sources.model(source),
            "profile": sources.profile_used(source),
            "boundary": source.boundary,
            "covers": sources.boundary(source),
            **_sums(part),
        }
        for source, part in subtotals.by_source(summary, without_carbon).items()
    ]


def _grid(grid: GridSource, part: SourceSubtotal) -> Fields:
    g_per_kwh = part.mean_g_per_kwh if grid.g_per_kwh is None else grid.g_per_kwh
    return grid._asdict() | {"g_per_kwh": g_per_kwh} | _sums(part)


def _assumed(
    summary: Summary, name: str, added: Callable[[SourceSubtotal], Fields]
) -> list[Fields]:
    """Return a row for each assumption about the overhead or the embodied carbon."""

    def key(source: Provenance) -> tuple[str | None, float | None]:
        return sources.assumption(source, name), source.pue if name == "overhead" else None

    return [
        {"assumption": words, **({"pue": pue} if pue else {}), **added(part), **_sums(part)}
        for (words, pue), part in subtotals.by_source(summary, key).items()
        if words or pue
    ]
