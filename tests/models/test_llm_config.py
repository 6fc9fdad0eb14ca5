"""What the reader makes of a language model's configuration."""

import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wattprint_core.errors import InputError
from wattprint_core.option_names import spelled_as_flags
from wattprint_models.llm.architecture import BYTES_PER_WEIGHT, Architecture
from wattprint_models.llm.config.reader import describe
from wattprint_models.llm.config.text_model import MODEL_TYPES, WRAPPERS

LLAMA = {
    "model_type": "llama",
    "vocab_size": 1000,
    "hidden_size": 64,
    "intermediate_size": 160,
    "num_hidden_layers": 6,
    "num_attention_heads": 8,
    "num_key_value_heads": 2,
    "max_position_embeddings": 4096,
}
MIXTRAL = {**LLAMA, "model_type": "mixtral", "num_local_experts": 8, "num_experts_per_tok": 2}
DEEPSEEK = {
    "model_type": "deepseek_v3",
    "vocab_size": 129280,
    "hidden_size": 7168,
    "intermediate_size": 18432,
    "moe_intermediate_size": 2048,
    "num_hidden_layers": 61,
    "num_attention_heads": 128,
    "n_routed_experts": 256,
    "num_experts_per_tok": 8,
    "num_nextn_predict_layers": 1,
}
NETWORK = 3 * 64 * 160


def sizes(config=LLAMA, **changes):
    return describe({**config, **changes}, "tiny").architecture


def refusal(config):
    with pytest.raises(InputError) as caught:
        describe(config, "tiny")
    message = str(caught.value)
    assert caught.value.fields == ("model",)
    assert len(message.splitlines()) == 1
    assert len(message) < 400
    return message


def test_a_dense_model_with_grouped_attention():
    layer = 2 * 64 * 64 + 2 * 64 * 16 + NETWORK + 2 * 64
    model = describe(LLAMA, "tiny")
    assert model.architecture == Architecture(
        params=6 * layer + 2 * 64_000 + 64,
        layers=6,
        hidden=64,
        vocab=1000,
        lookup_params=64_000,
        attention_layers=6,
        attention_width=64,
        kv_heads=2,
        kv_values=32,
    )
    assert (model.name, model.max_tokens, model.left_out) == ("tiny", 4096, ())
    assert not model.guessed
    assert sizes(hidden_size=64.0) == model.architecture


def test_a_tied_embedding_is_counted_once_and_each_type_has_its_own_default():
    tied = sizes(tie_word_embeddings=True)
    assert (tied.params, tied.lookup_params) == (sizes().params - 64_000, 0)
    assert sizes(model_type="gemma", head_dim=8) == tied


def test_a_token_uses_only_its_own_experts():
    mixture = sizes(MIXTRAL)
    assert (mixture.experts, mixture.active_experts) == (8, 2)
    assert mixture.expert_params == 6 * 8 * NETWORK
    assert mixture.active_params == sizes().params + 6 * (NETWORK + 8 * 64)


@pytest.mark.parametrize("model_type", ["deepseek_v3", "kimi_k2"])
def test_latent_attention_with_shared_experts_and_first_dense_layers(model_type):
    model = describe({**DEEPSEEK, "model_type": model_type}, "tiny")
    found = model.architecture
    assert (found.params, found.active_params) == pytest.approx((671e9, 37.5e9), rel=0.002)
    assert (found.kv_heads, found.kv_values, found.attention_width) == (1, 576, 128 * 160)
    assert model.left_out == ("multi-token prediction layers",)


@pytest.mark.parametrize(
    ("changes", "windows"),
    [
        ({"model_type": "llama"}, 0),
        ({"model_type": "mistral"}, 6),
        ({"model_type": "mistral", "sliding_window": None}, 0),
        ({"model_type": "qwen2", "max_window_layers": 2}, 0),
        ({"model_type": "qwen2", "max_window_layers": 2, "use_sliding_window": True}, 4),
        ({"model_type": "gemma2"}, 3),
        ({"model_type": "gemma3_text"}, 5),
        ({"model_type": "gemma3_text", "sliding_window_pattern": 3}, 4),
        ({"model_type": "olmo3", "layer_types": ["sliding_attention"] + ["full_attention"] * 5}, 1),
        ({"model_type": "gpt_neo", "attention_types": [[["global", "local", "local"], 2]]}, 4),
        ({**MIXTRAL, "model_type": "llama4_text", "attention_chunk_size": 50}, 5),
    ],
)
def test_the_layers_with_a_window(changes, windows):
    found = sizes({**LLAMA, "sliding_window": 50, **changes})
    assert (found.window_layers, found.attention_layers) == (windows, 6 - windows)
    assert found.window_tokens == (50 if windows else 0)


def test_a_hybrid_keeps_a_state_in_place_of_a_cache():
    mamba = {"mamba_num_heads": 4, "mamba_head_dim": 8, "ssm_state_size": 16, "n_groups": 1}
    found = sizes(model_type="nemotron_h", hybrid_override_pattern="M-M*-M", **mamba)
    assert (found.layers, found.attention_layers) == (6, 1)
    assert found.state_values == 3 * (32 * 16 + (32 + 2 * 16) * 3)


