"""The pytest plugin's table of the tests that used most energy."""

from typing import Any

import pytest

from wattprint.text.terms import boundary_text
from wattprint_core.energy import Energy
from wattprint_report import units
from wattprint_report.terminal import plain

_ROWS = 10
_HEADERS = ("energy", "interval", "time", "CO2e", "test")


class EnergySummary:
    """A plugin that gathers the figures on tests' reports, from any worker, and lists them."""

    def __init__(self) -> None:
        self._tests: list[tuple[str, dict[str, Any]]] = []

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if figures := getattr(report, "wattprint", None):
            self._tests.append((report.nodeid, figures))

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self._tests:
            terminalreporter.write_sep("=", "tests that used most energy")
            for line in (*self._table(), *self._notes()):
                terminalreporter.write_line(plain(line))

    def _table(self) -> list[str]:
        """Align the figures by hand, so that a long name stays whole and can be copied."""
        ranked = sorted(self._tests, key=lambda test: test[1]["joules"][0], reverse=True)
        rows = [_HEADERS, *(_row(name, figures) for name, figures in ranked[:_ROWS])]
        widths = [max(len(row[column]) for row in rows) for column in range(len(_HEADERS) - 1)]
        return ["  ".join((*map(str.rjust, row, widths), row[-1])) for row in rows]

    def _notes(self) -> list[str]:
        every = [figures for _, figures in self._tests]
        total = Energy.sum(Energy(*figures["joules"]) for figures in every)
        energy = units.joules(total.energy_j, units.supported_digits(*total.joules))
        bounds = f" ({units.joules_interval(*total.joules)})" if total.has_interval else ""
        bases = dict.fromkeys(figures["basis"] for figures in every)
        covered = dict.fromkeys(boundary_text(figures["boundary"]) for figures in every)
        warnings = {code: text for figures in every for code, text in figures["warnings"].items()}
        return [
            f"{units.counted(len(every), 'test')} used {energy}{bounds}, without fixtures",
            f"{'; '.join(bases)}; covers {'; '.join(covered)}",
            *(f"warning: {text}" for text in warnings.values()),
        ]


def _row(name: str, figures: dict[str, Any]) -> tuple[str, ...]:
    energy, co2e_g = Energy(*figures["joules"]), figures["co2e_g"]
    digits = units.supported_digits(*energy.joules)
    return (
        units.joules(energy.energy_j, digits),
        units.joules_interval(*energy.joules) if energy.has_interval else "-",
        units.duration(figures["wall_s"]),
        "-" if co2e_g is None else units.grams(co2e_g, digits),
        name,
    )
