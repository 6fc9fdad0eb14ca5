"""The form that all models of one `model_type` share."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from wattprint_models.llm.config.attention import AttentionLayer, GroupedAttention
from wattprint_models.llm.config.feed_forward import Experts, FeedForward
from wattprint_models.llm.config.fields import ConfigFields, Switch
from wattprint_models.llm.config.layer_kinds import LayerRule, all_full
from wattprint_models.llm.config.recurrent import RecurrentLayer

SIZES = (
    "vocab_size",
    "hidden_size",
    "intermediate_size",
    "num_hidden_layers",
    "num_attention_heads",
)
_EXPERT_SIZES = ("num_experts", "num_experts_per_tok", "moe_intermediate_size")
_USUAL_NAMES = {"num_experts": ("num_local_experts", "n_routed_experts")}


@dataclass(frozen=True)
class ModelType:
    """The parts of a model, and the defaults that its class in transformers gives its fields."""

    sizes: tuple[int, int, int | None, int, int]
    """The defaults of `SIZES`. A feed-forward width of None is four times the hidden size."""
    context: int | None
    kv_heads: int | None = None
    head_dim: int | None = None
    window: int | None = None
    tied: bool = False
    expert_sizes: tuple[int, int | None, int | None] | None = None
    """The defaults of the experts, those that a token uses, and `moe_intermediate_size`."""
    defaults: Mapping[str, Any] = field(default_factory=dict)
    names: Mapping[str, tuple[str, ...]] = field(default_factory=dict)

    attention: Callable[[ConfigFields, int], AttentionLayer] = field(
        default_factory=GroupedAttention
    )
    feed_forward: FeedForward = field(default_factory=FeedForward)
    dense_width: str = "intermediate_size"
    experts: Experts | None = None
    recurrent: Callable[[ConfigFields, int], RecurrentLayer] | None = None
    kinds: LayerRule = all_full
    one_part_layers: bool = False
    """Whether a layer holds attention, a recurrence or a feed-forward network, and not two."""

    layer_norms: int = 2
    shared_norm: Switch = False
    """Whether attention and the feed-forward network share a norm, so that a layer has one."""
    outer_norms: Callable[[ConfigFields], int] = lambda config: 1
    norm_weight: Switch = True
    norm_bias: Switch = False
    head_bias: Switch = False
    extra_positions: int | None = None
    """The rows of learned positions beyond the context length. None if they are not learned."""
    context_is_scaled: bool = False
    """Whether the stated context length already includes the rope scaling."""

    def fields(self, config: ConfigFields) -> ConfigFields:
        """Give a configuration this type's names and defaults.

        transformers omits default sizes only from a nested object. At the top, a missing size is
        an error, as a default would silently describe another model.
        """
        defaults = {
            "max_position_embeddings": self.context,
            "num_key_value_heads": self.kv_heads,
            "head_dim": self.head_dim,
            "sliding_window": self.window,
            "tie_word_embeddings": self.tied,
            **self.defaults,
        }
        if config.prefix:
            defaults.update(zip(SIZES, self.sizes, strict=True))
            defaults.update(zip(_EXPERT_SIZES, self.expert_sizes or (), strict=False))
        return replace(config, defaults=defaults, names={**_USUAL_NAMES, **self.names})
