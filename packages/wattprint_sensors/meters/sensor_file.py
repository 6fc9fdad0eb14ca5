"""Reading a sensor's file, which outside the kernel's sysfs another process may be rewriting."""

import time
from pathlib import Path

from wattprint_sensors import sysfs


def read_number(path: Path | str) -> int:
    """Read a whole number. A file that is rewritten in place is empty for a moment."""
    for _ in range(50):
        if text := sysfs.read(path):
            break
        time.sleep(0.001)
    return int(text)
