"""A typical dense model of a given size, for when there is no configuration."""

import math
import re

from wattprint_core.errors import InputError
from wattprint_core.option_names import bad_option
from wattprint_core.parsing.numbers import AmbiguousNumber, parse_quantity
from wattprint_models.llm.architecture import Architecture
from wattprint_models.llm.config.description import ModelDescription

_MIN_PARAMS, _MAX_PARAMS = 1e7, 2e12
_HEAD_SIZE = 128


def typical_model(params: str | float) -> ModelDescription:
    """Describe a dense model with grouped attention and exactly this many parameters.

    The depth and width are power laws that follow published models of 135M to 405B parameters.
    """
    count = _parse_params(params)
    billions = count / 1e9
    layers = round(22.5 * billions**0.24)
    hidden = 64 * round(1690 * billions**0.40 / 64)
    vocab = min(128_000, count // (4 * hidden))  # a small model has a small vocabulary
    head_size = _HEAD_SIZE if hidden >= 2048 else _HEAD_SIZE // 2
    kv_heads = min(8, 1 << round(math.log2(hidden / head_size / 4)))  # 4 queries to a head
    architecture = Architecture(
        params=count,
        layers=layers,
        hidden=hidden,
        vocab=vocab,
        lookup_params=vocab * hidden if billions >= 5 else 0,  # smaller models tie embeddings
        attention_layers=layers,
        attention_width=hidden,
        kv_heads=kv_heads,
        kv_values=2 * kv_heads * head_size,
    )
    name = f"a typical {size_text(count)} model"
    return ModelDescription(name, architecture, "bfloat16", max_tokens=None, guessed=True)


def _parse_params(value: str | float) -> int:
    text = value.upper() if isinstance(value, str) else ""
    if re.search(r"\d\s?[X×]\s?\d|B[- ]?A\d|B-\d+E", text):
        advice = "That is a mixture of experts, so give the model's config.json or hub id instead."
        raise bad_option("params", value, advice)
    advice = "Give a number of parameters from 10M to 2T, such as 7B or 135M."
    try:
        count = parse_quantity(text or value, "params")
    except AmbiguousNumber:
        raise
    except InputError:
        raise bad_option("params", value, advice) from None
    if 0 < count < 2000 and not text.strip().endswith("K") and not isinstance(value, bool):
        advice = f"Give its unit too, as in {count:g}B for billions or {count:g}M for millions."
    if not _MIN_PARAMS <= count <= _MAX_PARAMS:
        raise bad_option("params", value, advice)
    return round(count)


def size_text(count: int, digits: int = 4) -> str:
    """Write a number of parameters as people do, such as 135M or 7B."""
    scale, letter = (1e12, "T") if count >= 1e12 else (1e9, "B") if count >= 1e9 else (1e6, "M")
    return f"{count / scale:.{digits}g}{letter}"
