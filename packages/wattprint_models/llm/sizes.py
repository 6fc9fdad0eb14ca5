"""The bytes of a job's weights and cache, which both its work and its memory are made of."""

from wattprint_models.llm.architecture import BYTES_PER_WEIGHT, Architecture
from wattprint_models.llm.job import LlmJob

_STATE_BYTES = 4


def activation_bytes(precision: str) -> float:
    """Return the size of a number that is not a weight. Quantising leaves those at 16 bits."""
    return max(BYTES_PER_WEIGHT[precision], 2.0)


def weight_bytes(model: Architecture, precision: str, experts_hit: float = 1.0) -> float:
    """Return the bytes of the weights that are multiplied, with this part of the experts.

    The output layer is never quantised, and an FP4 mixture of experts has only its experts so.
    """
    dense = max(model.params - model.expert_params - model.lookup_params, 0)
    kept = dense if precision == "fp4" and model.experts else min(model.vocab * model.hidden, dense)
    quantised = dense - kept + model.expert_params * experts_hit
    return kept * activation_bytes(precision) + quantised * BYTES_PER_WEIGHT[precision]


def attended_tokens(model: Architecture, context: float) -> float:
    """Return the earlier tokens that one token attends to, summed over the layers."""
    return model.attention_layers * context + model.window_layers * min(
        context, model.window_tokens
    )


def cache_bytes(job: LlmJob, context: float) -> float:
    """Return one request's cache and recurrent state. GPUs beyond its heads each hold a copy."""
    model = job.model
    copies = max(job.gpus / model.kv_heads, 1.0) if job.task != "transformers" else 1.0
    values = attended_tokens(model, context) * model.kv_values * copies
    return values * activation_bytes(job.precision) + model.state_values * _STATE_BYTES
