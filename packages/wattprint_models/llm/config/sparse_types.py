"""The mixtures of experts and the hybrid models that can be read, by their `model_type`."""

from dataclasses import replace

from wattprint_models.llm.config import layer_kinds as kinds
from wattprint_models.llm.config import recurrent
from wattprint_models.llm.config.attention import GroupedAttention, latent_attention
from wattprint_models.llm.config.dense_types import HEAD_NORMS, USUAL, WIDE_NORMS
from wattprint_models.llm.config.feed_forward import (
    Experts,
    FeedForward,
    after_dense_layers,
    llama4_layers,
    qwen_layers,
)
from wattprint_models.llm.config.model_type import ModelType

# fmt: off
_ALL_ROUTED = Experts("intermediate_size")
_DEEPSEEK_EXPERTS = Experts(
    layers=after_dense_layers, shared_width=("n_shared_experts", "moe_intermediate_size"))
_QWEN_EXPERTS = Experts(
    layers=qwen_layers, shared_width=("shared_expert_intermediate_size",), shared_gate=True)
_QWEN_NAMES = {"num_experts": ("num_experts", "num_local_experts")}
_DEEPSEEK_NAMES = {"num_experts": ("n_routed_experts", "num_local_experts")}
_LATENT = {"kv_lora_rank": 512, "q_lora_rank": 1536, "qk_nope_head_dim": 128,
           "qk_rope_head_dim": 64, "v_head_dim": 128}

_MIXTRAL = ModelType(
    (32000, 4096, 14336, 32, 32), 131072, kv_heads=8, expert_sizes=(8, 2, None),
    experts=_ALL_ROUTED, kinds=kinds.all_windows)
_GRANITE = ModelType(
    (32000, 4096, 11008, 32, 32), 2048, expert_sizes=(8, 2, None), attention=USUAL,
    experts=_ALL_ROUTED)
_DEEPSEEK_V3 = ModelType(
    (129280, 7168, 18432, 61, 128), 4096, expert_sizes=(256, 8, 2048), names=_DEEPSEEK_NAMES,
    defaults={**_LATENT, "first_k_dense_replace": 3, "n_shared_experts": 1},
    attention=latent_attention, experts=_DEEPSEEK_EXPERTS)
_QWEN3_MOE = ModelType(
    (151936, 2048, 6144, 24, 32), 32768, kv_heads=4, window=4096, expert_sizes=(128, 8, 768),
    names=_QWEN_NAMES, attention=HEAD_NORMS, experts=Experts(layers=qwen_layers),
    kinds=kinds.if_switched_on(kinds.all_windows))
_QWEN3_NEXT = ModelType(
    (151936, 2048, 5632, 48, 16), 32768, kv_heads=2, head_dim=256, expert_sizes=(512, 10, 512),
    names=_QWEN_NAMES,
    defaults={"shared_expert_intermediate_size": 512, "full_attention_interval": 4,
              "linear_conv_kernel_dim": 4, "linear_key_head_dim": 128, "linear_num_key_heads": 16,
              "linear_value_head_dim": 128, "linear_num_value_heads": 32},
    attention=replace(HEAD_NORMS, output_gate=True), experts=_QWEN_EXPERTS,
    recurrent=recurrent.gated_delta_net,
    kinds=kinds.full_every("full_attention_interval", kinds.RECURRENT))

