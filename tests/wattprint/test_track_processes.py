"""Tracking in real processes that fork, exit and are killed."""

import json
import signal
import subprocess
import sys
import textwrap

import pytest

from tests.support.logged import endings

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs fork and signals")


@pytest.fixture
def job(tmp_path):
    started = []

    def start(code):
        script = tmp_path / "job.py"
        script.write_text("import os, signal, sys, time, wattprint\n" + textwrap.dedent(code))
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        command = [sys.executable, "-W", "ignore::DeprecationWarning", script]
        started.append(subprocess.Popen(command, text=True, **pipes))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()


def finish(process):
    out, err = process.communicate(timeout=60)
    return process.returncode, out, err


@pytest.mark.parametrize(
    "work",
    [
        "time.sleep(600)",
        "while True: run.step()",
        # One call into C that releases the interpreter and never returns to it.
        "import hashlib; hashlib.pbkdf2_hmac('sha512', b'', b'', 2**31 - 1)",
    ],
)
def test_sigterm_saves_and_still_kills(job, work):
    process = job(f"run = wattprint.track('a').start()\nprint(flush=True)\n{work}")
    process.stdout.readline()
    with pytest.raises(subprocess.TimeoutExpired):
        process.wait(0.2)
    process.terminate()
    assert finish(process) == (-signal.SIGTERM, "", "")
    assert endings() == [("a", "terminated")]


def test_the_jobs_own_handler_is_kept(job):
    process = job("""
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(7))
        with wattprint.track('a'):
            os.kill(os.getpid(), signal.SIGTERM)
            time.sleep(600)
    """)
    assert finish(process) == (7, "", "")
    assert endings() == [("a", "failed")]


def test_a_later_handler_that_chains_decides_what_happens(job):
    process = job("""
        with wattprint.track('a'):
            earlier = signal.signal(signal.SIGTERM, lambda *args: earlier(*args))
            os.kill(os.getpid(), signal.SIGTERM)
            time.sleep(0.2)
    """)
    assert finish(process) == (0, "", "")
    assert endings() == [("a", "completed")]


def test_signals_are_left_as_they_were(job):
    process = job("""
        wattprint.track().start().stop()
        print(signal.getsignal(signal.SIGTERM) is signal.SIG_DFL, signal.set_wakeup_fd(-1))
    """)
    assert finish(process) == (0, "True -1\n", "")


@pytest.mark.parametrize(("ending", "status"), [("", "completed"), ("1 / 0", "failed")])
def test_a_window_left_open_is_saved_at_exit(job, ending, status):
    finish(job(f"wattprint.track('a').start()\n{ending}"))
    assert endings() == [("a", status)]


def test_a_forked_child_neither_logs_nor_ends_its_parents_window(job):
    process = job("""
        with wattprint.track('parent') as run:
            if os.fork() == 0:
                assert run.stop() is None
                assert wattprint.track('child').start().stop().ancestors[0] == os.getppid()
                sys.exit()
            assert os.wait()[1] == 0
    """)
    assert finish(process) == (0, "", "")
    assert endings() == [("child", "completed"), ("parent", "completed")]


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_pool_workers_count_and_can_be_terminated(job, method):
    process = job(f"""
        import multiprocessing

        @wattprint.track('worker')
        def work(_):
            end = time.process_time() + 0.2
            while time.process_time() < end: pass

        if __name__ == '__main__':
            context = multiprocessing.get_context('{method}')
            with wattprint.track('pool') as run, context.Pool(2) as pool:
                pool.map(work, range(2))
            assert run.result.inputs['cpu_s'] > 0.39, run.result.inputs
    """)
    assert finish(process) == (0, "", "")
    assert endings() == [("worker", "completed")] * 2 + [("pool", "completed")]


def test_a_killed_job_leaves_its_last_checkpoint(job, home):
    process = job("""
        from wattprint.tracking import sampler
        sampler.INTERVAL_S = sampler.CHECKPOINT_S = 0.05
        wattprint.track('a').start()
        import glob
        while not glob.glob(os.environ['WATTPRINT_HOME'] + '/*.running'):
            time.sleep(0.01)
        os.kill(os.getpid(), signal.SIGKILL)
    """)
    assert finish(process)[0] == -signal.SIGKILL
    (saved,) = (json.loads(path.read_text()) for path in home.glob("*.running"))
    assert (saved["status"], saved["energy_j"] > 0) == ("running", True)


def test_terminating_a_child_at_its_birth_spares_the_parent(job):
    process = job("""
        # Registered first, this runs in the child ahead of wattprint's own hook.
        os.register_at_fork(after_in_child=lambda: os.kill(os.getpid(), signal.SIGTERM))
        with wattprint.track('a'):
            if os.fork() == 0:
                os._exit(0)
            print(os.waitstatus_to_exitcode(os.wait()[1]), signal.pthread_sigmask(0, []))
            time.sleep(0.2)
    """)
    assert finish(process) == (0, "-15 set()\n", "")
    assert endings() == [("a", "completed")]


def test_sigterm_during_the_last_stop_still_kills(job):
    process = job("""
        from wattprint.runlog import writer
        from wattprint.tracking.sigterm import SigtermHandler
        SigtermHandler.sleep = lambda self, seconds: time.sleep(seconds)  # it wakes too late
        append = writer.append
        writer.append = lambda *args: (os.kill(os.getpid(), signal.SIGTERM), append(*args))
        wattprint.track('a').start().stop()
        print('survived')
    """)
    assert finish(process) == (-signal.SIGTERM, "", "")
    assert endings() == [("a", "completed")]


@pytest.mark.parametrize("before", [True, False])
def test_a_handler_set_by_c_code_is_kept(job, before):
    process = job(f"""
        import faulthandler
        def handle(): faulthandler.register(signal.SIGTERM, all_threads=False)
        if {before}: handle()
        with wattprint.track():
            if not {before}: handle()
        with wattprint.track():
            os.kill(os.getpid(), signal.SIGTERM)
        os.kill(os.getpid(), signal.SIGTERM)
    """)
    status, _, err = finish(process)
    assert (status, err.count("most recent call first")) == (0, 2)


def test_the_sampler_does_not_spin_when_it_cannot_poll(job):
    process = job("""
        import select
        del select.poll  # as eventlet does
        with wattprint.track() as run:
            time.sleep(0.5)
        print(run.result.inputs['cpu_s'] < 0.03)
    """)
    assert finish(process) == (0, "True\n", "")


def test_a_handler_that_puts_the_earlier_one_back_gets_to_finish(job):
    process = job("""
        from wattprint.tracking import sampler
        sampler.INTERVAL_S = 0.2
        sys.setswitchinterval(10)  # so the sampler looks only after the handler has run
        with wattprint.track('a') as run:
            earlier = signal.signal(signal.SIGTERM, lambda *_: signal.signal(15, earlier))
            while not run._window._closed:
                time.sleep(0.05)
            os.kill(os.getpid(), signal.SIGTERM)
            time.sleep(0.3)
    """)
    assert finish(process) == (0, "", "")
    assert endings() == [("a", "completed")]


def test_sigterm_is_prompt_long_after_another_thread_ended_the_window(job):
    process = job("""
        import hashlib, threading
        from wattprint.tracking import sampler
        sampler.INTERVAL_S = sampler.LINGER_S = 0.01
        threading.Thread(target=wattprint.track().start().stop).start()
        threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGTERM)).start()
        hashlib.pbkdf2_hmac('sha512', b'', b'', 2**31 - 1)
    """)
    assert finish(process) == (-signal.SIGTERM, "", "")
