"""Trying a runtime before a calibration, in a process of its own.

The collector itself therefore never loads a runtime, and never holds a GPU. The probe reads one
request as JSON, and writes a line of JSON for each reply.
"""

import json
import signal
import subprocess
import sys
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from wattprint_collector.bytecode import python_module
from wattprint_core.errors import SensorError
from wattprint_core.option_names import option
from wattprint_core.processes import signal_on_parent_death

Message = Mapping[str, Any]


def run_probe(
    module: str, request: Message, library: str, timeout_s: float, to_shorten: str = ""
) -> list[Message]:
    """Run a module that calls `serve_probe`, and return its replies.

    If each reply has "advice", the GPU cannot be used, and that advice is raised.
    `to_shorten` is a sentence on how to make the trial shorter.
    """
    try:
        done = subprocess.run(
            python_module(module),
            input=json.dumps(request),
            capture_output=True,
            text=True,
            errors="replace",
            cwd="/",  # so that a user's onnx.py or torch.py is not imported
            timeout=timeout_s,
        )
    except subprocess.TimeoutExpired:
        raise SensorError(
            f"The trial of {library} took over {timeout_s:.0f} s. "
            f"Allow more with {option('timeout')}. {to_shorten}".rstrip()
        ) from None
    replies = [json.loads(line) for line in done.stdout.splitlines() if line.startswith("{")]
    if not replies or replies.pop() != {}:
        last = done.stderr.strip().splitlines()[-5:]
        raise SensorError("\n  ".join([f"{library} ended with status {done.returncode}.", *last]))
    if replies and all("advice" in reply for reply in replies):
        raise SensorError(
            f"{replies[0]['advice']}\nTo measure the CPU, pass {option('device', 'cpu')}."
        )
    return replies


def serve_probe(answer: Callable[[Message], Iterable[Message]]) -> None:
    """Answer the request on standard input. An empty reply marks the end."""
    if arm := signal_on_parent_death(signal.SIGKILL):
        arm()
    request = json.load(sys.stdin)
    results, sys.stdout = sys.stdout, sys.stderr  # libraries print some of their errors
    for reply in answer(request):
        print(json.dumps(reply), file=results, flush=True)
    print("{}", file=results, flush=True)
