import pytest
from hypothesis import given
from hypothesis import strategies as st

from wattprint_core.errors import InputError
from wattprint_core.parsing.numbers import parse_candidates, parse_quantity


@pytest.mark.parametrize(
    "text",
    [
        "4.2e11",
        "4.2E+11",
        "4,2E+11",
        "420G",
        "420 G",
        "0.42T",
        "420,000,000,000",
        "420.000.000.000",
        "420 000 000 000",
        "420\u202f000\u202f000\u202f000",
        "420'000'000'000",
        "420_000_000_000",
        "4,20,00,00,00,000",
        "  420000000000\n",
    ],
)
def test_counts_as_typed_or_pasted(text):
    assert parse_quantity(text, "instructions") == pytest.approx(4.2e11)


@pytest.mark.parametrize("text", ["", "many", "nan", "inf", "1e999", "4,20,0", "1.2.3", "G", "5m"])
def test_what_is_no_number_is_named(text):
    with pytest.raises(InputError, match=r"cycles is .* not a number"):
        parse_quantity(text, "cycles")


def test_units():
    assert parse_quantity("1.8 GHz", "frequency_hz", "Hz") == 1.8e9
    assert parse_quantity("12,5s", "wall_s", "s") == 12.5


def test_a_comma_that_could_be_either_mark_is_not_guessed():
    with pytest.raises(InputError, match=r"could mean 1500 or 1\.5"):
        parse_quantity("1,500", "wall_s", "s")
    assert parse_quantity("1,500", "cache_misses") == 1500


@given(st.floats(allow_nan=False, allow_infinity=False))
def test_every_float_reads_back_under_both_marks(value):
    assert parse_candidates(repr(value))["."] == value
    assert parse_candidates(repr(value).replace(".", ","))[","] == value


@given(st.text(st.sampled_from("0123456789.,eE+- _'kGx"), max_size=12))
def test_any_text_is_a_number_or_a_clear_error(text):
    try:
        assert isinstance(parse_quantity(text, "n"), float)
    except InputError as error:
        message = str(error)
        assert message.startswith("n is ")
