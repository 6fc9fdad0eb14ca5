"""Checks that refuse counts and times which no CPU could produce."""

import math
from collections.abc import Callable, Mapping

from wattprint_core.errors import InputError

# Each limit lies well above what any CPU does, so that only a mistake meets it.
MAX_INSTRUCTIONS_PER_CYCLE = 16
MAX_CLOCK_HZ = 10e9
MAX_LOGICAL_CPUS = 8192
MAX_VALUE = 1e30
MIN_CLOCK_HZ = 1e7
"""Fewer cycles than this in a CPU second mean that the counters missed the job."""
CPU_USE_SLACK = 1.05
"""The factor by which a job may seem to exceed its CPUs before it is taken to have had more."""
_MOST_PER_CPU_S = (
    ("cpu_s", 1),
    ("cycles", MAX_CLOCK_HZ),
    ("instructions", MAX_CLOCK_HZ * MAX_INSTRUCTIONS_PER_CYCLE),
)
_CPU_TICK_S = 0.02
"""The tick in which CPU time is counted. A short run may be off by this much either way."""


def impossibility(inputs: Mapping[str, float]) -> str | None:
    """Say why these inputs cannot be real, or return None if they can."""
    found = _find_problem(inputs, str)
    return found[0] if found else None


def check_possible(inputs: Mapping[str, float], spell: Callable[[str], str] = str) -> None:
    """Raise an error if these inputs cannot be real. `spell` gives an input's name in it."""
    if found := _find_problem(inputs, spell):
        problem, *names = found
        message = f"These inputs cannot be real: {problem}. Check their units and order."
        raise InputError(message, fields=tuple(names))


def _find_problem(
    inputs: Mapping[str, float], spell: Callable[[str], str]
) -> tuple[str, ...] | None:
    """Return the first problem in words, followed by the names of the inputs that make it."""
    for name, value in inputs.items():
        if not 0 <= value <= MAX_VALUE:
            limit = "cannot be negative" if value < 0 else f"must be a number up to {MAX_VALUE:g}"
            return f"{spell(name)} is {value:g}, but {limit}", name
    instructions, cycles = inputs.get("instructions", 0), inputs.get("cycles", math.inf)
    if instructions > MAX_INSTRUCTIONS_PER_CYCLE * cycles:
        ratio = f"{instructions / cycles:.3g} a cycle" if cycles else "work in no time"
        limit = f"no CPU exceeds {MAX_INSTRUCTIONS_PER_CYCLE} a cycle"
        problem = f"{instructions:.3g} instructions in {cycles:.3g} cycles is {ratio}, and {limit}"
        return problem, "instructions", "cycles"
    if not 1e6 <= (clock_hz := inputs.get("frequency_hz", MAX_CLOCK_HZ)) <= MAX_CLOCK_HZ:
        return f"no CPU runs at {clock_hz:g} Hz (write 1.8 GHz as 1.8G)", "frequency_hz"
    wall_s = inputs.get("wall_s", math.inf)
    capacity_s = wall_s * MAX_LOGICAL_CPUS + _CPU_TICK_S * (MAX_LOGICAL_CPUS if wall_s else 1)
    for name, per_s in _MOST_PER_CPU_S:
        if inputs.get(name, 0) > capacity_s * per_s:
            amount = f"{spell(name)} of {inputs[name]:.3g}"
            return f"no machine fits {amount} into {wall_s:g} s", name, "wall_s"
    return None
