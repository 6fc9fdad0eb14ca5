"""The job id under Ray 2.30, whose runtime context has no `get_session_name`."""

import sys
from types import SimpleNamespace

from wattprint.tracking.launchers import find_job


def test_an_older_ray_names_a_job_as_a_newer_one_does(monkeypatch):
    def job(**context):
        context = SimpleNamespace(get_job_id=lambda: "01000000", **context)
        ray = SimpleNamespace(is_initialized=lambda: True, get_runtime_context=lambda: context)
        monkeypatch.setitem(sys.modules, "ray", ray)
        return find_job(environment={}).id

    older = job(worker=SimpleNamespace(node=SimpleNamespace(session_name="monday")))
    assert older == job(get_session_name=lambda: "monday") != job(get_session_name=lambda: "friday")
