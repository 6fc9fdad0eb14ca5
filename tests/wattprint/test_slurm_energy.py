"""The energy of an imported Slurm job, and the nodes file that describes its hardware."""

import io
from pathlib import Path

import pytest
import tomli

from tests.support.sacct import NODE, job, json_export, json_job, only_row, parsable, priced, rows
from wattprint import estimate_job
from wattprint.importers.rows import UnpricedRow
from wattprint.importers.slurm import draft_nodes, slurm_hardware
from wattprint.importers.slurm.attempt import SACCT_LINE
from wattprint_core.errors import InputError

EPYC = 'cpu = "EPYC 7763"\nsockets = 2\nthreads = 128\nmemory = 512\n'
XEON = {"cpu": "Xeon Gold 6148", "sockets": 2, "threads": 80}
WHOLE = {"NodeList": "cn[01-02]", "AllocTRES": "cpu=256,node=2", "TotalCPU": "8-00:00:00"}
READING_J = 4e6


@pytest.fixture
def nodes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(text):
        Path("nodes.toml").write_text(text)
        return Path("nodes.toml")

    return write


def described(hardware=NODE, **usage):
    return estimate_job(**hardware | {"duration": "1h", "cpus": 8, "cpu_util": 0.25} | usage)


def assert_same(result, *expected):
    summed = [sum(figures) for figures in zip(*(each.joules for each in expected), strict=True)]
    assert result.joules == pytest.approx(summed, rel=1e-9)


@pytest.mark.parametrize(
    "hardware",
    [
        NODE,
        {"cpu": "EPYC 7763"},
        {"cpu": "Xeon X5650", "sockets": "2"},
        {"cpu": "Xeon X5650", "sockets": "2", "boundary": "wall"},
        {"instance": "c5.4xlarge"},
        NODE | {"idle_watts": "150", "full_watts": "700"},
    ],
)
def test_the_same_usage_gives_the_figure_of_a_described_job(hardware):
    result, expected = priced(hardware), described(hardware)
    assert_same(result, expected)
    facts = ("basis", "boundary", "share", "covers", "machine", "warning_codes", "host_watts")
    assert [getattr(result, name) for name in facts] == [getattr(expected, name) for name in facts]


def test_a_job_on_several_nodes_holds_its_part_of_each():
    row = only_row(NodeList="cn[01,03-04]", AllocTRES="cpu=24,node=3", TotalCPU="06:00:00")
    assert_same(row.result, described(count=3))
    assert (row.usage.hours, row.result.hardware) == (3, priced().hardware)
    assert row.result.hardware == "2 × EPYC-7763, 128 CPUs, 512 GiB"


@pytest.mark.parametrize(
    "changes",
    [
        {"TotalCPU": "00:00:00"},
        {"TotalCPU": None},
        {"TotalCPU": "213503982334-08:00:00"},
        {"TotalCPU": "00:00.003", "State": "TIMEOUT"},
    ],
)
def test_missing_cpu_time_is_unknown_use_and_not_idleness(changes):
    result = priced(**changes)
    assert_same(result, described(cpu_util=None))
    assert (result.warning_codes, result.interval_assumed) == (("cpu_use_unknown",), True)
    assert result.inputs.get("cpu_s", 0) < 1
    assert_same(priced(NODE | {"cpu_util": "90%"}, **changes), described(cpu_util=0.9))


def test_recorded_cpu_time_beats_a_typed_utilisation_even_if_it_is_small():
    result = priced(NODE | {"cpu_util": "90%"}, TotalCPU="00:00.288")
    assert_same(result, described(cpu_util=1e-5))


@pytest.mark.parametrize(("total", "cpus"), [("21:00:00", 20), ("100-00:00:00", 128)])
def test_a_job_that_outran_its_allocation_counts_for_the_cpus_that_it_used(total, cpus):
    result = priced(TotalCPU=total)
    assert_same(result, described(cpus=cpus, cpu_util=1))
    assert result.warning_codes == ("cpu_time_above_allocation",)


