"""Takes python-papi's place in the emulated machine, for which it has no wheel.

Each call goes straight to Debian's build of the PAPI library, as python-papi's go to its own.
"""

import ctypes
from pathlib import Path
from types import SimpleNamespace

_papi = SimpleNamespace(__file__=str(min(Path("/usr/lib").glob("*/libpapi.so.*.*.*"))))
_library = ctypes.CDLL(_papi.__file__)


class PapiError(Exception):
    pass


def _call(name, *arguments):
    status = getattr(_library, f"PAPI_{name}")(*arguments)
    return _papi_error(lambda: (status, status))()


def _papi_error(function):
    def checked():
        status, result = function()
        if status < 0:
            raise PapiError(status)
        return result

    return checked


class _Low:
    def __getattr__(self, name):
        return lambda *arguments: _call(name, *arguments)

    def library_init(self):
        major, minor = Path(_papi.__file__).name.split(".")[2:4]
        _call("library_init", int(major) << 24 | int(minor) << 16)

    def get_component_info(self, component):
        return SimpleNamespace(disabled=0)

    def create_eventset(self):
        event_set = ctypes.c_int(-1)
        _call("create_eventset", ctypes.byref(event_set))
        return event_set.value

    def destroy_eventset(self, event_set):
        _call("destroy_eventset", ctypes.byref(ctypes.c_int(event_set)))

    def add_named_event(self, event_set, name):
        _call("add_named_event", event_set, name.encode())

    def read(self, event_set, call="read"):
        values = (ctypes.c_longlong * _call("num_events", event_set))()
        _call(call, event_set, values)
        return list(values)

    def stop(self, event_set):
        return self.read(event_set, "stop")


papi_low = _Low()
exceptions = SimpleNamespace(PapiError=PapiError, papi_error=_papi_error)
events = SimpleNamespace(PAPI_TOT_INS=0, PAPI_TOT_CYC=0, PAPI_L1_DCM=0, PAPI_PRESET_MASK=0)
