"""Starting the worker processes of one run, talking to them, and ending them all."""

import json
import os
import selectors
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import psutil

from wattprint_collector.bytecode import python_module
from wattprint_collector.run.worker import WorkerSpec
from wattprint_collector.workloads.variant import Variant, thread_limits
from wattprint_core import serialization
from wattprint_core.option_names import option
from wattprint_core.processes import kill_descendants

_KEPT_BYTES = 2000
_KEPT_LINES = 5


class WorkloadError(Exception):
    """A workload crashed or hung. The message completes "The workload ..."."""

    def __init__(
        self, problem: str, output: str = "", *, hung: bool = False, out_of_memory: bool = False
    ) -> None:
        super().__init__(problem)
        self.output = output
        self.hung = hung
        self.out_of_memory = out_of_memory


class WorkerPool:
    """Worker processes, each with a socket to it, and the last lines of their error output."""

    def __init__(self) -> None:
        self._workers: dict[socket.socket, subprocess.Popen[bytes]] = {}
        self._output, self._output_sink = os.pipe()
        self._tail = b""
        self._selector = selectors.DefaultSelector()
        self._selector.register(self._output, selectors.EVENT_READ)

    def add(self, threads: int) -> None:
        ours, theirs = socket.socketpair()
        with theirs:
            self._workers[ours] = subprocess.Popen(
                python_module("wattprint_collector.run.worker"),
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=self._output_sink,
                cwd="/",  # so that a user's random.py or torch.py is not imported
                env={**os.environ, **thread_limits(threads)},
                start_new_session=True,
            )
        self._selector.register(ours, selectors.EVENT_READ, ours)

    def assign(self, specs: Sequence[WorkerSpec]) -> None:
        for channel, spec in zip(self._workers, specs, strict=True):
            _send(channel, serialization.dump(spec, keep_none=True))

    def send(self, message: Mapping[str, Any]) -> None:
        for channel in self._workers:
            _send(channel, message)

    def collect(
        self, timeout_s: float, every_s: float, meanwhile: Callable[[], None]
    ) -> list[dict[str, Any]]:
        """Wait for one reply from each worker, and call `meanwhile` every so often until then."""
        lines = dict.fromkeys(self._workers, b"")
        replies: list[dict[str, Any]] = []
        due_s, waited_s = time.monotonic() + every_s, 0.0
        while len(replies) < len(lines):
            for key, _ in self._selector.select(max(due_s - time.monotonic(), 0)):
                if key.data is None:
                    self._keep_output()
                    continue
                lines[key.data] += self._receive(key.data)
                if lines[key.data].endswith(b"\n"):
                    replies.append(json.loads(lines[key.data]))
                    if "out_of_memory" in replies[-1]:
                        raise WorkloadError(replies[-1]["error"], out_of_memory=True)
                    if "error" in replies[-1]:
                        raise WorkloadError(replies[-1]["error"], self._last_output())
            if time.monotonic() >= due_s:
                meanwhile()
                # Counted in turns, so that time spent suspended by Ctrl-Z is not a hang.
                due_s, waited_s = time.monotonic() + every_s, waited_s + every_s
                if waited_s > timeout_s and len(replies) < len(lines):
                    problem = (
                        f"did not finish in {timeout_s:.0f} s ({option('timeout')} allows more)"
                    )
                    raise WorkloadError(problem, self._last_output(), hung=True)
        return replies

    def close(self, *, search: bool) -> None:
        """Kill the workers. `search` also finds descendants that left their process group."""
        for channel, process in self._workers.items():
            if search:
                with suppress(psutil.Error):
                    kill_descendants(process.pid)
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            channel.close()
        for process in self._workers.values():
            process.wait()
        self._selector.close()
        os.close(self._output)
        os.close(self._output_sink)

    def _receive(self, channel: socket.socket) -> bytes:
        with suppress(ConnectionError):
            if data := channel.recv(1 << 16):
                return data
        # Not reaped yet, so that its id cannot pass to another process before `close`.
        end = os.waitid(os.P_PID, self._workers[channel].pid, os.WEXITED | os.WNOWAIT)
        assert end is not None
        how = "exited with status" if end.si_code == os.CLD_EXITED else "was killed by signal"
        raise WorkloadError(f"{how} {end.si_status}", self._last_output())

    def _keep_output(self) -> None:
        self._tail = (self._tail + os.read(self._output, 1 << 16))[-_KEPT_BYTES:]

    def _last_output(self) -> str:
        os.set_blocking(self._output, False)
        with suppress(BlockingIOError):
            self._keep_output()
        return "\n".join(self._tail.decode(errors="replace").strip().splitlines()[-_KEPT_LINES:])


def _send(channel: socket.socket, message: Mapping[str, Any]) -> None:
    with suppress(ConnectionError):  # a dead worker is reported when it fails to reply
        channel.sendall(json.dumps(message).encode() + b"\n")


class WorkerSupply:
    """The source of each run's workers: fresh ones, or those that the run before has left."""

    def __init__(self) -> None:
        self._kept: WorkerPool | None = None

    @contextmanager
    def start(self, specs: Sequence[WorkerSpec], variant: Variant) -> Iterator[WorkerPool]:
        """Set workers to a run. No other worker is alive meanwhile, and none outlives an error."""
        if not variant.reuses_worker:
            self.close()
        kept, self._kept = self._kept, None
        pool = kept or WorkerPool()
        try:
            for _ in () if kept else specs:
                pool.add(variant.threads or 1)
            pool.assign(specs)
            yield pool
            self._kept = pool if variant.reuses_worker else None
        finally:
            if not self._kept:
                pool.close(search=specs[0].starts_programs)

    def close(self) -> None:
        if self._kept:
            self._kept.close(search=False)
            self._kept = None
