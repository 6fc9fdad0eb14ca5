"""Importing what a table names by text, so that it is loaded only when it is needed."""

from importlib import import_module
from typing import Any


def import_named(entry: str) -> Any:
    """Return the class or function that `entry` names, in the form `package.module:Name`.

    `pkgutil.resolve_name` does the same, but importing it would slow a tracker's first start.
    """
    module, _, name = entry.partition(":")
    return getattr(import_module(module), name)
