"""The catalogue of CPUs, GPUs and instance types, and how a guest finds its host in it."""

from collections import defaultdict
from dataclasses import replace

import pytest

from scripts import build_catalogue
from scripts.sources import read_rows
from tests.support import needs
from tests.support.notices import codes
from tests.support.sysfs import write_files
from wattprint_core.machine import Machine
from wattprint_models.catalogue import tables
from wattprint_models.catalogue.clouds import GIB, cloud_host, instance_names, listed_instance
from wattprint_models.catalogue.cpu_names import model_key
from wattprint_models.catalogue.cpus import intel_base_power_w, listed_cpu
from wattprint_models.catalogue.gpus import GpuRates, gpu_names, listed_gpu
from wattprint_models.choose_profile import choose_profile
from wattprint_sensors.identity import linux_machine, windows_machine

AZURE_TAG = "7783-7084-3265-9085-8269-3286-77"


def test_the_committed_tables_are_what_the_script_derives():
    for name, text in build_catalogue.files(needs.shared("cloud").parent):
        assert (tables.FOLDER / name).read_text(encoding="utf-8") == text, "run `make catalogue`"


def test_every_fact_names_a_source_that_the_notice_explains():
    notice = (tables.FOLDER / "NOTICE.md").read_text(encoding="utf-8")
    facts = {
        tables.CPUS: {"tdp_w": "tdp_source", "cores": "size_source"},
        tables.GPUS: {"tdp_w": "tdp_source", "idle_w": "idle_source", "tflops": "rates_source"},
        tables.HOSTS: {"logical_cpus": "size_source"},
        tables.INSTANCES: {"vcpus": "source"},
    }
    sources = {
        name
        for table, columns in facts.items()
        for row in tables.rows_starting(table)
        for fact, source in columns.items()
        if row[fact]
        for name in row[source].split(";")
    }
    assert [source for source in sources if f"| `{source}` |" not in notice] == []


@pytest.mark.parametrize(
    ("name", "tdp_w"),
    [
        ("12th Gen Intel(R) Core(TM) i7-12700K", 125),  # listed at its turbo limit of 190 W
        ("12th Gen Intel(R) Core(TM) i7-1270P", 28),
        ("13th Gen Intel(R) Core(TM) i5-1335U", 15),
        ("13th Gen Intel(R) Core(TM) i9-13900H", 45),
        ("Intel(R) Core(TM) i9-14900KS", 150),
        ("Intel(R) Core(TM) i5-14400F", 65),
        ("12th Gen Intel(R) Core(TM) i3-12100F", 58),
        ("12th Gen Intel(R) Core(TM) i7-1250U", 9),
        ("Intel(R) Core(TM) Ultra 9 185H", 45),
        ("Intel(R) Core(TM) Ultra 7 255H", 28),
        ("Intel(R) Core(TM) Ultra 7 258V", 17),
        ("Intel(R) Core(TM) Ultra 9 285K", 125),
        ("Intel(R) Core(TM) 7 150U", 15),
        ("Intel(R) Xeon(R) Platinum 8370C CPU @ 2.80GHz", 270),
        ("Intel(R) Xeon(R) w9-3495X", 350),
        ("11th Gen Intel(R) Core(TM) i7-1185G7 @ 3.00GHz", 28),
    ],
)
def test_a_recent_intel_part_has_its_base_power(name, tdp_w):
    assert listed_cpu(name).tdp_w == tdp_w


def test_nearly_every_recent_intel_part_is_rated_and_never_above_its_listed_power():
    rows = read_rows(needs.shared("cpu/cpu-specs/intel-since-2017.csv"))
    recent = [row for row in rows if row["may_be_turbo"] == "1" and row["listed_w"]]
    rated = [(row, cpu.tdp_w) for row in recent if (cpu := listed_cpu(row["cpu_model"]))]
    assert len(rated) > 0.98 * len(recent)
    assert [row["cpu_model"] for row, tdp_w in rated if tdp_w > float(row["listed_w"])] == []
    older = (model_key(row["cpu_model"]) for row in rows if int(row["year"] or 0) in range(1, 2021))
    assert not any(map(intel_base_power_w, older))


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        ("a100", "A100-SXM4-40GB"),
        ("A100 80GB", "A100-SXM4-80GB"),
        ("NVIDIA A100 80GB PCIe", "A100-PCIe-80GB"),
        ("NVIDIA H100 80GB HBM3", "H100-SXM5"),
        ("h100-sxm", "H100-SXM5"),
        ("Tesla T4", "T4"),
        ("nvidia-tesla-t4", "T4"),
        ("NVIDIA GeForce RTX 4090", "RTX-4090"),
        ("4090", "RTX-4090"),
        ("NVIDIA RTX 6000 Ada Generation", "RTX-6000-Ada"),
        ("AMD Instinct MI300X", "MI300X"),
        ("A10", "A10"),
        ("A10G", "A10G"),
    ],
)
def test_a_gpu_is_found_as_people_and_drivers_spell_it(typed, name):
    assert listed_gpu(typed).name == name


