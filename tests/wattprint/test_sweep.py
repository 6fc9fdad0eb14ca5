"""Running sweeps, of commands and of functions."""

import signal
import subprocess
import sys
import time
from collections import Counter
from unittest.mock import Mock

import psutil
import pytest

import wattprint
from tests.support.commands import cli, executable
from tests.support.logged import logged
from tests.support.meter import simulated_meter
from tests.support.profiles import model, write_profile
from tests.support.usage import no_neighbours, scripted
from wattprint.sweeps.plan import propose
from wattprint.sweeps.space import make_space
from wattprint.sweeps.trials_file import open_trials_file
from wattprint_core.errors import InputError
from wattprint_sensors.identity import this_machine

PYTHON = (sys.executable, "-ISc")
ECHO = (*PYTHON, "import sys; print('score=' + sys.argv[1])", "{n}")


@pytest.fixture
def output(tmp_path):
    return tmp_path / "trials.jsonl"


def sweep(output, *options, command=ECHO):
    return cli("estimate", "sweep", "--metric=score", "--output", output, *options, "--", *command)


def tried(answer, name="n"):
    return [trial.params[name] for trial in answer.trials]


def test_a_trial_is_a_tracked_result_with_more_keys(output, home):
    answer = sweep(output, "--param", "n=1,2.5", "--region=FR", "--json").json()
    trials = sorted(logged(output), key=lambda trial: trial["params"]["n"])
    assert [(t["params"], t["metrics"], t["repeat"]) for t in trials] == [
        ({"n": 1}, {"score": 1}, 1),
        ({"n": 2.5}, {"score": 2.5}, 1),
    ]
    assert all(t["low_j"] < t["energy_j"] < t["high_j"] for t in trials)
    assert answer["intensity"]["region"] == "FR"
    assert answer["recommendation"]["params"] == {"n": 2.5}
    assert answer["spent"]["co2e_g"] == pytest.approx(sum(t["co2e_g"] for t in trials))
    assert logged(home / "runs.jsonl") == logged(output)
    report = cli("estimate", "report", output, "--json").json()
    assert report["energy_j"] == pytest.approx(answer["spent"]["energy_j"])


def test_more_work_costs_more_and_the_cheaper_equal_is_recommended(tmp_path, monkeypatch):
    models = {"time": model({"wall_s": 1e-6, "cpu_s": 100})}
    profile = write_profile(tmp_path / "cpu.toml", models, machine=this_machine())
    usage = scripted(monkeypatch)

    def work(seconds):
        usage.work(seconds, seconds)
        return {"score": 1 + seconds / 100}

    answer = wattprint.sweep(work, {"seconds": [0.02, 0.2]}, metric="score", profile=profile)
    assert (answer.recommendation.params, answer.best.params) == (
        {"seconds": 0.02},
        {"seconds": 0.2},
    )
    assert answer.saving.energy_j.value == pytest.approx(18)


@pytest.mark.heavy
def test_under_a_meter_a_commands_trials_are_measured(output, tmp_path, monkeypatch):
    no_neighbours(monkeypatch)
    with simulated_meter(tmp_path / "sys") as meter:
        monkeypatch.setenv("WATTPRINT_SYSFS", str(meter.root))
        answer = wattprint.sweep(["sleep", "{s}"], {"s": [1, 3]}, output=output)
    assert (answer.basis, answer.recommendation.params) == ("measured", {"s": 1})
    assert all(trial.machine_j > 10 * trial.params["s"] for trial in answer.trials)


def test_values_reach_the_command_as_typed_and_never_a_shell(output, tmp_path):
    values = ["$(echo x); a b", "{m}", "64,64", "1e-3", "007"]
    script = "import sys; print(sys.argv[2:], file=open(sys.argv[1], 'a')); print('score=1')"
    listed = ",".join(f'"{value}"' for value in values)
    command = (*PYTHON, script, tmp_path / "got", "-{n}-", '{"m": {m}}', "{repeat}")
    assert sweep(output, f"--param=n={listed}", "--param=m=0.10", command=command).status == 0
    expected = {str([f"-{value}-", '{"m": 0.10}', "1"]) for value in values}
    assert set((tmp_path / "got").read_text().splitlines()) == expected


