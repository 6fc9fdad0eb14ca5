"""The sizes of a model's feed-forward networks, dense or as a mixture of experts."""

from collections.abc import Callable
from dataclasses import dataclass

from wattprint_models.llm.config.fields import MAX_LAYERS, ConfigFields, Switch

_MAX_EXPERTS = 1 << 16


@dataclass(frozen=True)
class FeedForward:
    """The form of a feed-forward network. A gated one has three matrices, and a plain one two."""

    gated: bool = True
    bias: Switch = False

    def params(self, config: ConfigFields, hidden: int, width: int) -> int:
        inputs = 2 if self.gated else 1
        biases = inputs * width + hidden if width and config.is_on(self.bias) else 0
        return (inputs + 1) * hidden * width + biases


@dataclass(frozen=True)
class ExpertLayer:
    """One layer's mixture of experts."""

    experts: int = 0
    active_experts: int = 0
    routed_params: int = 0
    other_params: int = 0
    """Those of the router and the shared experts, which every token uses."""


def every_layer(config: ConfigFields, layers: int) -> set[int]:
    return set(range(layers))


def after_dense_layers(config: ConfigFields, layers: int) -> set[int]:
    first = config.count("first_k_dense_replace", MAX_LAYERS, low=0)
    step = config.optional_count("moe_layer_freq", MAX_LAYERS) or 1
    return {layer for layer in range(first, layers) if layer % step == 0}


def qwen_layers(config: ConfigFields, layers: int) -> set[int]:
    step = config.optional_count("decoder_sparse_step", MAX_LAYERS) or 1
    dense = _layer_numbers(config, "mlp_only_layers", layers) or []
    return set(range(step - 1, layers, step)) - set(dense)


def llama4_layers(config: ConfigFields, layers: int) -> set[int]:
    listed = _layer_numbers(config, "moe_layers", layers)
    step = config.optional_count("interleave_moe_layer_step", MAX_LAYERS) or 1
    return set(range(step - 1, layers, step) if listed is None else listed)


@dataclass(frozen=True)
class Experts:
    """The form of a mixture of experts."""

    width: str = "moe_intermediate_size"
    """The field that holds a routed expert's width."""
    layers: Callable[[ConfigFields, int], set[int]] = every_layer
    """Gives the layers that have experts. The others have a dense network."""
    shared_width: tuple[str, ...] = ()
    """The fields whose product is the width of the shared experts."""
    shared_gate: bool = False
    bias: bool = False
    """Whether the routed experts and their router have biases."""
    optional: bool = False
    """Whether a model of this type may have no experts."""

    def layer(self, config: ConfigFields, hidden: int, dense: FeedForward) -> ExpertLayer:
        shared = 1 if self.shared_width else 0
        for key in self.shared_width:
            shared *= config.optional_count(key, low=0)
        other = dense.params(config, hidden, shared) + (hidden if self.shared_gate else 0)
        experts = config.count("num_experts", _MAX_EXPERTS, low=0 if self.optional else 1)
        if not experts:
            return ExpertLayer(other_params=other)
        active = config.count("num_experts_per_tok", _MAX_EXPERTS)
        if active > experts:
            advice = f"Give at most {config.name('num_experts')}, which is {experts}."
            raise config.error("num_experts_per_tok", advice)
        other += experts * (hidden + 1 if self.bias else hidden)
        if latent := config.optional_count("moe_latent_size"):  # experts work on a projection
            other += FeedForward(False, dense.bias).params(config, hidden, latent)
        expert = FeedForward(dense.gated, self.bias)
        routed = experts * expert.params(config, latent or hidden, config.count(self.width))
        return ExpertLayer(experts, active, routed, other)


def _layer_numbers(config: ConfigFields, key: str, layers: int) -> list[int] | None:
    return config.items(key, range(layers), f"layer numbers from 0 to {layers - 1}")
