import itertools

import pytest

from tests.support import sysfs
from wattprint_core.errors import SensorError
from wattprint_sensors.meters.backends import open_meter

SECOND_GRACE_AND_MODULE = {
    "hwmon3/name": "power_meter",
    "hwmon3/device/power1_oem_info": "Grace Power Socket 1",
    "hwmon3/device/power1_average": 70_000_000,
    "hwmon4/device/name": "power_meter",
    "hwmon4/device/power1_oem_info": "Module Power Socket 0",
    "hwmon4/device/power1_average": 500_000_000,
}
AGX_ORIN = {"hwmon0/name": "ina3221", "hwmon1/name": "ina3221"} | {
    f"{chip}/{file}": value
    for chip, number, label, milliamps in [
        ("hwmon0", 1, "VDD_GPU_SOC", 1000),
        ("hwmon0", 2, "VDD_CPU_CV", 200),
        ("hwmon0", 3, "VIN_SYS_5V0", 40),
        ("hwmon1", 2, "VDDQ_VDD2_1V8AO", 8),  # within VIN_SYS_5V0
    ]
    for file, value in [
        (f"in{number}_label", label),
        (f"in{number}_input", 5000),
        (f"curr{number}_input", milliamps),
    ]
}
SERVER = {
    "hwmon0/name": "power_meter",
    "hwmon0/device/power1_average": 210_000_000,
    "hwmon0/device/power1_average_interval": 1000,
}


@pytest.fixture
def hwmon(root):
    return lambda files: sysfs.write_files(root / "class/hwmon", files)


@pytest.mark.parametrize(
    ("files", "domain", "watts"),
    [
        (sysfs.GRACE, "package", 60),
        (sysfs.GRACE | SECOND_GRACE_AND_MODULE, "package", 130),
        (sysfs.JETSON, "system", 6),
        (AGX_ORIN, "system", 6.2),
        (AGX_ORIN | {"hwmon0/curr2_input": 0}, "system", 5.2),
        (SERVER, "system", 210),
        (SERVER | {"hwmon0/device/power1_average": 14_300_000_000}, "system", 14_300),
    ],
    ids=["grace", "two-graces", "jetson", "agx", "idle-agx", "acpi", "dgx"],
)
def test_each_tree_gives_its_total(hwmon, clock, files, domain, watts):
    hwmon(files)
    meter = open_meter()
    clock.now_s += 10
    assert (meter.name, meter.domains) == ("hwmon", (domain,))
    assert meter.read_j() == pytest.approx({domain: 10 * watts})


def test_a_grace_socket_is_said_to_hold_its_memory(hwmon, clock):
    hwmon(sysfs.GRACE)
    assert "memory" in open_meter().covers["package"]


def test_changing_power_is_integrated_and_zero_is_missing(hwmon, clock):
    hwmon(sysfs.JETSON)
    meter = open_meter()
    readings = []
    for milliamps in (2000, 0, 2000):
        clock.now_s += 1
        hwmon({"hwmon1/curr1_input": milliamps})
        readings.append(meter.read_j().get("system"))
    assert readings == [pytest.approx(8), None, pytest.approx(28)]


def test_amd_energy_sums_sockets_and_not_cores(hwmon, clock):
    def show(joules):
        hwmon({f"hwmon4/energy{n}_input": joules * 10 ** (n + 5) for n in (1, 2, 3)})

    labels = {1: "Ecore000", 2: "Esocket0", 3: "Esocket1"}
    hwmon({"hwmon4/name": "amd_energy"} | {f"hwmon4/energy{n}_label": labels[n] for n in labels})
    show(1)
    counts = itertools.count(2)
    clock.on_sleep = lambda: show(next(counts))
    meter = open_meter("hwmon")
    show(next(counts))
    assert meter.read_j() == pytest.approx({"package": 110})


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"hwmon0/name": "amdgpu", "hwmon0/power1_average": 9_000_000}, "No hwmon sensor"),
        ({name: sysfs.GRACE[name] for name in sysfs.GRACE if "hwmon2" in name}, "No hwmon sensor"),
        (sysfs.JETSON | {"hwmon1/in1_label": "VDD_SOC"}, "No hwmon sensor"),
        (SERVER | {"hwmon0/device/power1_average": 0}, "no reading above zero"),
        (SERVER | {"hwmon0/device/power1_average": 4_294_967_295_000}, "4,294,967 W"),
        (SERVER | {"hwmon0/device/power1_average_interval": 300_000}, "averages over 300 s"),
    ],
    ids=["gpu", "part-of-grace", "part-of-jetson", "zero", "unknown", "slow"],
)
def test_a_sensor_that_would_mislead_is_refused(hwmon, clock, files, cause):
    hwmon(files)
    with pytest.raises(SensorError, match=cause):
        open_meter("hwmon")


def test_an_unreadable_gauge_names_the_fix(hwmon, clock, unprivileged):
    folder = hwmon(sysfs.JETSON)
    assert open_meter("hwmon").domains
    (folder / "hwmon1/curr1_input").chmod(0)
    with unprivileged(), pytest.raises(SensorError, match=r"chmod a\+r .*curr1_input"):
        open_meter("hwmon")


def test_hwmon_stands_in_for_frozen_rapl(hwmon, root, clock):
    sysfs.Powercap(root, sysfs.AMD_ZEN)
    hwmon(SERVER)
    assert open_meter().name == "hwmon"