def test_a_job_of_under_a_second():
    instant = {"End": job()["Start"], "Elapsed": "00:00:00"}
    assert priced(**instant, TotalCPU="00:00:00").joules == (0, 0, 0)
    result = priced(**instant, TotalCPU="00:00.800")
    assert_same(result, described(duration=0.1, cpu_util=1))
    assert (result.wall_s, result.warning_codes) == (0, ())


@pytest.mark.parametrize(
    ("tres", "typed", "gpu", "gpus"),
    [
        ("gres/gpu:a100=2,gres/gpu=2", {}, "A100", 2),
        ("gres/gpu:a100=2", {"gpu": "A100 PCIe 80GB"}, "A100 PCIe 80GB", 2),
        ("gres/gpu:a10=1", {"gpu": "A100"}, "A10", 1),
        ("gres/gpu=3,gres/gpumem=9G,gres/gpuutil=300", {"gpu": "V100"}, "V100", 3),
        ("gres/gpu:tesla=1,gres/gpu=1", {"gpu": "V100"}, "V100", 1),
        ("gres/gpu:a100_3g.20gb=1,gres/gpu=1", {}, "A100", 3 / 7),
        ("gres/gpu:nvidia_a100_80gb_pcie_1g.10gb=2", {}, "A100 PCIe 80GB", 2 / 7),
        ("gres/gpu:2g.12gb=1", {"gpu": "A30"}, "A30", 1 / 2),
    ],
)
def test_gpus_are_found_by_their_type(tres, typed, gpu, gpus):
    result = priced(NODE | typed, AllocTRES=f"cpu=8,{tres}")
    assert_same(result, described(gpu=gpu, gpus=gpus))
    assert result.boundary == ("host", "gpu")


def test_a_job_with_several_types_of_gpu():
    tres = "cpu=8,gres/gpu:a100=1,gres/gpu:v100=2,gres/gpu=4"
    result = priced(NODE | {"gpu": "T4", "gpu_util": "80%"}, AllocTRES=tres)
    held = {"A100": 1, "V100": 2, "T4": 1}
    assert_same(
        result, *(described(gpu=g, gpus=n, cpus=2 * n, gpu_util=0.8) for g, n in held.items())
    )
    assert result.inputs["allocated_gpu_s"] == 4 * 3600


def test_a_job_that_held_no_gpu_is_not_charged_for_its_nodes():
    (row,) = rows(parsable(job()), NODE | {"gpu": "A100"}, warn=(notices := []).append)
    assert_same(row.result, described())
    assert [notice.code for notice in notices] == ["gpu_left_out"]
    assert priced(AllocTRES="cpu=8,gres/shard=2").warning_codes == ("gpu_left_out",)


@pytest.mark.parametrize(
    ("hardware", "changes", "reason"),
    [
        (NODE, {"AllocTRES": "cpu=8,gres/gpu=1"}, "no type for the GPUs of the partition cpu"),
        (NODE, {"AllocTRES": "cpu=8,gres/gpu:big=1"}, "GPU big is not known"),
        (NODE, {"AllocTRES": "cpu=129"}, "more CPUs than nodes of 2 × EPYC-7763"),
        (NODE | {"gpu": "T4"}, {"AllocTRES": None, "NCPUS": 8}, SACCT_LINE),
        ({}, {}, "hardware is not known"),
    ],
)
def test_a_job_that_cannot_be_priced_says_why(hardware, changes, reason):
    assert reason in only_row(hardware, **changes).reason


@pytest.mark.parametrize(
    "reading",
    [
        {"ConsumedEnergyRaw": "4000000"},
        {"ConsumedEnergyRaw": None, "ConsumedEnergy": "4M"},
        {"ConsumedEnergyRaw": None, "AllocTRES": "cpu=256,energy=4000000", "ConsumedEnergy": "5M"},
    ],
)
def test_whole_nodes_have_their_measured_energy(reading, nodes):
    result = priced(nodes(f'{EPYC}meter = "ipmi"'), **WHOLE | reading)
    assert (result.joules, result.basis) == ((READING_J,) * 3, "measured")
    assert (result.boundary, result.share, result.warnings) == (("system",), 2, ())
    assumed = priced(**WHOLE | reading)
    assert (assumed.energy_j, assumed.warning_codes) == (READING_J, ("meter_boundary_assumed",))
    if_rapl = priced(nodes(f'{EPYC}meter = "rapl"\nboundary = "wall"'), **WHOLE | reading)
    assert assumed.high_j == pytest.approx(if_rapl.energy_j, rel=0.1)


