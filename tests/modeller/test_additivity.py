import math
import random
from dataclasses import replace

import pytest

from tests.support import needs
from wattprint_core.formats.runs_csv import open_runs
from wattprint_core.run import Run
from wattprint_modeller.additivity.verdicts import examine


def run(variant, workload="pair", frequency_hz=None, joules=1.0, tags=None, **features):
    conditions = {"frequency_hz": frequency_hz, "voltage_v": 1} if frequency_hz else {}
    tags = {"variant": variant, **(tags or {})}
    return Run(workload, features, {"package": joules}, conditions, tags)


def compound(first, second, **features):
    return run(f"{first}+{second}", tags={"first": first, "second": second}, **features)


def failing_counters(runs, **options):
    return examine(runs).failing_counters(**options)


def untested_counters(runs):
    return examine(runs).untested_counters()


def evidence(runs, name):
    return next(item for item in examine(runs).evidence if item.name == name)


def test_a_counter_fails_on_its_worst_pair():
    runs = [
        run("a", good=100, bad=100),
        run("b", good=300, bad=300),
        run("c", good=100, bad=100, unpaired=5),
        compound("a", "b", good=404, bad=400),
        compound("a", "c", good=200, bad=150),
    ]
    assert list(failing_counters(runs)) == ["bad"]
    assert all(cited in failing_counters(runs)["bad"] for cited in ("a then c", "25%", " 5%"))
    assert failing_counters(runs, tolerance=0.3) == {}
    assert untested_counters(runs) == {"unpaired"}
    assert evidence(runs, "bad").error == -0.25
    assert evidence(runs, "good").error == pytest.approx(0.01)


def test_counters_that_rotate_are_averaged_over_the_repeats_that_have_them():
    runs = [run("a", x=99), run("a", y=10), run("a", x=101), run("b", x=50), run("b", y=30)]
    runs += [compound("a", "b", x=150), compound("a", "b", y=44)]
    assert evidence(runs, "x").error == 0
    assert evidence(runs, "y").error == pytest.approx(0.1)
    assert evidence(runs, "y").spread is None


def test_a_counter_that_adds_up_on_average_still_has_to_repeat():
    runs = [run("a", x=x) for x in (50, 100, 150)] + [run("b", x=10), compound("a", "b", x=110)]
    assert (evidence(runs, "x").error, evidence(runs, "x").spread) == (0, 0.5)
    assert "50%" in failing_counters(runs)["x"]
    assert untested_counters(runs) == set()


@pytest.mark.parametrize(
    "runs",
    [
        [run("a", wall_s=seconds, x=1e6 * seconds) for seconds in (1, 2, 3)],
        [run("a", wall_s=seconds, x=1e6) for seconds in (1, 2, 3)],
        [run("a", frequency_hz=hz, wall_s=1, x=hz) for hz in (1e9, 1.2e9, 1.4e9)],
        [run("a", workload=name, x=x) for name, x in (("p", 1), ("q", 9))],
        [run("a", workload="idle", x=x) for x in (1, 9)],
        [run("a", x=1), run("a", x=9, tags={"flag": "disturbed"})],
        [Run("slices", {"x": x}, {"package": 1}) for x in (1, 9)],
    ],
    ids=["by time", "fixed work", "frequencies", "workloads", "idle", "flagged", "no variant"],
)
def test_rows_that_differ_for_a_reason_fail_nothing(runs):
    assert failing_counters(runs) == {}
    assert untested_counters(runs) == {"x"}


def test_noise_where_a_counter_barely_counts_fails_nothing():
    busy = [run("stream", workload="memory", wall_s=1, misses=m) for m in (1e8, 1.01e8)]
    quiet = [run(v, wall_s=1, misses=m) for v in "ab" for m in (100, 900)]
    runs = [*busy, *quiet, compound("a", "b", wall_s=2, misses=300)]
    assert failing_counters(runs) == {}
    assert untested_counters(runs) == {"misses"}


def test_time_and_energy_are_checked_but_are_not_counters():
    runs = [run("a", wall_s=1), run("b", wall_s=1), compound("a", "b", wall_s=3, joules=2.5)]
    assert failing_counters(runs) == {}
    assert evidence(runs, "package_j").error == 0.25
    assert evidence(runs, "wall_s").error == 0.5


def test_counting_only_in_the_compound_fails_and_never_counting_is_untested():
    runs = [run("a", x=0, y=0), run("b", x=0, y=0), compound("a", "b", x=7, y=0)]
    assert evidence(runs, "x").error == math.inf
    assert "a then b" in failing_counters(runs)["x"]
    assert untested_counters(runs) == {"y"}


