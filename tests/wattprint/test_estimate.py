import csv
import io
import json
import subprocess
import sys

import pytest

import wattprint
from tests.support import needs
from tests.support.commands import cli, executable
from tests.support.profiles import model, write_profile
from wattprint.cli import fast_path

I7 = ("--profile", "i7-8565U", "--ins", "4.2e11", "--cyc", "3.9e11")


@pytest.fixture
def box(tmp_path):
    models = {
        "time": model({"wall_s": 10, "min(cpu_s, 2*wall_s)": 5}, error=0.1),
        "basic": model({"wall_s": 10, "instructions": 1e-9, "cycles": 2e-9}, error=0.04),
        "counters": model({"wall_s": 10, "cache_misses": 1e-6}, error=0.02),
        "ins-cyc": model({"instructions": 1e-9, "cycles": 4e-9}, 0.6, ranges={IPC: (0.5, 2)}),
    }
    return write_profile(tmp_path / "box.toml", models, counting="user+kernel")


IPC = "instructions/cycles"


def test_the_contracts_example():
    result = cli("estimate", *I7, "--region", "DE", "--json").json()
    assert result["low_j"] < result["energy_j"] < result["high_j"]
    assert (result["basis"], result["boundary"]) == ("calibrated", ["package", "dram"])
    assert result["energy_j"] == sum(part["energy_j"] for part in result["domains"].values())
    assert result["co2e_g"] == pytest.approx(result["energy_j"] / 3.6e6 * 329.65)
    assert result["intensity"].items() >= {"region": "DE", "year": 2025, "source": "Ember"}.items()
    assert result["inputs"] == {"instructions": 4.2e11, "cycles": 3.9e11}
    same = wattprint.estimate(profile="I7-8565u", instructions="420G", cycles=3.9e11, region="DE")
    assert same.to_dict() == result


def test_output_for_people_leads_with_the_answer(box):
    out = cli("estimate", "--profile", box, "--ins", "100G", "--cyc", "100G", "--region", "DE").out
    assert out.splitlines()[:3] == [
        "500 J   (420 to 600 J)   46 mg CO2e",
        "calibrated: box, a model fitted to a meter on this type of hardware",
        "  package (CPU), instructions + cycles, rough: off by 60%",
    ]


@pytest.mark.parametrize(
    ("inputs", "model_name", "energy_j"),
    [
        ({"wall_s": 10, "cpu_s": 30}, "time", 200),
        ({"wall_s": 10, "cpu_s": 30, "instructions": 1e10, "cycles": 1e10}, "basic", 130),
        ({"wall_s": 10, "cpu_s": 1, "counters": {"Cache-Misses": "5M"}}, "counters", 105),
        ({"wall_s": 10, "cpu_s": 10, "share": "25%"}, "time", 0.25 * (100 + 5 * 20)),
    ],
)
def test_the_most_accurate_model_that_has_its_inputs(box, inputs, model_name, energy_j):
    result = wattprint.estimate(box, **inputs)
    assert (result.domains["package"].model, result.energy_j) == (
        model_name,
        pytest.approx(energy_j),
    )
    assert result.static_j + result.dynamic_j == pytest.approx(energy_j)


def test_a_strange_rate_warns_and_widens_but_a_long_job_does_not(box):
    long = wattprint.estimate(box, instructions=1e18, cycles=1e18)
    strange = wattprint.estimate(box, instructions=6e9, cycles=1e9)
    assert (long.warnings, long.high_j / long.energy_j) == ((), pytest.approx(1.2))
    assert strange.warning_codes == ("outside_calibration",)
    assert strange.high_j / strange.energy_j > 1.21


def test_a_misspelt_counter_is_pointed_out(box):
    result = wattprint.estimate(box, wall_s=1, cpu_s=1, counters={"cache_mises": 1})
    assert (result.warning_codes, "cache_mises" in result.warnings[0]) == (("input_unused",), True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--profile i7-8565U --ins -5 --cyc 5", "negative"),
        ("--profile i7-8565U --ins 50G --cyc 1G", "50 a cycle"),
        ("--profile i7-8565U --ins 5G --cyc 0", "cannot be real"),
        ("--profile obelix96 --seconds 0 --cpu-seconds 100", "cannot be real"),
        ("--profile i7-8565U --ins lots --cyc 1G", "--ins is 'lots'"),
        ("--profile i7-8565U --seconds 5", "needs --cyc"),
        ("--profile obelix96 --seconds -1 --cpu-seconds 1", "--seconds is -1"),
        ("--profile i7-8565U --ins 1G --cyc 1G --share 2", "at most 1"),
        ("--profile i7-8565U --ins 1G --cyc 1G --counter cycles=1", "twice"),
        ("--profile i7-8565U --ins 1G --cyc 1G --region Germny", "Germany"),
        ("--profile i7-8656U --ins 1G --cyc 1G", "i7-8565U"),
        ("--profile missing.toml --ins 1G --cyc 1G", "missing.toml"),
        ("--ins 1G --cyc 1G", "--profile NAME"),
        ("--json profiles", "Options go after"),
    ],
)
def test_bad_input_exits_2_with_the_cause(arguments, message):
    outcome = cli("estimate", *arguments.split())
    assert (outcome.status, outcome.out) == (2, "")
    assert message in outcome.err


