"""`estimate graph` on 10,000 nodes, start to finish, beside ONNX's own load and shape inference."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import onnx

from tests.support.commands import executable
from tests.support.networks import network

BLOCKS, NODES_IN_BLOCK = 1000, 10
LIMIT_S, LIMIT_RATIO, REPEATS = 2.0, 4, 3
BATCH, LENGTH = 8, 128
PEER = "import onnx, sys; onnx.shape_inference.infer_shapes(onnx.load(sys.argv[1]), data_prop=True)"


def width(block):
    """Blocks differ in size, so that remembering the first one is not enough."""
    return 16 + block % 50


def transformer():
    nodes, weights = [], {}
    for i in range(BLOCKS):
        weights[f"w{i}"] = np.ones((width(i), width(i + 1)), np.float32)
        weights[f"b{i}"] = np.ones(width(i + 1), np.float32)
        nodes.append(f"""
            p{i} = MatMul(x{i}, w{i})  q{i} = Add(p{i}, b{i})  k{i} = Transpose<perm=[0,2,1]>(q{i})
            s{i} = MatMul(q{i}, k{i})  a{i} = Softmax(s{i})  v{i} = MatMul(a{i}, q{i})
            d{i} = Shape(q{i})  r{i} = Reshape(v{i}, d{i})  t{i} = Add(r{i}, q{i})
            x{i + 1} = LayerNormalization(t{i}, b{i})""")
    text = f"(float[batch,{LENGTH},{width(0)}] x0) => (x{BLOCKS}) {{ {''.join(nodes)} }}"
    return network(text, **weights)


def timed(command):
    """Wall seconds, or CPU seconds where those are fewer, as on a busy machine."""
    started, before = time.perf_counter(), os.times()
    done = subprocess.run(command, check=True, capture_output=True)
    wall_s, after = time.perf_counter() - started, os.times()
    cpu_s = sum(after[2:4]) - sum(before[2:4])
    return min(wall_s, cpu_s or wall_s), done.stdout


def main():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.onnx")
        onnx.save(transformer(), path)
        ours = [executable("estimate"), "graph", path, "--profile=A100", f"--batch={BATCH}"]
        commands = {
            "text": ours,
            "JSON": [*ours, "--json"],
            "peer": [sys.executable, "-c", PEER, path],
        }
        runs = [
            {name: timed(command) for name, command in commands.items()} for _ in range(REPEATS)
        ]
    result = json.loads(runs[0]["JSON"][1])
    macs = BATCH * LENGTH * sum(width(i + 1) * (width(i) + 2 * LENGTH) for i in range(BLOCKS))
    assert (len(result["layers"]), result["inputs"]["macs"]) == (BLOCKS * NODES_IN_BLOCK, macs)
    best_s = {name: min(run[name][0] for run in runs) for name in commands}
    peer_s = best_s.pop("peer")
    print(f"ONNX's load and shape inference: {peer_s:.2f} s")
    for name, taken_s in best_s.items():
        print(
            f"estimate graph, {name}: {taken_s:.2f} s (limit {LIMIT_S:g}), "
            f"{taken_s / peer_s:.1f} times that (limit {LIMIT_RATIO})"
        )
    sys.exit(max(best_s.values()) > min(LIMIT_S, LIMIT_RATIO * peer_s))


if __name__ == "__main__":
    main()
