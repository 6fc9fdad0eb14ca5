"""A table of jobs whose output, files and status must not depend on whether they are tracked."""

import os
import signal
import sys
import time
from dataclasses import replace
from pathlib import Path
from signal import SIGCONT, SIGKILL, SIGSTOP, SIGTERM, SIGTSTP, SIGUSR1

import psutil
import pytest

from tests.support import needs, trackers
from tests.support.differential import SETTLE_S, Caller, Job, check, until
from tests.support.installs import make_environment

if sys.platform != "linux":
    pytest.skip("needs Linux", allow_module_level=True)

JOB_CONTROL = {SIGTSTP, signal.SIGTTIN, signal.SIGTTOU, SIGCONT}
CATCHABLE = sorted(map(int, signal.valid_signals() - {SIGKILL, SIGSTOP, signal.SIGCHLD}))
SIGNALS = [number for number in CATCHABLE if number not in JOB_CONTROL]


def counting(*numbers, first=""):
    """A job that is ready, names each of these signals as it comes, and ends at a line of input."""
    return f"""
        {first}
        for number in {list(map(int, numbers))}:
            signal.signal(number, lambda number, frame: say(number))
        say("ready"); hear(); settle()
    """


def sending(*steps):
    """Once the job is ready, send each (way, signal) and wait for the job's answer."""

    def drive(caller):
        caller.line()
        for send, number in steps:
            send(caller, number)
            caller.line()
            time.sleep(0.2)  # Signals of one number merge if they come together.
        caller.type()

    return drive


def every_signal(send):
    source = f"""
        got = []
        for number in {SIGNALS}:
            signal.signal(number, lambda number, frame: got.append(number))
        say("ready"); hear()
        while len(got) < {len(SIGNALS)}: time.sleep(0.01)
        settle(); say(sorted(got))
    """

    def drive(caller):
        caller.line()
        for number in SIGNALS:
            send(caller, number)
        caller.type()

    return Job(source, f"ready\n{SIGNALS}\n", drive)


def once_ready(*actions):
    def drive(caller):
        caller.line()
        for action in actions:
            action(caller)

    return drive


def killed(send, number, source="say('ready'); time.sleep(600)"):
    def after_a_checkpoint(caller):
        time.sleep(SETTLE_S)
        send(caller, number)

    return Job(source, "ready\n", once_ready(after_a_checkpoint), -number, "terminated")


def stopped(stop, resume, number):
    """A job that is stopped for longer than any of the wrapper's timers, and then continued."""

    def drive(caller):
        job = psutil.Process(int(until(lambda: read_pid(caller))))
        caller.line()
        stop(caller, job)
        caller.note_stop()
        until(lambda: job.status() == psutil.STATUS_STOPPED)
        time.sleep(1.2)
        resume(caller, job)
        caller.line()
        caller.type()
        assert caller.notes == [number]

    first = "with open('../pid', 'w') as file: file.write(str(os.getpid()))"
    return Job(counting(SIGCONT, first=first), f"ready\n{SIGCONT:d}\n", drive)


def read_pid(caller):
    path = Path(psutil.Process(caller.pid).cwd(), "../pid")
    return path.exists() and path.read_text()


def at_the_keyboard(*keys):
    def drive(caller):
        for typed in keys:
            caller.line()
            caller.type(typed)

    return drive


def to_name(caller, number):
    """As `pkill -f job.py` does."""
    for process in caller.tree():
        if "job.py" in process.cmdline():
            process.send_signal(number)


PROCESS, GROUP, EACH = Caller.to_process, Caller.to_group, Caller.to_each
USR1, TERM = f"{SIGUSR1:d}\n", f"{SIGTERM:d}\n"
STATE = """
    import resource, threading
    # The C library handles a signal of its own once a process has had a second thread.
    threading.Thread(target=int).start()
    settle()
    say([line for line in open("/proc/self/status") if line[:6] in ("SigBlk", "SigIgn", "SigCgt")])
    say(signal.set_wakeup_fd(-1), signal.getsignal(15), signal.getitimer(0))
    say(threading.active_count(), sys.gettrace(), sys.getprofile(), os.umask(0))
    say(resource.getrlimit(resource.RLIMIT_NOFILE), resource.getrlimit(resource.RLIMIT_CORE))
    # A checkpoint has a descriptor for an instant, so look for those that stay open.
    say(min(time.sleep(0.03) or len(os.listdir("/dev/fd")) for _ in range(9)))
"""

