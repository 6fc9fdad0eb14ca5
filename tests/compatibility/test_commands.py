"""Every released command line still gives its exit status and its result."""

import pytest

from tests.compatibility import commands, flags
from tests.compatibility.comparing import assert_agrees
from tests.compatibility.corrections import corrected_keys
from tests.compatibility.recordings import each_recorded, recorded


@pytest.mark.parametrize(**each_recorded("commands"))
def test_a_command_line_keeps_its_result(folder, name, expected):
    tolerance, corrected = commands.CASES[name].tolerance, corrected_keys("commands", name)
    assert_agrees(commands.observe(name), expected, tolerance, corrected)


def test_every_released_command_with_json_has_a_case():
    lines = [case.line for case in commands.CASES.values()]
    for _, name, released in recorded("flags"):
        if "--json" in released["options"] and name not in flags.PROGRAMS:
            assert any(f"{line} ".startswith(f"{name} ") for line in lines), name
