"""What a test needs from outside. A missing thing skips the test, but fails it in CI."""

import importlib.util
import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def require(condition, reason):
    if not condition:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)


def shared(relative):
    """A path under ../shared/data."""
    path = ROOT.parent / "shared" / "data" / relative
    require(path.exists(), f"needs ../shared/data/{relative}")
    return path


def program(name):
    path = shutil.which(name)
    require(path, f"needs {name} on PATH")
    return path


def library(name):
    require(importlib.util.find_spec(name), f"needs the Python package {name}")


def python(version):
    """An interpreter of another version: on PATH, or installed by pyenv."""
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))
    found = [*pyenv.glob(f"versions/{version}.*/bin/python"), shutil.which(f"python{version}")]
    require(found[0], f"needs Python {version}")
    return found[0]
