import pytest

from wattprint_report import units
from wattprint_report.names import shortened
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


def test_the_figures_of_one_token_have_no_exponent():
    assert [units.joules(3.2e-9, 2), units.joules(4.5e-12, 2)] == ["3.2 nJ", "4.5 pJ"]
    assert [units.grams(6.1e-8), units.grams(2e-13)] == ["61 ng", "0.20 pg"]


@pytest.mark.parametrize(
    ("value_j", "text"),
    [(5.4e8, "150 kWh"), (7560, "2.1 Wh"), (3.599e6, "1.0 kWh"), (0, "0 Wh"), (1.8, "0.00050 Wh")],
)
def test_watt_hours(value_j, text):
    assert units.watt_hours(value_j, 2) == text


def test_an_interval_of_watt_hours_has_the_unit_of_its_value():
    assert units.watt_hours_interval(5.4e8, 2.124e8, 9e8) == "59 to 250 kWh"
    assert units.watt_hours_interval(3.24e6, 1.8e6, 5.4e6) == "500 to 1,500 Wh"


def test_a_fleets_energy_is_in_megawatt_hours():
    assert [units.watt_hours(joules, 2) for joules in (1.2e11, 3.6e12)] == ["33 MWh", "1.0 GWh"]


@pytest.mark.parametrize("limit", [16, 26, 52])
def test_names_that_differ_in_two_places_keep_both(limit):
    command = "python train.py --model bert-{} --epochs 10 --batch {} --output /scratch/checkpoints"
    parts = [(size, batch) for size in ("base", "large") for batch in ("32", "64")]
    names = [command.format(*pair) for pair in parts]
    for name, (size, batch) in zip(names, parts, strict=True):
        cut = shortened(name, limit, names)
        assert (size in cut, batch in cut, len(cut) <= limit) == (True, True, True)


def test_a_name_alone_keeps_its_ends():
    assert shortened("train on the whole of the corpus, twice", 16) == "train on…, twice"


def test_durations():
    found = [units.duration(seconds) for seconds in (0, 0.25, 90, 150, 36 * 3600)]
    assert found == ["0 s", "250 ms", "90.0 s", "2.50 min", "36.0 h"]
