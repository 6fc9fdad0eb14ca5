"""What this machine can measure, found without changing anything."""

import sys
from dataclasses import dataclass
from importlib.util import find_spec

from wattprint_collector.meters import NVML
from wattprint_collector.ops.libraries import INSTALL_FOR_GPU, library_versions
from wattprint_core.machine import Machine
from wattprint_sensors import conditions
from wattprint_sensors.availability import Finding
from wattprint_sensors.counters.backends import available_events, probe_counters
from wattprint_sensors.identity import this_machine
from wattprint_sensors.meters.backends import probe_meters


@dataclass(frozen=True)
class Diagnosis:
    can_calibrate: bool
    verdict: str
    machine: Machine
    meters: tuple[Finding, ...]
    counters: tuple[Finding, ...]
    others: tuple[Finding, ...]
    events: tuple[str, ...]
    """Those that perf offers."""


def diagnose() -> Diagnosis:
    meters, counters = tuple(probe_meters()), tuple(probe_counters())
    usable = {each.sensor for each in meters if each.available and sys.platform == "linux"}
    if usable == {NVML}:
        verdict = (
            "Only this machine's GPU can be calibrated: with `collector calibrate --ops`, "
            "or with --meter nvml and your own --workload. For the processor, apply a fix below."
        )
    elif not usable:
        verdict = (
            "This machine cannot be calibrated as it is: no energy meter can be read. "
            "Apply a fix below, join an external meter with `collector calibrate --meter-log`, "
            "or calibrate a bare-metal machine with the same CPU and use its profile here."
        )
    elif any(finding.available for finding in counters):
        verdict = "This machine can be calibrated, with hardware counters."
    else:
        verdict = "This machine can be calibrated for the time model, which needs no counters."
    if NVML in usable and len(usable) > 1:
        verdict += " So can its GPU, with --ops or --meter auto+nvml."
    others = (*_others(), _onnx_runtime(NVML in usable))
    return Diagnosis(
        bool(usable), verdict, this_machine(), meters, counters, others, available_events()
    )


def _onnx_runtime(has_gpu: bool) -> Finding:
    if not (find_spec("onnx") and find_spec("onnxruntime")):
        fix = 'In a clone of wattprint: pip install ".[graphs]"'
        return Finding("onnxruntime", False, "Not installed, so --ops cannot run.", fix)
    if "onnxruntime-gpu" in library_versions():
        return Finding("onnxruntime", True, "Installed with CUDA, for --ops.")
    detail = "Installed, for --ops on the CPU only."
    return Finding("onnxruntime", True, detail, INSTALL_FOR_GPU if has_gpu else None)


def _others() -> tuple[Finding, ...]:
    def reading(sensor: str, detail: str | None) -> Finding:
        return Finding(sensor, bool(detail), detail or "Not reported, so runs will not record it.")

    def library(name: str, module: str, fix: str) -> Finding:
        if find_spec(module):
            return Finding(name, True, "Installed.")
        return Finding(name, False, "Not installed, so its workloads cannot run.", fix)

    frequency_hz, temperature_c = conditions.frequency_hz(), conditions.temperature_c()
    return (
        Finding("CPU time", True, "Needs no permission."),
        reading("frequency", f"{frequency_hz / 1e9:.2f} GHz now." if frequency_hz else None),
        reading("governor", conditions.governor()),
        reading("temperature", f"{temperature_c:.0f} C now." if temperature_c else None),
        library("sklearn", "sklearn", 'In a clone of wattprint: pip install ".[collector]"'),
        library("torch", "torch", "pip install torch  # optional"),
    )
