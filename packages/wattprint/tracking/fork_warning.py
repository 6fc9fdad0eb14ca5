"""Keeping Python 3.12 and later from warning of a fork because of wattprint's threads.

The warning says that another thread may hold a lock that the child needs. The child uses none of
ours. A job with threads of its own is still warned.
"""

import os
import re
import threading
import warnings
from contextlib import suppress
from typing import Any, cast

from wattprint_core.threads import background_thread_ids

_MESSAGE = re.compile(r"This process \(pid=\d+\) is multi-threaded, use of fork")
_FILTER = ("ignore", _MESSAGE, DeprecationWarning, None, 0)


def install() -> None:
    """Some versions warn before they call the parent's hook, so both hooks decide."""
    os.register_at_fork(before=_before, after_in_parent=_in_parent, after_in_child=_remove)


def _before() -> None:
    _remove()
    if background_thread_ids() and threading.active_count() == 1:
        # `filterwarnings` would also make Python repeat the warnings that it shows only once.
        cast(list[Any], warnings.filters).insert(0, _FILTER)


def _in_parent() -> None:
    """Count the threads that C libraries started too. Some of those stop during a fork."""
    with suppress(OSError):
        if len(os.listdir("/proc/self/task")) > 1 + len(background_thread_ids()):  # noqa: PTH208
            _remove()


def _remove() -> None:
    with suppress(ValueError):
        cast(list[Any], warnings.filters).remove(_FILTER)
