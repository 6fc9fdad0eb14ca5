import os

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
os.environ["ORT_DISABLE_TELEMETRY"] = "1"


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Every test gets its own keys, profiles and logs, and none of the developer's settings."""
    for name in [name for name in os.environ if name.startswith("WATTPRINT_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("WATTPRINT_HOME", str(tmp_path / "home"))
    return tmp_path / "home"
