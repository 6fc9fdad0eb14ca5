"""Many runs on one host: the right figures, in a time that grows in step with their number."""

import sys
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.reports import rank
from tests.support.shared_hosts import (
    BOARD_W,
    CPU_W,
    CPUS,
    IDLE_W,
    LAYOUTS,
    LOAD,
    WALL_S,
    host_results,
)
from wattprint.runlog.entry import WholeReading, make_entry
from wattprint.runlog.meter_total import MOST_TIMES_MEAN, MeterWindow, read_in_all_j
from wattprint.runlog.stretches import first_running
from wattprint.runlog.totals import add_up, counted_runs
from wattprint_core.estimate import DomainEstimate
from wattprint_core.formats.tracked_result import UsageSample

STARTS = st.integers(0, 20)
SPANS = st.builds(lambda start, n: (start, start + n), STARTS, st.integers(1, 9))
BOARDS = st.frozensets(st.sampled_from("abc"), min_size=1)


def merged(results):
    return [entry for entry, _ in counted_runs(list(map(make_entry, results)))]


def lines_run(results):
    """Count the lines of Python that adding up takes, which no machine's speed changes."""
    entries, lines, before = list(map(make_entry, results)), 0, sys.gettrace()

    def count(*_):
        nonlocal lines
        lines += 1
        return count

    sys.settrace(count)
    try:
        counted_runs(entries)
    finally:
        sys.settrace(before)
    return lines


@pytest.mark.parametrize("as_ranks", [True, False], ids=["ranks", "separate jobs"])
@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_the_work_for_each_run_does_not_grow_with_the_runs_beside_it(layout, as_ranks):
    few, many = (lines_run(host_results(n, *layout, as_ranks=as_ranks)) / n for n in (16, 96))
    assert many < 1.25 * few


@pytest.mark.parametrize("as_ranks", [True, False], ids=["ranks", "separate jobs"])
def test_a_long_chain_pays_for_the_host_and_its_boards_once(as_ranks):
    results = host_results(200, "all boards", "unpinned", as_ranks=as_ranks, apart_s=20)
    total = add_up(counted_runs(list(map(make_entry, results))))
    host_j = (IDLE_W + 8 * BOARD_W) * (199 * 20 + WALL_S)
    assert total.energy_j == pytest.approx(host_j + 200 * CPU_W * LOAD * WALL_S, rel=1e-9)


def test_terms_with_a_knot_are_evaluated_at_the_joint_load():
    """Two terms of 1 J a CPU second are capped at 2% and 10% of the host, and one is not."""
    results = host_results(200, "model", "unpinned", apart_s=1e-9)
    capped_w = 2 * 200 * LOAD - (0.02 + 0.1) * CPUS
    expected_j = (IDLE_W + 200 * LOAD * CPU_W - capped_w) * WALL_S
    assert sum(one.energy.energy_j for one in merged(results)) == pytest.approx(expected_j)


@given(st.lists(SPANS, max_size=8))
def test_each_second_goes_to_the_first_span_that_holds_it(spans):
    found = [(s, at) for start, end, at in first_running(spans) for s in range(start, end)]
    first = {s: at for at, span in reversed(list(enumerate(spans))) for s in range(*span)}
    assert found == sorted(first.items())


@given(st.lists(st.tuples(STARTS, st.integers(1, 63), st.integers(0, 2)), min_size=2, max_size=12))
def test_ranks_pay_for_the_cpus_that_their_masks_and_quotas_allow_in_each_second(plans):
    def limited(number, start, mask, pod):
        quota = {"quota_cpus": 2.0, "quota_group": str(pod)} if pod else {}
        cpus = min(mask.bit_count(), 2 if pod else 6)
        made = rank(number, start, cpus=cpus, mask=f"{mask:x}", **quota)
        asleep = replace(made.host_use, marks=(UsageSample(10.0, 0.0, 0.0, {}),))
        return replace(made, host_use=asleep)

    idle_j = 0
    for second in range(30):
        pods = [0, 0, 0]
        for start, mask, pod in plans:
            pods[pod] |= mask if start <= second < start + 10 else 0
        granted = pods[0].bit_count() + sum(min(mask.bit_count(), 2) for mask in pods[1:])
        idle_j += min(granted, (pods[0] | pods[1] | pods[2]).bit_count())
    entries = merged(limited(number, *plan) for number, plan in enumerate(plans))
    assert sum(entry.figures[0].idle_j for entry in entries) == pytest.approx(idle_j)


@given(st.lists(st.tuples(STARTS, BOARDS), min_size=2, max_size=8))
def test_ranks_pay_for_each_second_of_each_board_once(plans):
    def on_boards(number, start, boards):
        made, gpu_j = rank(number, start, gpus=tuple(boards)), 1000.0 * len(boards)
        use = replace(made.host_use, marks=(UsageSample(10.0, 0.0, 0.0, {"gpu": gpu_j}),))
        domains = {**made.domains, "gpu": DomainEstimate(gpu_j, gpu_j, gpu_j, "measured")}
        return replace(made, host_use=use, domains=domains, boundary=("package", "gpu"))

    gpus = [e.figures[1] for e in merged(on_boards(n, *plan) for n, plan in enumerate(plans))]
    used = {(board, start + n) for start, boards in plans for board in boards for n in range(10)}
    assert sum(gpu.energy_j for gpu in gpus) == pytest.approx(100 * len(used))
    assert all(gpu.low_j - 1e-9 <= gpu.energy_j <= gpu.high_j + 1e-9 for gpu in gpus)


@given(st.lists(st.tuples(SPANS, BOARDS, st.integers(1, 9)), max_size=8))
def test_a_meters_total_is_what_each_window_adds_to_those_with_more_boards_or_time(windows):
    expected_j, covered_w = 0.0, {}
    for span, boards, watts in sorted(windows, key=lambda w: (-len(w[1]), w[0][0] - w[0][1])):
        free_s = overlap_j = 0
        for second in range(*span):
            others_w = [
                w[second] for more, w in covered_w.items() if more >= boards and second in w
            ]
            free_s += not others_w
            overlap_j += min(watts, others_w[0]) if others_w else 0
        added_j = watts * (span[1] - span[0]) - overlap_j
        expected_j += min(added_j, MOST_TIMES_MEAN * watts * free_s)
        covered_w.setdefault(boards, {}).update(dict.fromkeys(range(*span), watts))
    assert read_in_all_j(
        MeterWindow(start, end, WholeReading(watts * (end - start), ("gpu",), boards))
        for (start, end), boards, watts in windows
    ) == pytest.approx(expected_j)
