"""A whole job's carbon is never given as that of one token."""

import pytest

import wattprint
from tests.support.commands import cli
from tests.support.service import as_command
from wattprint_core.errors import InputError

JOB = {"profile": "obelix96", "wall_s": 60, "cpu_s": 100}
FLAGS = ("--profile", "obelix96", "--seconds", "60", "--cpu-seconds", "100")


def assert_carbon_but_none_per_unit(result):
    assert result["co2e_g"] > 0
    assert result["footprint"].get("per_unit_g") is None
    assert "unit_count_missing" in result["warning_codes"]


@pytest.mark.parametrize("command", [FLAGS, ("run", "--", "true")])
def test_a_command_refuses_a_unit_with_no_count(command):
    first = 0 if command is FLAGS else 1
    outcome = cli("estimate", *command[:first], "--functional-unit", "token", *command[first:])
    assert outcome.status == 2
    assert "--unit-count" in outcome.err


def test_the_function_refuses_it_too():
    with pytest.raises(InputError, match="unit_count="):
        wattprint.estimate(**JOB, functional_unit="token")


def test_tracking_warns_and_keeps_the_carbon():
    with wattprint.track(log=False, functional_unit="token") as run:
        pass
    assert_carbon_but_none_per_unit(run.result.to_dict())


def test_a_setting_warns_until_a_job_brings_its_count(monkeypatch):
    monkeypatch.setenv("WATTPRINT_FUNCTIONAL_UNIT", "token")
    assert_carbon_but_none_per_unit(cli("estimate", *FLAGS, "--json").json())
    result = wattprint.estimate(**JOB, unit_count=50)
    assert result.footprint.per_unit_g == result.co2e_g / 50


@pytest.mark.parametrize("unit", ["run", "Job", "training run"])
def test_the_job_itself_needs_no_count(unit):
    result = wattprint.estimate(**JOB, functional_unit=unit)
    assert result.footprint.per_unit_g == result.co2e_g


def test_a_servers_unit_is_a_default_for_which_requests_bring_counts():
    with as_command("--functional-unit", "token") as client:
        assert_carbon_but_none_per_unit(client.estimate(JOB).json())
        counted = client.estimate(JOB | {"unit_count": 50}).json()
        assert counted["footprint"]["per_unit_g"] == counted["co2e_g"] / 50
        assert client.estimate(JOB | {"functional_unit": "image"}).status_code == 422
