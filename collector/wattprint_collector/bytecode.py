"""Root leaves no `__pycache__` in a user's environment, where they could not delete it."""

import os
import sys
from contextlib import suppress
from pathlib import Path


def stop_root_writing_bytecode() -> None:
    """Call it before other imports. It takes back what Python cached on its way here."""
    if sys.platform == "win32" or os.geteuid() != 0:
        return
    if "SUDO_UID" not in os.environ and Path(__file__).stat().st_uid == 0:
        return
    sys.dont_write_bytecode = True
    for name in (__package__, f"{__package__}.cli", __name__):
        if cached := getattr(sys.modules.get(name or ""), "__cached__", None):
            path = Path(cached)
            with suppress(OSError):
                if path.stat().st_uid == 0 != path.parent.parent.stat().st_uid:
                    path.unlink()
                    if path.parent.stat().st_uid == 0:
                        path.parent.rmdir()  # only if it is empty


def python_module(name: str) -> list[str]:
    """The command that runs a module, and writes bytecode only if this process does."""
    return [sys.executable, *["-B"] * sys.dont_write_bytecode, "-m", name]
