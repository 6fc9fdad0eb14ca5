"""The signatures and attributes of the Python interface, found from its public names alone."""

import dataclasses
import inspect
import time

import wattprint

CARBON = {"region": "DE", "year": 2022, "mix": "region", "pue": 1.2, "embodied": "server"}


def score(depth, repeat):
    """This is the job of a sweep."""
    return 0.9 + depth / 100 + repeat / 1000


def samples():
    """One of each object that the interface hands out, made in the current sandbox."""
    estimate = wattprint.estimate("timed.toml", wall_s=60, cpu_s=100, **CARBON)
    with wattprint.track("fit", profile="timed.toml", job="j", log=False, **CARBON) as tracker:
        for _ in range(4):
            with tracker.step("epoch") as step:
                time.sleep(0.01)
        forecast = tracker.forecast(10)
    tracked = tracker.result
    answer = wattprint.sweep(
        score, {"depth": [1, 2]}, metric="score", repeats=2, profile="timed.toml", log=False
    )
    return {
        "estimate": estimate,
        "domain": estimate.domains["package"],
        "intensity": estimate.intensity,
        "part of a mix": estimate.intensity.mix["coal"],
        "footprint": estimate.footprint,
        "tracker": tracker,
        "running step": step,
        "forecast": forecast,
        "tracked result": tracked,
        "tracked domain": tracked.domains["package"],
        "step": tracked.steps[0],
        "machine": tracked.machine,
        "job": tracked.job,
        "host use": tracked.host_use,
        "mark": tracked.host_use.marks[0],
        "answer": answer,
        "goal": answer.goal,
        "configuration": answer.recommendation,
        "saving": answer.saving,
        "difference": answer.saving.energy_j,
        "level": answer.effects["depth"][0],
        "spent": answer.spent,
        "trial": answer.trials[0],
    }


def observe_all(objects):
    """The description of the package, and of each of the objects."""
    functions = {
        name: _parameters(getattr(wattprint, name)) for name in ("estimate", "track", "sweep")
    }
    package = {"attributes": sorted(wattprint.__all__), "fields": [], "calls": functions}
    return {"wattprint": package} | {name: _describe(each) for name, each in objects.items()}


def _describe(value):
    names = [name for name in dir(value) if not name.startswith("_")]
    protocols = ("__enter__", "__exit__", "__aenter__", "__aexit__", "__call__")
    names += [name for name in protocols if hasattr(value, name)]
    calls = {
        name: _parameters(getattr(value, name))
        for name in names
        if not name.startswith("_") and inspect.ismethod(getattr(value, name))
    }
    if type(value) is wattprint.Estimate:
        calls["Estimate"] = _parameters(wattprint.Estimate)
    fields = dataclasses.fields(value) if dataclasses.is_dataclass(value) else ()
    return {"attributes": names, "fields": [field.name for field in fields], "calls": calls}


def _parameters(function):
    """Each parameter is described by its position, if it has one, and by its default."""
    described = {}
    for position, each in enumerate(inspect.signature(function).parameters.values()):
        if each.kind in (each.VAR_KEYWORD, each.VAR_POSITIONAL):
            continue
        default = "required" if each.default is each.empty else repr(each.default)
        described[each.name] = {"default": default, "keyword": each.kind != each.POSITIONAL_ONLY}
        if each.kind != each.KEYWORD_ONLY:
            described[each.name]["position"] = position
    return described


def broken(found, expected):
    """The changes that would stop a released program from working."""
    lines = [
        f"{name} is no longer among the {kind}"
        for kind in ("attributes", "fields")
        for name in expected[kind]
        if name not in found[kind]
    ]
    for call, parameters in expected["calls"].items():
        now = found["calls"].get(call, {})
        lines += [
            f"{call}({name}) is {now.get(name, 'gone')}, and was {was}"
            for name, was in parameters.items()
            if not was.items() <= now.get(name, {}).items()
        ]
        lines += [
            f"{call}({name}) is new and required"
            for name in now.keys() - parameters.keys()
            if now[name]["default"] == "required"
        ]
    return lines
