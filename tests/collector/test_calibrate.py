"""`collector calibrate`, with real processes against the simulated meter."""

import getpass
import json
import os
import pty
import re
import socket
import subprocess
import sys
from collections import Counter
from contextlib import suppress

import pytest

from tests.collector.calibrations import NAP, QUICK
from tests.support.commands import cli, executable
from tests.support.meter import SimulatedMeter, build_tree
from tests.support.notices import codes
from wattprint_collector.bundle.external_meter import check_log
from wattprint_collector.plan import pmu_events, prepare
from wattprint_collector.settings import MeterLog
from wattprint_core import serialization
from wattprint_core.errors import SensorError
from wattprint_core.formats.bundle import Bundle, Sensors
from wattprint_core.formats.envelope import read_bundle, write_bundle
from wattprint_sensors import conditions
from wattprint_sensors.counters import backends
from wattprint_sensors.identity import this_machine

pytestmark = pytest.mark.usefixtures("two_cpus")

# The same steps take twice the CPU time when the machine is slow, so workers count steps instead.
STEPS_OF_FIXED_CPU_TIME = """
from wattprint_collector.workloads import micro
from wattprint_sensors.usage import cpu_time

done_ms = []

def counted(factory, step_ms):
    step = factory()
    return lambda: lambda: (step(), done_ms.append(step_ms))

micro.integer, micro.system_calls = counted(micro.integer, 7), counted(micro.system_calls, 11)
cpu_time.own_cpu_s = lambda: sum(done_ms) / 1e3
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def calibrate(*options):
    return cli("collector", "calibrate", *options)


def test_a_calibration_with_a_users_command(meter, two_cpus, tmp_path, monkeypatch):
    monkeypatch.setattr(conditions, "frequency_hz", lambda: 2.5e9)
    monkeypatch.setattr(conditions, "temperature_c", lambda: 61.0)
    monkeypatch.setattr(conditions, "governor", lambda: "schedutil")
    (tmp_path / "json.py").write_text("raise SystemExit('a worker imported this')")
    line = "mine=echo secret {threads} $OMP_NUM_THREADS $(nproc) | tee -a seen; sleep 0.1"
    done = calibrate(*QUICK, "--only", "mine", "--workload", line, "--machine", "My box")
    assert done.status == 0, done.err
    assert done.out.endswith("Next: modeller build My-box.bundle --out My-box.toml\n")
    assert re.search(r"2/\d+  0:\d\d left  mine x\d: ", done.err)
    assert "secret" not in done.out + done.err
    assert not list(tmp_path.glob("*.journal"))
    counts = range(1, two_cpus + 1)
    seen = set((tmp_path / "seen").read_text().splitlines())
    assert seen == {f"secret {count} {count} {count}" for count in counts}

    bundle = read_bundle(tmp_path / "My-box.bundle").bundle
    assert (bundle.origin, bundle.sensors.meter) == ("collected", "powercap")
    assert bundle.plan["sysfs_replaced"]
    assert bundle.plan["governors"] == ["schedutil"]
    names = [run.tags["variant"] for run in bundle.runs]
    assert Counter(names) == dict.fromkeys(["idle", *(f"mine x{count}" for count in counts)], 3)
    assert names[0] == names[-1] == "idle"
    starts_s = [run.conditions["started_s"] for run in bundle.runs]
    assert starts_s == sorted(set(starts_s))
    for run in bundle.runs:
        assert (run.conditions["frequency_hz"], run.conditions["temperature_c"]) == (2.5e9, 61)
        assert run.conditions["other_cpu_s"] >= 0
        assert run.energy_j["package"] > 0
    text = json.dumps(serialization.dump(bundle))
    for private in ("secret", "/", f'"{getpass.getuser()}"', f'"{socket.gethostname()}"'):
        assert private not in text.replace(bundle.machine.cpu_model or "?", "")


def test_a_later_bundle_plans_what_the_earlier_one_lacks(meter, tmp_path):
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    both = ("--only", "integer,system-calls", *QUICK)
    first = calibrate(*both, "--minutes", "0.05", "--out", "a.bundle", "--json").json()
    assert first["left_out"]
    plan = calibrate(*both, "--after", "a.bundle", "--dry-run", "--json").json()
    earlier = read_bundle(tmp_path / "a.bundle")
    done = Counter(run.tags["variant"] for run in earlier.bundle.runs if run.workload != "idle")
    alone = calibrate(*both, "--dry-run", "--json").json()
    assert Counter(alone["planned"]) - Counter(plan["planned"]) == done
    assert not list(tmp_path.glob("*.journal"))


@pytest.mark.heavy
def test_a_compound_run_costs_what_its_parts_cost_even_in_a_later_bundle(
    meter, tmp_path, monkeypatch
):
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    (tmp_path / "sitecustomize.py").write_text(STEPS_OF_FIXED_CPU_TIME)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    both = ("--only", "integer,system-calls", *QUICK, "--json")
    calibrate(*both, "--minutes", "0.06", "--out", "a").json()
    # Shorter runs would have fewer steps, if the earlier counts were not kept.
    shorter = ("--run-seconds", "0.1", "--minutes", "0.3")
    calibrate(*both, *shorter, "--after", "a", "--out", "b").json()
    earlier, later = read_bundle(tmp_path / "a"), read_bundle(tmp_path / "b").bundle
    assert later.plan["after"] == [earlier.sha256]
    for task, count in earlier.bundle.plan["steps"].items():
        assert later.plan["steps"].get(task, count) == count
    runs = (*earlier.bundle.runs, *later.runs)

    def cpu_ms(variant):
        (each,) = {round(1e3 * r.features["cpu_s"]) for r in runs if r.tags["variant"] == variant}
        return each

    tags = next(run.tags for run in later.runs if "first" in run.tags)
    first_ms, second_ms = cpu_ms(tags["first"]), cpu_ms(tags["second"])
    assert min(first_ms, second_ms) > 0
    assert cpu_ms(tags["variant"]) == first_ms + second_ms


@pytest.mark.heavy
def test_real_counters_cover_a_command_and_its_children(meter, tmp_path):
    try:
        backends.open_counters(["task_clock"]).close()
    except SensorError:
        pytest.skip("perf_event_open is not allowed here")
    line = "spin=sh -c 'i=0; while [ $i -lt 50000 ]; do i=$((i+1)); done'; true"
    options = ("--only", "spin", "--workload", line, "--events", "Task-Clock", "--user-only")
    calibrate(*QUICK, *options, "--counters", "perf", "--out", "c", "--json").json()
    bundle = read_bundle(tmp_path / "c").bundle
    assert (bundle.sensors.counters, bundle.sensors.counting) == ("perf", "user")
    for run in bundle.runs:
        if run.workload == "spin":  # task_clock includes time that a hypervisor stole
            assert run.features["task_clock"] / 1e9 > 0.8 * run.features["cpu_s"] > 0.02


class FakeCounters:
    name, counting = "perf", "user"

    def __init__(self, events, **_):
        if not {"instructions", "cycles", "cache_misses", "odd_1", "odd_2"} & set(events):
            raise SensorError("none")

    def close(self):
        pass


@pytest.mark.parametrize(
    ("asked", "extras"),
    [((), ["cache_misses"]), (["Odd-2"], ["odd_2"]), (["all"], ["cache_misses", "odd_1", "odd_2"])],
)
def test_events_are_the_default_ones_those_named_or_all(monkeypatch, asked, extras):
    offered = ("odd_1", "cycles", "instructions", "cache_misses", "odd_2")
    monkeypatch.setattr(backends, "available_events", lambda _: offered)
    monkeypatch.setattr(backends, "counters_at_once", lambda _: 3)
    monkeypatch.setattr(backends, "open_counters", FakeCounters)
    groups = pmu_events.choose_counters("auto", asked, False)[1]
    assert groups == tuple(("instructions", "cycles", extra) for extra in extras)
    with pytest.raises(ValueError, match="Did you mean cache_misses"):
        pmu_events.choose_counters("auto", ["cache-mises"], False)


@pytest.mark.parametrize("frozen", [False, True])
def test_with_no_meter_it_exits_2_and_says_what_doctor_says(tmp_path, monkeypatch, frozen):
    if frozen:
        build_tree(SimulatedMeter(tmp_path / "sys", 0, 0, 200))
    monkeypatch.setenv("WATTPRINT_SYSFS", str(tmp_path / "sys"))
    before = sorted(tmp_path.rglob("*"))
    done, diagnosis = calibrate(), cli("collector", "doctor", "--json").json()
    assert (done.status, done.out, diagnosis["can_calibrate"]) == (2, "", False)
    powercap = next(each for each in diagnosis["meters"] if each["sensor"] == "powercap")
    assert ("frozen" if frozen else "No RAPL zone") in powercap["detail"]
    assert powercap["detail"] in done.err
    assert powercap["fix"] in done.err
    assert sorted(tmp_path.rglob("*")) == before


def test_doctor_leads_with_its_verdict_and_gives_each_fix(meter):
    said, diagnosis = cli("collector", "doctor"), cli("collector", "doctor", "--json").json()
    assert said.out.startswith("This machine can be calibrated")
    assert re.search(r"yes powercap +Measures package", said.out)
    for finding in (*diagnosis["meters"], *diagnosis["counters"]):
        assert all(line in said.out for line in (finding["fix"] or "").splitlines())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--minutes", "0"), "0.001 to 1440"),
        (("--minutes", "2d"), "0.001 to 1440"),
        (("--run-seconds", "1h"), "--run-seconds"),
        (("--minutes", "nan"), "not a number"),
        (("--minutes", "0.01"), "Give at least --minutes 0."),
        (("--only", "matmull"), "Did you mean matmul?"),
        (("--only", "svm", "--skip", "svm"), "no workload"),
        (("--workload", "python train.py"), "NAME=COMMAND"),
        (("--workload", "python train.py --lr=0.1"), "cannot name a workload"),
        (("--workload", "Idle=sleep 1"), "built-in"),
        (("--counters", "likwid"), "auto, perf, papi or none"),
        (("--counters", "none", "--events", "all"), "--events needs counters"),
        (("--meter", "wattsup"), "No meter is named"),
        (("--meter", "hwmon"), "hwmon"),
        (("--meter", "perf", "--meter-log", "w.csv"), "one of them"),
        (("--meter-offset", "3"), "need --meter-log"),
        (("--out", "kept"), "would be lost"),
        (("--out", "."), "is a folder"),
        (("--out", os.devnull), "not a file"),
        (("--out", "kept/new"), "Cannot write"),
        (("--after", "kept"), "not a bundle"),
        (("--resume",), "no journals"),
        (("--resume", "--out", "new"), "nothing to resume"),
    ],
)
def test_bad_options_are_refused_before_any_run(meter, tmp_path, options, message):
    (tmp_path / "kept").write_text("ten minutes of work")
    done = calibrate(*options)
    assert (done.status, done.out) == (2, "")
    assert message in done.err
    assert (tmp_path / "kept").read_text() == "ten minutes of work"
    assert not list(tmp_path.glob("*.journal"))


def test_times_may_name_their_units(meter):
    plan = ("--only", "integer", "--seed", "1", "--dry-run", "--json")
    bare = calibrate(*plan, "--minutes", "0.5", "--run-seconds", "0.5").json()
    assert calibrate(*plan, "--minutes", "30s", "--run-seconds", "500ms").json() == bare
    assert calibrate(*plan, "--minutes", "2min", "--run-seconds", "0.9s").json() != bare


@pytest.mark.parametrize(
    ("text", "code"), [("", "meter_log_empty"), ("time,watts\n1.5e9,5\n", "meter_log_stale")]
)
def test_a_meter_log_is_checked_before_the_runs(tmp_path, text, code):
    (tmp_path / "w.csv").write_text(text)
    notices = []
    check_log(MeterLog(str(tmp_path / "w.csv")), notices.append)
    assert codes(notices) == [code]


def test_a_bundle_of_another_machine_is_not_added_to(meter, tmp_path):
    (tmp_path / "runs.csv").write_text("workload,wall_s,package_j\na,1,2\n")
    cli("collector", "import", "runs.csv", "--machine", "pi", "--out", "pi.bundle")
    assert "another machine (pi" in calibrate("--after", "pi.bundle").err


def test_user_only_counts_are_not_added_to_those_that_include_the_kernel(
    meter, tmp_path, monkeypatch
):
    counted = Sensors(counters="perf", counting="user+kernel"), ((),)
    monkeypatch.setattr(prepare, "choose_counters", lambda *_: counted)
    earlier = Bundle(this_machine(), "collected", (), Sensors(counting="user"))
    write_bundle(earlier, tmp_path / "a")
    assert "Pass --user-only" in calibrate("--after", "a").err


def test_a_meter_with_no_counters_plans_for_the_time_model(meter, monkeypatch):
    def refuse(*_, **__):
        raise SensorError("There is no PMU.")

    monkeypatch.setattr(backends, "open_counters", refuse)
    done = calibrate("--events", "all", "--dry-run", "--json")
    assert done.json()["event_groups"] == [[]]
    assert "There is no PMU." in done.err
    for insisting in (("--counters", "papi"), ("--events", "cycles")):
        assert calibrate(*insisting, "--dry-run").status == 2


@pytest.mark.heavy
def test_a_terminal_gets_a_bar_with_the_time_left(meter):
    ours, theirs = pty.openpty()
    command = [executable("collector"), "calibrate", *QUICK, *NAP]
    with subprocess.Popen(command, stderr=theirs, env={**os.environ, "TERM": "xterm"}) as process:
        os.close(theirs)
        shown = b""
        with suppress(OSError):
            while data := os.read(ours, 4096):
                shown += data
    os.close(ours)
    assert process.returncode == 0
    assert re.search(r"\d/6 .*━.* 0:\d\d left nap", shown.decode())


@pytest.mark.heavy
def test_another_process_that_spins_gets_the_runs_flagged(meter, tmp_path):
    with subprocess.Popen(["sh", "-c", "while :; do :; done"]) as spinner:
        try:
            options = ("--run-seconds", "0.7", "--max-other-load", "0", "--minutes", "0.15")
            result = calibrate(*NAP, *options, "--out", "b", "--json").json()
        finally:
            spinner.kill()
    assert result["flagged"] == result["runs"]
    assert result["warning_codes"][0] == "runs_disturbed"


@pytest.mark.heavy
def test_the_whole_chain_recovers_the_meters_law(meter, two_cpus, tmp_path):
    """Plumbing only: a profile of a simulated meter says nothing about accuracy."""
    workloads = "integer,matmul,duty-cycle,dram-bandwidth,svm,forest"
    options = ("--only", workloads, "--minutes", "0.7", "--max-other-load", "10000")
    assert calibrate(*options, "--seed", "1", "--out", "b", "--json").json()["failed"] == {}
    runs = read_bundle(tmp_path / "b").bundle.runs
    assert sum(run.energy_j["package"] for run in runs) > meter.range_j  # so it wrapped
    built = cli("modeller", "build", "b", "--out", "p.toml")
    assert built.status == 0, built.err

    def watts(load):
        inputs = ("--seconds", 100, "--cpu-seconds", 100 * load, "--json")
        result = cli("estimate", "--profile", tmp_path / "p.toml", *inputs).json()
        return result["energy_j"] / 100

    assert watts(0) == pytest.approx(meter.idle_w, rel=0.1)
    assert (watts(two_cpus) - watts(0)) / two_cpus == pytest.approx(meter.core_w, rel=0.1)


def test_the_help_names_a_meter_that_is_added_to_the_table():
    code = (
        "from wattprint_sensors.meters.backends import METERS, MeterEntry\n"
        "METERS['acme'] = MeterEntry('acme', 'gpu')\n"
        "from wattprint_collector.cli import main; main()"
    )
    text = subprocess.check_output([sys.executable, "-c", code, "calibrate", "-h"], text=True)
    assert {"powercap", "acme", "auto+acme"} <= {word.strip(",.") for word in text.split()}
