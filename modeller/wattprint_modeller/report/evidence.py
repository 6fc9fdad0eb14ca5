"""The report's sections on the runs themselves: ranking, additivity and exclusions."""

from collections.abc import Sequence

from wattprint_modeller.additivity.verdicts import LOOSER_TOLERANCES, TOLERANCE, Additivity, Verdict
from wattprint_modeller.diagnostics.correlation import rank, rho_text
from wattprint_modeller.prepare.implausible_runs import Exclusion
from wattprint_modeller.prepare.load_bundles import Calibration
from wattprint_models.profiles.profile import Profile
from wattprint_report.page import Block, Cell, Details, Section, SideBySide, Table, Text, Tone

_OPEN_ROWS = 12
_TONES: dict[Verdict, Tone] = {"passes": "good", "fails": "bad", "untested": "plain"}


def ranking(calibration: Calibration, profile: Profile) -> list[Block]:
    tables = []
    ranked = rank(calibration)
    for domain, ranks in ranked.domains.items():
        models = profile.domains[domain].linear_models if domain in profile.domains else {}
        used = {name for model in models.values() for name in model.inputs}
        rows: list[list[str | Cell]] = [
            [
                Cell(item.feature, "good" if item.feature in used else "plain"),
                *(Cell(rho_text(r), bar=r and abs(r)) for r in (item.rho_rates, item.rho_totals)),
            ]
            for item in ranks
        ]
        tables.append(Section(domain, _folded(("Feature", "ρ on rates", "ρ on totals"), rows)))
    text = "Spearman's ρ of each feature with the energy. "
    if ranked.has_rates:
        text += "Trust rates: on totals, duration alone makes everything correlate."
    else:
        text += "Only totals are known, on which duration alone makes everything correlate."
    if any(domain.linear_models for domain in profile.domains.values()):
        text += " Features that a model uses are in bold."
    return [Text(text), SideBySide(tables) if len(tables) > 1 else tables[0]] if tables else []


def additivity(result: Additivity) -> list[Block]:
    if not result.pairs and all(item.spread is None for item in result.evidence):
        return [
            Text(
                "Untested: the runs have neither marked repeats nor pairs (A, B, and A then B). "
                "`collector calibrate` runs both."
            )
        ]
    tolerances = (TOLERANCE, *LOOSER_TOLERANCES)
    rows: list[list[str | Cell]] = [
        [
            item.name,
            item.spread_text,
            item.error_text,
            *(Cell(verdict, _TONES[verdict]) for verdict in map(item.verdict, tolerances)),
            item.worst_pair or "",
        ]
        for item in result.worst_first
    ]
    limits = [f"At {tolerance:.0%}" for tolerance in tolerances]
    headers = ("Name", "Repeats differ", "Worst error", *limits, "Pair")
    text = (
        f"{result.summary(TOLERANCE).rstrip('.')}. A usable counter repeats, and its count for one "
        "program and then another is the sum of theirs. Time and energy get the same test."
    )
    return [
        Text(text),
        *_folded(headers, rows, keep=sum(e.kind != "counter" for e in result.evidence)),
        *(Text(doubt.text, muted=True) for doubt in result.doubts(TOLERANCE)),
    ]


def set_aside(dropped: Sequence[Exclusion], outliers: Sequence[Exclusion]) -> list[Block]:
    blocks = [
        *exclusions("Impossible, so neither fitted nor scored", dropped),
        *exclusions("Outliers, scored but not fitted", outliers),
    ]
    return blocks or [Text("None: no run is impossible or an outlier.")]


def exclusions(title: str, runs: Sequence[Exclusion]) -> list[Block]:
    rows = [[str(e.number), e.run.workload, e.domain or "all", e.reason] for e in runs]
    table = Table(("Run", "Workload", "Domain", "Reason"), rows)
    return [Details(f"{title} ({len(rows):,})", [table])] if rows else []


def _folded(
    headers: Sequence[str], rows: Sequence[Sequence[str | Cell]], keep: int = 0
) -> list[Block]:
    """Show a long table's first rows and its last `keep`, and fold the rest away."""
    if len(rows) <= _OPEN_ROWS + keep + 3:
        return [Table(headers, rows)]
    end = len(rows) - keep
    return [
        Table(headers, [*rows[:_OPEN_ROWS], *rows[end:]]),
        Details(f"{end - _OPEN_ROWS:,} more", [Table(headers, rows[_OPEN_ROWS:end])]),
    ]
