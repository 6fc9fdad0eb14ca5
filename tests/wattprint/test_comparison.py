import json
import math
import random
import shlex
import sys

import pytest

from tests.support.commands import cli
from tests.support.logged import logged, result
from wattprint.comparison import compare, difference, order
from wattprint.runlog.writer import default_path

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs sh")


def test_the_interval_covers_the_true_change_as_often_as_it_says():
    noise, trials, covered = random.Random(1), 1000, 0
    for _ in range(trials):
        load = [noise.lognormvariate(0, 0.5) for _ in range(5)]
        a, b = ([x * k * noise.lognormvariate(0, 0.1) for x in load] for k in (1, 0.8))
        found = difference(a, b)
        covered += found.low <= -0.2 <= found.high
    assert 0.93 <= covered / trials <= 0.97


def test_a_machine_that_slows_steadily_favours_neither_command():
    sides = ([], [])
    for run, side in enumerate(side for pair in range(10) for side in order(pair)):
        sides[side].append(math.exp(0.01 * run))
    found = difference(*sides)
    assert (found.change, found.verdict) == (pytest.approx(0), "unclear")


def test_energy_time_and_their_product():
    pairs = [
        (
            result("a", 100 * k, end=10, basis="measured"),
            result("b", 80 * k, end=20, basis="measured"),
        )
        for k in (0.5, 1, 2)
    ]
    found = compare(pairs)
    assert (found.energy_j.a, found.energy_j.b) == pytest.approx((100, 80))
    changes = [d.change for d in (found.energy_j, found.wall_s, found.energy_delay_js)]
    assert changes == pytest.approx([-0.2, 1.0, 0.6])
    assert (found.energy_j.verdict, found.wall_s.verdict, found.warnings) == ("less", "more", ())


def test_cautions():
    pair = (result("a", 100, end=0.01), result("b", {"system": 110}, basis="prior"))
    codes = ("mixed_boundaries", "mixed_bases", "within_model_error", "runs_too_short")
    assert compare([pair, pair]).warning_codes == codes


@posix
def test_commands_alternate_and_are_logged_without_their_arguments(tmp_path):
    trace = shlex.quote(str(tmp_path / "the order"))
    a, b = (shlex.join(["sh", "-c", f"echo noise; printf {side} >> {trace}"]) for side in "AB")
    data = cli("estimate", "compare", "--runs", "3", "--json", "--region", "SE", a, b).json()
    assert (tmp_path / "the order").read_text() == "AB" + "ABBAAB"
    assert (data["pairs"], data["b"]["command"], len(data["b"]["results"])) == (3, b, 3)
    assert data["energy_j"]["low"] <= data["energy_j"]["change"] <= data["energy_j"]["high"]
    assert data["a"]["results"][0]["intensity"]["region"] == "SE"
    labels = [line["label"] for line in logged()]
    assert (len(labels), set(labels)) == (8, {"compare A: sh", "compare B: sh"})


@posix
def test_the_table():
    outcome = cli("estimate", "compare", "--runs=2", "--warmup=0", "--no-log", "true", "sleep 0.05")
    assert outcome.status == 0
    for words in ("B: sleep 0.05", "95% interval", "energy × time", "2 runs of each"):
        assert words in outcome.out
    assert not default_path().exists()


@posix
def test_an_interrupted_comparison_reports_its_complete_pairs(tmp_path):
    runs = shlex.quote(str(tmp_path / "runs"))
    third_is_interrupted = f"echo >> {runs}; [ $(wc -l < {runs}) -lt 3 ] || exit 130"
    b = shlex.join(["sh", "-c", third_is_interrupted])
    outcome = cli("estimate", "compare", "--warmup=0", "--json", "true", b)
    assert (outcome.status, json.loads(outcome.out)["pairs"]) == (130, 2)


@posix
@pytest.mark.parametrize(
    ("second", "message"),
    [
        ("false", "B (false) failed with status 1"),
        ("no-such-program", "'no-such-program'"),
        (" ", "empty"),
        ("echo 'open", "no closing quotation"),
        ("echo a | wc", "'sh -c \"echo a | wc\"'"),
        ("THREADS=1 true", "'THREADS='"),
    ],
)
def test_bad_commands(second, message):
    outcome = cli("estimate", "compare", "true", second)
    assert (outcome.status, outcome.out) == (2, "")
    assert message in outcome.err
