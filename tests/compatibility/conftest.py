import pytest

from tests.compatibility.recordings import sandbox


@pytest.fixture
def folder(home, tmp_path):
    """The working folder, which holds copies of the released files."""
    with sandbox(tmp_path) as made:
        yield made
