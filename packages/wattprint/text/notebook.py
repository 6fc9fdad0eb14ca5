"""A result as the small table that a notebook shows."""

from collections.abc import Iterator
from html import escape

from wattprint.text import terms, work
from wattprint.text.carbon import intensity_text
from wattprint.text.energy import domains_by_basis
from wattprint_core.estimate import Estimate
from wattprint_report import units
from wattprint_report.terminal import plain

_CELL = "text-align:left;vertical-align:top"


def result_html(result: Estimate) -> str:
    rows = "".join(
        f'<tr><th scope="row" style="{_CELL};white-space:nowrap">{escape(plain(name))}</th>'
        f'<td style="{_CELL}">{escape(plain(text))}</td></tr>'
        for name, text in _rows(result)
        if text
    )
    # The classes keep Jupyter from reading text between dollar signs as a formula.
    return f'<table class="tex2jax_ignore mathjax_ignore" style="max-width:50em">{rows}</table>'


def _rows(result: Estimate) -> Iterator[tuple[str, str]]:
    digits = units.supported_digits(*result.joules)
    energies = units.joules(result.energy_j, digits), work.watt_hours_text(result)
    yield "job", getattr(result, "label", "")
    yield "energy", ", or ".join(filter(None, energies))
    if result.has_interval:
        bounds = units.joules_interval(*result.joules)
        yield "interval", f"{bounds}: {terms.interval_text(result.interval_assumed)}"
    if result.co2e_g is not None and result.intensity:
        yield "carbon", f"{units.grams(result.co2e_g, digits)} CO2e"
        yield "grid", intensity_text(result.intensity)
    yield "power", work.power_text(result)
    for unit, cost in getattr(result, "per_unit", {}).items():
        yield f"per {unit}", work.unit_text(cost)
    yield "steps", work.steps_text(result)
    yield "basis", "; ".join(domains_by_basis(result))
    yield "covers", terms.boundary_text(result.boundary)
    for text in result.warnings:
        yield "warning", text
