"""Other ways to estimate the boards' joules of a language model's token."""

import math
from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np
from scipy.optimize import nnls

from scripts.llm.measurements import Measurement
from wattprint_modeller.arrays import Floats, Integers
from wattprint_models.catalogue.gpus import listed_gpu
from wattprint_models.llm.architecture import BYTES_PER_WEIGHT
from wattprint_models.llm.data_sheet import DataSheet, listed_sheet
from wattprint_models.llm.work import term_seconds


def sheet_of(m: Measurement) -> DataSheet:
    if not (sheet := listed_sheet(listed_gpu(m.device))):
        raise ValueError(f"The catalogue lacks the rates of {m.device}.")
    return sheet


def ecologits_j(m: Measurement) -> float:
    """EcoLogits's formula for the GPUs, given the true batch. It has none for training.

    The constants are those of genai-impact/ecologits at commit 2d0a1c7.
    """
    job, model = m.job, m.job.model
    if job.is_training:
        return math.nan
    needed = math.ceil(1.2 * model.params * BYTES_PER_WEIGHT[job.precision] / 80e9)
    token_wh = 1.16653e-6 * math.exp(-0.0112059 * job.batch) * model.active_params / 1e9
    return float(3600 * (token_wh + 4.05293e-5) * 2 ** math.ceil(math.log2(needed)))


def tdp_times_time_j(m: Measurement) -> float:
    """The boards' rating for the time that was measured, which nobody knows beforehand."""
    return sheet_of(m).tdp_w * m.job.gpus * m.token_s


def flops_rule_j(m: Measurement) -> float:
    """Two FLOPs for each parameter and token, or six in training, at peak rate and rated power."""
    job, sheet = m.job, sheet_of(m)
    flops = 6 if job.is_training else 2 * (1 + job.input_tokens / job.output_tokens)
    return flops * job.model.active_params / (sheet.tflops * 1e12) * sheet.tdp_w


def plain_fits_j(runs: Sequence[Measurement], units: Integers) -> Iterator[Floats]:
    """Yield held-out predictions for each subset of the terms, all taken at the rated power.

    The fit is non-negative least squares on the relative error.
    """
    seconds = np.array([list(term_seconds(m.job, sheet_of(m)).values()) for m in runs])
    terms = seconds[:, seconds.any(axis=0)] * [[sheet_of(m).tdp_w] for m in runs]
    relative = terms / [[m.token_j] for m in runs]
    for kept in map(np.array, product((True, False), repeat=terms.shape[1])):
        predicted = np.zeros(len(runs))
        for held in (units == unit for unit in np.unique(units) if kept.any()):
            coefficients = nnls(relative[~held][:, kept], np.ones((~held).sum()))[0]
            predicted[held] = terms[held][:, kept] @ coefficients
        yield predicted
