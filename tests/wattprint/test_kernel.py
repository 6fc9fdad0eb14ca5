import csv
import json
import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from sklearn.neighbors import KNeighborsRegressor

from scripts import kernel_profile
from tests.support import needs
from tests.support.commands import cli
from wattprint_modeller.methods.knn.train import Points, neighbour_means
from wattprint_modeller.write_profile import write_profile
from wattprint_models.profiles.profile import Domain
from wattprint_models.profiles.registry import find_kernel_profile, shipped_folder
from wattprint_models.ptx.knn import ClockLevel, GpuDevice, KnnModel, KnnSettings
from wattprint_models.ptx.power import kernel_model

SAMPLE = needs.ROOT / "tests/models/kernels/sample.ptx"
TITAN = kernel_profile.NAME


def kernel(*options, profile=TITAN, file=SAMPLE):
    return cli("estimate", "kernel", file, "--profile", profile, *options)


def ptx(folder, **counts):
    lines = {"fp32": "add.f32 %f, %f, %f;", "loads": "ld.global.f32 %f, [%r];", "mma": "mma.sync;"}
    body = "".join(lines[name] * count for name, count in counts.items())
    (folder / "k.ptx").write_text(f".entry k() {{ {body} ret; }}")
    return folder / "k.ptx"


def bundle(folder, rows, machine="made-up"):
    """Made-up runs, which test the plumbing."""
    with (folder / "runs.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    path = folder / f"{machine}.json"
    cli("collector", "import", file.name, "--machine", machine, "--out", path, "--json").json()
    return path


def build(folder, *arguments):
    return cli(
        "modeller", "build", *arguments, "--method=knn", "--out", folder / "p.toml", "--json"
    )


def mixes(watts, **columns):
    """Six workloads, each with 0 to 100% loads."""
    return [
        {"workload": f"w{w}", "ld_global": n, "fp32_arith": 100 - n, **columns}
        | {"wall_s": 2, "gpu_j": 2 * watts(n)}
        for w in range(6)
        for n in (0, 50, 100)
    ]


def test_power_without_a_duration_has_no_joules():
    result = kernel("--json").json()
    assert 50 < result["low_w"] < result["power_w"] < result["high_w"] < 300
    assert (result["energy_j"], result["co2e_g"]) == (None, None)
    assert (result["core_clock_mhz"], result["mem_clock_mhz"]) == (975, 3505)
    assert f"(the mean's: {result['mean_error']:.1%})" in kernel().out


def test_seconds_give_joules_and_carbon():
    result = kernel("--json", "--seconds", "3600", "--intensity", "1000").json()
    assert result["energy_j"] == pytest.approx(3600 * result["power_w"])
    assert result["high_j"] == pytest.approx(3600 * result["high_w"])
    assert result["co2e_g"] == pytest.approx(result["power_w"])
    assert result.keys() == kernel("--json").json().keys()


def test_power_rises_with_the_clock():
    watts = [kernel("--json", "--core-clock", c).json()["power_w"] for c in (595, 1000, "1164MHz")]
    assert watts[0] < watts[1] < watts[2]


@pytest.mark.parametrize("clock", ["1100", "1100 MHz", "1.1GHz", "1.1G", "1100M", "1.1e9"])
def test_a_clock_may_be_written_in_any_unit(clock):
    assert kernel("--json", "--core-clock", clock).json()["core_clock_mhz"] == pytest.approx(1100)


def test_the_table_shows_the_shares_that_the_model_sees(tmp_path):
    lines = kernel(file=ptx(tmp_path, fp32=3, loads=1)).out.splitlines()
    assert [line.split()[-1] for line in lines[-3:]] == ["75.0%", "25.0%", "-"]


def test_instructions_that_were_never_measured_widen_the_interval(tmp_path):
    usual = kernel("--json", file=ptx(tmp_path, fp32=9, loads=1)).json()
    result = kernel("--json", file=ptx(tmp_path, mma=5)).json()
    assert result["warning_codes"][0] == "outside_calibration"
    assert "tensor" in result["warnings"][0]
    assert result["high_w"] / result["low_w"] > usual["high_w"] / usual["low_w"]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--seconds", "0"], "--seconds"),
        (["--core-clock", "2000"], "595 to 1164"),
        (["--memory-clock", "2000"], "810, 3505"),
        (["--device", "H100"], "H100"),
        (["--profile", "i7-8565U"], TITAN),
        (["--profile", shipped_folder() / "A100.toml"], TITAN),
    ],
)
def test_bad_options_are_refused(options, words):
    outcome = kernel(*options)
    assert outcome.status == 2
    assert words in outcome.err


def test_it_needs_no_numpy():
    code = "import sys; sys.modules['numpy'] = None; from wattprint.cli import main; main()"
    arguments = ["kernel", SAMPLE, "--profile", TITAN, "--seconds", "1", "--json"]
    done = subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, check=True)
    assert json.loads(done.stdout)["power_w"] == kernel("--json").json()["power_w"]


def test_other_commands_list_the_profile_or_say_what_takes_it():
    assert re.search(f"{TITAN} +gpu +knn", cli("estimate", "profiles").out)
    assert "the mean's" in cli("estimate", "profiles", TITAN).out
    assert cli("estimate", "profiles", TITAN, "--json").json()["boundary"] == ["gpu"]
    outcome = cli("estimate", "--profile", TITAN, "--seconds", "1")
    assert outcome.status == 2
    assert "`estimate kernel`" in outcome.err


