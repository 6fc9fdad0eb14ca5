import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import needs, sysfs
from wattprint_core.domains import boundary
from wattprint_core.errors import InputError, SensorError
from wattprint_sensors.meters import powercap
from wattprint_sensors.meters.backends import open_meter, probe_meters
from wattprint_sensors.meters.channel_total import advance_j

PACKAGE, DRAM = "intel-rapl:0", "intel-rapl:0:0"


def spend(tree, meter):
    """1 J in the first zone, 10 J in the next and so on: a total's digits name its zones."""
    tree.add({zone: 10**place for place, zone in enumerate(tree.folders)})
    return meter.read_j()


@pytest.mark.parametrize(
    ("zones", "range_uj", "expected_j", "total_j"),
    [
        (sysfs.LAPTOP, sysfs.INTEL_RANGE_UJ, {"package": 1, "psys": 1000}, 1),
        (sysfs.TWO_SOCKETS, sysfs.INTEL_RANGE_UJ, {"package": 101, "dram": 1010}, 1111),
        (sysfs.MULTI_DIE, sysfs.INTEL_RANGE_UJ, {"package": 101, "dram": 1010}, 1111),
        (sysfs.AMD_ZEN, sysfs.AMD_RANGE_UJ, {"package": 1}, 1),
        ({"intel-rapl-mmio:0": "package-0"}, sysfs.INTEL_RANGE_UJ, {"package": 1}, 1),
        (
            {"intel-rapl:0": "psys", "intel-rapl:a": "package-0"},
            10**9,
            {"psys": 1, "package": 10},
            10,
        ),
        ({"intel-rapl:0": "package-0", "intel-rapl:1": "package-0"}, 10**9, {"package": 1}, 1),
        ({"intel-rapl:0": "psys", "intel-rapl:1": "psys-1"}, 10**9, {"psys": 1}, 1),
    ],
    ids=["laptop", "sockets", "dies", "amd", "mmio", "psys-first", "listed-twice", "psys-only"],
)
def test_each_tree_gives_its_total(live_tree, zones, range_uj, expected_j, total_j):
    tree = live_tree(zones, range_uj=range_uj)
    meter = open_meter()
    joules = spend(tree, meter)
    assert meter.name == "powercap"
    assert joules == pytest.approx(expected_j)
    assert set(meter.domains) == set(meter.covers) == set(expected_j)
    assert sum(joules[domain] for domain in boundary(meter.domains)) == pytest.approx(total_j)


@pytest.mark.parametrize(("second_uj", "expected_j"), [(5_000_000, 3), (9_000_000, 6)])
def test_dies_that_show_one_register_count_once(live_tree, second_uj, expected_j):
    dies = {"intel-rapl:0": "package-0-die-0", "intel-rapl:1": "package-0-die-1"}
    tree = live_tree(dies, range_uj=sysfs.AMD_RANGE_UJ)
    tree.set("intel-rapl:0", 5_000_000)
    tree.set("intel-rapl:1", second_uj)
    meter = open_meter()
    tree.add(dict.fromkeys(dies, 3))
    assert meter.read_j() == pytest.approx({"package": expected_j})


@pytest.mark.parametrize(
    "part", ["devices/virtual/powercap", "devices/virtual/powercap/intel-rapl", "class/powercap"]
)
def test_part_of_the_tree_may_be_mounted_elsewhere(live_tree, monkeypatch, part):
    tree = live_tree(sysfs.TWO_SOCKETS)
    monkeypatch.setenv("WATTPRINT_SYSFS", str(tree.root / part))
    assert spend(tree, open_meter()) == pytest.approx({"package": 101, "dram": 1010})


def test_a_tree_without_the_flat_links(live_tree):
    tree = live_tree(sysfs.TWO_SOCKETS)
    shutil.rmtree(tree.root / "class")
    assert spend(tree, open_meter()) == pytest.approx({"package": 101, "dram": 1010})


def test_any_number_of_wraps_when_read_as_often_as_asked(live_tree, clock):
    tree = live_tree(sysfs.TWO_SOCKETS, range_uj=900_000_000, dram_range_uj=200_000_000)
    meter = open_meter()
    watts = dict(zip(sysfs.TWO_SOCKETS, (400, 30, 350, 45), strict=True))
    for _ in range(300):
        clock.now_s += meter.poll_s
        tree.add({zone: meter.poll_s * power_w for zone, power_w in watts.items()})
        joules = meter.read_j()
    assert joules["package"] > 20 * 900
    assert joules == pytest.approx(
        {"package": 225_000 * meter.poll_s, "dram": 22_500 * meter.poll_s}
    )


def test_real_ranges_need_only_a_slow_poll(live_tree):
    live_tree(sysfs.TWO_SOCKETS)
    assert open_meter().poll_s == 10


@given(st.integers(0, sysfs.AMD_RANGE_UJ - 1), st.integers(0, 60 * 10**9))
def test_a_step_is_the_same_wherever_the_wrap_falls(start_uj, step_uj):
    end_uj = (start_uj + step_uj) % sysfs.AMD_RANGE_UJ
    step_j = advance_j(start_uj / 1e6, end_uj / 1e6, sysfs.AMD_RANGE_UJ / 1e6, gap_s=150)
    assert step_j == pytest.approx(step_uj / 1e6, abs=1e-6)


def test_a_restart_after_suspend_is_not_a_wrap(live_tree, clock):
    tree = live_tree(sysfs.AMD_ZEN)
    meter = open_meter()
    clock.now_s += 1
    tree.set(PACKAGE, 2_000_000)
    assert meter.read_j() == pytest.approx({"package": 2})


