"""The table of model sizes that can be calibrated. All have Llama's architecture."""

from collections.abc import Mapping
from functools import cache
from typing import Any, NamedTuple

from wattprint_models.llm.architecture import Architecture
from wattprint_models.llm.config.reader import describe


class _Dimensions(NamedTuple):
    """A model's dimensions, under the names that its configuration gives them."""

    num_hidden_layers: int
    hidden_size: int
    intermediate_size: int
    num_attention_heads: int
    num_key_value_heads: int
    vocab_size: int


# Deep and shallow ones take turns, so that time per layer is not mistaken for time per weight.
SIZES: Mapping[str, _Dimensions] = {
    "llama-1M": _Dimensions(4, 128, 384, 2, 1, 1024),
    "llama-2M": _Dimensions(2, 256, 704, 4, 4, 1024),
    "llama-4M": _Dimensions(8, 192, 512, 3, 1, 2048),
    "llama-8M": _Dimensions(4, 384, 1024, 6, 2, 2048),
    "llama-16M": _Dimensions(12, 320, 832, 5, 5, 2048),
    "llama-30M": _Dimensions(4, 768, 2048, 12, 4, 4096),
    "llama-60M": _Dimensions(18, 512, 1408, 8, 2, 8192),
    "llama-130M": _Dimensions(8, 1024, 2816, 16, 4, 20_480),
    "llama-250M": _Dimensions(28, 768, 2304, 12, 12, 24_576),
    "llama-500M": _Dimensions(16, 1536, 4096, 12, 4, 32_000),
    "llama-1B": _Dimensions(36, 1536, 4096, 24, 8, 32_000),
    "llama-2B": _Dimensions(16, 3072, 8192, 24, 8, 65_536),
    "llama-3B": _Dimensions(40, 2560, 7680, 20, 4, 32_000),
    "llama-7B": _Dimensions(32, 4096, 11_008, 32, 32, 32_000),
    "llama-14B": _Dimensions(48, 5120, 13_824, 40, 8, 65_536),
}
"""The sizes, smallest first. Each is about twice the one before."""


def configuration(size: str) -> dict[str, Any]:
    """Return the fields of a size's `config.json`."""
    return {
        "model_type": "llama",
        "tie_word_embeddings": False,
        "max_position_embeddings": 8192,
        **SIZES[size]._asdict(),
    }


@cache
def architecture(size: str) -> Architecture:
    """Describe a size as `estimate llm` would."""
    return describe(configuration(size), size).architecture
