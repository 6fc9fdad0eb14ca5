"""A result names the inputs that have a weight, and says why another has none."""

import pytest

import wattprint
from tests.support.commands import cli
from tests.support.profiles import model, write_profile


def test_an_input_that_changes_nothing_is_not_named_as_used():
    few, many = (wattprint.estimate("i7-8565U", instructions=n, cycles=4e11) for n in (4e11, 8e11))
    assert few.energy_j == many.energy_j
    assert list(few.to_dict()["unused_inputs"]) == ["instructions"]
    out = cli("estimate", "--profile", "i7-8565U", "--ins", "4e11", "--cyc", "4e11").out
    assert "kJ, cycles, typically off by" in out
    assert "instructions not used: the fit gave it no weight" in out


@pytest.mark.parametrize(
    ("more", "reasons"),
    [
        ({}, {}),
        ({"frequency_hz": 2e9}, {"frequency_hz": "no model of this profile takes it"}),
        ({"cycles": 1e9}, {"cycles": "the model that takes it also needs instructions"}),
        (
            {"cycles": 1e9, "instructions": 1e9},
            dict.fromkeys(
                ("cycles", "instructions"), "the model that takes it is not clearly more accurate"
            ),
        ),
    ],
)
def test_each_unused_input_has_its_reason(tmp_path, more, reasons):
    models = {
        "time": model({"wall_s": 1, "cpu_s": 1}),
        "ins-cyc": model({"instructions": 1e-9, "cycles": 1e-9}, error=0.1),
    }
    path = write_profile(tmp_path / "p.toml", models)
    assert wattprint.estimate(path, wall_s=1, cpu_s=1, **more).unused_inputs == reasons
