"""The Python API, which estimates or tracks a program's energy and carbon.

The names in `__all__` are the public interface. Each is imported on first use, so that
`import wattprint` costs a training script nothing.

PYTEST_DONT_REWRITE keeps pytest, which loads our plugin, from warning if this is imported first.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from wattprint.described.job import estimate_job
    from wattprint.export.model_card import write_model_card
    from wattprint.from_counters import estimate
    from wattprint.llm.api import estimate_llm
    from wattprint.sweeps.api import sweep
    from wattprint.tracking.sinks.plugin import Sink
    from wattprint.tracking.tracker import track
    from wattprint_core.errors import WattprintError
    from wattprint_core.estimate import Estimate

__all__ = [
    "Estimate",
    "Sink",
    "WattprintError",
    "estimate",
    "estimate_job",
    "estimate_llm",
    "sweep",
    "track",
    "write_model_card",
]

_MODULES = {
    "Estimate": "wattprint_core.estimate",
    "Sink": "wattprint.tracking.sinks.plugin",
    "WattprintError": "wattprint_core.errors",
    "estimate": "wattprint.from_counters",
    "estimate_job": "wattprint.described.job",
    "estimate_llm": "wattprint.llm.api",
    "sweep": "wattprint.sweeps.api",
    "track": "wattprint.tracking.tracker",
    "write_model_card": "wattprint.export.model_card",
    "load_ipython_extension": "wattprint.integrations.ipython",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'wattprint' has no attribute {name!r}")
    globals()[name] = getattr(importlib.import_module(_MODULES[name]), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
