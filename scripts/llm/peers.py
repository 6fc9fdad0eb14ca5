"""Other ways to estimate the boards' joules of a language model's token."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.optimize import nnls

from scripts.llm.measurements import Measurement
from wattprint_modeller.arrays import Floats
from wattprint_models.catalogue.gpus import listed_gpu
from wattprint_models.llm.architecture import BYTES_PER_WEIGHT
from wattprint_models.llm.data_sheet import DataSheet, listed_sheet
from wattprint_models.llm.work import TERMS, model_name, term_seconds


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


def plain_fit_j(fitted: Sequence[Measurement], tested: Sequence[Measurement]) -> Floats:
    """Non-negative least squares on the relative error, with the required terms at rated power."""

    def design(runs: Sequence[Measurement]) -> Floats:
        terms = TERMS[model_name(runs[0].job)]
        seconds = [(term_seconds(m.job, sheet_of(m)), sheet_of(m).tdp_w) for m in runs]
        return np.array([[s[n] * w for n in s if not terms[n].is_optional] for s, w in seconds])

    measured_j = np.array([[m.token_j] for m in fitted])
    coefficients: Floats = nnls(design(fitted) / measured_j, np.ones(len(fitted)))[0]
    return design(tested) @ coefficients