@pytest.mark.parametrize(
    ("keywords", "fields", "cited"),
    [
        ({"profile": None, "cycles": 1e9}, ("profile",), "profile='NAME'"),
        ({"cycles": "lots"}, ("cycles",), "cycles is 'lots'"),
        ({"wall_s": "long"}, ("wall_s",), "wall_s is 'long'"),
        ({"counters": {"Cache-Misses": "?"}}, ("counters",), "counters.'cache_misses'"),
        ({"counters": {"Cache-Misses": -1}}, ("counters",), "cache_misses"),
        ({"cycles": 1, "counters": {"cycles": 1}}, ("counters",), "cycles"),
        ({"wall_s": 1, "cpu_s": 1, "share": "4/0"}, ("share",), "4/0"),
    ],
)
def test_a_python_callers_error_names_the_keyword(box, keywords, fields, cited):
    with pytest.raises(wattprint.WattprintError, match=cited) as raised:
        wattprint.estimate(**{"profile": box} | keywords)
    assert (raised.value.fields, "--profile" in str(raised.value)) == (fields, False)


@pytest.mark.parametrize("more", [(), ("--pue", "1"), ("--perf-stat", "perf.txt")])
def test_times_and_shares_take_units_on_every_path(box, tmp_path, monkeypatch, more):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "perf.txt").write_text("2000000000,,instructions,1,100.00,,\n")
    counts = ["--seconds", "90min", "--cpu-seconds", "1:00:00", "--share", "4/24"]
    result = cli("estimate", "--profile", box, *counts, *more, "--json").json()
    assert result["inputs"].items() >= {"wall_s": 5400, "cpu_s": 3600}.items()
    assert result["share"] == 4 / 24


def test_a_repeated_call_notices_changed_settings_and_series(box, tmp_path, monkeypatch):
    def g_per_kwh():
        result = wattprint.estimate(box, wall_s=60, cpu_s=1, start="2024-01-01T00:00Z")
        return result.intensity.g_per_kwh

    monkeypatch.chdir(tmp_path)
    for figure in (5, 50):
        (tmp_path / "pyproject.toml").write_text(f"[tool.wattprint]\nintensity = {figure}")
        assert g_per_kwh() == figure
        with monkeypatch.context() as patch:
            patch.setenv("WATTPRINT_INTENSITY", str(figure + 1))
            assert g_per_kwh() == figure + 1
    monkeypatch.setenv("WATTPRINT_SERIES", "grid.csv")
    for figure in (7, 70):
        rows = "".join(f"2024-01-01T0{hour}:00Z,{figure}\n" for hour in range(2))
        (tmp_path / "grid.csv").write_text(f"time,g_per_kwh\n{rows}")
        assert g_per_kwh() == figure


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('format_version = "1.0"', 'format_version = "2.0"', "profile format 2.0"),
        ("wall_s = 10", "wall_s = -10", "none negative"),
        ("wall_s = 10", "wall_s = nan", "finite number"),
        ("wall_s = 10", '"exec(1)" = 10', "not a term"),
        ('name = "box"', "name = ", "line"),
    ],
)
def test_a_damaged_profile(box, old, new, message):
    box.write_text(box.read_text().replace(old, new))
    assert message in cli("estimate", "--profile", box, "--seconds", "1").err


def test_csv_gives_one_result_a_row(box, tmp_path):
    (tmp_path / "r.csv").write_text("Workload;Wall_s;CPU_s\n=a;10;1,5\nb;20;0\n")
    arguments = ("--profile", box, "--csv", tmp_path / "r.csv")
    lines = map(json.loads, cli("estimate", *arguments, "--json").out.splitlines())
    assert [(r["row"], r["workload"], r["energy_j"]) for r in lines] == [
        (2, "=a", 107.5),
        (3, "b", 200),
    ]
    rows = csv.DictReader(io.StringIO(cli("estimate", *arguments).out))
    assert [(r["workload"], r["energy_j"]) for r in rows] == [("'=a", "107.5"), ("b", "200")]