def test_every_gpu_is_found_by_its_own_name():
    assert [listed_gpu(name).name for name in gpu_names()] == gpu_names()


def test_each_gpu_of_the_language_model_data_is_found_with_the_same_figures():
    rows = read_rows(needs.shared("llm/specs/gpus.csv"))
    assert rows
    for row in rows:
        gpu = listed_gpu(row["gpu"])
        assert (gpu.tdp_w, gpu.memory_gib) == (float(row["tdp_w"]), float(row["memory_gb"])), row
        assert gpu.rates == GpuRates(
            bandwidth_gb_s=float(row["bandwidth_gb_s"]),
            tflops=float(row["dense_16bit_tflops"]),
            fp8_tflops=float(row["dense_fp8_tflops"]) if row["dense_fp8_tflops"] else None,
            link_gb_s=float(row["link_gb_s"]),
        ), row


def test_every_gpu_that_an_instance_type_has_comes_with_rates():
    rented = {row["gpu"] for row in tables.rows_starting(tables.INSTANCES) if row["gpu"]}
    assert "H100-SXM5" in rented
    assert [name for name in rented if listed_gpu(name).rates is None] == []


def test_a_gpus_rates_are_in_proportion_to_each_other_and_to_its_rating():
    rated = [gpu for gpu in map(listed_gpu, gpu_names()) if gpu.rates]
    assert len(rated) > 100
    for gpu in rated:
        rates = gpu.rates
        flops_per_byte = 1000 * rates.tflops / rates.bandwidth_gb_s
        assert 15 < flops_per_byte < 500, gpu  # from a K80's 17 to an RTX 5000 Ada's 453
        assert 0.02 < rates.tflops / gpu.tdp_w < 2.5, gpu
        assert 1 < rates.bandwidth_gb_s / gpu.tdp_w < 10, gpu
        assert 16 <= rates.link_gb_s < rates.bandwidth_gb_s / 5, gpu
        assert rates.fp8_tflops in (None, pytest.approx(2 * rates.tflops, rel=0.02)), gpu


def test_only_a_module_has_a_link_faster_than_pcie():
    for row in tables.rows_starting(tables.GPUS):
        if rates := listed_gpu(row["key"]).rates:
            module = row["form"].startswith(("SXM", "OAM")) or row["model"] in ("GH200", "GB200")
            assert rates.link_gb_s > 64 if module else rates.link_gb_s in (16, 32, 64), row


@pytest.mark.parametrize(
    ("name", "vcpus", "gib", "host_cpus", "gpu", "gpus"),
    [
        ("m5.large", 2, 8, 96, None, 0),
        ("m7a.large", 2, 8, 192, None, 0),  # its vCPUs are cores
        ("m8g.large", 2, 8, 192, None, 0),
        ("p4d.24xlarge", 96, 1152, 96, "A100-SXM4-40GB", 8),
        ("p5.48xlarge", 192, 2048, 192, "H100-SXM5", 8),
        ("g6f.2xlarge", 8, 32, 192, "L4", 0.25),
        ("g4ad.16xlarge", 64, 256, 192, "Radeon-Pro-V520", 4),
        ("a3-ultragpu-8g", 224, 2952, 240, "H200-SXM5", 8),
        ("standard_d8s_v5", 8, 32, 128, None, 0),
        ("Standard_ND96isr_H100_v5", 96, 1900, 112, "H100-SXM5", 8),
        ("GPU-32xCPU-384GB-3xL40S", 32, 384, 256, "L40S", 3),
    ],
)
def test_an_instance_type_has_its_size_its_host_and_its_gpus(
    name, vcpus, gib, host_cpus, gpu, gpus
):
    found = listed_instance(name)
    machine = found.machine
    assert (machine.logical_cpus, machine.memory_bytes) == (
        vcpus,
        pytest.approx(gib * GIB, rel=0.02),
    )
    assert (cloud_host(machine).logical_cpus, found.gpu, found.gpus) == (host_cpus, gpu, gpus)


@pytest.mark.parametrize("name", ["", "m5", "m5.large\t", "m5.large\nm5.xlarge", "key"])
def test_a_part_of_a_row_is_no_instance_type(name):
    assert listed_instance(name) is None


