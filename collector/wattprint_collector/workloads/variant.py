"""The interface between a workload and the protocol that measures it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from wattprint_core.files import MIB

StepFunction = Callable[[], object]
"""One unit of work, the same each time. A measured run is a whole number of them."""


@dataclass(frozen=True)
class WorkloadTask:
    name: str
    """That of the variant which runs this task alone."""
    factory: str
    """`module:function`. Called with `arguments`, it does all set-up and returns a `StepFunction`."""
    arguments: Mapping[str, Any] = field(default_factory=dict)
    external: bool = False
    """Whether a step is another program, which may take long and need not be warmed up again."""


@dataclass(frozen=True)
class Variant:
    workload: str
    """The program. All its sizes and thread counts are held out together."""
    name: str
    tasks: tuple[WorkloadTask, ...]
    """One, or the two that a compound runs one after the other."""
    processes: int = 1
    """How many copies run at once, each on CPUs of its own."""
    threads: int | None = 1
    """In each copy. None leaves threads and affinity to the program."""
    set_up_s: float = 0.3
    """A first guess, which the plan replaces by what it sees."""
    memory_bytes: int = 60 * MIB
    """Roughly, for each copy."""
    step_features: Mapping[str, float] = field(default_factory=dict)
    """What one step is known to do, counted beforehand."""
    conditions: Mapping[str, float] = field(default_factory=dict)
    tags: Mapping[str, str] = field(default_factory=dict)


def compound(first: Variant, second: Variant) -> Variant:
    """`first`, then `second`, in one measured window. Both must use one CPU."""
    return Variant(
        f"{first.workload} then {second.workload}",
        f"{first.name} then {second.name}",
        first.tasks + second.tasks,
        set_up_s=first.set_up_s + second.set_up_s,
        memory_bytes=first.memory_bytes + second.memory_bytes,
    )
