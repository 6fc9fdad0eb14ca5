"""Every released route of the service still gives its status and its answer."""

import pytest

from tests.compatibility import routes
from tests.compatibility.comparing import assert_agrees
from tests.compatibility.corrections import corrected_keys
from tests.compatibility.recordings import each_recorded, sandbox


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with sandbox(tmp_path_factory.mktemp("service")), routes.serving() as started:
        yield started


@pytest.mark.parametrize(**each_recorded("routes"))
def test_a_request_keeps_its_answer(client, name, expected):
    assert_agrees(routes.observe(client, name), expected, corrected=corrected_keys("routes", name))