def test_failures_are_recorded_and_the_sweep_goes_on(output):
    script = "import sys; n = sys.argv[1]; print('score=' + n); sys.exit(n == '2')"
    answer = sweep(output, "--param=n=1,2,nan,x", "--json", command=(*PYTHON, script, "{n}")).json()
    assert {t["params"]["n"]: (t["status"], t["error"]) for t in logged(output)} == {
        1: ("completed", None),
        2: ("failed", "exit status 1"),
        "nan": ("failed", "score was nan"),
        "x": ("failed", "it reported no score"),
    }
    assert answer["recommendation"]["params"] == {"n": 1}
    assert answer["spent"]["energy_j"] == pytest.approx(sum(t["energy_j"] for t in logged(output)))


def test_failed_trials_run_again_only_if_asked_or_if_nothing_worked(output):
    broken = {1, 2}

    def job(n):
        return 1 / (n not in broken)

    def run(**options):
        return wattprint.sweep(job, {"n": [1, 2]}, metric="m", output=output, **options)

    with pytest.raises(wattprint.WattprintError, match="ZeroDivisionError"):
        run()
    broken.remove(1)
    assert len(run().trials) == 4
    broken.clear()
    assert len(run().trials) == 4
    answer = run(retry_failed=True)
    assert (len(answer.trials), answer.spent.failed, answer.spent.unfinished) == (5, 0, 3)


def test_a_mended_job_that_is_interrupted_still_runs_what_had_failed(output):
    def run(job):
        return wattprint.sweep(lambda n: job(), {"n": range(5)}, metric="m", output=output)

    with pytest.raises(InputError, match="ValueError"):
        run(Mock(side_effect=ValueError))
    with pytest.raises(KeyboardInterrupt):
        run(Mock(side_effect=[1, 1, KeyboardInterrupt]))
    answer = run(mended := Mock(return_value=1))
    assert (mended.call_count, len(answer.configurations), answer.spent.failed) == (3, 5, 0)


def test_a_value_that_is_not_text_reaches_the_job_and_the_page():
    got = []
    answer = wattprint.sweep(lambda n: got.append(n), {"n": ["caf\udce9", "tea"]})
    assert sorted(got) == ["caf\udce9", "tea"]
    assert b"caf?" in answer.to_html().encode()


def test_a_log_range_of_whole_numbers_is_drawn_by_decade_and_to_its_end():
    def drawn(text, count):
        found = propose(make_space({"n": text}), "random", [], count, seed=0)
        return sorted(params["n"] for params in found)

    assert 20 < sum(n < 1000 for n in drawn("100..10000:log", 60)) < 40
    assert sum(n < 1000 for n in drawn("100..10000", 60)) < 12
    assert drawn("1..30:log", 99) == list(range(1, 31))


@pytest.mark.parametrize(
    ("keywords", "fields"),
    [
        ({"seed": None}, ("seed",)),
        ({"metric": ["loss", "f1"]}, ("metric",)),
        ({"trials": 0}, ("trials",)),
        ({"repeats": 0}, ("repeats",)),
        ({"repeats": 3, "trials": 2}, ("trials",)),
        ({"search": "best"}, ("search",)),
        ({"search": "multi-objective"}, ("search",)),
        ({"tolerance": -1}, ("tolerance",)),
        ({"tolerance": "-1%"}, ("tolerance",)),
        ({"budget": "lots"}, ("budget",)),
        ({"baseline": {"m": 1}}, ("baseline",)),
        ({"output": "."}, ("output",)),
        ({"params": {}}, ("params",)),
        ({"params": {"n": "0..1.5"}}, ("trials", "budget")),
        ({"params": {"n": "0..1.5"}, "search": "grid"}, ("params", "search")),
    ],
)
def test_a_python_callers_error_names_the_keyword_and_no_flag(keywords, fields):
    with pytest.raises(InputError, match=fields[-1]) as refused:
        wattprint.sweep(lambda n: n, **{"params": {"n": [1]}} | keywords)
    assert refused.value.fields == fields
    assert "--" not in str(refused.value)


