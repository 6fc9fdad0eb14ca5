"""Adding the host to the energy of a language model's GPUs, as for any described job."""

from dataclasses import replace

from wattprint.described.description import described_hardware
from wattprint.described.energy import job_energy
from wattprint.described.hosts import job_host
from wattprint.llm.hardware import LlmHardware
from wattprint_core.estimate import Estimate, total
from wattprint_models.catalogue.gpus import Gpu
from wattprint_models.llm.predict import Prediction

BUSY_CPUS_A_GPU = 2
"""One thread launches a GPU's kernels and spins while it waits, and another prepares the text."""


def with_host(prediction: Prediction, hardware: LlmHardware) -> Estimate:
    """Return the total. A profile of a processor already covers what it can of the machine."""
    notices, name = prediction.notices, prediction.profile.name
    if not (boards := prediction.domains.get("gpu")):
        inputs = {"wall_s": prediction.wall_s}
        return total(prediction.domains, inputs=inputs, profile=name, notices=notices)
    gpu = hardware.device.gpu or Gpu(hardware.device.name, prediction.rated_w, None, 0, None)
    instance, machines = hardware.instance, hardware.machines
    job = described_hardware(prediction.wall_s, instance, gpu, hardware.gpus / machines, machines)
    cpus = job_host(job).cpus * (job.gpus / instance.gpus if instance else 1)
    busy = min(BUSY_CPUS_A_GPU * job.gpus * prediction.busy / cpus, 1.0)
    job = replace(job, cpus=cpus if instance else None, cpu_util=busy)
    found = job_energy(job, boards.scaled(1 / job.count), prediction.time_factor).estimate
    domains = {**found.domains, "host": found.domains["host"].with_fields({"model": None})}
    notices += found.notices
    return total(domains, inputs=found.inputs, share=found.share, profile=name, notices=notices)
