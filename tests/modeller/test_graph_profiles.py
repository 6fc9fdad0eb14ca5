"""The graph model, and the GPU profiles that it gives on real measurements."""

from dataclasses import replace

import pytest

from scripts import energaizer
from scripts.machines import MACHINES
from scripts.sources import read_rows
from tests.support import needs
from tests.support.commands import cli
from wattprint_core.formats.runs_csv import open_runs
from wattprint_core.machine import Machine
from wattprint_core.run import Run
from wattprint_modeller.prepare.implausible_runs import clean
from wattprint_models.onnx.graph_energy import estimate_graph
from wattprint_models.onnx.layers import GraphCount, Layer
from wattprint_models.profiles.profile import read_profile
from wattprint_models.profiles.registry import find_profile

GPUS = {machine.name: machine for machine in MACHINES if machine.name in ("A100", "H100")}


def dropped(runs):
    return [exclusion.number for exclusion in clean(runs, Machine("gpu")).dropped]


def sizes(workload="net", **tags):
    return [
        Run(workload, {"macs": n * 1e12, "ops": 100}, {"gpu": 4.0 * n}, tags=tags)
        for n in (1, 2, 4, 8, 16)
    ]


def test_a_run_with_more_work_for_far_less_energy_is_dropped():
    cut_short = Run("net", {"macs": 32e12, "ops": 100}, {"gpu": 5.0})
    assert dropped([*sizes(), cut_short]) == [6]


def test_a_lighter_workload_a_lower_precision_or_one_high_reading_drops_nothing():
    cheap = Run("net", {"macs": 32e12, "ops": 100}, {"gpu": 5.0}, tags={"precision": "int8"})
    spike = Run("net", {"macs": 1e11, "ops": 100}, {"gpu": 900.0})
    assert dropped([*sizes(precision="float32"), cheap]) == []
    assert dropped([*sizes("other", precision="int8"), cheap]) == []
    assert dropped([*sizes(), spike]) == []


@pytest.mark.parametrize("name", GPUS)
def test_the_gate_holds_each_gpu_to_at_most_15_percent(name):
    (total,) = find_profile(name).totals.values()
    assert total.held_out_error <= 0.12
    assert total.max_error <= 0.15


@pytest.mark.parametrize(("name", "impossible"), [("a100", 1), ("a100-dvfs", 10), ("h100", 0)])
def test_exactly_the_impossible_rows_are_caught(name, impossible, tmp_path):
    source = needs.shared(f"gpu/energaizer/models-{name}.csv")
    (tmp_path / "runs.csv").write_text(text := energaizer.runs_csv(source))
    assert "valid" not in text
    with open_runs(tmp_path / "runs.csv") as runs:
        caught = dropped([run for _, run in runs])
    listed = [row for row in read_rows(source) if row["macs"]]
    assert caught == [number for number, row in enumerate(listed, 1) if row["valid"] == "0"]
    assert len(caught) == impossible


def built(machine, folder):
    runs = machine.runs_file(needs.shared(""), folder)
    cli(
        "collector", "import", runs, "--out", folder / "b", "--json", *machine.import_options()
    ).json()
    cli("modeller", "build", folder / "b", "--out", folder / "p.toml", "--json").json()
    return read_profile(folder / "p.toml")


@pytest.mark.parametrize("name", GPUS)
def test_the_shipped_profile_is_what_the_measurements_give(name, tmp_path):
    fresh, shipped = built(GPUS[name], tmp_path), find_profile(name)
    ours, theirs = (profile.domains["gpu"].linear_models["graph"] for profile in (fresh, shipped))
    assert ours.coefficients == pytest.approx(theirs.coefficients, rel=1e-3, abs=0)
    assert ours.held_out_error == pytest.approx(theirs.held_out_error, rel=1e-2)
    assert fresh.holds_for == shipped.holds_for


@pytest.mark.parametrize(
    ("model", "error"),
    [("bert-large", 0.18), ("opt-1.3b", 0.25), ("vit-large", 0.15), ("resnet101", 0.24)],
)
def test_float32_runs_which_no_fit_has_seen(model, error):
    """Each has the operations of its bfloat16 twin, on twice the bytes."""
    lists = energaizer.work_by_config(needs.shared("gpu/energaizer/model-ops.csv"))
    pairs = []
    for row in read_rows(needs.shared("gpu/energaizer/models-a100.csv")):
        work = lists.get(row["config"].replace("fp32", "bf16"))
        if work and (row["model"], row["dtype"]) == (model, "fp32"):
            work = work._replace(bytes=2 * work.bytes, matrix_bytes=2 * work.matrix_bytes)
            op = "Conv" if model == "resnet101" else "MatMul"
            formats = {"precision": "float32", "element_format": "float32"}
            count = GraphCount((Layer("all", op, "costed", work, **formats),), {}, ())
            result = estimate_graph(count, find_profile("A100")).result
            pairs.append((result.energy_j, float(row["energy_j"])))
            assert result.low_j < float(row["energy_j"]) < result.high_j
    found = sum(abs(ours - j) for ours, j in pairs) / sum(j for _, j in pairs)
    assert found == pytest.approx(error, abs=0.01)


def test_the_lists_as_published_meet_the_target_too(tmp_path):
    machine = replace(GPUS["A100"], convert=lambda path: energaizer.runs_csv(path, complete=False))
    assert built(machine, tmp_path).totals["graph"].held_out_error <= 0.12
