import pytest

from wattprint_report import units
from wattprint_report.spreadsheet import as_text
from wattprint_report.terminal import print_table


@pytest.mark.parametrize(
    ("value_j", "text"),
    [(1612.3, "1.6 kJ"), (999.9, "1.0 kJ"), (0.0123, "12 mJ"), (0, "0 J"), (3.6e9, "3.6 GJ")],
)
def test_joules(value_j, text):
    assert units.joules(value_j, 2) == text


def test_an_interval_sets_the_digits():
    assert units.joules_interval(1612, 884, 2987) == "0.88 to 3.0 kJ"
    assert units.joules_interval(1612, 1561, 1668) == "1.56 to 1.67 kJ"


def test_users_text_stays_text(capsys):
    print_table(["label"], [["[red]x[/red] :smile: \x1b[2J"]])
    assert "[red]x[/red] :smile: \ufffd[2J" in capsys.readouterr().out
    assert [as_text(cell) for cell in ("=1+1", " @x", "-2", "a=b")] == [
        "'=1+1",
        "' @x",
        "'-2",
        "a=b",
    ]
