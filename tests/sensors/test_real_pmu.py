"""The counter code against a real kernel's PMU driver. One boot serves every test."""

from pathlib import Path

import pytest

from tests.sensors import qemu
from tests.support import needs

pytestmark = pytest.mark.heavy


@pytest.fixture(scope="module")
def guest(tmp_path_factory):
    needs.program("qemu-system-aarch64")
    needs.program("cpio")
    needs.require(qemu.BASE.exists(), "needs a guest system: python -m tests.sensors.qemu")
    return qemu.run(Path(__file__).with_name("qemu_guest.py"), tmp_path_factory.mktemp("qemu"))


def loops(guest, scenario):
    """A scenario's instructions, in units of one loop on the calling thread."""
    return guest[scenario]["instructions"] / guest["loop"]["instructions"]


def test_a_loop_counts_in_proportion_to_its_length(guest):
    assert 50 < guest["loop"]["instructions"] / 200_000 < 1000
    assert loops(guest, "double_loop") == pytest.approx(2, rel=0.01)
    # The emulator takes one cycle for each instruction.
    assert guest["loop"]["cycles"] == pytest.approx(guest["loop"]["instructions"], rel=0.01)


@pytest.mark.parametrize("scenario", ["new_thread", "existing_thread", "child"])
def test_the_loop_counts_once_wherever_it_runs(guest, scenario):
    assert loops(guest, scenario) == pytest.approx(1, rel=0.05)


@pytest.mark.parametrize("scenario", ["sleep", "skipped_thread"])
def test_sleep_and_skipped_threads_count_next_to_nothing(guest, scenario):
    assert 0 < loops(guest, scenario) < 0.01


def test_launched_counts_the_command_and_not_its_launcher(guest):
    assert loops(guest, "launched") == pytest.approx(loops(guest, "command"), rel=0.05)
    assert guest["nothing_launched"] == {"instructions": 0, "cycles": 0}


def test_user_only_counting_leaves_out_the_kernel(guest):
    assert loops(guest, "calls_kernel") > 5 * loops(guest, "calls_user")


def test_multiplexed_counts_are_scaled_to_the_whole(guest):
    truth = guest["long_loop"]["instructions"]
    assert max(guest["multiplexed"]["raw"]) < 0.7 * truth
    scaled = [value for counts in guest["multiplexed"]["long"] for value in counts.values()]
    assert scaled == pytest.approx([truth] * 12, rel=0.01)


def test_an_event_that_had_no_turn_is_missing_not_zero(guest):
    values = [value for counts in guest["multiplexed"]["instant"] for value in counts.values()]
    assert 7 <= len(values) < 12
    assert min(values) > 0


def test_events_that_the_cpu_lacks_are_dropped(guest):
    assert set(guest["defaults"]) == {"instructions", "cycles"}
    assert "counts none of: cache_misses, nonsense" in guest["no_such_event"]


def test_events_are_found_and_opened_by_their_sysfs_names(guest):
    assert {"instructions", "cycles", "inst_retired"} <= set(guest["available"])
    assert "cache_misses" not in guest["available"]
    assert guest["named"]["inst_retired"] == pytest.approx(guest["loop"]["instructions"], rel=0.01)


def test_the_counters_are_numbered_by_trial(guest):
    assert guest["at_once"] == 7  # a Cortex-A57 has six, and one more for cycles


@pytest.mark.parametrize(
    ("level", "best", "kernel", "meter"),
    [
        ("3", "perf_event_paranoid=2", "perf_event_paranoid=1", "perf_event_paranoid=0"),
        ("2", "user", "perf_event_paranoid=1", "perf_event_paranoid=0"),
        ("1", "user+kernel", "user+kernel", "perf_event_paranoid=0"),
        ("0", "user+kernel", "user+kernel", "perf"),
    ],
)
def test_each_paranoid_level_gives_what_it_allows_or_the_fix(guest, level, best, kernel, meter):
    seen = guest["paranoid"][level]
    outcomes = [
        seen[key].rpartition("sudo sysctl kernel.")[2] for key in ("best", "kernel", "meter")
    ]
    assert outcomes == [best, kernel, meter]
    assert seen["papi"] == best or (level == "3" and "can count none" in seen["papi"])
    assert seen["finding"]["available"] == (level != "3")
    assert ("user mode only" in seen["finding"]["detail"]) == (level == "2")


@pytest.mark.parametrize("scenario", ["loop", "new_thread", "existing_thread", "child"])
def test_papi_agrees_with_perf_wherever_the_loop_runs(guest, scenario):
    assert guest["papi"][scenario] == pytest.approx(guest["loop"], rel=0.05)


def test_papi_leaves_out_what_it_is_told_to_and_brings_its_presets(guest):
    papi = guest["papi"]
    assert 0 < loops(papi, "skipped_thread") < 0.01
    assert loops(papi, "calls_kernel") > 5 * loops(papi, "calls_user")
    assert {"instructions", "cycles", "papi_l1_dcm"} <= set(papi["available"])
    assert "papi_preset_mask" not in papi["available"]
    assert 2 <= papi["at_once"] <= guest["at_once"]


def test_both_back_ends_pass_the_doctors_checks(guest):
    counted = [
        f"{name} {event}" for name in ("perf", "papi") for event in ("instructions", "cycles")
    ]
    expected = dict.fromkeys([*counted, "perf and papi"], "passed")
    assert {check["sensor"]: check["status"] for check in guest["doctor"]} == expected


def test_a_seccomp_refusal_names_the_container_flag(guest):
    assert "--cap-add PERFMON" in guest["seccomp"]["best"]
    assert "--cap-add PERFMON" in guest["seccomp"]["finding"]["fix"]


def test_the_job_keeps_its_file_descriptors(guest):
    assert "ulimit -n" in guest["few_files"]
    assert guest["files_leaked"] == 0


def test_the_power_pmu_adds_sockets_but_has_one_platform(guest):
    assert guest["power_pmu"]["name"] == "perf"
    expected_j = {"package": 4, "dram": 4, "psys": 2}
    assert guest["power_pmu"]["joules"] == pytest.approx(expected_j, rel=0.01)


def test_a_running_grandchild_is_seen_by_counters_and_cpu_time_alike(guest):
    seen_s = guest["grandchild_cpu_s"]
    assert seen_s["task_clock"] > 0.005
    assert seen_s["tree"] == pytest.approx(seen_s["task_clock"], rel=0.1)


def test_an_arm_guest_knows_what_it_is(guest):
    expected = {"name": "Cortex-A57", "model": 0xD07, "architecture": "aarch64", "virtual": True}
    assert expected.items() <= guest["machine"].items()
