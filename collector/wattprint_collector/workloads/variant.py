"""The description of a workload's variants, which the schedule orders and the workers run."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from wattprint_core.files import MIB

StepFunction = Callable[[], object]
"""One unit of work, the same each time. A measured run is a whole number of them."""


@dataclass(frozen=True)
class WorkloadTask:
    """A piece of work that a worker can set up, and then run step by step."""

    name: str
    """The name of the variant that runs this task alone."""
    factory: str
    """The `module:function` that takes `arguments`, does all set-up and returns the step."""
    arguments: Mapping[str, Any] = field(default_factory=dict)
    external: bool = False
    """Whether a step is another program, which may take long and need not be warmed up again."""
    long_steps: bool = False
    """Whether a step may last longer than a run is planned to. One such is enough of a warm-up."""


@dataclass(frozen=True)
class Variant:
    """A workload at one size and CPU count. Its runs are repeats of each other."""

    workload: str
    """The program. All its sizes and thread counts are held out together."""
    name: str
    tasks: tuple[WorkloadTask, ...]
    """One task, or the two that a compound runs one after the other."""
    processes: int = 1
    """How many copies run at once, each on CPUs of its own."""
    threads: int | None = 1
    """The threads of each copy. None leaves threads and affinity to the program."""
    set_up_s: float = 0.3
    """A first guess at the set-up's length, which the schedule replaces by what it sees."""
    memory_bytes: int = 60 * MIB
    """The memory that each copy needs, roughly."""
    reuses_worker: bool = False
    """Whether its worker may serve the next such variant too, which spares a slow start."""
    features: Mapping[str, float] = field(default_factory=dict)
    """The features that are the same however many steps are run."""
    step_features: Mapping[str, float] = field(default_factory=dict)
    """The features of one step that are counted beforehand."""
    conditions: Mapping[str, float] = field(default_factory=dict)
    tags: Mapping[str, str] = field(default_factory=dict)
    parts: tuple[str, ...] = ()
    """The two workloads of a compound. Any other variant has none."""


def compound(first: Variant, second: Variant) -> Variant:
    """Return the variant that runs two others in turn, in one window. Both must use one CPU."""
    return Variant(
        f"{first.workload} then {second.workload}",
        f"{first.name} then {second.name}",
        first.tasks + second.tasks,
        set_up_s=first.set_up_s + second.set_up_s,
        memory_bytes=first.memory_bytes + second.memory_bytes,
        parts=(first.workload, second.workload),
    )


def thread_limits(threads: int) -> dict[str, str]:
    """Return the environment variables that hold numerical libraries to this many threads."""
    names = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
    return dict.fromkeys(names, str(threads))
