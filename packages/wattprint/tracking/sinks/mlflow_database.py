"""Preparing MLflow's SQLite store while the job, or another job, may be doing the same.

MLflow creates a missing database in place, in many migrations and with no lock. If two processes
do that at once, one raises and the database is left unusable.
"""

import os
import sqlite3
import tempfile
import time
from contextlib import closing, suppress
from pathlib import Path

_ABANDONED_S = 10.0
"""Nobody is creating a database that has not changed for this long."""
_LONGEST_WAIT_S = 120.0


def prepare_database(uri: str) -> None:
    """Create a missing SQLite store in one step, or wait for whoever is creating it."""
    if not uri.startswith("sqlite"):
        return
    from mlflow.store.db.utils import _get_latest_schema_revision
    from sqlalchemy import make_url

    if not (name := make_url(uri).database) or name.startswith((":memory:", "file:")):
        return
    if not (path := Path(name)).exists():
        _create(path)
    latest, deadline_s = _get_latest_schema_revision(), time.monotonic() + _LONGEST_WAIT_S
    while path.exists() and time.monotonic() < deadline_s and _revision(path) != latest:
        if time.time() - path.stat().st_mtime > _ABANDONED_S:
            return
        time.sleep(0.2)


def _create(path: Path) -> None:
    from mlflow import MlflowClient

    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{os.urandom(6).hex()}.partial")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        MlflowClient(f"sqlite:///{folder}/new.db").search_experiments()
        try:
            with closing(sqlite3.connect(f"{folder}/new.db")) as new:
                new.execute("VACUUM INTO ?", [str(partial)])
            with suppress(
                OSError
            ):  # unlike a rename, this leaves alone one that was made meanwhile
                os.link(partial, path)
        finally:
            partial.unlink(missing_ok=True)


def _revision(path: Path) -> str | None:
    with suppress(sqlite3.Error), closing(sqlite3.connect(path)) as database:
        for (revision,) in database.execute("SELECT version_num FROM alembic_version"):
            return str(revision)
    return None