JOBS = {
    "ends well": Job("say('hello'); open('made', 'w').write('text')", "hello\n"),
    "exits with a status": Job("sys.exit(3)", "", status=3, recorded="failed"),
    "exits with none": Job("sys.exit()", ""),
    "raises": Job("say('a'); 1 / 0", "a\n", status=1, recorded="failed"),
    "aborts": Job(
        "import resource; resource.setrlimit(resource.RLIMIT_CORE, (0, 0)); os.abort()",
        "",
        status=-signal.SIGABRT,
        recorded="terminated",
    ),
    # Signals.
    "every signal to the process": every_signal(PROCESS),
    "every signal to the group": every_signal(GROUP),
    "every signal to each process": every_signal(EACH),
    "a signal by the job's name": Job(counting(SIGTERM), f"ready\n{TERM}", sending((to_name, 15))),
    "one signal in each way, in turn": Job(
        counting(SIGUSR1),
        "ready\n" + USR1 * 5,
        sending(*((way, SIGUSR1) for way in (GROUP, PROCESS, PROCESS, GROUP, GROUP))),
    ),
    "a signal to the process and then the group, as from timeout": Job(
        """
        signal.pthread_sigmask(signal.SIG_BLOCK, {15})
        signal.signal(15, lambda number, frame: say(number))
        say("ready"); hear()
        signal.pthread_sigmask(signal.SIG_UNBLOCK, {15}); settle()
        """,
        f"ready\n{TERM}",
        once_ready(lambda c: (c.to_process(15), c.to_group(15)), Caller.type),
    ),
    "queued real-time signals": Job(
        """
        signal.pthread_sigmask(signal.SIG_BLOCK, {40})
        say("ready"); hear()
        for _ in range(6): signal.sigwait({40})
        settle(); say(signal.sigpending())
        """,
        "ready\nset()\n",
        once_ready(*[lambda c: (c.to_process(40), c.to_group(40))] * 3, Caller.type),
    ),
    "saves a checkpoint on SIGTERM": Job(
        """
        signal.signal(15, lambda *_: sys.exit(0))
        try: say("ready"); time.sleep(600)
        finally: settle(); open("checkpoint", "w").write("weights"); say("saved")
        """,
        "ready\nsaved\n",
        once_ready(lambda caller: caller.to_group(SIGTERM)),
    ),
    "signals its own group": Job(
        "signal.signal(10, lambda *_: say('got')); os.killpg(0, 10); settle()", "got\n"
    ),
    "leads a group of its own": Job(
        counting(SIGUSR1, first="os.setpgid(0, 0); settle(); settle()"),
        "ready\n" + USR1 * 3,
        sending((GROUP, SIGUSR1), (PROCESS, SIGUSR1), (EACH, SIGUSR1)),
    ),
    "has a time limit": Job(
        """
        def late(*_): raise TimeoutError
        signal.signal(signal.SIGALRM, late); signal.setitimer(0, 0.3)
        try: time.sleep(600)
        except TimeoutError: say("late")
        """,
        "late\n",
    ),
    "dies of SIGTERM": killed(PROCESS, SIGTERM),
    "dies of SIGHUP to the group": killed(GROUP, signal.SIGHUP),
    "dies of SIGKILL": killed(PROCESS, SIGKILL),
    "dies of SIGKILL to the group": killed(GROUP, SIGKILL),
    "dies of SIGTERM in a call that holds the interpreter": killed(
        PROCESS, SIGTERM, "say('ready'); sum(range(10**13))"
    ),
    # Masks and inherited state.
    "blocks SIGTERM while it saves": Job(
        """
        signal.pthread_sigmask(signal.SIG_BLOCK, {15}); os.kill(os.getpid(), 15)
        settle(); say("saved", int(signal.sigwait({15})))
        """,
        "saved 15\n",
    ),
    "has the usual state": Job(STATE, None),
    "inherits ignored and blocked signals": Job(
        STATE, None, inherits=("--ignore-signal=HUP,INT,CHLD", "--block-signal=USR2,SEGV")
    ),
    "handles a signal that it inherited as ignored": Job(
        counting(1), "ready\n1\n", sending((PROCESS, 1)), inherits=("--ignore-signal=HUP",)
    ),
    **{
        f"has the environment {variables}": Job(
            "say(open('/proc/self/environ', 'rb').read()); os.system('env -u PWD')",
            None,
            variables=variables | {"ODD": os.fsdecode(b"\xff =\n"), "EMPTY": ""},
        )
        for variables in ({}, {"LC_CTYPE": "C"}, {"LC_CTYPE": "C.UTF-8"}, {"LANG": "xx_YY"})
    },
    # Stops.
    "is stopped with its group": stopped(
        lambda c, job: c.to_group(SIGTSTP), lambda c, job: c.to_group(SIGCONT), SIGTSTP
    ),
    "is suspended by a scheduler": stopped(
        lambda c, job: c.to_each(SIGSTOP), lambda c, job: c.to_each(SIGCONT), SIGSTOP
    ),
    "is stopped by SIGTSTP": stopped(
        lambda c, job: c.to_process(SIGTSTP), lambda c, job: c.to_process(SIGCONT), SIGTSTP
    ),
    "is stopped by SIGSTOP": stopped(
        lambda c, job: c.to_process(SIGSTOP), lambda c, job: c.to_process(SIGCONT), SIGSTOP
    ),
    "is stopped by its own id": stopped(
        lambda c, job: job.suspend(), lambda c, job: job.resume(), SIGSTOP
    ),
    "handles SIGTSTP": Job(
        counting(SIGTSTP), "ready\n20\n20\n", sending((GROUP, SIGTSTP), (PROCESS, SIGTSTP))
    ),
    # A terminal.
    "gets the terminal's keys": Job(
        counting(2, 3) + "    say(os.isatty(0), os.tcgetpgrp(0) == os.getpgrp())",
        "ready\n2\n3\nTrue True\nshell: status 0\n",
        at_the_keyboard("\x03", "\x1c", "\n"),
        terminal=True,
    ),
    "is suspended by Ctrl-Z and reads the terminal after fg": Job(
        "signal.signal(18, lambda *_: say('back')); say('ready'); say(hear()); settle()",
        "ready\nshell: stopped by 20\nback\ntyped\nshell: status 0\n",
        at_the_keyboard("\x1a", "\n", "typed\n"),
        terminal=True,
    ),
    "dies of Ctrl-C": Job(
        "signal.signal(2, signal.SIG_DFL); say('ready'); time.sleep(600)",
        "ready\nshell: status -2\n",
        at_the_keyboard("\x03"),
        recorded="terminated",
        terminal=True,
    ),
    # Forks, pools and threads.
    "forks": Job(
        """
        for _ in range(20):
            if not (pid := os.fork()):
                os.kill(os.getpid(), 15)
            assert os.wait() == (pid, 15)
        if not os.fork():
            sys.exit(4)
        say(os.waitstatus_to_exitcode(os.wait()[1]))
        try: os.wait()
        except ChildProcessError: say("no more children")
        """,
        "4\nno more children\n",
    ),
    "forks beside a thread of its own": Job(
        """
        import re, threading, warnings
        warnings.showwarning = lambda message, *_: say(re.sub(r"\\d+", "", str(message)))
        threading.Thread(target=time.sleep, args=(600,), daemon=True).start()
        os.fork() or os._exit(0)
        say(os.wait()[1])
        """,
        None,
    ),
    **{
        f"uses a pool by {method}": Job(
            f"""
            import multiprocessing
            if __name__ == "__main__":
                if os.path.exists("../track"): os.remove("../track")
                with multiprocessing.get_context("{method}").Pool(2) as pool:
                    say(pool.map(abs, [-1, -2]))
                    pool.apply_async(time.sleep, [600])
                    settle()  # a pool that is ended as it hands out a task can hang by itself
            """,
            "[1, 2]\n",
        )
        for method in ("fork", "spawn", "forkserver")
    },
    "joins every thread": Job(
        """
        import threading
        threading.Thread(target=settle).start()
        for thread in threading.enumerate():
            if thread is not threading.current_thread(): thread.join()
        say(threading.active_count())
        """,
        "1\n",
    ),
    "handles SIGTERM in asyncio, and then dies of it": Job(
        """
        import asyncio
        async def main():
            event = asyncio.Event()
            asyncio.get_running_loop().add_signal_handler(15, event.set)
            say("ready"); await event.wait(); await asyncio.sleep(0.5)
        asyncio.run(main()); say("closed"); time.sleep(600)
        """,
        "ready\nclosed\n",
        once_ready(lambda c: c.to_group(15), Caller.line, lambda c: c.to_process(15)),
        -SIGTERM,
        "terminated",
    ),
    # Descriptors.
    "closes its descriptors and opens files": Job(
        """
        open("in", "wb").write(b"\\x0f" * 100_000)
        signal.signal(10, lambda *_: None)
        time.sleep(0.1); os.closerange(3, 4096)
        source, target = open("in", "rb"), open("out", "wb")
        os.kill(os.getpid(), 10); settle(); settle()
        say(len(source.read()), os.path.getsize("out"))
        """,
        "100000 0\n",
    ),
    "closes its output, so that its reader sees the end": Job(
        "say('last'); os.close(1); hear()",
        "last\n",
        once_ready(Caller.line, Caller.type),
    ),
    "writes to a descriptor that its caller opened": Job(
        "say(os.write(7, b'text'))", "4\n", inherits=("sh", "-c", 'exec "$@" 7>given', "sh")
    ),
    "starts with no standard input": Job(
        "say(sys.stdin)", "None\n", inherits=("sh", "-c", 'exec "$@" <&-', "sh")
    ),
}

