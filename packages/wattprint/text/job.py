"""The lines of text that say what a described job was, and what was assumed about it."""

from collections.abc import Mapping

from wattprint.text.carbon import wrapped
from wattprint_core.energy import J_PER_KWH
from wattprint_core.estimate import Estimate
from wattprint_core.formats.tracked_result import TrackedResult
from wattprint_core.option_names import option
from wattprint_core.parsing.times import duration_text
from wattprint_core.parsing.units import HOUR_S
from wattprint_report import units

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


def job_lines(result: TrackedResult) -> list[str]:
    duration = duration_text(result.inputs["wall_s"])
    return [job_line(result, duration), wrapped(f"hardware: {result.hardware}")]


def job_line(result: Estimate, duration: str) -> str:
    """Give the energy in watt-hours, with the mean power and the duration's text."""
    wall_s, digits = result.inputs["wall_s"], units.supported_digits(*result.joules)
    scale, unit = (J_PER_KWH, "kWh") if result.energy_j >= J_PER_KWH else (HOUR_S, "Wh")
    energy, low, high = (units.significant(joules / scale, digits) for joules in result.joules)
    watts = units.significant(result.energy_j / wall_s, digits)
    return f"job: {energy} {unit} ({low} to {high}), {watts} W for {duration}"


def assumption_lines(assumptions: Mapping[str, str], fact: str | None) -> list[str]:
    """`fact` is the keyword of the option that would narrow the interval most."""
    lines = [f"assumed: {'; '.join(assumptions.values())}"] if assumptions else []
    if fact:
        word, other = _COMPANIONS.get(fact, ("", ""))
        flags = f"{option(fact)} {word} {option(other)}" if other else option(fact)
        lines.append(f"to narrow it most, give {_FACTS[fact]}: {flags}")
    return list(map(wrapped, lines))
