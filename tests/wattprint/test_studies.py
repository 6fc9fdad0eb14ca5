"""The worked studies under docs/examples, in their quick mode."""

import re
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from tests.support import needs

EXAMPLES = needs.ROOT / "docs/examples"


def checked_text(folder):
    text = (folder / "README.md").read_text(encoding="utf-8")
    plots = re.findall(r"!\[.*?\]\(([^()]*\.svg)\)", text)
    assert len(plots) >= 4
    assert sorted(plots) == sorted(path.name for path in folder.glob("*.svg"))
    assert all(ElementTree.parse(folder / plot).getroot().tag.endswith("}svg") for plot in plots)
    assert re.search(r"^(measured|calibrated|prior): ", text, re.MULTILINE)
    return text


def run(name, out):
    subprocess.run([sys.executable, EXAMPLES / f"{name}.py", "--quick", "--out", out], check=True)
    return checked_text(out)


@pytest.mark.heavy
def test_breast_cancer(tmp_path):
    text = run("breast_cancer", tmp_path / "out")
    assert re.search(r"Recommended: epochs=.*\n.*accuracy 0\.9", text)


@pytest.mark.heavy
def test_stream_mining(tmp_path):
    needs.library("river")
    text = run("stream_mining", tmp_path / "out")
    accuracies = re.findall(r"^\| (?:Hoeffding|adaptive) \| ([\d.]+)%", text, re.MULTILINE)
    assert len(accuracies) == 4
    assert all(float(accuracy) > 55 for accuracy in accuracies)


def test_the_published_studies_are_whole():
    assert re.search(r"Saves .* against the best", checked_text(EXAMPLES / "breast_cancer"))
    assert "## Drift" in checked_text(EXAMPLES / "stream_mining")
