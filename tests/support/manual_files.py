"""What each page of the manual takes for granted, made up and put in the current folder."""

import csv
import json
import random
import shutil
import time
from dataclasses import replace
from pathlib import Path

from tests.support import bills, llms, logged, manual, needs, sacct
from tests.support.commands import cli
from tests.support.grid_server import neso_body, stamp
from tests.support.synthetic import synthetic_runs
from wattprint.runlog.writer import default_path
from wattprint_core.formats.bundle import Bundle
from wattprint_core.formats.envelope import write_bundle
from wattprint_core.formats.tracked_result import DistributedJob
from wattprint_core.run import Run
from wattprint_sensors.identity import this_machine

_TRAIN = "sum(range(10**5))\n"
_NVIDIA_SMI = """echo 'timestamp, index, power.draw [W]'
for s in $(seq 10 59); do
  echo "2026/03/14 09:26:$s.000, 0, $((s > 20 && s < 50 ? 250 : 60)) W"
done
exec sleep 60"""
_KERAS = """import keras, numpy
x, y = numpy.ones((8, 2)), numpy.ones(8)
model = keras.Sequential([keras.Input((2,)), keras.layers.Dense(1)])
model.compile("sgd", "mse")
"""
PRELUDES = {"docs/integrations.md": _KERAS, "docs/sweeps.md": "accuracy = 0.9\n"}
"""The names that a page's Python leaves to the reader."""


def script(path, text):
    path = Path(path)
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)


def route(grid):
    now_s = time.time() // 3600 * 3600
    grid.routes["/intensity/"] = neso_body(now_s - 7200, [100 + n % 24 * 5 for n in range(100)])
    hours = [{"datetime": stamp(now_s + 3600 * n), "carbonIntensity": 90} for n in range(-2, 3)]
    grid.routes["/carbon-intensity/"] = {"zone": "DK-DK2", "history": hours}


def supply(page):
    Path("train.py").write_text(_TRAIN)
    _SUPPLIERS.get(Path(page).stem, lambda: None)()


def _bundle(path, runs=None, seed=0):
    runs = runs or synthetic_runs(counters=("llc_misses",), seed=seed)
    write_bundle(Bundle(this_machine(), "imported", tuple(runs)), Path(path))


def _csv(path, rows):
    with Path(path).open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


def _model(path, inputs):
    import onnx

    from tests.support.networks import network

    graph = f"(float[{inputs}, 512] x) => (float[{inputs}, 512] y) {{ y = MatMul(x, w) }}"
    onnx.save(network(graph, w=(512, 512)), path)


def _calibrating():
    script("etl.sh", "true")
    _bundle("m7i.bundle")
    _bundle("m7i-2.bundle", seed=1)


def _carbon():
    script("serve", "true")
    Path("profiles").mkdir()
    shutil.copy(needs.ROOT / "profiles/obelix96.toml", "profiles/ours.toml")


def _clusters():
    Path("logs").mkdir()
    ranks = [logged.result("train", job=DistributedJob("slurm-4711", rank, 2)) for rank in range(2)]
    logged.write_log(Path("logs/runs.jsonl"), *ranks)


def _diagnostics():
    runs = synthetic_runs(counters=("llc_misses",), each=3, cpus=1)
    _bundle("machine.bundle", [replace(run, tags={"variant": run.workload}) for run in runs])


def _imports():
    rows = [bills.cur(), bills.cur(8, "g5.xlarge", team="ml"), bills.cur(LineItemType="Tax")]
    fargate = {"UsageType": "Fargate-vCPU-Hours:perCPU", "ProductCode": "AmazonECS"}
    bills.write("march.csv", [*rows, bills.cur(8, "", **fargate)])


def _kernels():
    shutil.copy(needs.ROOT / "tests/models/kernels/sample.ptx", "kernel.ptx")
    mixes = [(f"w{number}", loads) for number in range(6) for loads in (0, 50, 100)]
    rows = [
        {"workload": name, "ld_global": n, "fp32_arith": 100 - n, "wall_s": 2, "gpu_j": 200 + n}
        for name, n in mixes
    ]
    _csv("runs.csv", rows)
    cli(
        "collector", "import", "runs.csv", "--machine=my-gpus", "-o", "later.bundle", "--json"
    ).json()