def test_json_has_the_reading_among_its_resources():
    whole = json_job(wrapped=True, tres=[("cpu", "", 128), ("energy", "", 2_000_000)])
    assert rows(json_export(whole))[0].result.energy_j == 2e6


@pytest.mark.parametrize(
    ("hardware", "changes", "codes"),
    [
        (NODE, {"AllocTRES": "cpu=255"}, ()),
        (NODE, {"End": "2026-03-01T10:00:00"}, ()),  # it was suspended
        (NODE, {"ConsumedEnergyRaw": 2**64 - 2}, ()),
        (NODE, {"ConsumedEnergyRaw": 2**32}, ("reading_implausible",)),
        (NODE, {"ConsumedEnergyRaw": 900}, ("reading_implausible",)),
        ({"cpu": "EPYC 7763"}, {}, ("node_size_unknown",)),
    ],
)
def test_a_reading_that_may_not_be_the_jobs_gives_way_to_the_model(hardware, changes, codes):
    read = WHOLE | {"ConsumedEnergyRaw": 4_000_000} | changes
    result = priced(hardware, **read)
    assert result.joules == priced(hardware, **read | {"ConsumedEnergyRaw": 0}).joules
    assert (result.basis, result.warning_codes) == ("prior", codes)


def test_what_a_meter_does_not_cover_is_added(nodes):
    read = WHOLE | {"AllocTRES": "cpu=256,gres/gpu:a100=2", "ConsumedEnergyRaw": 4_000_000}
    model = described(cpus=128, cpu_util=0.75, gpu="A100", count=2)
    assert priced(nodes(f'{EPYC}meter = "node"'), **read).energy_j == READING_J
    assert_same(priced(nodes(f'{EPYC}meter = "none"'), **read), model)
    rapl = priced(nodes(f'{EPYC}meter = "rapl"'), **read)
    assert rapl.boundary == ("package", "dram", "gpu")
    assert rapl.energy_j == pytest.approx(READING_J + model.domains["gpu"].energy_j)
    wall = priced(nodes(f'{EPYC}meter = "rapl"\nboundary = "wall"'), **read)
    assert wall.boundary == ("host", "gpu")
    assert wall.energy_j == pytest.approx(rapl.energy_j + wall.domains["rest"].energy_j)


MIXED = f"""region = "DE"
[partitions.cpu]
{EPYC}
[nodes."old[1-2]"]
cpu = "Xeon Gold 6148"
sockets = 2
threads = 80
region = "FR"
[nodes."cn[08-09]"]
gpu = "V100"
GPU-util = 0.5
[gpu_types]
big = "H100"
"""


def test_a_nodes_table_beats_its_partitions(nodes):
    file = nodes(MIXED)
    assert_same(priced(file), described())
    assert_same(priced(file, NodeList="old2"), described(XEON))
    assert [only_row(file, NodeList=name).usage.region for name in ("cn01", "old1")] == ["DE", "FR"]
    for tres, gpu in (("gres/gpu=1", "V100"), ("gres/gpu:big=1", "H100")):
        result = priced(file, NodeList="cn09", AllocTRES=f"cpu=8,{tres}")
        assert_same(result, described(gpu=gpu, gpu_util=0.5))
    assert "no table for the partition debug" in only_row(file, Partition="debug").reason


