"""Fit a K-NN model to samples: each GPU's mean power, the points, and the best settings."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean

import numpy as np

from wattprint_core.errors import InputError
from wattprint_modeller.methods.knn.samples import KernelSample
from wattprint_modeller.methods.knn.search import Points, search
from wattprint_modeller.validate.held_out import rounded
from wattprint_models.ptx.features import MEMORY_CLOCK, coordinate
from wattprint_models.ptx.knn import ClockLevel, GpuDevice, KnnModel

MAX_POINTS = 1500
Specifications = Mapping[str, Mapping[str, float]]


def fit(samples: Sequence[KernelSample], specifications: Specifications) -> KnnModel:
    devices = _devices(samples, specifications)
    pools = _pools(samples)
    described = [
        {**first.kernel, MEMORY_CLOCK: first.clocks_mhz[0], **specifications[first.device]}
        for first, *_ in pools
    ]
    ranges = {
        name: (rounded(min(values), 4), rounded(max(values), 4))
        for name in described[0]
        if len(values := [point[name] for point in described if name in point]) == len(pools)
    }
    levels_w = {
        (name, (level.mem_clock_mhz, level.core_clock_mhz)): level.by_workload_w
        for name, device in devices.items()
        for level in device.levels
    }
    sum_w = np.array([sum(sample.power_w for sample in pool) for pool in pools])
    sum_level_w = [sum(levels_w[s.device, s.clocks_mhz] for s in pool) for pool in pools]
    workloads = np.unique([pool[0].workload for pool in pools], return_inverse=True)[1]
    points = Points(
        coordinates={
            name: np.array([coordinate(name, point[name], seen) for point in described])
            for name, seen in ranges.items()
            if seen[0] < seen[1]
        },
        log_ratios=np.round(np.log(sum_w / sum_level_w), 3),
        sum_w=sum_w,
        weights=np.array([rounded(1 / n, 3) for n in np.bincount(workloads)[workloads]]),
        workloads=workloads,
    )
    members = tuple(search(points))
    features = tuple(dict.fromkeys(name for member in members for name in member.features))
    columns = [*(points.coordinates[n] for n in features), points.log_ratios, points.weights]
    rows = sorted(map(tuple, (np.column_stack(columns) + 0.0).tolist()))
    return KnnModel(members, features, ranges, devices, tuple(rows))


def _pools(samples: Sequence[KernelSample]) -> list[list[KernelSample]]:
    pools = defaultdict(list)
    for sample in samples:
        key = sample.workload, sample.device, sample.clocks_mhz[0], tuple(sample.kernel.items())
        pools[key].append(sample)
    if len(pools) > MAX_POINTS:
        raise InputError(
            f"The runs hold {len(pools):,} combinations of kernel, device and memory clock, and "
            f"the limit is {MAX_POINTS:,}. Leave out near-identical kernels."
        )
    return [pools[key] for key in sorted(pools)]


def _devices(
    samples: Sequence[KernelSample], specifications: Specifications
) -> dict[str, GpuDevice]:
    devices = {}
    for name in sorted({sample.device for sample in samples}):
        on_device = [sample for sample in samples if sample.device == name]
        watts: defaultdict[tuple[float, float], defaultdict[str, list[float]]]
        watts = defaultdict(lambda: defaultdict(list))
        for sample in on_device:
            watts[sample.clocks_mhz][sample.workload].append(sample.power_w)
        levels = tuple(_level(clocks, watts[clocks]) for clocks in sorted(watts))
        tagged = Counter(sample.clocks_mhz for sample in on_device if sample.default_clocks)
        default = max(watts, key=lambda clocks: (tagged[clocks], clocks))
        devices[name] = GpuDevice(levels, default, specifications[name])
    return devices


def _level(clocks_mhz: tuple[float, float], watts: Mapping[str, Sequence[float]]) -> ClockLevel:
    by_run_w = math.fsum(map(math.fsum, watts.values())) / sum(map(len, watts.values()))
    return ClockLevel(
        *clocks_mhz, rounded(fmean(map(fmean, watts.values())), 4), rounded(by_run_w, 4)
    )