def test_a_nested_text_model_takes_the_defaults_of_its_class():
    text = {"hidden_size": 2560, "intermediate_size": 10240, "num_hidden_layers": 34}
    text |= {"sliding_window": 1024, "rope_scaling": {"factor": 8.0, "rope_type": "linear"}}
    model = describe({"model_type": "gemma3", "text_config": text}, "tiny")
    found = model.architecture
    assert found.params == pytest.approx(3.88e9, rel=0.001)
    assert (found.attention_layers, found.window_layers, found.kv_values) == (5, 29, 2048)
    assert (model.max_tokens, model.left_out) == (131072, ("vision encoder",))


def test_a_text_model_may_be_under_another_key_or_at_the_top():
    qwen = {**LLAMA, "model_type": "qwen2", "tie_word_embeddings": True}
    assert sizes({"model_type": "internvl_chat", "llm_config": qwen}) == sizes(qwen)
    assert sizes(qwen, model_type="qwen2_5_vl") == sizes(qwen)


@pytest.mark.parametrize(
    ("rope", "tokens"),
    [
        (None, 4096),
        ({"type": "linear", "factor": 4}, 16384),
        ({"rope_type": "yarn", "factor": 4.0, "original_max_position_embeddings": 2048}, 8192),
        ({"rope_type": "yarn", "factor": 2.0, "original_max_position_embeddings": 1024}, 4096),
        ({"rope_type": "llama3", "factor": 8.0, "original_max_position_embeddings": 2048}, 4096),
    ],
)
@pytest.mark.parametrize("key", ["rope_scaling", "rope_parameters"])
def test_rope_scaling_can_raise_the_context_length(key, rope, tokens):
    assert describe({**LLAMA, key: rope}, "tiny").max_tokens == tokens


@pytest.mark.parametrize("key", ["dtype", "torch_dtype"])
@pytest.mark.parametrize("stated", ["float16", "bfloat16", "float32", None])
def test_unquantised_weights_have_16_bits(key, stated):
    expected = "float16" if stated == "float16" else "bfloat16"
    assert describe({**LLAMA, key: stated}, "tiny").precision == expected


def compressed(*formats):
    groups = {
        f"group_{index}": {"weights": {"type": kind, "num_bits": bits}}
        for index, (kind, bits) in enumerate(formats)
    }
    return {"quant_method": "compressed-tensors", "config_groups": groups}


@pytest.mark.parametrize(
    ("scheme", "precision"),
    [
        ({"quant_method": "fp8", "fmt": "e4m3"}, "fp8"),
        ({"quant_method": "fbgemm_fp8"}, "fp8"),
        ({"quant_method": "gptq", "bits": 4}, "int4"),
        ({"quant_method": "gptq", "bits": 8}, "int8"),
        ({"quant_method": "AWQ", "w_bit": 4}, "int4"),
        ({"quant_method": "bitsandbytes", "load_in_4bit": True, "load_in_8bit": False}, "int4"),
        ({"load_in_8bit": True}, "int8"),
        ({"group_size": 64, "bits": 4}, "int4"),
        ({"quant_method": "mxfp4"}, "fp4"),
        ({"quant_method": "modelopt", "quant_algo": "NVFP4"}, "fp4"),
        ({"quant_method": "modelopt", "quantization": {"quant_algo": "FP8"}}, "fp8"),
        ({"quant_algo": "W4A8_AWQ"}, "int4"),
        (compressed(("float", 8), ("float", 8)), "fp8"),
        (compressed(("float", 4)), "fp4"),
        (compressed(("int", 4)), "int4"),
    ],
)
def test_quantised_weights(scheme, precision):
    quantised = {"quantization_config": scheme, "torch_dtype": "float16"}
    llava = {"model_type": "llava", "text_config": LLAMA}
    for config in (LLAMA | quantised, llava | quantised, llava | {"text_config": quantised}):
        assert describe(config, "tiny").precision == precision


@pytest.mark.parametrize(
    ("scheme", "named"),
    [
        ({"quant_method": "aqlm"}, "quant_method is 'aqlm'"),
        ({"quant_method": "gptq", "bits": 3}, "bits is 3"),
        ({"quant_method": "modelopt", "quant_algo": "MIXED"}, "quant_algo is 'MIXED'"),
        (compressed(("int", 4), ("float", 8)), "config_groups gives 2 formats"),
    ],
)
def test_an_unreadable_quantisation_is_refused_by_name(scheme, named):
    assert f"quantization_config.{named}" in refusal({**LLAMA, "quantization_config": scheme})


