"""`estimate graph` on 10,000 nodes, start to finish, beside ONNX's own load and shape inference."""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx

from tests.benchmarks.timing import misses_limits, time_in_turn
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
        runs = time_in_turn(commands, REPEATS)
    result = json.loads(runs[0]["JSON"][1])
    macs = BATCH * LENGTH * sum(width(i + 1) * (width(i) + 2 * LENGTH) for i in range(BLOCKS))
    assert (len(result["layers"]), result["inputs"]["macs"]) == (BLOCKS * NODES_IN_BLOCK, macs)
    peer = "ONNX's load and shape inference"
    sys.exit(misses_limits(runs, "estimate graph", peer, LIMIT_S, LIMIT_RATIO))


if __name__ == "__main__":
    main()
