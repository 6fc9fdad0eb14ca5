"""A Python program that was written against a release still runs."""

import copy
import dataclasses
import json
import pickle

import pytest

import wattprint
from tests.compatibility import api
from tests.compatibility.comparing import assert_agrees
from tests.compatibility.recordings import each_recorded, recorded, sandbox

POSITIONAL = {
    "energy_j": 10.0,
    "low_j": 8.0,
    "high_j": 12.0,
    "basis": "prior",
    "boundary": ("package",),
    "share": 0.5,
    "static_j": 3.0,
    "dynamic_j": 7.0,
    "profile": "mine",
    "inputs": {"wall_s": 1.0},
    "domains": {},
}
OPTIONAL = {"co2e_g": 0.1, "intensity": None, "warnings": ("Careful.",), "footprint": None}
RESULTS = ("estimate", "forecast", "tracked result", "trial", "answer")

CARBON = {
    "carbon, own mix": {"mix": {"coal": 30, "wind": 70}},
    "carbon, intensity": {"intensity": 250, "pue": 1.2, "live": "off", "zone": None},
    "carbon, time zone": {
        "series": "series.csv",
        "start": "2026-03-01T12:00",
        "timezone": "Asia/Kolkata",
    },
    "carbon, footprint": {
        "region": "DE",
        "year": 2022,
        "pue": "on-premises",
        "embodied": "server,h100=2",
        "lifespan_years": 5,
        "functional_unit": "request",
        "unit_count": 1e3,
    },
}
"""The keywords that stand for the flags of these recorded command lines."""


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    with sandbox(tmp_path_factory.mktemp("api")):
        return api.samples()


@pytest.mark.parametrize(**each_recorded("api"))
def test_an_object_keeps_its_names_and_signatures(samples, name, expected):
    assert api.broken(api.observe_all(samples)[name], expected) == []


@pytest.mark.parametrize("case", CARBON)
def test_the_carbon_keywords_give_what_the_flags_gave(folder, case):
    expected = next(value for _, name, value in recorded("commands") if name == case)
    result = wattprint.estimate("timed.toml", wall_s=3600, cpu_s="7000", **CARBON[case])
    assert_agrees(json.loads(json.dumps(result.to_dict())), expected["result"])
    with wattprint.track(log=False, **CARBON[case]) as tracker:
        pass
    assert tracker.result.co2e_g is not None


def test_an_estimate_is_built_by_position_or_by_keyword():
    fields = POSITIONAL | OPTIONAL
    built = wattprint.Estimate(*fields.values())
    assert built == wattprint.Estimate(**fields)
    assert {name: getattr(built, name) for name in fields} == fields
    assert wattprint.Estimate(*POSITIONAL.values()).to_dict()["warnings"] == []


@pytest.mark.parametrize("name", RESULTS)
def test_a_result_works_as_a_dataclass(samples, name):
    result = samples[name]
    changed = dataclasses.replace(result, warnings=("Changed.",))
    assert (type(changed), changed.warnings) == (type(result), ("Changed.",))
    assert dataclasses.replace(changed, warnings=result.warnings) == result
    assert json.loads(json.dumps(dataclasses.asdict(result)))["basis"] == result.basis
    assert isinstance(result, wattprint.Estimate) or name == "answer"


@pytest.mark.parametrize("name", RESULTS)
def test_a_result_survives_pickling_and_copying(samples, name):
    result = samples[name]
    for twin in (pickle.loads(pickle.dumps(result)), copy.deepcopy(result)):
        assert twin == result
        assert twin.to_dict() == result.to_dict()


def test_track_decorates_a_function_and_starts_and_stops(folder):
    assert wattprint.track(api.score)(0, 0) == 0.9
    tracker = pickle.loads(pickle.dumps(wattprint.track("fit", log=False)))
    assert tracker.result is None
    assert tracker.start().stop("failed").status == "failed"
    assert tracker.result.label == "fit"


def test_bad_input_raises_the_public_error(folder):
    with pytest.raises(wattprint.WattprintError) as caught:
        wattprint.estimate("timed.toml", wall_s="long")
    assert isinstance(caught.value, ValueError)
