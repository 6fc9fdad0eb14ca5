import pytest

from wattprint_core.errors import InputError
from wattprint_core.parsing import units


@pytest.mark.parametrize(
    ("text", "energy_j"),
    {
        "500J": 500,
        "5 kj": 5e3,
        "2MJ": 2e6,
        "2Mj": 2e6,
        "2mJ": 2e-3,
        "1gj": 1e9,
        "0,5 KWH": 1.8e6,
        "12mWh": 43.2,
        "1MWH": 3.6e9,
        "1e3 joules": 1e3,
    }.items(),
)
def test_energies(text, energy_j):
    assert units.parse_energy_j(text, "energy") == pytest.approx(energy_j)


@pytest.mark.parametrize("text", ["12", "2mj", "2mwh", "5kW", "-1J", "0J", "J", "1,500J", "1e400J"])
def test_an_energy_that_is_unclear_or_impossible_is_refused(text):
    with pytest.raises(InputError) as refusal:
        units.parse_energy_j(text, "energy")
    assert refusal.value.fields == ("energy",)


@pytest.mark.parametrize(
    ("text", "power_w"), {"300w": 300, "5.6 KW": 5600, "1Mw": 1e6, "250mW": 0.25}.items()
)
def test_powers(text, power_w):
    assert units.parse_power_w(text, "power") == pytest.approx(power_w)


@pytest.mark.parametrize(
    ("value", "seconds"),
    {
        "36h": 129600,
        "90min": 5400,
        "90M": 5400,
        "1h 30m": 5400,
        "1,5 hours": 5400,
        "1-02:00:00": 93600,
        "04:00:00": 14400,
        "2 weeks": 1209600,
        "100ms": 0.1,
        "1e3s": 1000,
        "3600": 3600,
        2.5: 2.5,
    }.items(),
)
def test_durations(value, seconds):
    assert units.parse_duration_s(value, "duration") == pytest.approx(seconds)


@pytest.mark.parametrize("text", ["", "0h", "-1h", "400d", "1:30", "2 months", "1,500", "nan"])
def test_a_duration_that_is_unclear_or_impossible_is_refused(text):
    with pytest.raises(InputError) as refusal:
        units.parse_duration_s(text, "duration")
    assert refusal.value.fields == ("duration",)


def test_a_bare_duration_is_in_the_options_own_unit():
    assert units.parse_duration_s("100", "interval", bare_unit="ms") == pytest.approx(0.1)
    assert units.parse_duration_s("5s", "interval", bare_unit="ms") == 5


@pytest.mark.parametrize(("text", "seconds"), {"5M": 5e6, "5m": 300, "0": 0, "2.5 s": 2.5}.items())
def test_a_count_of_seconds_takes_prefixes_and_durations(text, seconds):
    assert units.parse_seconds(text, "cpu_s") == seconds


@pytest.mark.parametrize("value", [0.25, "0.25", "0,25", "25%", " 25 % ", "6/24", "6 / 24"])
def test_shares(value):
    assert units.parse_share(value, "share") == 0.25


@pytest.mark.parametrize("text", ["1/0", "1/2/3", "half", "-5%"])
def test_what_is_no_share_is_refused(text):
    with pytest.raises(InputError):
        units.parse_share(text, "share")


@pytest.mark.parametrize("value", [7.5, "7.5", "7,5", "7.5%", "7,5 %"])
def test_percentages(value):
    assert units.parse_percent(value, "tolerance") == 0.075
