"""The sizes of an attention layer: multi-head, grouped, multi-query or latent."""

from dataclasses import dataclass
from typing import Literal

from wattprint_models.llm.config.fields import MAX_HEADS, ConfigFields, Switch


@dataclass(frozen=True)
class AttentionLayer:
    """One layer's parameters, and the sizes that `Architecture` describes."""

    params: int
    width: int
    kv_heads: int
    kv_values: int


@dataclass(frozen=True)
class GroupedAttention:
    """Attention in which one or more query heads share each head of keys and values."""

    qkv_bias: Switch = False
    out_bias: Switch = False
    multi_query: Switch = False
    qk_norm: Switch = False
    qk_norm_over: Literal["head", "head with bias", "all heads"] = "head"
    sinks: bool = False
    output_gate: bool = False

    def __call__(self, config: ConfigFields, hidden: int) -> AttentionLayer:
        heads = config.count("num_attention_heads", MAX_HEADS)
        head_size = config.optional_count("head_dim") or config.quotient(
            "num_attention_heads", hidden, config.name("hidden_size")
        )
        kv_heads = 1 if config.is_on(self.multi_query) else _kv_heads(config, heads)
        queries, keys = heads * head_size, kv_heads * head_size
        projected = queries * (2 if self.output_gate else 1) + 2 * keys
        norms = {
            "head": 2 * head_size,
            "head with bias": 4 * head_size,
            "all heads": queries + keys,
        }
        params = hidden * (projected + queries) + (heads if self.sinks else 0)
        params += projected if config.is_on(self.qkv_bias) else 0
        params += hidden if config.is_on(self.out_bias) else 0
        params += norms[self.qk_norm_over] if config.is_on(self.qk_norm) else 0
        return AttentionLayer(params, queries, kv_heads, 2 * keys)


def latent_attention(config: ConfigFields, hidden: int) -> AttentionLayer:
    """Size DeepSeek's attention, which caches one compressed vector for all heads."""
    heads = config.count("num_attention_heads", MAX_HEADS)
    plain, rotary = config.count("qk_nope_head_dim"), config.count("qk_rope_head_dim")
    value = config.count("v_head_dim")
    kv_rank, query_rank = config.count("kv_lora_rank"), config.optional_count("q_lora_rank")
    queries, cached = heads * (plain + rotary), kv_rank + rotary
    params = query_rank * (hidden + 1 + queries) if query_rank else hidden * queries
    params += hidden * cached + kv_rank * (1 + heads * (plain + value)) + heads * value * hidden
    params += query_rank + cached + hidden if config.is_on("attention_bias") else 0
    return AttentionLayer(params, (queries + heads * value) // 2, 1, cached)


def _kv_heads(config: ConfigFields, heads: int) -> int:
    if config.get("num_key_value_heads") is None:
        return heads
    return heads // config.quotient(
        "num_key_value_heads", heads, config.name("num_attention_heads")
    )