@pytest.mark.parametrize(
    ("config", "named"),
    [
        ({**LLAMA, "model_type": "llama9"}, "model_type is 'llama9'"),
        ({**LLAMA, "model_type": "bert"}, "'bert'"),
        ({"model_type": "t5", "is_encoder_decoder": True}, "'t5', an encoder-decoder"),
        ({"model_type": "mamba2"}, "'mamba2'"),
        ({"model_type": "mllama", "text_config": LLAMA}, "'mllama'"),
        ({"model_type": "llava", "text_config": {"model_type": "rwkv"}}, "text_config.model_type"),
        ({**MIXTRAL, "model_type": "granitemoehybrid"}, "no layer has attention"),
        ({**LLAMA, "use_bidirectional_attention": True}, "an encoder"),
    ],
)
def test_an_unreadable_architecture_is_refused_by_name(config, named):
    assert named in refusal(config)
    assert "params='7B'" in refusal(config)
    with spelled_as_flags({}):
        assert "--params 7B" in refusal(config)


def nested_lists(depth):
    value = []
    for _ in range(depth):
        value = [value]
    return value


ABSURD = ["64", "a\nb" * 999, True, None, math.nan, math.inf, -1, 0, 2.5, 10**12, 10**5000, {}]


@pytest.mark.parametrize("value", [*ABSURD, nested_lists(5000)], ids=lambda v: type(v).__name__)
def test_an_absurd_size_is_named(value):
    for key in sorted(set(MIXTRAL) - {"model_type"}):
        if value is not None or key not in ("num_key_value_heads", "max_position_embeddings"):
            assert refusal({**MIXTRAL, key: value}).startswith(f"In tiny, {key} is ")


@pytest.mark.parametrize(
    "key", sorted(set(MIXTRAL) - {"num_key_value_heads", "max_position_embeddings"})
)
def test_a_missing_size_is_named_and_not_assumed(key):
    config = {name: value for name, value in MIXTRAL.items() if name != key}
    assert f"{key} is missing" in refusal(config)


@pytest.mark.parametrize(
    ("changes", "named"),
    [
        ({"num_attention_heads": 6}, "num_attention_heads is 6. Give a number that divides hidden"),
        ({"num_key_value_heads": 3}, "num_key_value_heads is 3"),
        ({"num_key_value_heads": 16}, "num_key_value_heads is 16"),
        ({"num_experts_per_tok": 9}, "num_experts_per_tok is 9. Give at most num_local_experts"),
        ({"tie_word_embeddings": "false"}, "tie_word_embeddings is 'false'"),
        ({"layer_types": ["full_attention"]}, "layer_types has 1 entries"),
        ({"layer_types": ["mamba"] * 6}, "layer_types holds 'mamba'"),
        ({"layer_types": ["sliding_attention"] * 6}, "sliding_window is missing"),
        ({"layer_types": ["full_attention"] * 10**6}, "layer_types is a list"),
        ({"rope_scaling": {"type": "yarn", "factor": math.nan}}, "rope_scaling.factor is nan"),
        ({"quantization_config": "fp8"}, "quantization_config is 'fp8'"),
        ({"model_type": ["llama"]}, "model_type is a list"),
        ({"model_type": "gpt2", "n_embd": -1}, "n_embd is -1"),
        ({"model_type": "gpt_neo", "attention_types": [[["local"], 10**15]]}, "attention_types"),
        ({"model_type": "gemma3"}, "text_config is missing"),
        ({"model_type": "gemma3", "text_config": [LLAMA]}, "text_config is a list"),
        ({"model_type": "gemma3", "text_config": {"head_dim": 0}}, "text_config.head_dim is 0"),
        ({"model_type": "gemma3", "text_config": {"text_config": LLAMA}}, "text_config.text_c"),
        ({"hidden_size": 2**20, "intermediate_size": 2**20}, "Check hidden_size"),
        ({"peft_type": "LORA", "base_model_name_or_path": "acme/base"}, "'acme/base'"),
    ],
)
def test_a_malformed_field_is_named(changes, named):
    assert named in refusal({**MIXTRAL, **changes})


@pytest.mark.parametrize("config", [[LLAMA], "llama", 7, None])
def test_a_configuration_is_an_object(config):
    assert "The top level of tiny" in refusal(config)


KEYS = {*MIXTRAL, *DEEPSEEK, "text_config", "quantization_config", "rope_scaling", "layer_types"}
KEYS |= {"sliding_window", "no_rope_layers", "moe_layers", "hybrid_override_pattern", "dtype"}
KEYS |= {key for model in MODEL_TYPES.values() for key in model.defaults}
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-1, 9) | st.floats() | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=4,
)


@settings(max_examples=300)
@given(
    st.sampled_from(sorted([*MODEL_TYPES, *WRAPPERS])),
    st.dictionaries(st.sampled_from(sorted(KEYS)), VALUES, max_size=3),
)
def test_any_value_gives_a_consistent_model_or_one_line(model_type, changes):
    config = {**MIXTRAL, "moe_intermediate_size": 32, "model_type": model_type, **changes}
    try:
        model = describe(config, "tiny")
    except InputError:
        assert refusal(config).startswith("In tiny, ")
    else:
        found = model.architecture
        assert found.lookup_params < found.active_params <= found.params
        assert 0 < found.attention_layers + found.window_layers <= found.layers
        assert model.precision in BYTES_PER_WEIGHT
