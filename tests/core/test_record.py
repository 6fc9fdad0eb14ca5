"""A record behaves as the frozen dataclass that it stands in for."""

import dataclasses
import inspect
import pickle
import subprocess
import sys
from dataclasses import FrozenInstanceError, dataclass
from types import SimpleNamespace

import pytest

from wattprint_core import record
from wattprint_core.energy import Energy


def classes(decorator=record.record, module=record):
    @decorator
    class Base:
        size: float
        unit: str = "J"
        parts: dict = module.field(default_factory=dict, repr=False, compare=False)

        def __post_init__(self):
            if self.size < 0:
                raise ValueError("negative")

    @decorator
    class Derived(Base):
        _: module.KW_ONLY
        label: str
        note: str = ""

    return SimpleNamespace(Base=Base, Derived=Derived, replace=module.replace)


def behaviour(made):
    value = made.Derived(1, label="a")
    parameters = inspect.signature(made.Derived).parameters.values()
    return (
        repr(value),
        vars(value),
        vars(made.replace(value, note="b")),
        [(f.name, f.type, f.default, f.kw_only) for f in dataclasses.fields(value)],
        dataclasses.asdict(dataclasses.replace(value, unit="W")),
        [(parameter.name, parameter.kind) for parameter in parameters],
        value == made.Derived(1, "J", {"ignored": 1}, label="a"),
        value == made.Derived(2, label="a"),
        made.Base(1) == value,
        hash(value) == hash(made.Derived(1, label="a")),
        value.parts is made.Base(1).parts,
        made.Base.__match_args__,
    )


def test_a_record_does_what_a_frozen_dataclass_does():
    assert behaviour(classes()) == behaviour(classes(dataclass(frozen=True), dataclasses))


def test_a_record_is_frozen_and_checked():
    made = classes()
    with pytest.raises(FrozenInstanceError):
        made.Base(1).size = 2
    with pytest.raises(FrozenInstanceError):
        del made.Derived(1, label="a").label
    with pytest.raises(ValueError, match="negative"):
        made.Derived(-1, label="a")
    with pytest.raises(TypeError, match="label"):
        made.Derived(1)


def test_a_record_can_be_pickled_and_extended_by_a_frozen_dataclass():
    @dataclass(frozen=True)
    class Named(Energy):
        name: str

    assert Named(2, 1, 4, "a") * 2 == pickle.loads(pickle.dumps(Energy(4, 2, 8)))


def test_tracking_does_not_import_dataclasses(tmp_path, monkeypatch):
    monkeypatch.setenv("WATTPRINT_SYSFS", str(tmp_path))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    code = "import sys, wattprint; assert wattprint.track(region='DE').start().stop().co2e_g"
    code += "; assert 'dataclasses' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
