"""What a sweep runs: a command or a function."""

import hashlib
import inspect
import os
import re
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import IO, Any, Protocol

from wattprint.sweeps import metrics
from wattprint.sweeps.space import REPEAT
from wattprint_core.errors import InputError
from wattprint_core.files import MIB

GRACE_S = 5.0
"""What an interrupted command has to end in, before it is killed."""
_PR_SET_PDEATHSIG = 1
_PLACEHOLDER = re.compile(r"\{([\w.-]+)\}")

Tracking = AbstractContextManager[object]


@dataclass(frozen=True)
class TrialOutcome:
    metrics: Mapping[str, float] = field(default_factory=dict)
    error: str | None = None
    exit_status: int | None = None


class TrialTarget(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def digest(self) -> str: ...
    def check(self, names: Collection[str]) -> None:
        """Refuse parameters that the job would not get."""

    def run(
        self, arguments: Mapping[str, Any], metric: str | None, tracking: Tracking
    ) -> TrialOutcome:
        """Do the work, and nothing else, within `tracking`."""


def make_target(job: Callable[..., object] | Sequence[Any]) -> TrialTarget:
    if callable(job):
        return FunctionTarget(job)
    if isinstance(job, str | bytes) or not isinstance(job, Sequence) or not job:
        raise InputError(
            "Give a function, or a command as a list: ['python', 'train.py', '--lr', '{lr}']."
        )
    return CommandTarget(tuple(map(str, job)))


@dataclass(frozen=True)
class CommandTarget:
    argv: tuple[str, ...]

    @property
    def name(self) -> str:
        """With its script. Other arguments may hold secrets."""
        script = [word for word in self.argv[1:2] if os.path.isfile(word)]  # noqa: PTH113
        return " ".join(Path(word).name for word in (self.argv[0], *script))

    @property
    def digest(self) -> str:
        return _digest(self.argv)

    def check(self, names: Collection[str]) -> None:
        used = {name for word in self.argv for name in _PLACEHOLDER.findall(word)}
        for name in names:
            if name not in used:
                raise InputError(
                    f"The command never uses {name}, so its trials would not differ. "
                    f"Write {{{name}}} where the value goes."
                )
        for word in self.argv:
            whole = re.fullmatch(rf"(?:--?[\w.-]+=)?{_PLACEHOLDER.pattern}", word)
            if whole and whole[1] not in (*names, REPEAT):
                raise InputError(f"The command uses {word}. Add --param {whole[1]}=V1,V2.")

    def run(
        self, arguments: Mapping[str, Any], metric: str | None, tracking: Tracking
    ) -> TrialOutcome:
        argv = [
            _PLACEHOLDER.sub(lambda match: str(arguments.get(match[1], match[0])), word)
            for word in self.argv
        ]
        with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as output:
            try:
                with tracking, _started(argv, output) as process:
                    status = process.wait()
            except InputError:  # the tracker's, about the sweep's settings
                raise
            except (OSError, ValueError) as error:
                return TrialOutcome(
                    error=f"cannot run {argv[0]!r}: {getattr(error, 'strerror', error)}"
                )
            output.seek(0)
            found = metrics.from_output(iter(partial(output.readline, MIB), ""), metric)
        ending = f"exit status {status}" if status > 0 else f"killed by signal {-status}"
        return TrialOutcome(found, ending if status else None, status)


@dataclass(frozen=True)
class FunctionTarget:
    function: Callable[..., object]

    @property
    def name(self) -> str:
        inner = getattr(self.function, "func", self.function)  # of a functools.partial
        return str(getattr(inner, "__qualname__", type(inner).__qualname__))

    @property
    def digest(self) -> str:
        return _digest([self.name])

    def check(self, names: Collection[str]) -> None:
        if inspect.iscoroutinefunction(self.function) or inspect.isgeneratorfunction(self.function):
            raise InputError(f"Calling {self.name} would not run it. Give a plain function.")
        try:
            if signature := self._signature():
                signature.bind(**self._keywords(dict.fromkeys((*names, REPEAT))))
        except TypeError as error:
            raise InputError(
                f"{self.name} cannot be called with {', '.join(names)}: {error}. "
                "It gets each parameter as a keyword."
            ) from None

    def run(
        self, arguments: Mapping[str, Any], metric: str | None, tracking: Tracking
    ) -> TrialOutcome:
        keywords = self._keywords(arguments)
        with tracking:
            try:
                returned = self.function(**keywords)
            except (Exception, SystemExit) as error:
                return TrialOutcome(error=f"{type(error).__name__}: {error!s:.500}")
        return TrialOutcome(metrics.from_return(returned, metric))

    def _keywords(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        signature = self._signature()
        asks = signature is not None and REPEAT in signature.parameters
        return {name: value for name, value in arguments.items() if asks or name != REPEAT}

    def _signature(self) -> inspect.Signature | None:
        try:
            return inspect.signature(self.function)
        except ValueError:  # some built-in functions have none
            return None


@contextmanager
def _started(argv: Sequence[str], output: IO[str]) -> Iterator["subprocess.Popen[bytes]"]:
    process = subprocess.Popen(
        argv, stdin=subprocess.DEVNULL, stdout=output, preexec_fn=_dying_with_parent()
    )
    try:
        yield process
    finally:
        if process.poll() is None:
            _end_tree(process.pid)
            process.wait()


def _dying_with_parent() -> Callable[[], object] | None:
    """The command of a killed sweep or worker would go on spending, with nobody to count it."""
    if sys.platform != "linux":
        return None
    import ctypes

    arguments = map(ctypes.c_ulong, (signal.SIGKILL, 0, 0, 0))
    return partial(ctypes.CDLL(None).prctl, _PR_SET_PDEATHSIG, *arguments)


def _end_tree(pid: int) -> None:
    import psutil

    with suppress(psutil.Error):
        root = psutil.Process(pid)
        alive = [root, *root.children(recursive=True)]
        for end in (psutil.Process.terminate, psutil.Process.kill):
            for process in alive:
                with suppress(psutil.Error):
                    end(process)
            alive = psutil.wait_procs(alive, GRACE_S)[1]


def _digest(words: Sequence[str]) -> str:
    return hashlib.sha256(ascii(list(words)).encode()).hexdigest()[:16]
