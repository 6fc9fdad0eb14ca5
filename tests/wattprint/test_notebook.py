"""The magic and `track()`, in a real kernel that listens on no port."""

import os
import subprocess
import sys
import tempfile

import pytest

from tests.support import needs
from tests.support.logged import endings

pytestmark = [pytest.mark.heavy, pytest.mark.filterwarnings("ignore")]


@pytest.fixture
def notebook(tmp_path, monkeypatch):
    """Runs cells, and gives each one's outputs by kind."""
    needs.library("nbclient")
    needs.library("ipykernel")
    from jupyter_client.manager import AsyncKernelManager
    from nbclient import NotebookClient
    from nbformat.v4 import new_code_cell, new_notebook

    for name in ("IPYTHONDIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "KERAS_HOME"):
        monkeypatch.setenv(name, str(tmp_path / name))
    monkeypatch.setenv("KERAS_BACKEND", "torch")

    def run(*sources):
        book = new_notebook(cells=[new_code_cell(source) for source in sources])
        with tempfile.TemporaryDirectory() as short:  # a socket's path has a low limit
            manager = AsyncKernelManager(transport="ipc", ip=f"{short}/kernel")
            client = NotebookClient(book, km=manager, allow_errors=True, startup_timeout=300)
            client.execute(cleanup_kc=True)
        return [by_kind(cell.outputs) for cell in book.cells]

    return run


def by_kind(outputs):
    found = {}
    for output in outputs:
        if output.output_type == "stream":
            found[output.name] = found.get(output.name, "") + output.text
        elif output.output_type == "error":
            found["error"] = output.ename
        else:
            found["value"] = output.data["text/plain"]
    return found


def test_the_magic_and_a_window_across_cells(notebook):
    _, _, cell, line, silent, failing, slip, _, after = notebook(
        "%load_ext wattprint",
        "import wattprint\nrun = wattprint.track('across').start()",
        "%%wattprint 'my sum' --region SE -o energy\ntotal = sum(range(10**5))\ntotal + 1",
        "%wattprint {total}",
        "%%wattprint --no-log\ntotal;",
        "%%wattprint broken\n1 / 0",
        "%%wattprint --region Atlantis\ntotal = 0",
        "import asyncio\nasync with wattprint.track('waits'): waited = await asyncio.sleep(0, 1)",
        "total, waited, energy.intensity.region, run.stop().energy_j > energy.energy_j > 0",
    )
    assert (cell["value"], line["value"]) == ("4999950001", "{4999950000}")
    assert "grid: Sweden" in cell["stdout"]
    assert "value" not in silent
    assert (failing["error"], "CO2e" in failing["stdout"]) == ("ZeroDivisionError", True)
    assert "No region is named" in slip["stderr"]
    assert after == {"value": "(4999950000, 1, 'SE', True)"}
    assert endings() == [
        ("my sum", "completed"),
        ("cell", "completed"),
        ("broken", "failed"),
        ("waits", "completed"),
        ("across", "completed"),
    ]


def test_the_magic_takes_tags_and_can_be_quiet(notebook):
    _, quiet, slip, shown = notebook(
        "%load_ext wattprint",
        "%%wattprint -o energy --quiet --tag team=nlp --tag batch=32\npass",
        "%%wattprint --tag team\npass",
        "print(energy.tags)\nenergy",
    )
    assert (quiet["stdout"].count("\n"), "stderr" in quiet) == (1, False)
    assert "--tag takes KEY=VALUE" in slip["stderr"]
    assert shown["stdout"] == "{'team': 'nlp', 'batch': '32'}\n"
    assert shown["value"].startswith(quiet["stdout"] + "job: a mean of ")


def test_an_interrupted_training_ends_with_its_cell(notebook):
    needs.library("keras")
    interrupted, after = notebook(
        """
import keras, numpy
from wattprint.integrations.keras import EnergyCallback
def interrupt(*_): raise KeyboardInterrupt
model = keras.Sequential([keras.Input((1,)), keras.layers.Dense(1)])
model.compile("sgd", "mse")
energy, x = EnergyCallback(), numpy.ones((4, 1))
model.fit(x, x, verbose=0, callbacks=[energy, keras.callbacks.LambdaCallback(interrupt)])
""",
        "energy.result.status",
    )
    assert (interrupted["error"], after) == ("KeyboardInterrupt", {"value": "'failed'"})


def test_the_magic_names_flags_and_a_later_tracker_keywords(tmp_path):
    needs.library("IPython")
    code = """
from IPython import InteractiveShell
import wattprint
shell = InteractiveShell.instance()
shell.run_cell("%load_ext wattprint")
shell.run_cell("%%wattprint -o result --no-log --host-cpus 99999\\npass")
later = wattprint.track(log=False, host_cpus=99999).start().stop()
assert shell.user_ns["result"].warnings[0].startswith("--host-cpus")
assert later.warnings[0].startswith("host_cpus")
"""
    environment = os.environ | {"IPYTHONDIR": str(tmp_path)}
    subprocess.run([sys.executable, "-c", code], check=True, env=environment)
