"""The checks themselves refuse what breaks a program, and accept what only adds."""

import subprocess
import sys

import pytest

from tests.compatibility import api, flags
from tests.compatibility.comparing import catalogue, differences, shape
from tests.compatibility.corrections import CORRECTIONS
from tests.compatibility.recordings import recorded
from tests.support import needs

RESULT = {"energy_j": 2.0, "runs": 1, "basis": "prior", "warnings": ["Old words."]}


@pytest.fixture(autouse=True)
def _words_are_free(monkeypatch):
    monkeypatch.delenv("COMPARE_WORDS", raising=False)


@pytest.mark.parametrize(
    "change",
    [{"energy_j": 2.00001}, {"energy_j": None}, {"runs": True}, {"basis": "x"}, {"warnings": []}],
)
def test_a_changed_value_is_refused(change):
    assert differences(RESULT | change, RESULT)


def test_a_key_may_come_but_not_go():
    assert not differences(RESULT | {"new": 1}, RESULT)
    assert differences(RESULT, RESULT | {"old": None})


def test_a_correction_frees_only_its_keys_and_must_still_differ():
    old, new = {"rows": [RESULT], "runs": 1}, {"rows": [RESULT | {"runs": 2}], "runs": 1}
    for key in ("rows", "rows.0.runs", "rows.*.runs"):
        assert not differences(new, old, corrected=[key])
        assert differences(new | {"runs": 2}, old, corrected=[key]) == ["runs is 2, and was 1"]
        assert "agrees with its recording" in differences(old, old, corrected=[key])[0]


def test_every_correction_names_a_recorded_case_and_a_reason():
    for correction in CORRECTIONS:
        assert correction.case in [name for _, name, _ in recorded(correction.recording)]
        assert correction.keys
        assert correction.reason


def test_words_are_compared_only_on_request(monkeypatch):
    reworded = RESULT | {"warnings": ["New words."]}
    assert not differences(reworded, RESULT)
    monkeypatch.setenv("COMPARE_WORDS", "1")
    assert differences(reworded, RESULT)


def test_a_shape_holds_keys_and_types():
    assert not differences(RESULT | {"energy_j": 5, "warnings": []}, shape(RESULT))
    assert differences(RESULT | {"energy_j": "5"}, shape(RESULT))
    assert differences([], shape([RESULT]))


def test_a_catalogue_may_only_grow():
    old, new = {"name": "old"}, {"name": "new"}
    assert not differences([new, old], catalogue([old]))
    assert differences([new], catalogue([old]))


def test_a_flag_may_come_but_not_go_or_change():
    now = flags.observe("estimate compare")

    def with_option(name, description):
        return now | {"options": now["options"] | {name: description}}

    assert not flags.broken(with_option("--new", "value"), now)
    assert flags.broken(with_option("--new", "value, required"), now)
    assert flags.broken(now, with_option("--old", "value"))
    assert flags.broken(with_option("--runs", "value, default 11"), now)
    assert flags.broken(now | {"arguments": []}, now)


def test_a_parameter_may_come_but_not_go_or_move():
    def taking(**parameters):
        return {"attributes": [], "fields": [], "calls": {"f": parameters}}

    first, second = ({"default": "None", "position": position} for position in (0, 1))
    assert not api.broken(taking(a=first, b=second), taking(a=first))
    assert api.broken(taking(b=first, a=second), taking(a=first))
    assert api.broken(taking(), taking(a=first))
    assert api.broken(taking(a={"default": "required"}), taking())


def test_a_release_is_not_recorded_twice():
    command = [sys.executable, "-m", "tests.compatibility.record", "1.0"]
    done = subprocess.run(command, cwd=needs.ROOT, capture_output=True, text=True)
    assert done.returncode == 2
    assert "recorded already" in done.stderr
