"""The whole of preparation: from a calibration's runs to the table that models are fitted to."""

from collections.abc import Iterator
from dataclasses import dataclass

from wattprint_core.errors import InputError
from wattprint_core.notice import Notice
from wattprint_core.run import IDLE
from wattprint_modeller.prepare.dataset import MIN_WORKLOADS, Dataset, tabulate, voltage_table
from wattprint_modeller.prepare.implausible_runs import Cleaned, clean
from wattprint_modeller.prepare.impute_counters import join_repeats
from wattprint_modeller.prepare.leakage import restated_energy
from wattprint_modeller.prepare.load_bundles import Calibration
from wattprint_modeller.prepare.pool_short_runs import pool, too_short

FEW_WORKLOADS = 6


@dataclass(frozen=True)
class TrainingData:
    """The usable runs as a table, and what preparing them found."""

    table: Dataset
    voltages: tuple[tuple[float, float], ...]
    cleaned: Cleaned

    def shortage(self, problem: str, advice: str) -> InputError:
        """Return the error for too little to fit. Dropped runs, if any, are the likely cause."""
        if dropped := self.cleaned.dropped:
            advice = (
                f"{len({exclusion.number for exclusion in dropped}):,} runs were impossible, such "
                f"as run {dropped[0].number}: {dropped[0].reason}. Check their units."
            )
        return InputError(f"{problem}\n{advice}")

    def limitations(self) -> Iterator[Notice]:
        """Yield what limits every model of these runs."""
        if short := sum(too_short(run) for _, run in self.cleaned.runs):
            text = f"{short:,} runs were too short for a meter, and were pooled by workload."
            yield Notice("runs_pooled", text)
        if (workloads := self.table.scored_workloads) < FEW_WORKLOADS:
            text = f"With only {workloads} workloads the error is itself uncertain."
            yield Notice("few_workloads", f"{text} Measure more kinds of program.")
        if "wall_s" in self.table.inputs and IDLE not in self.table.workloads:
            text = "No workload is named idle, so the static power is extrapolated."
            yield Notice("idle_not_measured", text)


def prepare(calibration: Calibration) -> TrainingData:
    """Clean, impute, pool and tabulate the runs, and refuse them if they cannot give a model."""
    cleaned = clean(calibration.runs, calibration.machine)
    voltages = voltage_table([run for _, run in cleaned.runs])
    table = tabulate(pool(join_repeats(cleaned.runs)), voltages)
    training = TrainingData(table, voltages, cleaned)
    if table.scored_workloads < MIN_WORKLOADS:
        names = ", ".join(name for name in table.workloads if name != IDLE) or "none"
        raise training.shortage(
            f"Too few workloads to validate a model: {names}. The error is measured on workloads "
            f"that the fit never saw, which takes at least {MIN_WORKLOADS} besides idle.",
            "Measure more programs. If a column of the CSV names them, import it again with "
            "`collector import --column workload=HEADER`. "
            "Only `modeller build --method thesis` needs none.",
        )
    if leak := restated_energy(table):
        raise InputError(leak.text)
    return training
