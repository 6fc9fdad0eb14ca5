"""Tracking at the wall: the prior's parts, a host's own watts, and `boundary="wall"`."""

import json
from dataclasses import replace

import pytest

import wattprint
from tests.support.commands import cli
from tests.support.meter import simulated_meter
from tests.support.usage import no_neighbours, scripted
from wattprint.text.energy import result_lines
from wattprint.tracking import context
from wattprint_core.machine import Machine
from wattprint_models.catalogue.clouds import GIB, listed_instance

METAL = Machine(
    "x", "AMD EPYC 7763", sockets=2, logical_cpus=256, memory_bytes=512 * GIB, virtual=False
)


@pytest.fixture
def tracked(monkeypatch):
    """Track ten seconds of steady work on a machine of the test's choice."""
    usage = scripted(monkeypatch)

    def run(machine, cpus, busy, **options):
        monkeypatch.setattr(context, "_machine", lambda: machine)
        usage.allowed_cpus = lambda: cpus
        with wattprint.track(**options) as tracker:
            for _ in range(2):
                with tracker.step():
                    usage.work(5.0, 5.0 * cpus * busy)
                usage.tick()
        return tracker.result

    return run


def figures(result):
    return {name: pytest.approx(part.joules) for name, part in result.domains.items()}


@pytest.mark.parametrize(
    "name", ["m5.large", "m7a.xlarge", "c8g.2xlarge", "Standard_D8s_v5", "c3-standard-8"]
)
@pytest.mark.parametrize("busy", [0, 0.3, 1])
def test_a_tracked_job_and_its_description_agree_on_a_cloud(tracked, name, busy):
    guest = listed_instance(name).machine
    if guest.cloud != "aws":  # only AWS's firmware names the type
        guest = replace(guest, instance_type=None)
    result = tracked(guest, guest.logical_cpus, busy)
    described = wattprint.estimate_job(instance=name, duration=10, cpu_util=busy)
    assert {n: part.joules for n, part in result.domains.items()} == figures(described)
    assert (result.warnings, result.share) == ((), pytest.approx(described.share))
    assert sum(step.energy_j for step in result.steps) == pytest.approx(result.energy_j)


@pytest.mark.parametrize("watts", [{}, {"idle_watts": 150, "full_watts": "0.7kW"}])
def test_a_tracked_job_and_its_description_agree_on_a_part_of_a_server(tracked, watts):
    result = tracked(METAL, 16, 0.5, **watts)
    hardware = {"cpu": METAL.cpu_model, "sockets": 2, "memory": 512, "cpus": 16}
    described = wattprint.estimate_job(**hardware, duration=10, cpu_util=0.5, **watts)
    assert {n: part.joules for n, part in result.domains.items()} == figures(described)
    assert list(result.domains) == ["system", "package", "dram", "rest"]


