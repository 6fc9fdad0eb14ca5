"""A report's figures and cautions, which every format shows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import tzinfo
from typing import Any

from wattprint.runlog.ranks.merge import CountedRun, missing_ranks
from wattprint.runlog.selection import group_key, in_time_order
from wattprint.runlog.totals import RunTotals, add_up, add_up_by, excess_idle_j
from wattprint_core import serialization
from wattprint_core.notice import Notice, warning_fields
from wattprint_report import units

FORMAT_MAJOR = 1
_WORTH_SAYING = 0.01
_MAX_NAMED = 5


@dataclass(frozen=True)
class Summary:
    counted: Sequence[CountedRun]
    """In order of their start. Never empty."""
    zone: tzinfo | None
    columns: tuple[str, ...]
    groups: Sequence[tuple[tuple[str, ...], RunTotals]]
    total: RunTotals
    notices: tuple[Notice, ...]
    per_unit: tuple[str, float] | None
    """A functional unit, and the grams that each one cost."""

    def shown(self, limit: int) -> Sequence[tuple[tuple[str, ...], RunTotals]]:
        """The groups that a table of at most `limit` rows has room for."""
        return self.groups[-limit:] if in_time_order(self.columns) else self.groups[:limit]

    def left_out(self, limit: int) -> str:
        if len(self.groups) <= limit:
            return ""
        which = "latest" if in_time_order(self.columns) else "largest"
        return f"The {which} {limit} of {len(self.groups):,}. `--format csv` gives them all."

    def to_dict(self) -> dict[str, Any]:
        unit, per_unit_g = self.per_unit or (None, None)
        return {
            **serialization.versioned("report", FORMAT_MAJOR),
            **serialization.dump(self.total, keep_none=True),
            "functional_unit": unit,
            "per_unit_g": per_unit_g,
            "by": self.columns,
            "groups": [
                dict(zip(self.columns, key, strict=True))
                | serialization.dump(total, keep_none=True)
                for key, total in self.groups
            ],
            **warning_fields(self.notices),
        }


def summarise(
    counted: Sequence[CountedRun],
    columns: tuple[str, ...],
    zone: tzinfo | None,
    notices: Sequence[Notice] = (),
    delivered: tuple[str, float] | None = None,
) -> Summary:
    """`delivered` is a functional unit, and how many of them all the runs gave together."""
    groups = list(add_up_by(counted, group_key(columns, zone)).items())
    if not in_time_order(columns):
        groups.sort(key=lambda group: (-group[1].energy_j, -group[1].counted_elsewhere_j))
    total, per_unit = add_up(counted), None
    if delivered and total.co2e_g is not None:
        per_unit = (delivered[0], total.co2e_g / delivered[1])
    cautions = (*notices, *_cautions(counted, total))
    return Summary(counted, zone, columns, groups, total, cautions, per_unit)


def runs_text(number: int) -> str:
    return units.counted(number, "run")


def _cautions(counted: Sequence[CountedRun], total: RunTotals) -> Iterator[Notice]:
    def split(column: str) -> str:
        groups = add_up_by(counted, group_key([column], None))
        return ", ".join(
            f"{name} {units.joules(part.energy_j, 2)}" for (name,), part in groups.items()
        )

    if len(total.boundaries) > 1:
        yield (
            Notice(
                "mixed_boundaries",
                f"This report mixes boundaries ({split('boundary')}), so its runs cover different "
                "parts of their machines. `--by boundary` keeps them apart.",
            )
        )
    if len({entry.basis for entry, _ in counted}) > 1:
        yield (
            Notice(
                "mixed_bases",
                f"This report mixes bases ({split('basis')}), and its total has the weakest. "
                "`--by basis` keeps them apart.",
            )
        )
    if len(scopes := {entry.scope for entry, _ in counted if entry.scope}) > 1:
        yield (
            Notice(
                "mixed_scopes",
                f"The carbon mixes grid figures of different scopes ({', '.join(sorted(scopes))}). "
                "`--region` works it all out from one.",
            )
        )
    if total.co2e_g is None:
        yield Notice(
            "carbon_missing",
            "Some runs were logged without carbon, so it has no total. `--region` adds it.",
        )
    if total.unfinished:
        yield (
            Notice(
                "runs_unfinished",
                f"Unfinished: {runs_text(total.unfinished)}, still running or killed, counted up "
                "to the last checkpoint.",
            )
        )
    yield from _missing(counted)
    if (excess_j := excess_idle_j(counted)) > _WORTH_SAYING * total.energy_j:
        yield (
            Notice(
                "idle_counted_twice",
                "Separate jobs ran side by side on the same CPUs, and each paid for their idle "
                f"power. That puts the total about {units.joules(excess_j, 2)} too high. Give "
                "each job CPUs of its own, or make them one job with WATTPRINT_JOB.",
            )
        )


def _missing(counted: Sequence[CountedRun]) -> Iterator[Notice]:
    jobs = list(missing_ranks(entry for entry, _ in counted))
    for name, size, gaps in jobs[:_MAX_NAMED]:
        named = [f"{gap[0]}-{gap[-1]}" if gap[1:] else str(gap[0]) for gap in gaps[:_MAX_NAMED]]
        named += ["..."] * (len(gaps) > _MAX_NAMED)
        absent = sum(gap.stop - gap.start for gap in gaps)
        yield (
            Notice(
                "ranks_missing",
                f"Job {name} lacks {absent:,} of its {size:,} ranks ({', '.join(named)}), so its "
                "total may be too low. Track every rank, and give every node's log.",
            )
        )
    if len(jobs) > _MAX_NAMED:
        yield Notice(
            "ranks_missing",
            f"{len(jobs) - _MAX_NAMED:,} more jobs lack ranks. `--job` shows one at a time.",
        )
