"""Each format gives back what was written. The bundle's test is with its envelope."""

from dataclasses import replace

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.support import logged
from wattprint_core.formats.run_log import read_log
from wattprint_core.formats.tracked_result import TrackedResult
from wattprint_core.machine import Machine
from wattprint_modeller.write_profile import write_profile
from wattprint_models.profiles.linear import LinearModel
from wattprint_models.profiles.profile import Domain, Profile, TotalError, read_profile
from wattprint_models.ptx.knn import ClockLevel, GpuDevice, KnnModel, KnnSettings
from wattprint_models.ptx.power import KernelPowerModel

few = settings(max_examples=20, suppress_health_check=list(HealthCheck))
# The writers of TOML put lists on one line, which must not touch text that looks like a list.
texts = st.text(max_size=8) | st.sampled_from(["[\n    1,\n    2,\n]", "a\r\nb\u2028", "\ufffd"])
amounts, factors = st.floats(1e-30, 1e30), st.floats(1, 1e6)
spans = st.tuples(amounts, amounts).map(lambda pair: tuple(sorted(pair)))
terms = st.sampled_from(["wall_s", "größe", "min(cpu_s, 4*wall_s)", "sqrt(a*b)", "cycles*V^2*f"])


def tables(values, keys=texts):
    return st.dictionaries(keys, values, min_size=1, max_size=2)


def rows(values):
    return st.lists(values, min_size=1, max_size=3).map(tuple)


models = st.builds(LinearModel, amounts, factors, amounts, tables(amounts, terms), tables(spans))
profiles = st.builds(
    Profile,
    texts,
    st.builds(Machine, texts, st.none() | texts),
    tables(st.builds(Domain, tables(models), st.none() | texts)),
    credit=st.none() | texts,
    voltages=rows(spans),
    totals=tables(st.builds(TotalError, amounts, amounts)),
    holds_for=st.none() | tables(rows(texts)),
)
kernel_models = st.builds(
    KernelPowerModel,
    workloads=st.integers(0, 999),
    interval_factor=factors,
    **dict.fromkeys(("held_out_error", "mean_error", "max_error"), amounts),
    model=st.builds(
        KnnModel,
        rows(st.builds(KnnSettings, st.integers(1, 20), st.floats(0, 1), st.just(("a",)))),
        st.just(("a",)),
        st.fixed_dictionaries({"a": spans}),
        tables(
            st.builds(
                GpuDevice, rows(st.builds(ClockLevel, *[amounts] * 4)), spans, tables(amounts)
            )
        ),
        rows(st.tuples(st.floats(-50, 50), st.floats(-50, 50), st.floats(1e-9, 50))),
    ),
)


@few
@given(profiles)
def test_a_profile(tmp_path, profile):
    write_profile(profile, tmp_path / "p.toml")
    assert read_profile(tmp_path / "p.toml") == profile


@few
@given(texts, st.none() | texts, kernel_models)
def test_a_kernel_profile(tmp_path, name, credit, model):
    profile = Profile(name, Machine(name), {"gpu": Domain({"knn": model})}, credit=credit)
    write_profile(profile, tmp_path / "k.toml")
    assert read_profile(tmp_path / "k.toml") == profile


@few
@given(rows(st.tuples(texts, tables(amounts, st.sampled_from(["package", "gpu"])), rows(texts))))
def test_a_run_log_and_the_estimates_in_it(tmp_path, drawn):
    results = [replace(logged.result(label, j), warnings=said) for label, j, said in drawn]
    (path := tmp_path / "log.jsonl").unlink(missing_ok=True)
    logged.write_log(path, *results)
    warnings = []
    assert list(read_log(path, TrackedResult, warnings.append)) == results
    assert warnings == []
