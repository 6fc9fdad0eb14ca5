"""A device's peak rates and rated power, which turn a job's work into seconds and joules."""

import math
from dataclasses import dataclass
from typing import Literal

from wattprint_core.errors import InputError
from wattprint_models.catalogue.gpus import Gpu
from wattprint_models.prior.constants import constants
from wattprint_models.prior.gpu import board_watts

Draw = Literal["rated", "memory", "awake"]
"""What a device draws: its rating, what reading memory takes, or what it draws while it waits."""
_USUAL_J_PER_GB = 0.2
_FLOAT32_SLOWDOWN = 6.0
"""Without matrix units, cards compute 2 to 16 times slower."""


@dataclass(frozen=True)
class DataSheet:
    """The figures of one device. `tflops` is its dense 16-bit rate."""

    tdp_w: float
    awake_w: float
    """The power with a program on it that is doing nothing."""
    bandwidth_gb_s: float
    tflops: float
    link_gb_s: float
    fp8_tflops: float | None = None

    def __post_init__(self) -> None:
        if not all(value is None or 1e-9 < value < 1e9 for value in vars(self).values()):
            raise InputError("a data sheet's figures must lie between 1e-9 and 1e9")

    def watts(self, draw: Draw) -> float:
        """Return the power of a kind of work.

        A byte costs about the same on every card, so one with a high rating for its bandwidth
        does not reach that rating on memory alone. Its power is taken halfway between the two.
        """
        if draw == "memory":
            return math.sqrt(self.tdp_w * _USUAL_J_PER_GB * self.bandwidth_gb_s)
        return self.tdp_w if draw == "rated" else self.awake_w

    def flops_per_s(self, precision: str) -> float:
        """Return the rate with weights of a precision. Smaller ones are unpacked to 16 bits."""
        if precision == "fp8" and self.fp8_tflops:  # attention and scaling stay at 16 bits
            return math.sqrt(self.tflops * self.fp8_tflops) * 1e12
        return self.tflops * 1e12 / (_FLOAT32_SLOWDOWN if precision == "float32" else 1)


def listed_sheet(gpu: Gpu | None) -> DataSheet | None:
    """Return a GPU's data sheet, or None if the catalogue lacks its rates."""
    if not (gpu and (rates := gpu.rates)):
        return None
    awake_w = board_watts(gpu.tdp_w, constants().gpu)[0]
    figures = rates.bandwidth_gb_s, rates.tflops, rates.link_gb_s, rates.fp8_tflops
    return DataSheet(gpu.tdp_w, awake_w, *figures)
