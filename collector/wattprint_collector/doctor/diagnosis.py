"""Finding out what this machine can measure, without changing anything."""

import sys
from dataclasses import dataclass
from importlib.util import find_spec

from wattprint_collector.libraries import INSTALL_FOR_GPU, library_versions
from wattprint_core.machine import Machine
from wattprint_core.option_names import option
from wattprint_sensors import conditions
from wattprint_sensors.availability import Availability
from wattprint_sensors.counters.backends import available_events, probe_counters
from wattprint_sensors.identity import this_machine
from wattprint_sensors.meters.backends import is_gpu_meter, probe_meters


@dataclass(frozen=True)
class DoctorReport:
    """Whether this machine can be calibrated, and the state of each sensor and library."""

    can_calibrate: bool
    verdict: str
    machine: Machine
    meters: tuple[Availability, ...]
    counters: tuple[Availability, ...]
    others: tuple[Availability, ...]
    events: tuple[str, ...]
    """The hardware events that perf offers."""


def diagnose() -> DoctorReport:
    meters, counters = tuple(probe_meters()), tuple(probe_counters())
    usable = [meter.sensor for meter in meters if meter.available and sys.platform == "linux"]
    gpus, ops, llm = list(filter(is_gpu_meter, usable)), option("ops", True), option("llm", True)
    if gpus and gpus == usable:
        verdict = (
            "Only this machine's GPU can be calibrated: with `collector calibrate --ops`, "
            f"with {llm}, or with {option('meter', gpus[0])} and your own {option('workload')}. "
            "For the processor, apply a fix below."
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
    if gpus and gpus != usable:
        verdict += f" So can its GPU, with {ops}, {llm} or {option('meter', f'auto+{gpus[0]}')}."
    others = (*_conditions_and_libraries(), _onnx_runtime(bool(gpus), ops))
    return DoctorReport(
        bool(usable), verdict, this_machine(), meters, counters, others, available_events()
    )


def _onnx_runtime(has_gpu: bool, ops: str) -> Availability:
    if not (find_spec("onnx") and find_spec("onnxruntime")):
        fix = 'In a clone of wattprint: pip install ".[graphs]"'
        return Availability("onnxruntime", False, f"Not installed, so {ops} cannot run.", fix)
    if "onnxruntime-gpu" in library_versions("ops"):
        return Availability("onnxruntime", True, f"Installed with CUDA, for {ops}.")
    detail = f"Installed, for {ops} on the CPU only."
    return Availability("onnxruntime", True, detail, INSTALL_FOR_GPU if has_gpu else None)


def _conditions_and_libraries() -> tuple[Availability, ...]:
    def reading(sensor: str, detail: str | None) -> Availability:
        absent = "Not reported, so runs will not record it."
        return Availability(sensor, bool(detail), detail or absent)

    def library(name: str, fix: str) -> Availability:
        if find_spec(name):
            return Availability(name, True, "Installed.")
        return Availability(name, False, "Not installed, so its workloads cannot run.", fix)

    frequency_hz, temperature_c = conditions.frequency_hz(), conditions.temperature_c()
    return (
        Availability("CPU time", True, "Needs no permission."),
        reading("frequency", f"{frequency_hz / 1e9:.2f} GHz now." if frequency_hz else None),
        reading("governor", conditions.governor()),
        reading("temperature", f"{temperature_c:.0f} C now." if temperature_c else None),
        library("sklearn", 'In a clone of wattprint: pip install ".[collector]"'),
        library("torch", "pip install torch  # optional"),
    )
