"""Boards for the real nvidia-ml-py to find, through a small stand-in for NVIDIA's library."""

import os
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from tests.support import needs


@dataclass(frozen=True)
class Board:
    watts: float = 100
    counter: bool = True
    power: bool = True
    mig: bool = False
    other_model: bool = False
    pid: int = 0
    """A process on it. -1 is whichever process asks."""
    flags: str = ""
    """Any of the other flags that nvml.c lists."""
    limit_w: float | None = None
    counter_gain: float | None = None
    freeze_s: float | None = None
    """When the counter stops, counted from the library's start."""

    def __str__(self):
        marks = {"e": self.counter, "p": self.power, "m": self.mig, "x": self.other_model}
        flags = "n" + self.flags + "".join(mark for mark, present in marks.items() if present)
        settings = {"limit": self.limit_w, "gain": self.counter_gain, "freeze": self.freeze_s}
        given = "".join(f":{name}={value}" for name, value in settings.items() if value is not None)
        return f"{self.watts}:{flags}:{self.pid}{given}"


def stand_in(tmp_path, devices):
    """Environment variables to add for a subprocess. `devices` is a list of `Board`."""
    folder = tmp_path / "nvml"
    if not folder.exists():
        folder.mkdir()
        source, library = Path(__file__).with_suffix(".c"), folder / "libnvidia-ml.so.1"
        subprocess.run([needs.program("cc"), "-shared", "-fPIC", "-o", library, source], check=True)
        (folder / "nvidia-smi").touch(0o755)  # the sign that there is a driver
    return {
        "LD_LIBRARY_PATH": str(folder),
        "PATH": os.environ["PATH"] + os.pathsep + str(folder),
        "STAND_IN_GPUS": ",".join(map(str, devices)),
        "STAND_IN_LOAD": str(folder / "load"),
    }


def set_load(variables, watts, board=0, at_s=None):
    """Change a board's power from now, or from a time on the monotonic clock."""
    with Path(variables["STAND_IN_LOAD"]).open("a") as file:
        print(time.monotonic() if at_s is None else at_s, board, watts, file=file)
