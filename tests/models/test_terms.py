import pytest

from wattprint_core.errors import InputError
from wattprint_models.profiles.terms import Term, parse_term

INPUTS = {"wall_s": 2, "cpu_s": 10, "instructions": 9, "cycles": 4}
INPUTS |= {"voltage_v": 3, "frequency_hz": 5}


@pytest.mark.parametrize(
    ("text", "value", "inputs"),
    [
        ("cycles", 4, {"cycles"}),
        ("min(cpu_s, 4*wall_s)", 8, {"cpu_s", "wall_s"}),
        ("min(cpu_s, 2.5e+07*wall_s)", 10, {"cpu_s", "wall_s"}),
        ("sqrt(instructions*cycles)", 6, {"instructions", "cycles"}),
        ("cycles*V^2", 36, {"cycles", "frequency_hz"}),
        ("min(cpu_s, 1*wall_s)*V^2*f", 90, {"cpu_s", "wall_s", "frequency_hz"}),
    ],
)
def test_a_term_reads_evaluates_and_writes_back(text, value, inputs):
    term = parse_term(text)
    assert (term.value(INPUTS), term.inputs, str(term)) == (value, inputs, text)


@pytest.mark.parametrize("cap", [1e-05, 0.25, 4096, 3.2e9])
def test_a_cap_survives_the_file(cap):
    assert parse_term(str(Term("cycles", cap))).cap_per_s == cap


@pytest.mark.parametrize("text", ["", "-cycles", "cycles^2", "min(cpu_s, -1*wall_s)", "sqrt(a)"])
def test_a_term_that_could_break_the_guarantees_is_refused(text):
    with pytest.raises(InputError, match="is not a term"):
        parse_term(text)
