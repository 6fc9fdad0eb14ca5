"""The lines of text that say what a described job was, and what was assumed about it."""

from collections.abc import Mapping
from typing import Any

from wattprint.text.carbon import wrapped
from wattprint.text.energy import result_lines
from wattprint.text.work import job_line
from wattprint_core.formats.tracked_result import TrackedResult
from wattprint_core.option_names import option

_FACTS = {
    "gpu_util": "the GPUs' utilisation",
    "cpu_util": "the CPUs' utilisation",
    "cpu": "the host's CPU or instance type",
    "sockets": "the number of sockets",
    "threads": "the host's logical CPUs",
    "memory": "the host's memory",
    "idle_watts": "the host's own idle and full-load power",
}
_COMPANIONS = {"cpu": ("or", "instance"), "idle_watts": ("and", "full_watts")}


def described_lines(result: Any) -> list[str]:
    """Return all the lines of a result of `estimate_job`."""
    assumed = assumption_lines(result.assumptions, result.narrowed_most_by)
    return [*result_lines(result, job_lines(result)), *assumed]


def job_lines(result: TrackedResult) -> list[str]:
    return [job_line(result), wrapped(f"hardware: {result.hardware}")]


def assumption_lines(assumptions: Mapping[str, str], fact: str | None) -> list[str]:
    """`fact` is the keyword of the option that would narrow the interval most."""
    lines = [f"assumed: {'; '.join(assumptions.values())}"] if assumptions else []
    if fact:
        word, other = _COMPANIONS.get(fact, ("", ""))
        flags = f"{option(fact)} {word} {option(other)}" if other else option(fact)
        lines.append(f"to narrow it most, give {_FACTS[fact]}: {flags}")
    return list(map(wrapped, lines))
