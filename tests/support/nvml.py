"""Boards for the real nvidia-ml-py to find, through a small stand-in for NVIDIA's library."""

import os
import subprocess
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

    def __str__(self):
        marks = {"e": self.counter, "p": self.power, "m": self.mig, "x": self.other_model}
        flags = "n" + "".join(mark for mark, present in marks.items() if present)
        return f"{self.watts}:{flags}:{self.pid}"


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
    }
