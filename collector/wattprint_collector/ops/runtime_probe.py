"""The process that tries the runtime before any time is spent, and times a node of each series.

It reads one request as JSON, and writes a line for each series as soon as that is known.
"""

import json
import signal
import sys
import time
from collections.abc import Mapping
from typing import Any

from wattprint_collector.ops.chains import node_features
from wattprint_collector.ops.runtime import ChainError, ProviderError, chain_step
from wattprint_core.processes import signal_on_parent_death

_FIRST_NODES, _MORE_NODES = 2, 50
_LONG_ENOUGH_S = 0.003
"""A pass this long is mostly its nodes, not the cost of starting it."""


def node_s(operation: str, size: int, runtime: Mapping[str, Any]) -> float:
    for nodes in (_FIRST_NODES, _MORE_NODES):
        step = chain_step(operation, size, nodes, **runtime)
        times_s: list[float] = []
        while len(times_s) < 2 or (len(times_s) < 5 and min(times_s) < 0.02):
            began_s = time.perf_counter()
            step()
            times_s.append(time.perf_counter() - began_s)
        if min(times_s) > _LONG_ENOUGH_S:
            break
    return min(times_s) / nodes


def main() -> None:
    if arm := signal_on_parent_death(signal.SIGKILL):
        arm()
    request = json.load(sys.stdin)
    results, sys.stdout = sys.stdout, sys.stderr  # ONNX Runtime prints some of its errors
    for operation, size in request["series"]:
        reply: dict[str, object]
        try:
            reply = {
                "node_s": node_s(operation, size, request["runtime"]),
                "features": node_features(operation, size),
            }
        except ProviderError as error:
            reply = {"error": "has no kernel on this provider", "advice": str(error)}
        except Exception as error:
            reply = {"error": str(error) if isinstance(error, ChainError) else f"raised {error!r}"}
        print(json.dumps(reply), file=results, flush=True)


if __name__ == "__main__":
    main()