def test_a_python_callers_result_names_keywords_too():
    result = wattprint.sweep(lambda n: n, {"n": [1, 2]}, metric="loss", baseline={"n": 1})
    texts = dict(zip(result.warning_codes, result.warnings, strict=True))
    assert "minimize=True" in texts["metric_direction_assumed"]
    assert "(repeats)" in str(result)


def test_a_job_that_never_reports_its_metric_is_told_how(output):
    outcome = sweep(output, "--param=n=1", command=(*PYTHON, "pass", "{n}"))
    assert outcome.status == 2
    assert "score=VALUE" in outcome.err


def test_each_round_of_repeats_has_its_own_random_order():
    def run(seed):
        params = {"n": range(8)}
        return wattprint.sweep(lambda n, repeat: repeat, params, metric="m", repeats=3, seed=seed)

    order = tried(answer := run(1))
    rounds = [tuple(order[start : start + 8]) for start in (0, 8, 16)]
    assert [sorted(each) for each in rounds] == [list(range(8))] * 3
    assert len(set(rounds)) == 3
    assert [trial.metrics["m"] for trial in answer.trials] == [1] * 8 + [2] * 8 + [3] * 8
    assert order == tried(run(1)) != tried(run(2))


def test_a_function_gets_any_object():
    params = {"layers": [(8,), (8, 8)], "pick": [min, max], "kind": {"named": object()}}
    answer = wattprint.sweep(lambda layers, pick, kind: pick(len(layers), 1), params, metric="m")
    assert answer.best.params == {"layers": "(8, 8)", "pick": "max", "kind": "named"}


@pytest.mark.parametrize("search", ["grid", "random", "multi-objective"])
def test_a_limit_of_trials_counts_repeats_and_can_be_raised(search, output):
    def run(trials):
        options = {"search": search, "trials": trials, "repeats": 2, "output": output}
        return Counter(tried(wattprint.sweep(lambda n: n, {"n": "1..7"}, metric="m", **options)))

    assert list(run(7).values()) == [2] * 3
    assert run(100) == dict.fromkeys(range(1, 8), 2)


def test_the_multi_objective_search_learns_to_avoid_failures():
    def misses(search):
        answer = wattprint.sweep(
            lambda x: 1 / (x < 1e-3),  # fails on half of the range
            {"x": "1e-6..1:log"},
            metric="m",
            search=search,
            trials=60,
        )
        assert all(1e-6 <= x <= 1 for x in tried(answer, "x"))
        return sum(trial.status == "failed" for trial in answer.trials[20:])

    assert misses("multi-objective") < 0.8 * misses("random")


def test_no_trial_starts_once_the_budget_is_spent(output):
    def run(**limit):
        options = {"output": output, "search": "random", **limit}
        return wattprint.sweep(lambda x: time.sleep(0.01), {"x": "0..1.0"}, **options)

    limit_j = 3 * run(trials=2).spent.energy_j
    answer = run(budget=limit_j)
    assert answer.spent.energy_j - answer.trials[-1].energy_j < limit_j <= answer.spent.energy_j
    assert "budget_reached" in answer.warning_codes
    assert len(run(budget=limit_j).trials) == len(answer.trials)


def test_an_interrupted_function_resumes_and_keeps_what_it_spent(output):
    calls = []

    def job(n):
        calls.append(n)
        if len(calls) == 3:
            raise KeyboardInterrupt
        return n

    with pytest.raises(KeyboardInterrupt):
        wattprint.sweep(job, {"n": range(5)}, metric="m", output=output)
    with output.open("a") as file:
        file.write('{"format":"wattprint-estimate","ener')
    answer = wattprint.sweep(job, {"n": range(5)}, metric="m", output=output)
    assert sorted(calls) == sorted([*range(5), calls[2]])
    assert (answer.spent.trials, answer.spent.unfinished) == (6, 1)
    assert "log_lines_skipped" in answer.warning_codes


