import wattprint
from tests.support.commands import cli


def test_the_figure_leads_with_its_scope_credit_and_mix():
    out = cli("estimate", "grid", "germany").out
    assert out.startswith("330 g/kWh   Germany 2025\nlife-cycle; annual average")
    assert "Ember, Yearly Electricity Data" in out
    assert ["sum", "312.1"] in [line.split() for line in out.splitlines()]
    assert max(map(len, out.splitlines())) <= 80


def test_a_mix_is_shown_by_source():
    out = cli("estimate", "grid", "--mix", "coal=30,wind=70").out
    rows = [line.split() for line in out.splitlines()]
    assert ["coal", "30%", "820", "246.0"] in rows
    assert ["wind", "70%", "11", "7.7"] in rows


def test_a_cloud_region_shows_its_pue():
    out = cli("estimate", "grid", "us-east-1").out
    assert "\ndirect; " in out
    assert "PUE 1.15, published by AWS for this region: 311 g/kWh with overhead" in out


def test_json_is_a_results_intensity(own_profile):
    result = wattprint.estimate(profile=own_profile, wall_s=1, cpu_s=1, region="DE", year=2022)
    shown = cli("estimate", "grid", "DE", "--year", 2022, "--json").json()
    assert shown == result.to_dict()["intensity"]
    assert (shown["g_per_kwh"], shown["year"]) == (419.74, 2022)


def test_the_list_can_be_narrowed():
    listed = cli("estimate", "grid", "frankfurt", "--list", "--json").json()
    regions = [row["region"] for row in listed]
    assert regions == ["aws:eu-central-1", "azure:germanywestcentral", "gcp:europe-west3"]
    assert "1.35" in cli("estimate", "grid", "frankfurt", "--list").out


def test_bad_input_exits_2_with_no_figure():
    for arguments in (["Georgia"], ["DE", "--region", "FR"], ["atlantis", "--list"]):
        outcome = cli("estimate", "grid", *arguments)
        assert (outcome.status, outcome.out) == (2, "")