SPARSE_TYPES = {
    "deepseek_v2": replace(
        _DEEPSEEK_V3, sizes=(102400, 4096, 11008, 32, 32), context=2048,
        expert_sizes=(64, None, 1407), feed_forward=FeedForward(bias="mlp_bias"),
        defaults={**_LATENT, "first_k_dense_replace": 0, "n_shared_experts": 2}),
    "deepseek_v3": _DEEPSEEK_V3,
    "glm4_moe": ModelType(
        (151552, 4096, 10944, 46, 96), 131072, kv_heads=8, expert_sizes=(128, 8, 1408),
        names=_DEEPSEEK_NAMES, defaults={"first_k_dense_replace": 1, "n_shared_experts": 1},
        attention=GroupedAttention("attention_bias", qk_norm="use_qk_norm"),
        experts=_DEEPSEEK_EXPERTS),
    "gpt_oss": ModelType(
        (201088, 2880, 2880, 36, 64), 131072, kv_heads=8, head_dim=64, window=128,
        expert_sizes=(128, 4, None), defaults={"attention_bias": True},
        attention=replace(USUAL, sinks=True), experts=replace(_ALL_ROUTED, bias=True),
        kinds=kinds.full_every(2)),
    "granitemoe": _GRANITE,
    "granitemoehybrid": replace(
        _GRANITE,
        defaults={"shared_intermediate_size": 1024, "mamba_num_heads": 128, "n_groups": 1,
                  "ssm_state_size": 256, "conv_kernel": 4, "mamba_expand": 2,
                  "use_conv_bias": True},
        names={"mamba_num_heads": ("mamba_n_heads",), "n_groups": ("mamba_n_groups",),
               "ssm_state_size": ("mamba_d_state",), "conv_kernel": ("mamba_d_conv",),
               "use_conv_bias": ("mamba_conv_bias",), "use_bias": ("mamba_proj_bias",)},
        experts=replace(_ALL_ROUTED, shared_width=("shared_intermediate_size",), optional=True),
        recurrent=recurrent.granite_mamba, kinds=kinds.all_recurrent),
    "kimi_k2": _DEEPSEEK_V3,
    "llama4_text": ModelType(
        (202048, 5120, 8192, 48, 40), 131072, kv_heads=8, head_dim=128, window=8192,
        expert_sizes=(16, 1, None), names={"sliding_window": ("attention_chunk_size",)},
        defaults={"intermediate_size_mlp": 16384, "no_rope_layer_interval": 4},
        attention=USUAL, dense_width="intermediate_size_mlp", kinds=kinds.llama4,
        experts=Experts("intermediate_size", llama4_layers, ("intermediate_size",))),
    "mixtral": _MIXTRAL,
    "nemotron_h": ModelType(
        (131072, 4096, 21504, 4, 32), 4096, kv_heads=8, head_dim=128, expert_sizes=(8, 2, 7688),
        defaults={"moe_shared_expert_intermediate_size": 7688, "mamba_num_heads": 128,
                  "mamba_head_dim": 64, "n_groups": 8, "ssm_state_size": 128, "conv_kernel": 4,
                  "use_conv_bias": True},
        names={**_DEEPSEEK_NAMES, "layer_types": ("layers_block_type",),
               "n_groups": ("mamba_n_groups",), "conv_kernel": ("mamba_d_conv",),
               "use_conv_bias": ("mamba_conv_bias",)},
        feed_forward=FeedForward(False, "mlp_bias"),
        experts=Experts(shared_width=("moe_shared_expert_intermediate_size",)),
        recurrent=recurrent.nemotron_mamba, kinds=kinds.nemotron_h, one_part_layers=True,
        layer_norms=1),
    "olmoe": ModelType(
        (50304, 2048, 2048, 16, 16), 4096, expert_sizes=(64, 8, None), names=_QWEN_NAMES,
        attention=WIDE_NORMS, experts=_ALL_ROUTED),
    "phimoe": replace(
        _MIXTRAL, sizes=(32064, 4096, 6400, 32, 32), expert_sizes=(16, 2, None), attention=USUAL,
        norm_bias=True, head_bias="lm_head_bias"),
    "qwen2_moe": ModelType(
        (151936, 2048, 5632, 24, 16), 32768, kv_heads=16, window=4096, expert_sizes=(60, 4, 1408),
        names=_QWEN_NAMES,
        defaults={"shared_expert_intermediate_size": 5632, "qkv_bias": True,
                  "max_window_layers": 28},
        attention=GroupedAttention("qkv_bias"), experts=_QWEN_EXPERTS,
        kinds=kinds.if_switched_on(kinds.qwen2_moe)),
    "qwen3_5_moe_text": replace(
        _QWEN3_NEXT, sizes=(248320, 2048, None, 40, 16), expert_sizes=(256, 8, 512)),
    "qwen3_5_text": replace(
        _QWEN3_NEXT, sizes=(248320, 4096, 12288, 32, 16), kv_heads=4, expert_sizes=None,
        experts=None),
    "qwen3_moe": _QWEN3_MOE,
    "qwen3_next": _QWEN3_NEXT,
    "qwen3_vl_moe_text": replace(
        _QWEN3_MOE, sizes=(151936, 2048, 5632, 24, 16), context=128000, kv_heads=16,
        expert_sizes=(60, 4, 1408), kinds=kinds.all_full),
}
# fmt: on
