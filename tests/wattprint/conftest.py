import pytest

from tests.support.profiles import model, write_profile
from wattprint_sensors.identity import this_machine


@pytest.fixture(autouse=True)
def no_real_meter(tmp_path, monkeypatch):
    """The same sources on a developer's metered laptop as on a virtual machine."""
    monkeypatch.setenv("WATTPRINT_SYSFS", str(tmp_path / "no-sysfs"))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")


@pytest.fixture
def own_profile(home):
    """Installed for this very machine: 20 W idle and 12 W a busy CPU, as the simulated meter."""
    models = {"time": model({"wall_s": 20, "cpu_s": 12})}
    return write_profile(home / "profiles/mine.toml", models, machine=this_machine())
