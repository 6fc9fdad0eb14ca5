"""Every module and command, in a Python that lacks what Windows lacks."""

import json
import os
import subprocess
import sys

import pytest

from tests.support.needs import ROOT

# Other libraries choose their code by the real system, so only wattprint's modules see Windows.
WINDOWS = """
import builtins, importlib, os, signal, sys, types

ABSENT = {"fcntl", "grp", "posix", "pty", "pwd", "resource", "syslog", "termios", "tty"}
LACKING = {
    "os": "fork getegid geteuid getgid getgrouplist getgroups getpgid getuid killpg posix_spawn "
    "posix_spawnp register_at_fork sched_getaffinity sched_setaffinity sysconf uname waitid "
    "O_CLOEXEC O_NOFOLLOW O_NONBLOCK WNOHANG",
    "signal": "SIGALRM SIGCHLD SIGCONT SIGHUP SIGKILL SIGPIPE SIGQUIT SIGSTOP SIGTSTP SIGUSR1 "
    "SIGUSR2 SIG_BLOCK pthread_sigmask sigtimedwait sigwaitinfo",
    "sys": "",
}
CHANGED = {"os": {"name": "nt", "O_BINARY": 0}, "sys": {"platform": "win32"}}
real_import = builtins.__import__

class View(types.ModuleType):
    def __getattr__(self, name):
        if name in LACKING[self.__name__].split():
            raise AttributeError(name)
        return getattr(sys.modules[self.__name__], name)

def windows_import(name, globals=None, locals=None, fromlist=(), level=0):
    is_ours = (globals or {}).get("__name__", "").startswith("wattprint")
    if is_ours and name == "winreg":
        return types.SimpleNamespace(OpenKey=no_key, HKEY_LOCAL_MACHINE=0)
    module = real_import(name, globals, locals, fromlist, level)
    if not is_ours:
        return module
    if name in ABSENT:
        raise ModuleNotFoundError(f"No module named {name!r}", name=name)
    if name not in LACKING:
        return module
    view = View(name)
    vars(view).update(CHANGED.get(name, {}))
    return view

def no_key(*arguments):
    raise FileNotFoundError

builtins.__import__ = windows_import
"""
IMPORT_ALL = """
for name in sys.argv[1:]:
    try:
        importlib.import_module(name)
    except ModuleNotFoundError as error:  # a missing extra is no fault
        if error.name in ABSENT:
            raise
"""
COLLECTOR = "from wattprint_collector.cli import main; main()"


def on_windows(code, *arguments):
    command = [sys.executable, "-c", WINDOWS + code, *map(str, arguments)]
    no_gpu = {**os.environ, "CUDA_VISIBLE_DEVICES": ""}
    return subprocess.run(command, env=no_gpu, capture_output=True, text=True)


@pytest.mark.heavy
def test_every_module_imports():
    """The relay of signals is for POSIX alone, so no other module may load it on Windows."""
    names = [
        ".".join(path.relative_to(ROOT / folder).with_suffix("").parts).removesuffix(".__init__")
        for folder in ("carbon", "collector", "modeller", "packages")
        for path in (ROOT / folder).rglob("*.py")
        if "integrations" not in path.parts and path.stem not in ("__main__", "signal_relay")
    ]
    ended = on_windows(IMPORT_ALL, *names)
    assert ended.returncode == 0, ended.stderr


def test_the_doctor_says_what_needs_linux():
    ended = on_windows(COLLECTOR, "doctor", "--json")
    assert ended.returncode == 0, ended.stderr
    report = json.loads(ended.stdout)
    assert not report["can_calibrate"]
    assert all("Linux only" in each["detail"] for each in report["counters"])


def test_the_doctor_finds_nothing_to_test():
    ended = on_windows(COLLECTOR, "doctor", "--test")
    assert (ended.returncode, "nothing to test" in ended.stdout) == (0, True), ended.stderr


def test_runs_can_be_imported(tmp_path):
    (tmp_path / "runs.csv").write_text("workload,wall_s,cpu_s,package_j\na,1,1,20\nb,2,1,30\n")
    out = tmp_path / "runs.bundle"
    ended = on_windows(COLLECTOR, "import", tmp_path / "runs.csv", "--machine=m", "--out", out)
    assert (ended.returncode, out.exists()) == (0, True), ended.stderr


def test_calibration_is_refused_in_words():
    ended = on_windows(COLLECTOR, "calibrate")
    assert (ended.returncode, "Calibration needs Linux" in ended.stderr) == (2, True)