def test_every_type_fits_its_host_and_as_a_guest_gets_no_warning():
    for name in instance_names():
        choice = choose_profile(machine := listed_instance(name).machine)
        assert (choice.notices, machine.logical_cpus <= choice.host_cpus) == ((), True), name


def test_each_cpu_that_a_guest_has_seen_is_recognised_without_its_types_name():
    seen = defaultdict(list)
    for row in read_rows(needs.shared("cloud/instances/instances.csv")):
        if row["provider"] != "ovh":  # its firmware says only that it is OpenStack's
            seen[row["provider"], row["cpu_model"], row["family"], row["model"]].append(row)
    for row, *_ in seen.values():
        numbers = [int(row[n]) for n in ("family", "model", "stepping")] if row["family"] else []
        machine = Machine("x", row["cpu_model"], row["vendor"], *numbers, cloud=row["provider"])
        machine = replace(machine, logical_cpus=int(row["vcpus"]), virtual=True)
        assert cloud_host(machine), row
        assert choose_profile(machine).notices == (), row


def guest(tmp_path, cpu_model, numbers=(6, 85), threads_per_core=2, **dmi):
    cpuinfo = "vendor_id: GenuineIntel\ncpu family: {}\nmodel: {}\n".format(*numbers)
    files = {"cpuinfo": f"{cpuinfo}model name: {cpu_model}\nflags: hypervisor\n"}
    files["devices/system/cpu/online"] = "0-1"
    for cpu in (0, 1):
        siblings = "0-1" if threads_per_core == 2 else cpu
        files[f"devices/system/cpu/cpu{cpu}/topology/thread_siblings_list"] = siblings
    write_files(tmp_path, files | {f"class/dmi/id/{name}": text for name, text in dmi.items()})
    return linux_machine(tmp_path / "cpuinfo", tmp_path)


AWS = {"sys_vendor": "Amazon EC2"}
GCP = {"sys_vendor": "Google", "product_name": "Google Compute Engine"}
HYPER_V = {"sys_vendor": "Microsoft Corporation", "product_name": "Virtual Machine"}
EPYC = "AMD EPYC 7763 64-Core Processor"


@pytest.mark.parametrize(
    ("cpu_model", "firmware", "cloud", "host_cpus"),
    [
        ("Xeon Platinum 8275CL", AWS | {"product_name": "c5.large"}, "aws", 96),
        ("Xeon Platinum 8124M", AWS | {"product_name": "c5.large"}, "aws", 72),
        ("Xeon Platinum 8176M", AWS | {"product_name": "u-6tb1.112xlarge"}, "aws", 448),
        ("Xeon Platinum 8488C", AWS | {"product_name": "m99i.large"}, "aws", 192),
        ("Xeon E5-2686 v4", {"sys_vendor": "Xen", "product_version": "4.11.amazon"}, "aws", 72),
        ("Intel(R) Xeon(R) CPU @ 2.80GHz", GCP, "gcp", 96),
        ("Intel(R) Xeon(R) CPU @ 3.10GHz", GCP, "gcp", 72),
        (EPYC, HYPER_V | {"chassis_asset_tag": AZURE_TAG}, "azure", 256),
        ("AMD EPYC 7R13 Processor", {}, None, 192),  # as on Fargate: only AWS has this part
        ("Intel(R) Xeon(R) Platinum 8590X", AWS, "aws", 224),  # newer than the catalogue
    ],
)
def test_a_clouds_guest_knows_its_host(tmp_path, cpu_model, firmware, cloud, host_cpus):
    choice = choose_profile(machine := guest(tmp_path, cpu_model, **firmware))
    assert (machine.cloud, choice.host_cpus, choice.notices) == (cloud, host_cpus, ())


def test_a_guest_whose_vcpus_are_cores_has_a_host_of_half_as_many(tmp_path):
    machine = guest(tmp_path, "AMD EPYC 7B13", threads_per_core=1, **GCP)
    assert choose_profile(machine).host_cpus == 128


@pytest.mark.parametrize(
    "firmware",
    [HYPER_V, {"sys_vendor": "Xen"}, {"sys_vendor": "Google", "product_name": "Eve"}, {}],
)
def test_another_hypervisors_guest_is_asked_for_its_hosts_size(tmp_path, firmware):
    machine = guest(tmp_path, EPYC, **firmware)
    assert (machine.cloud, codes(choose_profile(machine).notices)) == (None, ["host_size_guessed"])


def test_windows_reads_the_same_firmware():
    values = {"SystemManufacturer": "Amazon EC2", "SystemProductName": "m6i.large"}
    machine = windows_machine(lambda _, name: values.get(name))
    assert (machine.cloud, machine.instance_type) == ("aws", "m6i.large")