DATA_LOADER = """
    import torch
    from torch.utils.data import DataLoader
    torch.manual_seed(0)
    signal.signal(15, lambda *_: sys.exit(0))
    model, loader = torch.nn.Linear(1, 1), DataLoader(torch.arange(64.0), 8, True, num_workers=2)
    for epoch in range(3):
        say([round(model(batch[:, None]).sum().item(), 2) for batch in loader])
    batches = iter(loader)
    try: say("ready"); time.sleep(600)
    finally: settle(); open("checkpoint", "w").write(str(model.state_dict())); say("saved")
"""


@pytest.mark.parametrize("name", JOBS)
def test_a_job_is_the_same_alone_under_track_and_under_estimate_run(name, tmp_path):
    check(JOBS[name], Path(sys.executable).parent, tmp_path)


@pytest.mark.heavy
def test_a_pytorch_data_loader_is_the_same(tmp_path):
    needs.library("torch")
    drive = once_ready(*[Caller.line] * 3, lambda caller: caller.to_process(SIGTERM))
    check(Job(DATA_LOADER, None, drive), Path(sys.executable).parent, tmp_path)
    assert b"weight" in (tmp_path / "run/work/checkpoint").read_bytes()


SINKS = """
import sys, time, wattprint

class Hung(wattprint.Sink):
    def finish(self, result):
        time.sleep(600)

class Raising(wattprint.Sink):
    def finish(self, result):
        sys.exit(7)
"""
WITH_A_SINK = {
    "has the usual state and no child": Job(
        STATE
        + """
    say(dict(os.environ), {"mlflow", "numpy", "tensorboard", "wandb"} & sys.modules.keys())
    try: os.wait()
    except ChildProcessError: say("no children")
    """,
        None,
    ),
    "exits with a status": JOBS["exits with a status"],
    "forks": JOBS["forks"],
    "closes its output": JOBS["closes its output, so that its reader sees the end"],
    "closes its descriptors": JOBS["closes its descriptors and opens files"],
    "gets every signal": JOBS["every signal to the group"],
    "dies of SIGKILL": JOBS["dies of SIGKILL to the group"],
}


