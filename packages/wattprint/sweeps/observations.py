"""The analysis's view of a trial, whether it was tracked here or is a row of a table."""

from collections.abc import Sequence
from dataclasses import dataclass

from wattprint.sweeps.space import Params
from wattprint.sweeps.trial import Trial
from wattprint_core.energy import Energy
from wattprint_core.errors import InputError
from wattprint_core.estimate import Intensity
from wattprint_core.notice import Notice
from wattprint_core.option_names import option

GIVEN = "given"
"""The basis of a table's figures: nothing is known here of how they were made."""


@dataclass(frozen=True, slots=True)
class Observation:
    """The parameters, outcome and energy of one trial."""

    params: Params
    status: str
    """One of completed, failed and unfinished. The last only adds to what the sweep spent."""
    metric: float | None
    energy: Energy
    co2e_g: float | None
    basis: str
    boundary: str
    intensity: Intensity | None
    machine: str | None = None
    wall_s: float | None = None
    error: str | None = None
    notices: tuple[Notice, ...] = ()


def observe(trials: Sequence[Trial], metric: str | None) -> list[Observation]:
    """Turn trials into observations. A failure that was run again counts as unfinished."""
    last = {trial.slot: trial for trial in trials if trial.status in ("completed", "failed")}
    names = dict.fromkeys(name for t in trials if t.status == "completed" for name in t.metrics)
    if metric and metric not in names and any(t.status == "completed" for t in trials):
        advice = f"Give {option('metric')} one of: {', '.join(names) or 'none'}."
        raise InputError(f"No trial reported {metric}. {advice}", fields=("metric",))

    def status(trial: Trial) -> str:
        if trial.status == "completed":
            return "completed" if metric is None or metric in trial.metrics else "failed"
        return "failed" if last.get(trial.slot) is trial else "unfinished"

    return [
        Observation(
            params=trial.params,
            status=status(trial),
            metric=trial.metrics.get(metric) if metric else None,
            energy=trial,
            co2e_g=trial.co2e_g,
            basis=trial.basis,
            boundary="+".join(trial.boundary),
            intensity=trial.intensity,
            machine=trial.machine.name,
            wall_s=trial.inputs.get("wall_s"),
            error=trial.error,
            notices=trial.notices if trial.status == "completed" else (),
        )
        for trial in trials
    ]
