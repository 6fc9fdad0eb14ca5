"""The worked studies under docs/examples, in their quick mode."""

import ast
import re
import subprocess
import sys
from xml.etree import ElementTree

import pytest

import wattprint
from tests.support import needs

EXAMPLES = needs.ROOT / "docs/examples"


def checked_text(folder):
    text = (folder / "README.md").read_text(encoding="utf-8")
    plots = re.findall(r"!\[.*?\]\(([^()]*\.svg)\)", text)
    assert len(plots) >= 4
    assert sorted(plots) == sorted(path.name for path in folder.glob("*.svg"))
    assert all(ElementTree.parse(folder / plot).getroot().tag.endswith("}svg") for plot in plots)
    assert re.search(r"^(basis: )?(measured|calibrated|prior)\b", text, re.MULTILINE)
    return text


def run(name, out):
    subprocess.run([sys.executable, EXAMPLES / f"{name}.py", "--quick", "--out", out], check=True)
    return checked_text(out)


@pytest.mark.heavy
def test_breast_cancer(tmp_path):
    text = run("breast_cancer", tmp_path / "out")
    assert re.search(r"Recommended: epochs=.*\n.*accuracy 0\.9", text)
    assert "Best: network=" not in text


@pytest.mark.heavy
def test_stream_mining(tmp_path):
    needs.library("river")
    text = run("stream_mining", tmp_path / "out")
    accuracies = re.findall(r"^\| (?:Hoeffding|adaptive) \| ([\d.]+)%", text, re.MULTILINE)
    assert len(accuracies) == 4
    assert all(float(accuracy) > 55 for accuracy in accuracies)


def private_names(source):
    """What a script takes from wattprint's packages, other than the names in `__all__`."""
    used = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            used += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            used += [f"{node.module}.{alias.name}" for alias in node.names]
        elif isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
            used.append(f"{node.value.id}.{node.attr}")
    public = {"wattprint", *(f"wattprint.{name}" for name in wattprint.__all__)}
    return {name for name in used if name.startswith("wattprint")} - public


@pytest.mark.parametrize("script", sorted(EXAMPLES.glob("*.py")), ids=lambda path: path.name)
def test_an_example_uses_public_names_only(script):
    assert not private_names(script.read_text(encoding="utf-8"))


def test_the_released_examples_would_fail_that_check():
    source = (needs.ROOT / "tests/releases/1.0/examples/stream_mining.py").read_text("utf-8")
    assert {"wattprint.sweeps.wording", "wattprint_report.units"} < private_names(source)


def test_the_published_studies_are_whole():
    assert re.search(r"Saves .* against the best", checked_text(EXAMPLES / "breast_cancer"))
    assert "## Drift" in checked_text(EXAMPLES / "stream_mining")
