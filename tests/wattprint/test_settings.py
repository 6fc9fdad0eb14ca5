import pytest

from tests.support.commands import cli
from wattprint.settings import carbon_options, default_profile
from wattprint_carbon.options import CarbonOptions
from wattprint_core.errors import InputError


@pytest.fixture
def project(tmp_path, monkeypatch):
    (tmp_path / "src").mkdir()
    monkeypatch.chdir(tmp_path / "src")

    def write(settings):
        (tmp_path / "pyproject.toml").write_text(f"[tool.wattprint]\n{settings}\n", "utf-8-sig")

    return write


def test_a_keyword_beats_the_environment_which_beats_the_project(project, monkeypatch):
    project('region = "FR"\npue = 1.2\nprofile = "a"\nyear = 2020')
    assert default_profile() == "a"
    monkeypatch.setenv("WATTPRINT_REGION", "DE")
    monkeypatch.setenv("WATTPRINT_PUE", "1.4")
    monkeypatch.setenv("WATTPRINT_YEAR", "")
    monkeypatch.setenv("WATTPRINT_PROFILE", "b")
    assert carbon_options(pue=1.6, region=None) == CarbonOptions(region="DE", pue=1.6, year=2020)
    assert default_profile() == "b"


def test_a_command_uses_the_project(project):
    project('region = "FR"\nmix = {coal = 30, wind = 70}')
    assert cli("estimate", "grid", "--json").json()["g_per_kwh"] == pytest.approx(253.7)
    assert cli("estimate", "grid", "DE", "--json").json()["g_per_kwh"] == 329.65


@pytest.mark.parametrize(
    ("settings", "given", "kept"),
    [
        ('intensity = 50\npue = 1.2\nregion = "SE"', {"region": "FR"}, {"pue": 1.2}),
        ('live = "neso"\nzone = "RG10"', {"intensity": 5}, {}),
        ('live = "neso"\nzone = "RG10"', {"live": "off"}, {}),
        ('live = "neso"\nzone = "RG10"', {"live": "neso"}, {"zone": "RG10"}),
        ('live = "electricitymaps"\nzone = "DE"', {"region": "FR"}, {"live": "electricitymaps"}),
        ("year = 2020", {"mix": "coal=100"}, {}),
        ("year = 2020", {"mix": "region"}, {"year": 2020}),
        ('mix = "region"', {"region": "FR"}, {"mix": "region"}),
        ('embodied = "server"\nlifespan-years = 6', {"embodied": "laptop"}, {}),
    ],
)
def test_a_choice_cancels_the_settings_that_would_overrule_it(project, settings, given, kept):
    project(settings)
    assert carbon_options(**given) == CarbonOptions(**given, **kept)


def test_paths_are_relative_to_the_project(project, tmp_path):
    project('profile = "ours.toml"\nseries = "data/grid.csv"')
    assert default_profile() == str(tmp_path / "ours.toml")
    assert carbon_options().series == str(tmp_path / "data/grid.csv")


def test_a_nearer_project_without_settings_is_passed_over(project, tmp_path):
    project('region = "FR"')
    (tmp_path / "src/pyproject.toml").write_text('[project]\ndependencies = ["wattprint"]')
    assert carbon_options().region == "FR"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ('regoin = "FR"', "no setting 'regoin'"),
        ('neso_url = "http://127.0.0.1"', "no setting"),
        ("region = FR", "not valid TOML"),
        ("profile = 5", "should be text"),
    ],
)
def test_bad_settings_name_their_file(project, settings, message):
    project(settings)
    with pytest.raises(InputError, match=f"pyproject.toml.*{message}"):
        carbon_options()


def test_an_option_that_describes_one_job_is_never_a_setting(project, monkeypatch):
    monkeypatch.setenv("WATTPRINT_UNIT_COUNT", "5")
    assert carbon_options() == CarbonOptions()
    project('start = "2026-01-01"')
    with pytest.raises(InputError, match="'start'"):
        carbon_options()


def test_an_unknown_keyword():
    with pytest.raises(TypeError, match="'country'"):
        carbon_options(country="DE")