def _live_grids():
    hours = [stamp(time.time() // 3600 * 3600 + 3600 * n) for n in range(-2, 3)]
    _csv("site.csv", [{"datetime": hour, "g_per_kwh": 200} for hour in hours])


def _operations():
    def chain(operation, size, nodes):
        macs, moved = nodes * size**3 * (operation == "Gemm"), nodes * 12 * size**2
        energy_j = 1e-11 * macs + 1e-10 * moved * (1 + len(operation) / 50) + 1e-5 * nodes
        features = {"wall_s": energy_j / 200, "macs": macs, "bytes": moved, "ops": nodes}
        conditions = {"size": size, "nodes": nodes / 100, "passes": 100}
        return Run(operation, features, {"gpu": energy_j}, conditions, {"operation": operation})

    def chains(operations, sizes):
        idle = [Run("idle", {"wall_s": 2}, {"gpu": 120})] * 3
        lengths = (2e5, 4e5, 6e5)
        return idle + [chain(o, s, n) for o in operations for s in sizes for n in lengths]

    _bundle("ops.bundle", chains(("Gemm", "Add", "Relu", "Softmax"), (512, 1024)))
    _bundle("sweep.bundle", chains(("Gemm",), range(500, 520, 2)))
    _model("model.onnx", "512")


def _power_logs():
    script("bin/nvidia-smi", _NVIDIA_SMI)
    Path("train.py").write_text("import os\nwhile os.path.getsize('power.csv') < 1600: pass\n")


def _profiles():
    _bundle("box.bundle")
    _bundle("fresh.bundle", seed=1)


def _logs():
    now_s = time.time() - logged.NOON - 100
    runs = [
        logged.result(f"train {n}", start=now_s + 20 * n, basis="measured", alone=True)
        for n in range(3)
    ]
    for path in (default_path(), Path("runs.jsonl"), Path("node1/runs.jsonl")):
        path.parent.mkdir(exist_ok=True, parents=True)
        logged.write_log(path, *runs)


def _scheduling():
    script("bin/sleep", 'test "$1" -ge 0')


def _slurm():
    page = manual.blocks("docs/slurm.md")
    Path("nodes.toml").write_text(next(block.text for block in page if block.language == "toml"))
    on_gpus = {"Partition": "gpu", "NodeList": "gpu07", "AllocTRES": "cpu=8,gres/gpu:hopper=1"}
    Path("jobs.psv").write_text(sacct.parsable(sacct.job(), sacct.job(JobID=8, **on_gpus)))


def _sweeps():
    rows = [
        {"batch_size": size, "lr": lr, "accuracy": 0.9 + lr, "energy_consumed": 1 / size}
        for size in (32, 64)
        for lr in (0.001, 0.01)
    ]
    _csv("runs.csv", rows)
    Path("train.py").write_text(f"print({json.dumps({'accuracy': 0.9, 'f1': 0.8})!r})\n")


def _thesis():
    rng = random.Random(0)
    counts = [(rng.uniform(1e9, 9e9), rng.uniform(2e9, 5e9)) for _ in range(40)]
    rows = [
        {"instructions": ins, "cycles": cyc}
        | {"cpu energy": (ins + 3 * cyc) * 1e-9 * rng.gauss(1, 0.02), "dram energy": cyc * 1e-10}
        for ins, cyc in counts
    ]
    _csv("thesis-dataset.csv", rows)


def _tracking():
    for folder in ("docs", "profiles"):
        Path(folder).symlink_to(needs.ROOT / folder)


_SUPPLIERS = {
    "calibrating": _calibrating,
    "carbon": _carbon,
    "clusters": _clusters,
    "codecarbon": _logs,
    "diagnostics": _diagnostics,
    "graphs": lambda: _model("all-MiniLM-L6-v2.onnx", "batch_size, sequence_length"),
    "imports": _imports,
    "kernels": _kernels,
    "live-grids": _live_grids,
    "llm": lambda: llms.saved("Llama-3.1-8B"),
    "operations": _operations,
    "power-logs": _power_logs,
    "profiles": _profiles,
    "run-log": _logs,
    "scheduling": _scheduling,
    "slurm": _slurm,
    "sweeps": _sweeps,
    "thesis": _thesis,
    "tracking": _tracking,
}