def test_a_wrap_of_unknown_size_loses_the_domain(live_tree):
    tree = live_tree(sysfs.AMD_ZEN)
    (tree.folders[PACKAGE] / "max_energy_range_uj").unlink()
    meter = open_meter()
    assert spend(tree, meter) == pytest.approx({"package": 1})
    tree.set(PACKAGE, 5)
    assert meter.read_j() == {}
    assert spend(tree, meter) == {}


def test_a_frozen_counter_is_no_meter(root):
    sysfs.Powercap(root, sysfs.AMD_ZEN)
    with pytest.raises(SensorError, match="intel-rapl:0/energy_uj is frozen"):
        open_meter()


def test_one_frozen_socket_is_not_passed_off_as_the_machine(live_tree):
    live_tree(sysfs.TWO_SOCKETS, frozen=["intel-rapl:1"])
    with pytest.raises(SensorError, match="intel-rapl:1/energy_uj is frozen"):
        open_meter("powercap")


def test_a_frozen_dram_zone_is_left_out_and_reported(live_tree):
    tree = live_tree(sysfs.TWO_SOCKETS, frozen=[DRAM])
    finding = probe_meters()[0]
    assert finding.available
    assert "dram" in finding.detail
    assert spend(tree, open_meter()) == pytest.approx({"package": 101})


def test_a_counter_that_freezes_later_goes_missing(live_tree, clock):
    tree = live_tree(sysfs.TWO_SOCKETS)
    meter = open_meter()
    clock.now_s += 5
    tree.add({"intel-rapl:0": 1, "intel-rapl:1": 1, DRAM: 1})
    assert meter.read_j() == pytest.approx({"package": 2})


@pytest.mark.parametrize("content", ["", "garbage"])
def test_a_failed_read_is_missing_and_loses_nothing(live_tree, content):
    tree = live_tree(sysfs.TWO_SOCKETS)
    meter = open_meter()
    spend(tree, meter)
    sysfs.write_files(tree.folders[DRAM], {"energy_uj": content})
    assert meter.read_j() == pytest.approx({"package": 101})
    assert spend(tree, meter) == pytest.approx({"package": 202, "dram": 2020})


def test_an_unreadable_file_names_the_udev_rule(live_tree, unprivileged):
    tree = live_tree(sysfs.LAPTOP)
    assert probe_meters()[0].available
    for folder in tree.folders.values():
        (folder / "energy_uj").chmod(0)
    with unprivileged():
        finding = probe_meters()[0]
        with pytest.raises(SensorError, match=r"(?s)only root may.*70-rapl\.rules"):
            open_meter()
    assert not finding.available
    assert finding.detail.endswith("intel-rapl:0/energy_uj: only root may.")
    assert 'RUN+="/bin/chmod 0440 /sys%p/energy_uj"' in finding.fix


def test_the_commands_that_grant_access_are_valid_shell():
    commands = [line for line in powercap.GRANT_ACCESS.splitlines() if line.startswith(" ")]
    subprocess.run([needs.program("sh"), "-n", "-c", "\n".join(commands)], check=True)


def test_a_masked_container_is_told_what_to_mount(root):
    sysfs.masked_container(root)
    with pytest.raises(SensorError, match="WATTPRINT_SYSFS=/rapl"):
        open_meter()
    assert "-v /sys/devices/virtual/powercap:/rapl:ro" in probe_meters()[0].fix


@pytest.mark.parametrize("place", ["", "missing", "file"])
def test_a_root_with_no_meter_says_why_for_each_back_end(root, monkeypatch, place):
    (root / "file").touch()
    monkeypatch.setenv("WATTPRINT_SYSFS", str(root / place))
    with pytest.raises(SensorError, match=r"(?s)powercap: .*WATTPRINT_SYSFS.*perf: .*hwmon: "):
        open_meter()
    findings = {finding.sensor: finding.available for finding in probe_meters()}
    assert not any(findings[name] for name in ("powercap", "perf", "hwmon", "pyrapl"))


def test_an_unknown_back_end_lists_the_known():
    with pytest.raises(InputError, match="auto, powercap, perf, hwmon, pyrapl"):
        open_meter("rapl")


def test_threads_that_read_at_once_count_a_wrap_once(live_tree):
    tree = live_tree(sysfs.AMD_ZEN, range_uj=100_000_000)
    meter = open_meter()
    with ThreadPoolExecutor(8) as pool:
        for step in range(1, 30):
            tree.add({PACKAGE: 60})
            for joules in pool.map(lambda _: meter.read_j(), range(8)):
                assert joules == pytest.approx({"package": 60 * step})


def test_a_signal_handler_may_read_in_mid_read(live_tree, monkeypatch):
    tree = live_tree(sysfs.AMD_ZEN)
    meter = open_meter()
    spend(tree, meter)
    read, seen = powercap.sysfs.read, []

    def interrupted(path):
        content = read(path)
        monkeypatch.setattr(powercap.sysfs, "read", read)
        seen.append(spend(tree, meter))
        return content

    monkeypatch.setattr(powercap.sysfs, "read", interrupted)
    readings = [spend(tree, meter), *seen, meter.read_j()]
    assert [joules["package"] for joules in readings] == pytest.approx([2, 1, 3])


def test_a_closed_meter_reads_nothing(live_tree):
    tree = live_tree(sysfs.AMD_ZEN)
    meter = open_meter()
    meter.close()
    meter.close()
    assert spend(tree, meter) == {}
