"""The place of each release's recordings, and the surroundings in which they are made."""

import base64
import contextlib
import json
import os
import shutil
import time
from pathlib import Path
from unittest import mock

RELEASES = Path(__file__).parents[1] / "releases"
FIRST = RELEASES / "1.0"


def recorded(kind):
    """The entries of every release's recording of one kind, as (release, name, value)."""
    return [
        (path.parents[1].name, name, value)
        for path in sorted(RELEASES.glob(f"*/recordings/{kind}.json"))
        for name, value in json.loads(path.read_text(encoding="utf-8")).items()
    ]


def each_recorded(kind):
    """The arguments of `parametrize` that give a test each recorded `name` and `expected`."""
    entries = recorded(kind)
    assert entries, f"No release has a recording of its {kind}."
    return {
        "argnames": ("name", "expected"),
        "argvalues": [(name, value) for _, name, value in entries],
        "ids": [f"{release} {name}" for release, name, _ in entries],
    }


@contextlib.contextmanager
def sandbox(folder):
    """A working folder with copies of the inputs, a known signing key, no meter, and UTC."""
    folder = Path(folder).resolve()
    for source in ("inputs", "written"):
        shutil.copytree(FIRST / source, folder, dirs_exist_ok=True)
    for name in ("made-up.toml", "runs.jsonl"):
        shutil.copy(FIRST / name, folder)
    _write_key(folder / "home")
    (folder / "no-meter").mkdir()
    variables = {k: v for k, v in os.environ.items() if not k.startswith("WATTPRINT_")} | {
        "WATTPRINT_HOME": str(folder / "home"),
        "WATTPRINT_SYSFS": str(folder / "no-meter"),
        "CUDA_VISIBLE_DEVICES": "",
        "ORT_DISABLE_TELEMETRY": "1",
        "TZ": "UTC",
    }
    before = Path.cwd()
    try:
        with mock.patch.dict(os.environ, variables, clear=True):
            time.tzset()
            os.chdir(folder)
            yield folder
    finally:
        os.chdir(before)
        time.tzset()


def _write_key(home):
    """The key that signed the input bundles has a seed of zeros, so it guards nothing."""
    der = bytes.fromhex("302e020100300506032b657004220420") + bytes(32)
    frame = "-----{} PRIVATE KEY-----\n".format
    home.mkdir(exist_ok=True)
    path = home / "signing-key.pem"
    path.write_text(frame("BEGIN") + base64.b64encode(der).decode() + "\n" + frame("END"))
    path.chmod(0o600)
