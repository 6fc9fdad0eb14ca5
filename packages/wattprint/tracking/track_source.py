"""Tracking any usage source for the length of a block."""

from collections.abc import Iterator
from contextlib import contextmanager

from wattprint.tracking.context import open_context
from wattprint.tracking.options import WindowOptions
from wattprint.tracking.sampler import SAMPLER
from wattprint.tracking.window import Window
from wattprint_sensors.usage.source import UsageSource


@contextmanager
def track_source(source: UsageSource | None, options: WindowOptions) -> Iterator[Window]:
    """Open a window whose `final` is its result after the block. Unlike `track()`, this raises.

    None stands for this process, on the sensors that its windows share.
    """
    private = (
        open_context(source, options.profile, options.host, has_gpus=options.has_gpus)
        if source
        else None
    )

    def open_window() -> Window:
        context = private or SAMPLER.process_context(options)
        return SAMPLER.add(Window(context, options))

    try:
        window, status = SAMPLER.guarded(open_window), "failed"
        try:
            yield window
            status = "completed"
        finally:
            SAMPLER.stop(window, status, wait=True)
    finally:
        if private:
            private.probe.close()