def check_with_sink(sink, job, folder):
    site = trackers.install_sinks(folder / "site", SINKS, hung="Hung", raising="Raising")
    variables = trackers.offline(folder) | {"WATTPRINT_REPORT_TO": sink, "PYTHONPATH": str(site)}
    check(replace(job, variables=variables), Path(sys.executable).parent, folder)


@pytest.mark.parametrize("name", WITH_A_SINK)
def test_a_job_is_the_same_with_a_sink_that_fails(name, tmp_path):
    check_with_sink("raising", WITH_A_SINK[name], tmp_path)


@pytest.mark.heavy
def test_a_job_is_the_same_and_ends_with_a_sink_that_hangs(tmp_path):
    check_with_sink("hung", JOBS["exits with a status"], tmp_path)


@pytest.mark.heavy
@pytest.mark.parametrize(
    ("sink", "name"),
    [
        *(("tensorboard", name) for name in WITH_A_SINK),
        *((sink, "has the usual state and no child") for sink in ("mlflow", "wandb")),
    ],
)
def test_a_job_is_the_same_with_an_experiment_tracker(sink, name, tmp_path):
    needs.library(sink)
    check_with_sink(sink, WITH_A_SINK[name], tmp_path)


@pytest.fixture(scope="module", params=["3.10", "3.12"])
def other_python(request, tmp_path_factory):
    """CI runs the quick tests on 3.11 and 3.13."""
    folder, python = tmp_path_factory.mktemp("python"), needs.python(request.param)
    return make_environment(folder, needs.ROOT, python=python)


@pytest.mark.heavy
@pytest.mark.parametrize("name", JOBS)
def test_a_job_is_the_same_on_other_pythons(other_python, name, tmp_path):
    check(JOBS[name], other_python, tmp_path)
