"""What holds for every estimate, on every model that ships and on any that a file could hold."""

from dataclasses import replace

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from wattprint_core.machine import Machine
from wattprint_core.plausibility import impossibility
from wattprint_models.profiles.apply import apply_profile
from wattprint_models.profiles.linear import LinearModel
from wattprint_models.profiles.profile import Domain, Profile, read_profile
from wattprint_models.profiles.registry import shipped_folder
from wattprint_models.profiles.terms import Term

FEATURES = st.sampled_from(["wall_s", "cpu_s", "instructions", "cycles", "misses"])
SHAPES = st.one_of(
    st.builds(Term, FEATURES),
    st.builds(Term, FEATURES, st.floats(0.01, 1e10)),
    st.builds(Term, FEATURES, mean_with=FEATURES),
)
TERMS = st.builds(replace, SHAPES, voltage_power=st.integers(0, 8), times_frequency=st.booleans())
INVENTED = st.dictionaries(TERMS.map(str), st.floats(1e-12, 1e3), min_size=1, max_size=6).map(
    lambda coefficients: Profile(
        "invented",
        Machine("invented"),
        {"package": Domain({"counters": LinearModel(0.1, 1.2, 0.2, coefficients)})},
        voltages=((5e8, 0.9), (2e9, 1.2)),
    )
)
SHIPPED = [
    replace(profile, domains={name: Domain({model_name: model})})
    for profile in map(read_profile, sorted(shipped_folder().glob("*.toml")))
    for name, domain in profile.domains.items()
    for model_name, model in domain.models.items()
]
SOURCES = pytest.mark.parametrize(
    "profiles", [INVENTED, st.sampled_from(SHIPPED)], ids=["invented", "shipped"]
)


def draw_job(data, profiles):
    profile = data.draw(profiles)
    [domain] = profile.domains.values()
    [model] = domain.models.values()
    wall_s = data.draw(st.floats(1e-3, 1e6))
    cpu_s = wall_s * data.draw(st.just(0) | st.floats(1e-6, 256))
    cycles = cpu_s * data.draw(st.floats(1e8, 5e9))
    inputs = {
        name: cycles * data.draw(st.just(0) | st.floats(1e-9, 4)) for name in sorted(model.inputs)
    }
    inputs |= {"wall_s": wall_s, "cpu_s": cpu_s, "cycles": cycles}
    inputs["frequency_hz"] = data.draw(st.floats(1e8, 5e9))
    return profile, inputs, data.draw(st.floats(0.01, 1))


@SOURCES
@given(data=st.data())
def test_an_estimate_is_never_negative_and_lies_within_its_interval(profiles, data):
    estimate = apply_profile(*draw_job(data, profiles))
    assert 0 <= estimate.low_j <= estimate.energy_j <= estimate.high_j
    [domain] = estimate.domains.values()
    assert min(domain.parts_j.values()) >= 0
    assert sum(domain.parts_j.values()) == pytest.approx(estimate.energy_j)


@SOURCES
@given(data=st.data(), factor=st.floats(1, 4))
def test_an_estimate_never_falls_when_a_count_rises(profiles, data, factor):
    profile, inputs, share = draw_job(data, profiles)
    before_j = apply_profile(profile, inputs, share).energy_j
    for name in inputs.keys() - {"frequency_hz"}:
        raised = {**inputs, name: inputs[name] * factor}
        assume(not impossibility(raised))
        assert apply_profile(profile, raised, share).energy_j >= before_j


@SOURCES
@given(data=st.data())
def test_an_estimate_doubles_when_all_inputs_double(profiles, data):
    profile, inputs, share = draw_job(data, profiles)
    doubled = {name: v if name == "frequency_hz" else 2 * v for name, v in inputs.items()}
    one, two = apply_profile(profile, inputs, share), apply_profile(profile, doubled, share)
    assert (two.low_j, two.energy_j, two.high_j) == pytest.approx(
        (2 * one.low_j, 2 * one.energy_j, 2 * one.high_j)
    )
