import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.collector.calibrations import NAP, QUICK
from tests.support import needs
from tests.support.commands import executable
from wattprint_collector import sudo
from wattprint_collector.sudo import invoker
from wattprint_core.formats.envelope import read_bundle

UID, GID = 54321, 54322
# What sudo does with the environment, and like sudo it stays as the parent.
SUDO = f"""#!/bin/sh
env -i PATH=/usr/bin:/bin HOME=/root SUDO_UID={UID} SUDO_GID={GID} "$@"
exit $?
"""


@pytest.mark.parametrize(("euid", "sudo_uid"), [(1000, "1001"), (0, "0"), (0, ""), (0, "-1")])
def test_only_root_acts_for_another_user(monkeypatch, euid, sudo_uid):
    monkeypatch.setattr(os, "geteuid", lambda: euid)
    monkeypatch.setenv("SUDO_UID", sudo_uid)
    monkeypatch.setenv("SUDO_GID", "1001")
    assert invoker() is None


def test_the_users_commands_see_the_gpu_that_sudo_named_for_the_meter(monkeypatch):
    before = {"CUDA_VISIBLE_DEVICES": "0", "PATH": "/mine"}
    monkeypatch.setattr(sudo, "_environment_before_sudo", lambda: before)
    monkeypatch.setattr(os, "geteuid", lambda: 0)
    for name, value in {"SUDO_UID": UID, "SUDO_GID": GID, "CUDA_VISIBLE_DEVICES": 1}.items():
        monkeypatch.setenv(name, str(value))
    environment = invoker().environment
    assert (environment["CUDA_VISIBLE_DEVICES"], environment["PATH"]) == ("1", "/mine")


@pytest.mark.heavy
@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act for another user")
@pytest.mark.parametrize("squashed", [False, True])
def test_the_key_the_bundle_and_the_commands_stay_the_users(meter, tmp_path, monkeypatch, squashed):
    meter.counter.chmod(0o400)
    (tmp_path / "sudo").write_text(SUDO)
    (tmp_path / "sudo").chmod(0o755)
    with tempfile.TemporaryDirectory(suffix="$x") as name:
        home = Path(name)
        os.chown(home, UID, GID)
        line = "who=echo $(id -u) $(id -G) $HOME $MINE $(stat -c %u out/b.journal) > who; sleep 0.1"
        command = [tmp_path / "sudo", f"WATTPRINT_SYSFS={meter.root}", executable("collector")]
        command += ["calibrate", *QUICK, "--only", "who", "--workload", line, "--out", "out/b"]
        if squashed:  # as on NFS, root may not enter the user's folder
            needs.program("setpriv")
            command = ["setpriv", "--bounding-set=-dac_override,-dac_read_search", *command]
        environment = {"PATH": "/usr/bin:/bin", "HOME": name, "MINE": "kept"}
        done = subprocess.run(command, cwd=home, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        assert (home / "who").read_text() == f"{UID} {GID} {home} kept {UID}\n"
        assert {(path.stat().st_uid, path.stat().st_gid) for path in home.rglob("*")} == {
            (UID, GID)
        }
        monkeypatch.setenv("WATTPRINT_HOME", str(home / ".local/share/wattprint"))
        assert read_bundle(home / "out/b").bundle.runs


@pytest.mark.heavy
@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act for another user")
def test_root_leaves_no_bytecode_among_the_users_packages(meter):
    with tempfile.TemporaryDirectory() as name:
        home, uncached = Path(name), shutil.ignore_patterns("__pycache__")
        for folder in ("collector", "packages"):
            shutil.copytree(needs.ROOT / folder, home / "site", ignore=uncached, dirs_exist_ok=True)
        for path in (home, *home.rglob("*")):
            os.chown(path, UID, GID)
        environment = {"SUDO_UID": str(UID), "SUDO_GID": str(GID), "WATTPRINT_HOME": name}
        environment |= {"PYTHONPATH": str(home / "site"), "WATTPRINT_SYSFS": str(meter.root)}
        command = [executable("collector"), "calibrate", *QUICK, *NAP, "--out", "b"]
        done = subprocess.run(command, cwd=home, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        assert [path for path in home.rglob("*") if path.stat().st_uid != UID] == []
