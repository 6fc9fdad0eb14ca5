"""Every released flag and argument is still there, and is read as it was."""

import pytest

from tests.compatibility import flags
from tests.compatibility.recordings import each_recorded


@pytest.mark.parametrize(**each_recorded("flags"))
def test_a_command_keeps_its_flags(name, expected):
    assert flags.broken(flags.observe(name), expected) == []
