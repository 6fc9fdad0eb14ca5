"""`modeller rank`."""

from pathlib import Path
from typing import Annotated

import typer

from wattprint_core import serialization
from wattprint_core.errors import InputError
from wattprint_report.command import JsonFlag
from wattprint_report.terminal import print_json, print_table, say, warn


def command(
    bundles: Annotated[list[Path], typer.Argument(metavar="BUNDLE...", help="Of one machine.")],
    as_json: JsonFlag = False,
) -> None:
    """Rank counters by Spearman's ρ with each domain's energy."""
    from wattprint_modeller.diagnostics.correlation import MIN_RUNS, rank, rho_text
    from wattprint_modeller.prepare.dataset import tabulate
    from wattprint_modeller.prepare.implausible_runs import clean
    from wattprint_modeller.prepare.leakage import refuse_restated_energy
    from wattprint_modeller.prepare.load_bundles import load_bundles

    calibration = load_bundles(bundles)
    cleaned = clean(calibration.runs, calibration.machine)
    warnings = list(cleaned.notes)
    if cleaned.dropped:
        first = cleaned.dropped[0]
        warnings.append(
            f"Impossible runs or readings left out: {len(cleaned.dropped):,}. "
            f"The first is run {first.number}: {first.reason}."
        )
    data = tabulate(cleaned.runs)
    try:
        refuse_restated_energy(data)
    except InputError as error:  # it harms a model, but a ranking can still be read
        warnings.append(str(error))
    ranking = rank(data)
    ranks = [item for items in ranking.values() for item in items]
    timed = any(item.rho_rates is not None for item in ranks)
    if not any(item.feature == "wall_s" for item in ranks):
        warnings.append(
            "The runs have no wall_s, so only totals are ranked, and on totals duration alone "
            "makes everything correlate. Record each run's duration to rank rates."
        )
    for warning in warnings:
        warn(warning)
    if all(item.rho_totals is None for item in ranks):
        raise InputError(
            f"There is nothing to rank: that takes at least {MIN_RUNS} runs that differ in "
            "their energy and in a feature. Measure more runs."
        )
    if as_json:
        warnings = [*calibration.warnings, *warnings]
        print_json({"domains": serialization.dump(ranking, keep_none=True), "warnings": warnings})
        return
    for domain, items in ranking.items():
        leader = items[0].feature
        say(f"{domain}: {leader} leads on {'rates' if timed else 'totals'}\n", style="bold")
        print_table(
            ("feature", "ρ rates", "ρ totals", "runs"),
            (
                (
                    item.feature,
                    rho_text(item.rho_rates),
                    rho_text(item.rho_totals),
                    f"{item.runs:,}",
                )
                for item in items
            ),
        )
        say()
    say("Rates compare events per second with watts, and totals compare counts with")
    say("joules. Trust rates: a longer run has more of everything.")