def test_the_hosts_options_are_set_once_in_the_project_or_the_environment(
    tracked, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    settings = "[tool.wattprint]\nhost-cpus = 128\nidle-watts = 100\nfull-watts = 300\n"
    (tmp_path / "pyproject.toml").write_text(settings)
    guest = replace(METAL, logical_cpus=4, virtual=True)
    result = tracked(guest, 4, 1)
    assert (result.host_cpus, result.warnings) == (128, ())
    assert result.energy_j == pytest.approx(300 * 10 / 32)
    monkeypatch.setenv("WATTPRINT_HOST_CPUS", "64")
    assert tracked(guest, 4, 1).host_cpus == 64
    assert tracked(guest, 4, 1, host_cpus=256).host_cpus == 256


def test_another_machines_watts_are_recorded_doubted_and_can_be_undone(tracked, monkeypatch):
    guest = listed_instance("m5.large").machine
    plain = tracked(guest, 2, 1)
    monkeypatch.setenv("WATTPRINT_IDLE_WATTS", "8")
    monkeypatch.setenv("WATTPRINT_FULL_WATTS", "35")
    wrong, undone = tracked(guest, 2, 1), tracked(guest, 2, 1, idle_watts="none")
    assert (wrong.host_watts, wrong.warning_codes) == ((8, 35), ("watts_implausible",))
    assert (wrong.interval_assumed, "8 idle, 35 at full" in "".join(result_lines(wrong))) == (
        True,
        True,
    )
    assert (undone.host_watts, undone.joules) == (None, pytest.approx(plain.joules))


def test_a_paper_says_that_a_figure_rests_on_the_hosts_own_watts(tracked):
    tracked(METAL, 16, 1, idle_watts=150, full_watts=700)
    assert "own idle and full-load power" in paper()


def paper():
    return " ".join(cli("estimate", "report", "--format", "paper").out.split())


def test_a_bad_setting_of_the_host_warns_and_leaves_the_others_in_force(tracked, monkeypatch):
    monkeypatch.setenv("WATTPRINT_IDLE_WATTS", "100")
    result = tracked(replace(METAL, logical_cpus=4, virtual=True), 4, 1, host_cpus=128)
    assert (result.host_cpus, result.warning_codes) == (128, ("defaults_used",))
    assert "WATTPRINT_IDLE_WATTS" in result.warnings[0]
    assert cli("estimate", "run", "--", "true").status == 2


def test_a_profile_of_the_package_is_extended_with_its_steps(tracked, own_profile):
    plain, wall = (tracked(context.this_machine(), 1, 1, boundary=b) for b in (None, "wall"))
    assert (plain.boundary, wall.boundary, wall.basis) == (("package",), ("system",), "prior")
    assert wall.domains["package"].joules == pytest.approx(plain.joules)
    parts_j = sum(part.energy_j for name, part in wall.domains.items() if name != "system")
    assert plain.energy_j < parts_j == pytest.approx(wall.energy_j)
    assert sum(step.energy_j for step in wall.steps) == pytest.approx(wall.energy_j)
    assert wall.interval_assumed


def test_a_hosts_watts_beat_a_shipped_profile_of_its_cpu_but_not_a_forced_one(tracked):
    xeon = Machine(
        "x", "Intel(R) Xeon(R) CPU X5650 @ 2.67GHz", sockets=2, logical_cpus=24, virtual=False
    )
    watts = {"idle_watts": 60, "full_watts": 200}
    assert tracked(xeon, 24, 1, **watts).energy_j == pytest.approx(2000)
    forced = tracked(xeon, 24, 1, profile="Xeon-X5650", **watts)
    assert (forced.basis, forced.warning_codes[0]) == ("calibrated", "input_unused")


@pytest.fixture
def metered(tmp_path, monkeypatch):
    no_neighbours(monkeypatch)
    with simulated_meter(tmp_path / "sys") as meter:
        monkeypatch.setenv("WATTPRINT_SYSFS", str(meter.root))

        def run(*flags):
            output = tmp_path / "result.json"
            outcome = cli("estimate", "run", "-o", output, *flags, "--", "sleep", "0.5")
            assert outcome.status == 0, outcome.err
            return json.loads(output.read_text()), outcome.err

        yield run


def test_a_meters_total_takes_none_of_the_priors_parts(metered):
    result, _ = metered()
    assert (list(result["domains"]), result["basis"]) == (["package"], "measured")


def test_a_meters_figure_is_extended_to_the_wall(metered):
    result, text = metered("--boundary", "wall")
    domains = result["domains"]
    assert (result["boundary"], result["basis"], result["machine_j"]) == (["system"], "prior", None)
    assert (domains["package"]["basis"], domains["rest"]["basis"]) == ("measured", "prior")
    parts_j = sum(part["energy_j"] for name, part in domains.items() if name != "system")
    assert result["energy_j"] == pytest.approx(parts_j)
    assert result["low_j"] > domains["package"]["low_j"]
    assert " measured + " in text
    assert "read from a meter at the processor and extended to the wall" in paper()


def test_watts_that_are_below_the_meters_reading_give_way_to_it(metered):
    result, _ = metered("--idle-watts", "0.1", "--full-watts", "0.2")
    package = result["domains"]["package"]
    assert result["energy_j"] > 1.09 * package["energy_j"] > 1
    assert result["static_j"] >= package["static_j"] > 0
    assert any("meter read more" in text for text in result["warnings"])
