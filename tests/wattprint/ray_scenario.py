"""Two sweeps on a local Ray cluster of two nodes: one loses a worker, and one a whole node.

test_sweep_ray.py runs this in a scratch folder, where the only network is loopback.
"""

import json
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

assert [name for _, name in socket.if_nameindex()] == ["lo"], "needs a network of loopback alone"

import ray  # noqa: E402
from ray.cluster_utils import Cluster  # noqa: E402

import wattprint  # noqa: E402

# A trial waits until both nodes have one. The first of n=1 then works until it is killed.
TRIAL = """
import glob, os, sys, time
open("node-" + os.path.basename(os.environ["WATTPRINT_PROFILE"]), "w").close()
while len(glob.glob("node-*")) < 2:
    time.sleep(0.05)
if sys.argv[1] == "1" and not os.path.exists("victim"):
    with open("victim", "w") as file:
        file.write(f"{os.getppid()} {os.getpid()}")
    while True:
        sum(range(10_000))
        time.sleep(0.01)
print(f"accuracy=0.{sys.argv[1]}")
"""


def wait_for(condition):
    deadline = time.monotonic() + 240
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return found


def last_report(trials, marker, wanted):
    """Of the trial that left `marker`, once it has been running for two seconds."""
    for path in Path().glob(f"{trials}.*.running") if Path(marker).exists() else ():
        try:
            report = json.loads(path.read_text())
        except FileNotFoundError:
            continue
        if wanted(report) and report["inputs"]["wall_s"] > 2:
            return report
    return None


def add_node(cluster, name, **options):
    os.environ["WATTPRINT_PROFILE"] = str(Path(f"{name}.toml").resolve())
    node = cluster.add_node(num_cpus=1, node_ip_address="127.0.0.1", **options)
    del os.environ["WATTPRINT_PROFILE"]
    return node


def lose_a_worker(cluster):
    command = [Path(sys.executable).with_name("estimate"), "sweep", "--ray", "--json"]
    command += ["--param=n=1,2,3,4", "--metric=accuracy", "--output=worker.jsonl", "--region=FR"]
    command += ["--", sys.executable, "-c", TRIAL, "{n}"]
    environment = os.environ | {"RAY_ADDRESS": cluster.address}
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE) as sweep:

        def victims_report():
            assert sweep.poll() is None
            return last_report("worker.jsonl", "victim", lambda r: r["params"] == {"n": 1})

        report = wait_for(victims_report)
        worker, child = map(int, wait_for(lambda: Path("victim").read_text().split()))
        os.kill(worker, signal.SIGKILL)
        answer = json.loads(sweep.communicate()[0])
    status = Path(f"/proc/{child}/status")
    orphan = status.exists() and "zombie" not in status.read_text()
    return {"answer": answer, "report": report, "orphan": orphan}


def lose_a_node(cluster, node):
    def train(n):
        if os.environ["WATTPRINT_PROFILE"].endswith("large.toml"):
            Path("doomed").touch()
            time.sleep(600)
        wait_for(Path("doomed").exists)
        if n == 3:
            raise ValueError("no such network")
        return n / 10

    def remove():
        wait_for(lambda: last_report("node.jsonl", "doomed", lambda r: r["profile"] == "large"))
        cluster.remove_node(node, allow_graceful=False)

    ray.init(address=cluster.address)
    threading.Thread(target=remove, daemon=True).start()
    answer = wattprint.sweep(train, {"n": [1, 2, 3]}, metric="m", output="node.jsonl", ray=True)
    return {"answer": answer.to_dict(), "still_joined": ray.is_initialized()}


cluster = Cluster()
try:
    add_node(cluster, "small", include_dashboard=False)
    second = add_node(cluster, "large")
    cluster.wait_for_nodes(timeout=120)
    found = {"worker": lose_a_worker(cluster), "node": lose_a_node(cluster, second)}
    found["addresses"] = [node["NodeManagerAddress"] for node in ray.nodes()]
    Path("found.json").write_text(json.dumps(found))
finally:
    ray.shutdown()
    cluster.shutdown()