@pytest.mark.parametrize(("factor", "status"), [(1, 0), (0.7, 1), (1.3, 1)])
def test_the_gate_fails_a_wrong_profile(tmp_path, factor, status):
    profile = find_kernel_profile(TITAN)
    model = kernel_model(profile)
    device = model.model.devices[TITAN]
    levels = tuple(replace(x, by_workload_w=x.by_workload_w * factor) for x in device.levels)
    knn = replace(model.model, devices={TITAN: replace(device, levels=levels)})
    domain = Domain({"knn": replace(model, model=knn)})
    write_profile(replace(profile, domains={"gpu": domain}), tmp_path / "p.toml")
    figures = shipped_folder() / "kernels" / f"{TITAN}.reference.csv"
    lines = figures.read_bytes().splitlines(keepends=True)
    (tmp_path / "p.reference.csv").write_bytes(b"".join(lines[3::9]))  # the header, and some rows
    outcome = cli("modeller", "check", tmp_path / "p.toml")
    assert outcome.status == status
    assert "against the mean" in outcome.out


def test_the_search_and_the_model_both_agree_with_scikit_learn():
    random = np.random.default_rng(0)
    places, ratios = random.random((40, 2)), random.normal(0, 0.2, 40)
    points = Points({}, ratios, np.ones(40), np.ones(40), np.arange(40))
    squares = ((places[:, None] - places) ** 2).sum(axis=2) + 1e6 * np.eye(40)
    names = ("move", "branch")
    rows = tuple(map(tuple, np.column_stack([places, ratios, np.ones(40)])[1:]))
    devices = {"d": GpuDevice((ClockLevel(0, 0, 1, 1),), (0, 0))}
    for k in (1, 5, 20):
        (theirs,) = KNeighborsRegressor(k).fit(places[1:], ratios[1:]).predict(places[:1])
        model = KnnModel(
            (KnnSettings(k, 1, names),), names, dict.fromkeys(names, (0, 1)), devices, rows
        )
        assert neighbour_means(points, squares)[0, k - 1] == pytest.approx(theirs)
        assert np.log(model.factor(places[0])) == pytest.approx(theirs)


def test_several_gpus_are_compared_through_their_specifications(tmp_path):
    wide = bundle(tmp_path, mixes(lambda n: 100 + n, cuda_cores=9000), "wide")
    narrow = bundle(tmp_path, mixes(lambda n: 220 - n, cuda_cores=2000), "narrow")
    built = build(tmp_path, wide, narrow, "--name", "both", "--install").json()
    assert "cuda_cores" in built["features"]
    assert built["held_out_error"] < 0.01 < 0.15 < built["mean_error"]
    for counts, watts in (
        ({"loads": 9}, {"narrow": 120, "wide": 200}),
        ({"fp32": 9}, {"wide": 100, "narrow": 220}),
    ):
        result = kernel("--json", profile="both", file=ptx(tmp_path, **counts)).json()
        assert {d["device"]: d["power_w"] for d in result["devices"]} == pytest.approx(watts, 0.01)
        assert result["device"] == next(iter(watts))
    chosen = kernel(
        "--json", "--device=NARROW", "--seconds=2", profile="both", file=tmp_path / "k.ptx"
    )
    assert chosen.json()["energy_j"] == pytest.approx(440, 0.01)
    assert cli("modeller", "check", "both", "--against", wide).status == 0


@pytest.mark.parametrize("size", ["threads", "parameters"])
def test_threads_and_parameters_are_features(tmp_path, size):
    rows = [row for n in (1, 2, 3) for row in mixes(lambda _, n=n: 70 * n, **{size: 100**n})]
    build(tmp_path, bundle(tmp_path, rows)).json()
    options = {"profile": tmp_path / "p.toml", "file": ptx(tmp_path, loads=50, fp32=50)}
    assert f"--{size}" in kernel(**options).err
    result = kernel(f"--{size}", "1M", "--json", **options).json()
    assert result["power_w"] == pytest.approx(210, 0.01)


def test_neither_a_workloads_own_runs_nor_its_power_column_leak(tmp_path):
    rows = [
        {"workload": f"w{n}", "move": n, "branch": 9, "wall_s": 1, "gpu_j": watts, "power_w": watts}
        for n, watts in enumerate([100, 200] * 4)
    ]
    built = build(tmp_path, bundle(tmp_path, rows * 5)).json()
    assert built["held_out_error"] > 0.3
    assert built["warning_codes"][0] == "input_unused"
    assert "power_w" in built["warnings"][0]


def test_bundles_that_cannot_give_a_model_are_refused(tmp_path):
    assert "at least 4" in build(tmp_path, bundle(tmp_path, mixes(lambda n: 100)[:9])).err
    rows = [{"workload": "a", "wall_s": 1, "package_j": 9}]
    assert "--counts" in build(tmp_path, bundle(tmp_path, rows)).err


def test_counts_are_columns_of_a_runs_csv():
    outcome = cli("estimate", "kernel", SAMPLE, "--counts", "--kernel", "saxpy")
    (row,) = csv.DictReader(outcome.out.splitlines())
    assert (row["ld_global"], row["tensor"], row["ret"]) == ("2", "0", "1")


@pytest.mark.heavy
def test_the_shipped_profile_is_what_the_data_gives(tmp_path):
    data = needs.shared("gpu/gpu-ptx").parents[1]
    path = kernel_profile.write_profile(data, tmp_path)
    built, shipped = find_kernel_profile(str(path)), find_kernel_profile(TITAN)
    assert replace(built, bundles=()) == replace(shipped, bundles=())