@pytest.mark.heavy
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signalled_sweep_resumes_with_nothing_lost(number, output, tmp_path):
    script = f"""
import os, sys, time
if os.path.getsize({str(output)!r}) and not os.path.exists({str(tmp_path / "go")!r}):
    time.sleep(600)
print("score=" + sys.argv[1])"""
    command = (*PYTHON, script, "{n}")
    options = ["sweep", "--metric=score", f"--output={output}", "--param=n=1,2,3", "--", *command]
    with subprocess.Popen(
        [executable("estimate"), *options],
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while not (
            output.exists()
            and (ended := output.read_text()).endswith("\n")
            and [path for path in tmp_path.glob("*.running") if path.suffixes[-2][1:] not in ended]
        ):
            assert process.poll() is None
            time.sleep(0.05)
        (child,) = psutil.Process(process.pid).children()
        process.send_signal(number)
    assert process.returncode == (-number if number == signal.SIGKILL else 128 + number)
    assert not psutil.wait_procs([child], 5)[1] or child.status() == psutil.STATUS_ZOMBIE
    (tmp_path / "go").touch()
    spent = sweep(output, "--param=n=1,2,3", "--json", command=command).json()["spent"]
    trials = logged(output)
    assert [t["status"] for t in trials] == ["completed", "terminated", "completed", "completed"]
    assert trials[1]["inputs"]["wall_s"] >= 1
    assert spent["energy_j"] == pytest.approx(sum(t["energy_j"] for t in trials))
    assert not list(tmp_path.glob("*.running"))


def test_a_trials_file_gives_the_same_answer_again(output):
    first = sweep(output, "--param=n=1,2", "--repeats=2", "--json").json()
    table = ("estimate", "sweep", "--table", output, "--metric=score", "--json")
    again = sweep(output, "--param=n=1,2", "--json").json()
    del again["warnings"][0]
    assert again["warning_codes"].pop(0) == "nothing_ran"
    assert cli(*table).json() == first == again
    spent = cli(*table, "--intensity=360").json()["spent"]
    assert spent["co2e_g"] == pytest.approx(spent["energy_j"] / 10_000)


def test_another_sweeps_file_is_left_alone(output):
    sweep(output, "--param=n=1")
    before = output.read_text()
    assert "--output" in sweep(output, "--param=n=1", command=(*ECHO, "-v")).err
    assert "only: score" in sweep(output, "--param=n=1,2", "--metric=f1").err
    with open_trials_file(output, None, print):
        assert str(output) in sweep(output, "--param=n=1,2").err
    assert output.read_text() == before
    for text in ("my notes", "a,b\n1,2\n"):
        output.write_text(text)
        assert sweep(output, "--param=n=1").status == 2
        assert output.read_text() == text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("", "--param "),
        ("--param=n", "NAME=V1,V2"),
        ("--param=n=,", "10,000"),
        ("--param=n=1 --param=m=1", "{m}"),
        ("--param=n=5..1", "n=5..1"),
        ("--param=n=0..1:log", "n=0..1:log"),
        ("--param=n=0..1.5", "--trials or --budget"),
        ("--param=n=1..999999 --search=grid", "--search random"),
        ("--param=n=1 --search=best", "grid, random"),
        ("--param=n=1 --repeats=0", "--repeats is 0"),
        ("--param=n=1 --trials=0", "--trials is 0"),
        ("--param=n=1 --repeats=3 --trials=2", "--repeats"),
        ("--param=n=1 --tolerance=-1", "--tolerance"),
        ("--param=n=1 --budget=lots", "--budget"),
        ("--param=n=1 --baseline=m=1", "--baseline"),
        ("--param=n=1 --region=Atlantis", "Atlantis"),
        ("--param=n=1 --profile=none-such", "none-such"),
        ("--param=n=1 --ray-cpus=2", "--ray-cpus"),
        ("--param=n=1 --where=n=1", "--table"),
        ("--param=n=1 --report=.", "--report"),
    ],
)
def test_bad_input_is_refused_before_any_trial(options, message, output):
    outcome = sweep(output, *options.split())
    assert outcome.status == 2
    assert message in outcome.err
    assert not output.exists() or not output.read_text()


def test_jobs_that_cannot_run_are_refused(output):
    assert "no-such-program" in sweep(output, "--param=n=1", command=("no-such-program", "{n}")).err
    assert "--m={m}" in sweep(output, "--param=n=1", command=(*ECHO, "--m={m}")).err
    for job, message in ((lambda m: m, "'m'"), ("echo {n}", "train.py")):
        with pytest.raises(wattprint.WattprintError, match=message):
            wattprint.sweep(job, {"n": [1]})
