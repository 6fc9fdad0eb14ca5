"""The studies that the first release published still run, with the modules that they import."""

import re
import subprocess
import sys

import pytest

from tests.compatibility.recordings import FIRST
from tests.support import needs

pytestmark = pytest.mark.heavy


def run(name, out):
    script = FIRST / "examples" / f"{name}.py"
    subprocess.run([sys.executable, "-B", script, "--quick", "--out", out], check=True)
    assert len(list(out.glob("*.svg"))) >= 4
    return (out / "README.md").read_text(encoding="utf-8")


def test_breast_cancer(tmp_path):
    assert re.search(r"epochs=.*\n.*accuracy 0\.9", run("breast_cancer", tmp_path / "out"))


def test_stream_mining(tmp_path):
    needs.library("river")
    text = run("stream_mining", tmp_path / "out")
    accuracies = re.findall(r"^\| (?:Hoeffding|adaptive) \| ([\d.]+)%", text, re.MULTILINE)
    assert len(accuracies) == 4
    assert all(float(accuracy) > 55 for accuracy in accuracies)
