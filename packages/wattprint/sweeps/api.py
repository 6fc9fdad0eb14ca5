"""`wattprint.sweep()`."""

import math
import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wattprint import settings
from wattprint.budget import parse_budget
from wattprint.runlog.recompute_carbon import CarbonRecomputer
from wattprint.runlog.writer import default_path
from wattprint.sweeps.analysis import find, group, make_goal
from wattprint.sweeps.observations import observe
from wattprint.sweeps.result import SweepResult, analyse
from wattprint.sweeps.run_trial import TrialSpec
from wattprint.sweeps.space import make_space, size
from wattprint.sweeps.targets import make_target
from wattprint.sweeps.trial import Trial
from wattprint.sweeps.trials_file import open_trials_file, with_recomputed_carbon
from wattprint_carbon.calculator import CarbonCalculator
from wattprint_carbon.options import CarbonKeywords
from wattprint_core.errors import InputError
from wattprint_core.notice import Notice

if TYPE_CHECKING:
    from typing_extensions import Unpack

PathLike = str | os.PathLike[str]
_CUT_SHORT = Notice(
    "budget_reached", "The budget ended the sweep early. Raise it, and the same sweep goes on."
)
_NOTHING_RAN = Notice(
    "nothing_ran",
    "Nothing ran: the trials file already held every trial. "
    "If the code or its data have changed since, choose another --output.",
)


def sweep(
    job: Callable[..., object] | Sequence[Any],
    params: Mapping[str, Any],
    *,
    metric: str | None = None,
    minimize: bool = False,
    tolerance: float | str = "1%",
    baseline: Mapping[str, object] | None = None,
    output: PathLike | None = None,
    search: str | None = None,
    repeats: int = 1,
    trials: int | None = None,
    budget: float | str | None = None,
    seed: int = 0,
    retry_failed: bool = False,
    ray: bool = False,
    ray_cpus: float = 1,
    ray_gpus: float = 0,
    label: str | None = None,
    profile: PathLike | None = None,
    host_cpus: int | None = None,
    log: bool | PathLike = True,
    progress: Callable[[Trial], None] | None = None,
    **carbon: "Unpack[CarbonKeywords]",
) -> SweepResult:
    """Track `job` for each configuration, and find the cheapest that is nearly the best.

    `job` is a function that takes the parameters as keywords and returns `metric`, alone or in a
    dict; or a command, as a list with `{name}` where a value goes. `params` gives each name a list
    of values, or a range such as "1e-4..1e-1:log". With `output`, trials are kept in that file and
    a second call resumes. `progress` is called with each trial as it ends. The other keywords
    are the flags of `estimate sweep`.
    """
    from wattprint.sweeps.plan import SweepPlan
    from wattprint.sweeps.runner import ThisMachine, TrialPool, run_plan

    space, goal, runnable = (
        make_space(params),
        make_goal(metric, minimize, tolerance),
        make_target(job),
    )
    runnable.check(space)
    if unknown := (baseline or {}).keys() - space.keys():
        raise InputError(f"--baseline names {min(unknown)}. The parameters: {', '.join(space)}.")
    if search is None:
        search = "grid" if size(space) < math.inf else "multi-objective" if metric else "random"
    limit = None if budget is None else parse_budget(str(budget))
    plan = SweepPlan(space, goal, search, repeats, trials, limit, seed, retry_failed)
    options = settings.carbon_options(**carbon)
    calculator, notices = CarbonCalculator(options), list[Notice]()
    recomputer = CarbonRecomputer(
        options, [name for name, value in carbon.items() if value is not None]
    )
    work = TrialSpec(
        runnable,
        space,
        goal.metric,
        f"sweep {runnable.name}" if label is None else label,
        os.fspath(profile) if profile else None,
        host_cpus,
    )
    opened: AbstractContextManager[TrialPool]
    if ray:
        from wattprint.sweeps.ray_cluster import open_cluster

        opened = open_cluster(work, calculator, ray_cpus, ray_gpus, notices.append)
    else:
        opened = nullcontext(ThisMachine(work, calculator))
    run_log = default_path() if log is True else log or None
    with (
        open_trials_file(_path(output), _path(run_log), notices.append) as trials_file,
        opened as pool,
    ):
        earlier = len(trials_file.trials)
        if run_plan(plan, work, pool, trials_file, progress or (lambda trial: None)):
            notices.append(_CUT_SHORT)
        elif earlier == len(trials_file.trials) > 0:
            notices.append(_NOTHING_RAN)
    ended = (
        *with_recomputed_carbon(trials_file.trials[:earlier], recomputer),
        *trials_file.trials[earlier:],
    )
    observations = observe(ended, goal.metric)
    if baseline and (configurations := group(observations)):
        try:
            find(configurations, baseline)
        except InputError as error:  # the trials have been paid for, so they get their answer
            baseline = None
            notices.append(Notice("baseline_missing", str(error)))
    found = analyse(observations, goal, baseline, (*notices, *recomputer.notices))
    return replace(found, trials=ended)


def _path(given: PathLike | None) -> Path | None:
    """Absolute, since a trial may change its directory."""
    return None if given is None else Path(given).expanduser().absolute()
