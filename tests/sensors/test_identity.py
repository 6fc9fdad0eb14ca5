import subprocess
import sys

import psutil
import pytest

from tests.support.sysfs import write_files
from wattprint_core.machine import Machine
from wattprint_sensors import identity
from wattprint_sensors.cpu_names import short_name

XEON = (
    "processor\t: 0\nvendor_id\t: GenuineIntel\ncpu family\t: 6\nmodel\t\t: 85\n"
    "model name\t: Intel(R) Xeon(R) Gold 6130 CPU @ 2.10GHz\nstepping\t: 4\nflags\t\t: fpu sse\n\n"
)


def arm(*parts):
    return "".join(
        f"processor\t: 0\nCPU implementer\t: 0x41\nCPU architecture: 8\nCPU part\t: {part}\n"
        "CPU revision\t: 1\n\n"
        for part in parts
    )


def linux(folder, cpuinfo, files=None):
    write_files(folder, {"cpuinfo": cpuinfo} | (files or {}))
    return identity.linux_machine(folder / "cpuinfo", folder)


@pytest.mark.parametrize(
    ("cpu_model", "name"),
    [
        ("Intel(R) Core(TM) i7-8565U CPU @ 1.80GHz", "i7-8565U"),
        ("12th Gen Intel(R) Core(TM) i9-12900K", "i9-12900K"),
        ("Intel(R) Core(TM) Ultra 7 155H", "Core-Ultra-7-155H"),
        ("Intel(R) Xeon(R) CPU E5-2670 0 @ 2.60GHz", "Xeon-E5-2670"),
        ("Intel(R) Xeon(R) CPU E5-2680 v4 @ 2.40GHz", "Xeon-E5-2680-v4"),
        ("Intel(R) Xeon(R) CPU           X5650  @ 2.67GHz", "Xeon-X5650"),
        ("AMD EPYC 7763 64-Core Processor", "EPYC-7763"),
        ("AMD Ryzen 7 PRO 7840U w/ Radeon 780M Graphics", "Ryzen-7-PRO-7840U"),
        ("AMD Opteron(TM) Processor 6234", "Opteron-6234"),
        ("Apple M2 Pro", "Apple-M2-Pro"),
        ("AMD Processor", "AMD-Processor"),
        ("", "unknown"),
    ],
)
def test_short_names(cpu_model, name):
    assert short_name(cpu_model) == name


def test_a_two_socket_server_with_smt(tmp_path):
    topology = {"devices/system/cpu/online": "0-7"}
    for cpu in range(8):
        folder = f"devices/system/cpu/cpu{cpu}/topology"
        topology[f"{folder}/thread_siblings_list"] = f"{cpu % 4},{cpu % 4 + 4}"
        topology[f"{folder}/core_siblings_list"] = "0-1,4-5" if cpu % 4 < 2 else "2-3,6-7"
    cpu_model = "Intel(R) Xeon(R) Gold 6130 CPU @ 2.10GHz"
    assert linux(tmp_path, XEON * 8, topology) == Machine(
        "Xeon-Gold-6130", cpu_model, "GenuineIntel", 6, 85, 4, None, 2, 4, 8, virtual=False
    )


def test_a_guest_that_hides_its_topology(tmp_path):
    machine = linux(tmp_path, XEON.replace("sse", "hypervisor").replace(": 4", ": unknown"))
    assert (machine.virtual, machine.sockets, machine.cores) == (True, None, None)
    assert machine.stepping is None


def test_masked_models_of_two_generations_get_two_names(tmp_path):
    masked = XEON.replace("Gold 6130 ", "")
    assert linux(tmp_path, masked).name == "Xeon-6-85"
    assert linux(tmp_path, masked.replace("85", "106")).name == "Xeon-6-106"


@pytest.mark.parametrize(
    ("product", "virtual"), [("c7g.large", True), ("c7g.metal", False), (None, None)]
)
def test_an_arm_cloud_machine(tmp_path, product, virtual):
    firmware = {"class/dmi/id/sys_vendor": "Amazon EC2", "class/dmi/id/product_name": product}
    machine = linux(tmp_path, arm("0xd40", "0xd40"), firmware if product else {})
    assert (machine.name, machine.vendor, machine.model) == ("Neoverse-V1", "0x41", 0xD40)
    assert machine.virtual is virtual


def test_arm_names_every_kind_of_core_and_never_guesses(tmp_path):
    assert linux(tmp_path, arm("0xd05", "0xd05", "0xd0b")).cpu_model == "Cortex-A55 + Cortex-A76"
    assert linux(tmp_path, arm("0xfff")).cpu_model == "Arm 0x41 0xfff"


def test_without_cpuinfo_there_is_no_model_to_match(tmp_path):
    machine = identity.linux_machine(tmp_path / "missing", tmp_path)
    assert (machine.name, machine.cpu_model) == ("unknown", None)


def test_a_mac():
    values = {
        "machdep.cpu.brand_string": b"Apple M2 Pro\0",
        "hw.packages": (1).to_bytes(4, sys.byteorder),
        "kern.hv_vmm_present": bytes(4),
    }
    expected = Machine("Apple-M2-Pro", "Apple M2 Pro", sockets=1, virtual=False)
    assert identity.mac_machine(values.get) == expected


def test_a_windows_guest():
    cpu_model = "AMD EPYC 7763 64-Core Processor"
    values = {
        "ProcessorNameString": f"{cpu_model}      ",
        "VendorIdentifier": "AuthenticAMD",
        "Identifier": "AMD64 Family 25 Model 1 Stepping 1",
        "SystemProductName": "Virtual Machine",
    }
    expected = Machine("EPYC-7763", cpu_model, "AuthenticAMD", 25, 1, 1, virtual=True)
    assert identity.windows_machine(lambda key, value: values.get(value)) == expected


def test_this_machine_agrees_with_psutil():
    machine = identity.this_machine()
    assert machine.logical_cpus == psutil.cpu_count()
    assert machine.memory_bytes == pytest.approx(psutil.virtual_memory().total, rel=0.01)


@pytest.mark.parametrize("system", ["win32", "darwin"])
def test_other_systems_import_everything_and_are_told_what_needs_linux(system):
    code = f"""
import ctypes, logging, os, pathlib, pkgutil, psutil, sys, importlib, wattprint_sensors as sensors
sys.platform = {system!r}
sys.modules.update(resource=None, fcntl=None) if sys.platform == "win32" else None
del os.uname, os.sysconf
for module in pkgutil.walk_packages(sensors.__path__, "wattprint_sensors."):
    importlib.import_module(module.name)
assert sensors.usage.cpu_time.own_cpu_s() > 0
assert not {{"numpy", "pypapi", "pyRAPL"}} & set(sys.modules)
for finding in sensors.meters.backends.probe_meters() + sensors.counters.backends.probe_counters():
    if not sensors.meters.backends.is_gpu_meter(finding.sensor):
        assert not finding.available and "Linux" in finding.detail
"""
    subprocess.run([sys.executable, "-c", code], check=True)