def test_a_job_on_mixed_nodes_is_divided_among_them(nodes):
    tres = "cpu=144,gres/gpu=2"
    result = priced(nodes(MIXED), NodeList="cn08,old[1-2]", AllocTRES=tres, TotalCPU="1-12:00:00")
    with_gpus = described(cpus=64, gpu="V100", gpus=2, gpu_util=0.5)
    assert_same(result, with_gpus, described(XEON, cpus=40, count=2))
    assert (result.boundary, result.share) == (("host", "gpu"), 1.5)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[partitions.a]\ncpu = "EPYC 7764x"', r"nodes.toml, \[partitions.a\] cpu: .*Nearest"),
        (f"[partitions.a]\n{EPYC}cores = 64", r"\[partitions.a\]: There is no key 'cores'"),
        ('[partitions.a]\ncpu = "EPYC 7763"\nthreads = "many"', r"\[partitions.a\] threads: "),
        ('[nodes."cn[1-2]"]\ngpu = "Z9"', r'\[nodes."cn\[1-2\]"\] gpu: No GPU'),
        ('[nodes."cn[2-1]"]', "ends before it starts"),
        ('[nodes."cn[1-2]"]\n[nodes.cn2]', r'cn2 is in \[nodes."cn\[1-2\]"\] too'),
        ('[gpu_types]\nbig = "Z9"', r"\[gpu_types\] big.*No GPU"),
        ('meter = "wall"', "nodes.toml, meter: .*Give one of node"),
        ('[partitions.a]\nregion = "Atlantis"', r"\[partitions.a\] region: .*Atlantis"),
        ("threads = [1]", "Give a number"),
        ("pue = 1.2", "--pue"),
        ('nodes = "cn1"', "should be a table"),
        ('[partitions]\ncpu = "EPYC 7763"', "should be a table"),
        ("cpu = EPYC 7763", "not valid TOML.*line 1"),
    ],
)
def test_an_error_in_the_nodes_file_names_its_place(text, message, nodes):
    with pytest.raises(InputError, match=message):
        slurm_hardware(nodes(text), {})


def test_options_that_the_export_or_the_file_settle_are_refused(nodes):
    for file, typed in ((None, NODE | {"cpus": "4"}), (nodes(EPYC), {"cpu": "EPYC 7763"})):
        with pytest.raises(InputError):
            slurm_hardware(file, typed)


def test_the_draft_shows_what_was_seen_and_works_once_it_is_filled_in(nodes):
    gpus = "cpu=64,gres/gpu:big=1,gres/gpu:a100_1g.5gb=1,gres/gpu=2,mem=1T"
    odd = job(JobID=8, Partition='gpu "é"', NodeList="g[1-2]", AllocTRES=gpus)
    text = parsable(job(), job(JobID=9, NodeList="cn[02,04]", AllocTRES="cpu=96,mem=1000M"), odd)
    draft = draft_nodes([(io.StringIO(text), "jobs.psv")])
    document = tomli.loads(draft)
    assert list(document["partitions"]) == ["cpu", 'gpu "é"']
    assert list(document["gpu_types"]) == ["a100_1g.5gb", "big"]
    for seen in (
        "on cn[01-02,04].",
        "At least 48.",
        "At least 16.",
        "At least 512.",
        "14% of A100",
    ):
        assert seen in draft
    assert "[partitions.cpu] in nodes.toml names no hardware" in rows(text, nodes(draft))[0].reason
    draft = draft.replace('cpu = ""', 'cpu = "EPYC 7763"')
    assert [isinstance(row, UnpricedRow) for row in rows(text, nodes(draft))] == [0, 0, 1]
    filled = rows(text, nodes(draft.replace('big = ""', 'big = "H100"')))
    assert filled[2].result.hardware == "EPYC-7763, with A100-SXM4-40GB and H100-SXM5"


def test_an_export_without_partitions_is_drafted_by_node(nodes):
    draft = draft_nodes([(io.StringIO(parsable(job(Partition=None))), "jobs.psv")])
    file = nodes(draft.replace('cpu = ""', 'cpu = "EPYC 7763"'))
    assert_same(priced(file, Partition=None), described({"cpu": "EPYC 7763"}))
