"""The sizes of a decoder-only language model, which are all that its cost depends on."""

from dataclasses import dataclass

BYTES_PER_WEIGHT = {
    "float32": 4.0,
    "bfloat16": 2.0,
    "float16": 2.0,
    "fp8": 1.0,
    "int8": 1.0,
    "int4": 0.53,  # with the scale that each group of 4-bit weights shares
    "fp4": 0.53,
}
"""The precisions that weights can be stored in."""


@dataclass(frozen=True)
class Architecture:
    """A text model's sizes. A vision or audio encoder beside it is not counted."""

    params: int
    """Every parameter, with tied embeddings counted once."""
    layers: int
    hidden: int
    vocab: int
    lookup_params: int
    """Those that are only looked up: learned positions, and an input embedding that is not tied."""
    attention_layers: int
    """The layers that attend to every earlier token."""
    attention_width: int
    """The heads of one layer, times the mean of a head's query and value sizes."""
    kv_heads: int
    """The heads that the cache can be divided by. Latent attention has 1."""
    kv_values: int
    """The numbers that one attention layer caches for each token, keys and values together."""
    window_layers: int = 0
    """The layers that attend only to the last `window_tokens`."""
    window_tokens: int = 0
    state_values: int = 0
    """The numbers that all recurrent layers together keep for each request."""
    experts: int = 0
    """The routed experts of one layer. Shared experts count as dense parameters."""
    active_experts: int = 0
    expert_params: int = 0
    """The parameters of all routed experts in all layers."""

    @property
    def active_params(self) -> int:
        """The parameters that one token uses."""
        unused = 1 - self.active_experts / self.experts if self.experts else 0
        return self.params - round(unused * self.expert_params)
