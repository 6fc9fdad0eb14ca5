"""`collector calibrate --ops` on ONNX Runtime's CPU provider, against the simulated meter."""

import numpy as np
import onnx
import pytest

from tests.collector.calibrations import QUICK
from tests.support.commands import cli
from wattprint_collector.cli.progress import TerminalDisplay
from wattprint_collector.ops.chains import build_chain
from wattprint_collector.plan import chain_schedule
from wattprint_core.formats.envelope import read_bundle

CPU = ("--ops", "--device", "cpu", "--threads", "1")


@pytest.fixture(autouse=True)
def three_runs_a_series(tmp_path, monkeypatch):
    """A plan that ends by itself, and so is the same however busy the machine."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(chain_schedule, "FIFTHS", chain_schedule.FIFTHS[:3])
    monkeypatch.setattr(chain_schedule, "REPEATS", 1)


def calibrate(*options):
    return cli("collector", "calibrate", *options)


@pytest.mark.heavy
def test_from_chains_to_slopes_to_a_profile_to_an_estimate(meter, tmp_path):
    options = ("--only", "gemm,matmul,conv,softmax", "--sizes", 96, "--run-seconds", 0.6)
    done = calibrate(*CPU, *QUICK, *options, "--machine", "box", "--out", "ops.bundle")
    assert done.status == 0, done.err
    assert "modeller ops ops.bundle" in done.out
    bundle = read_bundle(tmp_path / "ops.bundle").bundle
    assert bundle.machine.cpu_model is None, "its profile would be chosen for any job here"
    assert {"onnx", "onnxruntime"} <= bundle.plan["versions"].keys()
    ops = bundle.plan["ops"]
    assert (ops["provider"], ops["threads"], ops["tf32"]) == ("CPUExecutionProvider", 1, False)

    slopes = cli("modeller", "ops", "ops.bundle", "--json").json()
    assert "may be simulated" in slopes["warnings"][0]
    assert slopes["idle_w"] == pytest.approx(meter.idle_w, rel=0.15)
    found = {slope["operation"]: slope for slope in slopes["operations"]}
    assert found.keys() == {"Gemm", "MatMul", "Conv", "Softmax"}
    assert found["Gemm"]["macs"] == 96**3
    for operation, slope in found.items():
        runs = [run for run in bundle.runs if run.tags.get("operation") == operation]
        nodes = [run.conditions["nodes"] for run in runs]
        times = [
            [r.features[t] / r.conditions["passes"] for t in ("wall_s", "cpu_s")] for r in runs
        ]
        wall_s, cpu_s = np.polyfit(nodes, times, 1)[0]
        assert cpu_s > 0, "a longer chain did no more work"
        total_j = meter.energy_j(wall_s, cpu_s)
        slack_j = 0.25 * meter.energy_j(*np.max(times, axis=0)) / max(nodes)
        assert slope["with_idle"]["energy_j"] == pytest.approx(total_j, abs=slack_j)
        assert slope["without_idle"]["energy_j"] == pytest.approx(meter.core_w * cpu_s, abs=slack_j)

    built = cli("modeller", "build", "ops.bundle", "--out", "ops.toml")
    assert "(graph)" in built.out
    assert "`modeller ops BUNDLE`" in built.err
    onnx.save(build_chain("conv", 96, 30).model, "model.onnx")
    result = cli("estimate", "graph", "model.onnx", "--profile", "ops.toml", "--json").json()
    assert result["holds_for"]["runtime"] == ["ONNX Runtime on 1 CPU thread"]
    convs = [run for run in bundle.runs if run.workload == "conv"]
    each_j = np.median([run.energy_j["package"] / run.features["ops"] for run in convs])
    assert 0.1 < result["energy_j"] / (30 * each_j) < 10  # others' load stretches these runs
    for name, value in result["inputs"].items():
        assert value / 30 == convs[0].features[name] / convs[0].features["ops"]


@pytest.mark.heavy
def test_resuming_and_adding_keep_the_chains(meter, tmp_path, monkeypatch):
    def interrupt(self, entry):
        if entry.workload == "add":
            raise KeyboardInterrupt

    options = (*CPU, *QUICK, "--only", "add", "--sizes", 1024)
    with monkeypatch.context() as patch:
        patch.setattr(TerminalDisplay, "finished", interrupt)
        assert calibrate(*options, "--out", "a.bundle").status == 130
    resumed = calibrate("--resume")
    assert "runs done, then" in resumed.err
    first = read_bundle(tmp_path / "a.bundle").bundle
    names = [run.tags["variant"] for run in first.runs if run.workload == "add"]
    assert len(names) == len(set(names)) == 3

    monkeypatch.setattr(chain_schedule, "REPEATS", 2)
    later = calibrate(*options, "--run-seconds", 4, "--after", "a.bundle", "--dry-run", "--json")
    assert sorted(name for name in later.json()["planned"] if name != "idle") == sorted(names)
    assert "made with --ops" in calibrate("--after", "a.bundle", "--dry-run").err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--sweep",), "need --ops"),
        (("--ops", "--sweep", "--sizes", "64"), "Give one of them"),
        (("--ops", "--device", "tpu"), "takes cpu or gpu"),
        (("--ops", "--threads", "0"), "at least 1"),
        (("--ops", "--device", "cpu", "--threads", "99999"), "no more than that"),
        (("--ops", "--workload", "a=true"), "Drop --workload"),
        (("--ops", "--device", "cpu", "--meter", "nvml"), "leaves that idle"),
        (("--ops", "--device", "gpu", "--meter", "powercap"), "--meter powercap+nvml"),
        ((*CPU, "--no-tf32"), "is for a GPU"),
        ((*CPU, "--only", "gem"), "Did you mean gemm?"),
        ((*CPU, "--only", "conv", "--skip", "Conv"), "no operation"),
        ((*CPU, "--sizes", "2048"), "--skip conv"),
        (("--meter", "nvml"), "No built-in workload uses the GPU"),
        (("--meter", "perf+powercap"), "one and nvml"),
    ],
)
def test_bad_options(meter, tmp_path, options, message):
    done = calibrate(*options, "--out", "x.bundle")
    assert done.status == 2
    assert message in done.err
    assert not list(tmp_path.glob("x.*"))