def test_csv_names_the_row_that_cannot_be_real(box, tmp_path):
    (tmp_path / "r.csv").write_text("instructions,cycles\n1e9,1e9\n5e10,1e9\n")
    outcome = cli("estimate", "--profile", box, "--csv", tmp_path / "r.csv")
    assert (outcome.status, "row 3" in outcome.err) == (2, True)


def test_a_closed_pipe_is_no_error(box, tmp_path):
    (tmp_path / "r.csv").write_text("wall_s,cpu_s\n" + "1,1\n" * 20_000)
    command = [executable("estimate"), "--profile", box, "--csv", tmp_path / "r.csv"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_adding_a_profile_keeps_the_one_it_replaces(box, home):
    assert cli("estimate", "profiles", "--add", box).status == 0
    assert wattprint.estimate("BOX", wall_s=1, cpu_s=0).energy_j == 10
    old = box.read_text()
    box.write_text(old.replace("wall_s = 10", "wall_s = 11"))
    cli("estimate", "profiles", "--add", box)
    assert wattprint.estimate("box", wall_s=1, cpu_s=0).energy_j == 11
    assert (home / "profiles/box.toml.1").read_text() == old
    listed = {p["name"]: p["shipped"] for p in cli("estimate", "profiles", "--json").json()}
    assert (listed["box"], listed["i7-8565U"]) == (False, True)


@pytest.mark.parametrize(
    ("cpu", "expected"),
    [
        ("Intel(R) Core(TM) i7-8565U CPU @ 1.80GHz", ("calibrated", "i7-8565U", 15)),
        ("Intel(R) Xeon(R) CPU           X5650  @ 2.67GHz", ("calibrated", "Xeon-X5650", 95)),
        ("AMD EPYC 7763 64-Core Processor", ("prior", None, 280)),
        ("Mystery 9000", ("prior", None, None)),
    ],
)
def test_looking_up_a_cpu(cpu, expected):
    found = cli("estimate", "profiles", "--cpu", cpu, "--json").json()
    assert (found["basis"], found["profile"], found["tdp_w"]) == expected


def test_perf_stat_through_the_command():
    folder = needs.shared("cpu/tool-outputs")
    for row in csv.DictReader((folder / "expected.csv").read_text().splitlines()):
        if not (row["instructions"] or (row["wall_s"] and row["cpu_s"])):
            continue
        arguments = ("--profile", "obelix96", "--perf-stat", folder / row.pop("file"), "--json")
        result = cli("estimate", *arguments).json()
        if package_j := row.pop("package_j"):
            assert result["domains"]["package"]["basis"] == "measured"
            assert result["domains"]["package"]["energy_j"] == pytest.approx(float(package_j))
        read = {name: result["inputs"].get(name) for name in row}
        assert read == {k: pytest.approx(float(v), rel=1e-4) if v else None for k, v in row.items()}


def test_user_only_counts_are_not_mixed_silently(box, tmp_path):
    (tmp_path / "p").write_text(
        "2000000000,,instructions:u,1,100.00,,\n1000000000,,cycles:u,1,100.00,,\n"
    )
    result = cli("estimate", "--profile", box, "--perf-stat", tmp_path / "p", "--json").json()
    assert "counting_differs" in result["warning_codes"]


def test_estimating_and_tracking_load_no_heavy_library():
    code = (
        "import sys, wattprint; wattprint.estimate('i7-8565U', instructions=1e9, cycles=1e9);"
        "assert wattprint.track().start().stop();"
        "heavy = {'numpy', 'cryptography', 'requests', 'rich', 'typer', 'psutil', 'pynvml'};"
        "print(sorted(heavy & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"


@pytest.mark.parametrize("output", [(), ("--json",)])
def test_the_fast_path_prints_what_the_full_command_does(box, monkeypatch, output):
    counts = (
        "--ins 2G --cyc 1G --seconds 3 --cpu-seconds 1 --frequency 2GHz --share 0.5 --region FR"
    )
    arguments = ["--profile", str(box), *output, *counts.split()]
    assert fast_path.answer(arguments)
    quick = cli("estimate", *arguments)
    monkeypatch.setattr(fast_path, "answer", lambda arguments: False)
    assert cli("estimate", *arguments) == quick


def test_the_fast_paths_warnings_name_flags(box, tmp_path, monkeypatch, capsys):
    (tmp_path / "grid.csv").write_text("time,g/kWh\n2024-01-01T00:00Z,9\n2024-01-01T01:00Z,9\n")
    monkeypatch.setenv("WATTPRINT_SERIES", str(tmp_path / "grid.csv"))
    assert fast_path.answer(["--profile", str(box), "--seconds", "1", "--cpu-seconds", "1"])
    assert "--start" in capsys.readouterr().err
