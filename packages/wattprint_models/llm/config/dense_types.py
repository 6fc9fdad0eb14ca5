"""The dense models that can be read, by their `model_type`."""

from dataclasses import replace

from wattprint_models.llm.config import layer_kinds as kinds
from wattprint_models.llm.config.attention import GroupedAttention
from wattprint_models.llm.config.feed_forward import FeedForward
from wattprint_models.llm.config.fields import ConfigFields
from wattprint_models.llm.config.model_type import ModelType

USUAL = GroupedAttention("attention_bias", "attention_bias")
HEAD_NORMS = replace(USUAL, qk_norm=True)
WIDE_NORMS = replace(HEAD_NORMS, qk_norm_over="all heads")
_BIASED = GroupedAttention(True, True)
_PLAIN = FeedForward(gated=False, bias=True)
_GPT_NAMES = {
    "hidden_size": ("n_embd",),
    "intermediate_size": ("n_inner",),
    "num_hidden_layers": ("n_layer",),
    "num_attention_heads": ("n_head",),
    "max_position_embeddings": ("n_positions",),
}
_BLOOM_NAMES = {**_GPT_NAMES, "hidden_size": ("hidden_size", "n_embed")}


def _falcon_shares_norm(config: ConfigFields) -> bool:
    norms = config.optional_count("num_ln_in_parallel_attn", 2)
    two_norms = norms == 2 if norms else config.is_on("new_decoder_architecture")
    return config.is_on("parallel_attn") and not two_norms


def _falcon_is_multi_query(config: ConfigFields) -> bool:
    return config.is_on("multi_query") and not config.is_on("new_decoder_architecture")


def _opt_outer_norms(config: ConfigFields) -> int:
    return int(
        config.is_on("do_layer_norm_before") and not config.is_on("_remove_final_layer_norm")
    )


# fmt: off
_LLAMA = ModelType(
    (32000, 4096, 11008, 32, 32), 2048, attention=USUAL, feed_forward=FeedForward(bias="mlp_bias"))
_MISTRAL = ModelType(
    (32000, 4096, 14336, 32, 32), 131072, kv_heads=8, window=4096, kinds=kinds.all_windows)
_QWEN2 = ModelType(
    (151936, 4096, 22016, 32, 32), 32768, kv_heads=32, window=4096,
    defaults={"max_window_layers": 28}, attention=GroupedAttention(qkv_bias=True),
    kinds=kinds.if_switched_on(kinds.qwen2))
_QWEN2_VL = replace(
    _QWEN2, sizes=(152064, 8192, 29568, 80, 64), kv_heads=8, defaults={"max_window_layers": 80})
_QWEN3 = replace(_QWEN2, head_dim=128, attention=HEAD_NORMS)
_GEMMA2 = ModelType(
    (256000, 2304, 9216, 26, 8), 8192, kv_heads=4, head_dim=256, window=4096, tied=True,
    attention=USUAL, kinds=kinds.full_every(2), layer_norms=4)
_GPT2 = ModelType(
    (50257, 768, None, 12, 12), 1024, tied=True, names=_GPT_NAMES, attention=_BIASED,
    feed_forward=_PLAIN, norm_bias=True, extra_positions=0)
_OLMO2 = ModelType((50304, 4096, 11008, 32, 32), 2048, attention=WIDE_NORMS)
_COHERE = ModelType(
    (256000, 8192, 22528, 40, 64), 8192, tied=True, shared_norm=True,
    attention=replace(WIDE_NORMS, qk_norm="use_qk_norm"))
_GLM = ModelType(
    (151552, 4096, 13696, 40, 32), 131072, kv_heads=2, head_dim=128,
    defaults={"attention_bias": True}, attention=GroupedAttention("attention_bias"))