def test_parts_are_found_in_other_workloads_unless_that_is_ambiguous():
    runs = [run("a", workload="p", x=1), run("b", workload="q", x=2), compound("a", "b", x=3)]
    assert examine(runs).pairs == ("a then b",)
    assert examine([*runs, run("b", workload="r", x=9)]).incomplete_pairs == ("a then b",)


def test_no_runs():
    assert failing_counters([]) == {}


def test_variants_that_span_nine_frequencies_fail_nothing():
    with open_runs(needs.shared("cpu/powmon-cortex-a15/all-frequencies.csv")) as file:
        runs = [run for _, run in file]
    assert failing_counters(runs) == {}
    assert len(untested_counters(runs)) == 7


def test_runs_under_turbo_are_repeats_whatever_frequency_was_read():
    runs = [
        replace(run("a", x=x), conditions={"frequency_hz": hz})
        for x, hz in ((99, 3e9), (100, 3.3e9), (101, 3.6e9))
    ]
    assert evidence(runs, "x").spread == pytest.approx(0.01)


def test_the_wall_time_has_a_spread_of_its_own():
    runs = [run("a", wall_s=seconds) for seconds in (0.98, 1, 1.02)]
    assert evidence(runs, "wall_s").spread_text == "2.00%"


def one_turn_each(gap, turns=1):
    """Runs scatter by 2%, so one A then B may be off by 2 × 2% × √1.5 = 4.9% of its count."""
    runs = [run("other", x=x) for x in (98, 100, 102)]
    return runs + [run("a", x=100), run("b", x=100), compound("a", "b", x=200 * (1 + gap))] * turns


@pytest.mark.parametrize(
    ("gap", "verdict"),
    [(0.049, "passes"), (0.059, "untested"), (0.1, "untested"), (0.11, "fails"), (-0.1, "fails")],
)
def test_a_gap_fails_only_beyond_the_tolerance_and_the_noise(gap, verdict):
    item = evidence(one_turn_each(gap), "x")
    assert item.surest.noise == pytest.approx(0.04899 * (1 + gap), rel=1e-3)
    assert item.verdict(0.05) == verdict


def test_a_doubt_is_told_and_more_repeats_settle_it():
    runs = one_turn_each(0.08)
    assert (failing_counters(runs), untested_counters(runs)) == ({}, {"x"})
    (doubt,) = examine(runs).doubts(0.05)
    assert doubt.code == "additivity_in_doubt"
    assert all(cited in doubt.text for cited in ("a then b", "8.0%"))
    runs = [run(v, x=x) for v in "ab" for x in (98, 100, 102) * 3]
    assert "x" in failing_counters(runs + [compound("a", "b", x=x) for x in (212, 216, 220) * 3])


def test_a_noisy_pair_does_not_hide_a_smaller_gap_that_is_sure():
    runs = [run(v, x=100) for v in "abc"] * 3 + [compound("a", "b", x=216)] * 3
    runs += [compound("a", "c", x=x) for x in (180, 280)]
    assert evidence(runs, "x").worst_pair == "a then c"
    assert all(cited in failing_counters(runs)["x"] for cited in ("a then b", "8.0%"))


def test_a_counter_with_one_turn_on_the_pmu_is_not_taken_for_noiseless():
    runs = [run("a", cycles=1), run("a", cycles=1, x=100, y=100), run("b", x=100, y=100)]
    assert list(failing_counters([*runs, compound("a", "b", x=216, y=300)])) == ["y"]


def test_two_repeats_cannot_show_a_spread_just_past_the_tolerance():
    runs = [run("a", x=95), run("a", x=105), run("b", x=100), compound("a", "b", x=200)]
    assert evidence(runs, "x").verdict(0.05) == "untested"
    assert evidence(runs[:2] * 30, "x").verdict(0.04) == "fails"


def test_of_many_additive_counters_with_two_percent_of_noise_none_fails():
    gauss = random.Random(1).gauss

    def counts(mean):
        return {f"c{i}": gauss(mean, 0.02 * mean) for i in range(200)}

    runs = [run(v, **counts(100)) for v in "aaabbbcdef"]
    runs += [compound(*pair, **counts(200)) for pair in ("ab", "ab", "ab", "cd", "ef")]
    assert sum(abs(item.error) > 0.05 for item in examine(runs).counters) > 10
    assert failing_counters(runs) == {}
