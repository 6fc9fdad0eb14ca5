"""wattprint as a stranger installs it: in a clean environment, outside the checkout."""

import json
import os
import shlex
import subprocess
import sys

import pytest

from tests.support import needs
from tests.support.installs import install, make_environment

pytestmark = pytest.mark.heavy
PINNED = ("-c", needs.ROOT / "constraints.txt", "--no-compile")
COUNTS = "estimate --profile i7-8565U --ins 4.2e11 --cyc 3.9e11 --region DE"


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    command = [sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "-w", folder]
    subprocess.run([*command, needs.ROOT], check=True)
    return next(folder.glob("*.whl"))


def run(binaries, line, status=0):
    environment = os.environ | {"PATH": f"{binaries}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(
        shlex.split(line), cwd=binaries.parent, env=environment, capture_output=True, text=True
    )
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr
    return done


def check_base_install(binaries):
    headline, basis, *_ = run(binaries, COUNTS).stdout.splitlines()
    assert (" kJ   (" in headline, headline.endswith(" g CO2e")) == (True, True)
    assert basis.startswith("calibrated: i7-8565U package")
    assert json.loads(run(binaries, "estimate run --json true").stderr)["energy_j"] > 0
    code = "import wattprint; print(wattprint.track().start().stop().energy_j)"
    assert float(run(binaries, f"python -c '{code}'").stdout) > 0
    for line in ("profiles", "report", "grid aws:eu-west-1", "--help"):
        assert run(binaries, f"estimate {line}").stdout
    assert run(binaries, "collector --help").stdout
    assert run(binaries, "modeller --help").stdout
    run(binaries, "python -c 'import importlib.util as u; assert not u.find_spec(\"numpy\")'")


def test_from_a_git_url_and_the_line_that_installs_an_extra(tmp_path):
    needs.program("git")
    binaries = make_environment(tmp_path / "env", f"git+{needs.ROOT.as_uri()}", options=PINNED)
    check_base_install(binaries)
    advice = run(binaries, "collector key", status=2).stderr.splitlines()[-1]
    assert advice.startswith('pip install "wattprint[collector] @ git+file://')
    install(binaries, *PINNED, *shlex.split(advice)[2:])
    assert run(binaries, "collector key").stdout.startswith("ed25519:")


def test_the_wheel_on_python_3_10(wheel, tmp_path):
    python = needs.python("3.10")
    check_base_install(make_environment(tmp_path / "env", wheel, python=python))