DENSE_TYPES = {
    "bloom": replace(
        _GPT2, sizes=(250880, 64, None, 2, 8), context=None, names=_BLOOM_NAMES,
        outer_norms=lambda config: 2, extra_positions=None),
    "cohere": _COHERE,
    "cohere2": replace(
        _COHERE, window=4096, defaults={"sliding_window_pattern": 4}, attention=USUAL,
        kinds=kinds.full_every("sliding_window_pattern")),
    "falcon": ModelType(
        (65024, 4544, None, 32, 71), 2048, tied=True,
        defaults={"multi_query": True, "parallel_attn": True},
        names={"hidden_size": ("hidden_size", "n_embed"), "intermediate_size": ("ffn_hidden_size",),
               "num_key_value_heads": ("num_kv_heads",)},
        attention=GroupedAttention("bias", "bias", multi_query=_falcon_is_multi_query),
        feed_forward=FeedForward(False, "bias"), shared_norm=_falcon_shares_norm, norm_bias=True),
    "gemma": ModelType(
        (256000, 3072, 24576, 28, 16), 8192, kv_heads=16, head_dim=256, tied=True, attention=USUAL),
    "gemma2": _GEMMA2,
    "gemma3_text": replace(
        _GEMMA2, sizes=(262208, 2304, 9216, 26, 8), context=131072, context_is_scaled=True,
        defaults={"sliding_window_pattern": 6}, attention=HEAD_NORMS,
        kinds=kinds.full_every("sliding_window_pattern")),
    "glm": _GLM,
    "glm4": replace(_GLM, layer_norms=4),
    "gpt2": _GPT2,
    "gpt_bigcode": replace(
        _GPT2, defaults={"multi_query": True},
        attention=replace(_BIASED, multi_query="multi_query")),
    "gpt_neo": replace(
        _GPT2, sizes=(50257, 2048, None, 24, 16), context=2048, window=256,
        defaults={"attention_types": [[["global", "local"], 12]]},
        names={"num_hidden_layers": ("num_layers",), "num_attention_heads": ("num_heads",),
               "sliding_window": ("window_size",)},
        attention=GroupedAttention(out_bias=True), kinds=kinds.gpt_neo),
    "gpt_neox": ModelType(
        (50432, 6144, 24576, 44, 64), 2048, defaults={"attention_bias": True}, attention=USUAL,
        feed_forward=_PLAIN, norm_bias=True),
    "gptj": ModelType(
        (50400, 4096, None, 28, 16), 2048, names=_GPT_NAMES, feed_forward=_PLAIN, shared_norm=True,
        norm_bias=True, head_bias=True),
    "granite": _LLAMA,
    "llama": _LLAMA,
    "ministral": _MISTRAL,
    "ministral3": replace(
        _MISTRAL, sizes=(131072, 4096, 14336, 34, 32), context=262144, head_dim=128, window=None),
    "mistral": _MISTRAL,
    "olmo": replace(_OLMO2, attention=USUAL, norm_weight=False),
    "olmo2": _OLMO2,
    "olmo3": replace(_OLMO2, window=4096, kinds=kinds.full_every(4)),
    "opt": ModelType(
        (50272, 768, 3072, 12, 12), 2048, tied=True, names={"intermediate_size": ("ffn_dim",)},
        defaults={"enable_bias": True, "do_layer_norm_before": True,
                  "layer_norm_elementwise_affine": True},
        attention=GroupedAttention("enable_bias", "enable_bias"),
        feed_forward=FeedForward(False, "enable_bias"), outer_norms=_opt_outer_norms,
        norm_weight="layer_norm_elementwise_affine", norm_bias="layer_norm_elementwise_affine",
        extra_positions=2),
    "phi": ModelType(
        (51200, 2048, 8192, 24, 32), 2048,
        attention=replace(_BIASED, qk_norm="qk_layernorm", qk_norm_over="head with bias"),
        feed_forward=_PLAIN, shared_norm=True, norm_bias=True, head_bias=True),
    "phi3": ModelType((32064, 3072, 8192, 32, 32), 4096, kinds=kinds.all_windows),
    "qwen2": _QWEN2,
    "qwen2_5_vl_text": _QWEN2_VL,
    "qwen2_vl_text": _QWEN2_VL,
    "qwen3": _QWEN3,
    "qwen3_vl_text": replace(_QWEN3, context=128000, kinds=kinds.all_full),
    "smollm3": replace(
        _LLAMA, sizes=(128256, 2048, 11008, 36, 16), context=32768, kv_heads=4, tied=True,
        defaults={"no_rope_layer_interval": 4}, kinds=kinds.if_switched_on(kinds.smollm3)),
    "stablelm": ModelType(
        (50304, 2560, 6912, 32, 32), 4096, kv_heads=32,
        attention=GroupedAttention(
            "use_qkv_bias", qk_norm="qk_layernorm", qk_norm_over="all heads"),
        shared_norm="use_parallel_residual", norm_bias=True),
    "starcoder2": ModelType(
        (49152, 3072, 12288, 30, 24), 4096, kv_heads=2, tied=True, defaults={"use_bias": True},
        attention=GroupedAttention("use_bias", "use_bias"),
        feed_forward=FeedForward(False, "use_bias"), kinds=kinds.all_windows, norm_bias=True),
}
# fmt: on
