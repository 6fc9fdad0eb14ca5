from dataclasses import replace

import onnx
import pytest

from tests.support.commands import cli
from tests.support.networks import network
from wattprint_modeller.write_profile import write_profile
from wattprint_models.profiles.linear import LinearModel
from wattprint_models.profiles.profile import Domain
from wattprint_models.profiles.registry import find_profile

NODES = "h = MatMul(x, w) r = Relu(h) y = MatMul(r, w)"
ELEMENTS = 4096 * 1024
DTYPES = ("bfloat16", "float")


@pytest.fixture
def graph(tmp_path):
    def run(*options, nodes=NODES, dtype="bfloat16"):
        text = f"({dtype}[batch,1024] x, {dtype}[1024,1024] w) => (y) {{ {nodes} }}"
        onnx.save(network(text), tmp_path / "m.onnx")
        return cli("estimate", "graph", tmp_path / "m.onnx", "--batch", 4096, *options)

    return run


def test_energy_is_the_profiles_coefficients_times_the_counts(graph, tmp_path):
    model = LinearModel(0.1, 1.5, 0.15, {"macs": 1e-12, "bytes": 1e-10, "ops": 1e-3})
    profile = replace(find_profile("A100"), domains={"gpu": Domain({"counters": model})}, totals={})
    write_profile(profile, tmp_path / "own.toml")
    result = graph("--profile", tmp_path / "own.toml", "--intensity", 360, "--json").json()
    macs, moved = 2 * 1024 * ELEMENTS, 2 * (6 * ELEMENTS + 2 * 1024**2)
    assert [result["inputs"][name] for name in ("macs", "bytes", "ops")] == [macs, moved, 3]
    energy_j = 1e-12 * macs + 1e-10 * moved + 3e-3
    assert (result["energy_j"], result["high_j"]) == pytest.approx((energy_j, 1.5 * energy_j))
    assert result["co2e_g"] == pytest.approx(energy_j / 1e4)
    assert result["layers"][1]["energy_j"] == pytest.approx(4e-10 * ELEMENTS + 1e-3)


@pytest.mark.parametrize("dtype", ["bfloat16", "float"])
def test_layers_and_operation_types_add_up_to_the_whole(graph, dtype):
    result = graph("--profile", "A100", "--json", dtype=dtype).json()
    assert (result["boundary"], result["uncosted"]) == (["gpu"], [])
    assert result["warning_codes"] == (["precision_differs"] if dtype == "float" else [])
    assert [(each["op"], each["nodes"]) for each in result["operations"]] == [
        ("MatMul", 2),
        ("Relu", 1),
    ]
    for parts in (result["layers"], result["operations"]):
        for key in ("energy_j", "low_j", "high_j"):
            assert sum(part[key] for part in parts) == pytest.approx(result[key])


@pytest.mark.parametrize(("name", "clock"), [("A100", "900 MHz"), ("H100", "1830 MHz")])
def test_the_output_says_what_the_profile_holds_for(graph, name, clock):
    result = graph("--profile", name)
    text = " ".join(result.out.split())
    assert all(fact in text for fact in (clock, "bfloat16", "not on ONNX Runtime or single layers"))
    assert max(map(len, result.out.splitlines())) <= 80


def test_several_profiles_are_compared(graph):
    both = ("--profile", "A100", "--profile", "H100")
    alone = [graph("--profile", name, "--json").json() for name in ("A100", "H100")]
    assert graph(*both, "--json").json() == alone
    assert "A100 and H100 overlap" in graph(*both).out


def test_another_precision_widens_the_interval_towards_its_side(graph):
    def spread(*options, **model):
        result = graph("--profile", "A100", "--json", *options, **model).json()
        bounds = [result[key] / result["energy_j"] for key in ("low_j", "high_j")]
        return *bounds, " ".join(result["warnings"])

    low, high, _ = spread()
    assert spread(dtype="float16") == (low, high, "")
    assert spread("--precision", "bf16", dtype="float") == (low, high, "")
    wide_low, wide_high, warning = spread(dtype="double")
    assert wide_low == pytest.approx(low)
    assert wide_high > 5 * high
    assert "100% of the MACs are in float64" in warning
    narrow_low, narrow_high, warning = spread(dtype="int8", nodes="y = MatMulInteger(x, w)")
    assert narrow_low * narrow_high < 0.8
    assert "in int8" in warning


def test_float32_is_scaled_by_peak_rates_and_claims_no_held_out_error(graph):
    cost = find_profile("A100").domains["gpu"].models["graph"].coefficients
    narrow, wide = (graph("--profile", "A100", "--json", dtype=d).json() for d in DTYPES)
    inputs = narrow["inputs"]
    factors = {"macs": 16, "elements": 2, "matrix_bytes": 2, "ops": 1}
    assert wide["energy_j"] == pytest.approx(
        sum(f * cost[n] * inputs[n] for n, f in factors.items())
    )
    assert wide["low_j"] < 1.1 * narrow["energy_j"]
    assert wide["energy_j"] < wide["high_j"]
    assert narrow["domains"]["gpu"]["held_out_error"] > 0
    assert wide["domains"]["gpu"].get("held_out_error") is None
    assert "held-out" not in graph("--profile", "A100", dtype="float").out


def test_a_comparison_says_what_its_figures_leave_out_and_include(graph):
    options = ("--profile", "A100", "--profile", "H100", "--pue", 1.5)
    out = graph(*options, nodes="h = MatMul(x, w) y = local.Secret(h)").out
    assert out.count("at least ") == 2
    assert "PUE 1.5" in out


def test_an_operation_without_a_cost_is_listed_and_never_zero(graph):
    nodes = "h = MatMul(x, w) y = local.Secret(h)"
    result = graph("--profile", "A100", "--json", nodes=nodes).json()
    assert [each["op"] for each in result["uncosted"]] == ["local.Secret"]
    assert result["layers"][1]["energy_j"] is None
    shown = graph("--profile", "A100", "--layers", nodes=nodes)
    assert shown.out.startswith("at least ")
    assert "local.Secret (uncosted)" in shown.out
    assert "operations_left_out" in result["warning_codes"]
    assert "1 × local.Secret" in shown.err


@pytest.mark.parametrize(
    ("options", "nodes", "message"),
    [
        ((), NODES, "--profile A100"),
        (("--profile", "i7-8565U"), NODES, "not calibrated on graphs"),
        (("--profile", "A100", "--shape", "1x3"), NODES, "NAME=SIZE"),
        (("--profile", "A100", "--precision", "int3"), NODES, "--precision is 'int3'"),
        (("--profile", "A100", "--shape", "x=1x1024"), NODES, "both 1 and 4096"),
        (("--profile", "A100", "--shape", "batch=1x2"), NODES, "--shape batch="),
        (("--profile", "A100"), "y = local.Secret(x)", "local.Secret"),
        (("--profile", "A100"), "y = Identity(x)", "No node computes"),
    ],
)
def test_bad_input_gets_a_message(graph, options, nodes, message):
    result = graph(*options, nodes=nodes)
    assert (result.status, result.out) == (2, "")
    assert message in result.err
