"""The reader of configurations against the models that transformers builds from them."""

import copy
import csv
import json
import math
import sys

import pytest

from tests.support import needs
from wattprint_core.errors import InputError
from wattprint_models.llm.config.reader import describe, read_model
from wattprint_models.llm.config.text_model import MODEL_TYPES, WRAPPERS

pytestmark = pytest.mark.heavy

TYPES = sorted(set(MODEL_TYPES) - {"kimi_k2"})  # its own code is that of deepseek_v3
ONLY_WRAPPED = {text: wrapper for wrapper, text in WRAPPERS.items() if "_vl" in wrapper}
UNUSABLE_DEFAULTS = {
    "deepseek_v2": {"num_experts_per_tok": 6},
    "glm4_moe": {"head_dim": 128},
    "granitemoehybrid": {"layer_types": ["mamba", "attention"] * 16},
    "ministral": {"head_dim": 128},
    "nemotron_h": {"layers_block_type": ["mamba", "moe", "attention", "mlp"]},
}
SMALL = {
    "vocab_size": 211,
    "hidden_size": 96,
    "num_hidden_layers": 8,
    "num_attention_heads": 12,
    "num_key_value_heads": 3,
    "head_dim": 16,
    "intermediate_size": 136,
    "intermediate_size_mlp": 152,
    "ffn_dim": 136,
    "num_experts": 6,
    "num_local_experts": 6,
    "n_routed_experts": 6,
    "num_experts_per_tok": 2,
    "n_group": 1,
    "topk_group": 1,
    "moe_intermediate_size": 40,
    "shared_expert_intermediate_size": 56,
    "shared_intermediate_size": 56,
    "moe_shared_expert_intermediate_size": 56,
    "max_window_layers": 5,
    "sliding_window": 7,
    "rotary_dim": 4,
    "mamba_n_heads": 8,
    "mamba_num_heads": 8,
    "mamba_d_state": 24,
    "ssm_state_size": 24,
    "mamba_chunk_size": 8,
    "chunk_size": 8,
    "pad_token_id": 0,
}
SMALL_BY_TYPE = {
    "deepseek_v2": {"num_key_value_heads": 12, "first_k_dense_replace": 2},
    "deepseek_v3": {"num_key_value_heads": 12},
    "gpt_neo": {"attention_types": [[["global", "local"], 4]]},
    "granitemoehybrid": {"layer_types": ["mamba", "mamba", "mamba", "attention"] * 2},
    "nemotron_h": {"hybrid_override_pattern": "M-M*EM-*", "num_hidden_layers": 8},
}
VARIED = [
    ("bloom", {"n_embed": 120}),
    ("cohere2", {"sliding_window_pattern": 3}),
    ("deepseek_v2", {"q_lora_rank": None}),
    ("deepseek_v3", {"n_shared_experts": 3, "first_k_dense_replace": 0, "v_head_dim": 48}),
    ("falcon", {"new_decoder_architecture": True, "num_kv_heads": 4}),
    ("falcon", {"new_decoder_architecture": True, "num_ln_in_parallel_attn": 1}),
    ("falcon", {"ffn_hidden_size": 200, "parallel_attn": False, "multi_query": False}),
    ("gemma3_text", {"sliding_window_pattern": 2}),
    ("gpt2", {"n_inner": 100, "n_positions": 77}),
    ("granitemoehybrid", {"num_local_experts": 0, "num_experts_per_tok": 0, "mamba_n_groups": 2}),
    ("llama", {"num_key_value_heads": 1}),
    ("llama", {"num_key_value_heads": None, "head_dim": None}),
    ("llama4_text", {"interleave_moe_layer_step": 2, "no_rope_layer_interval": 3}),
    ("llama4_text", {"moe_layers": [0, 5], "no_rope_layers": []}),
    ("mistral", {"sliding_window": None}),
    ("nemotron_h", {"moe_latent_size": 24, "mlp_bias": True, "n_groups": 2}),
    ("opt", {"word_embed_proj_dim": 48, "tie_word_embeddings": False}),
    ("phi3", {"head_dim": 16}),
    ("qwen2_moe", {"decoder_sparse_step": 2, "mlp_only_layers": [3]}),
    ("qwen3_moe", {"decoder_sparse_step": 3, "mlp_only_layers": [2]}),
    ("qwen3_next", {"full_attention_interval": 2, "linear_key_head_dim": 24}),
]


@pytest.fixture(scope="module", autouse=True)
def libraries():
    global torch, transformers
    needs.library("torch")
    needs.library("transformers")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HF_HUB_DISABLE_TELEMETRY", "1")
        import torch
        import transformers

        yield


def loaded(config):
    return transformers.AutoConfig.for_model(**copy.deepcopy(config))


def saved(config):
    """The config.json that transformers would write."""
    return json.loads(loaded(config).to_json_string())


def built(config, device="meta"):
    kind = transformers.AutoModelForCausalLM
    if config["model_type"] in WRAPPERS:
        kind = transformers.AutoModelForImageTextToText
    with torch.device(device):
        return kind.from_config(loaded(config)).eval()


def standalone(config):
    """The configuration, in a wrapper if transformers has no language model for it alone."""
    if wrapper := ONLY_WRAPPED.get(config["model_type"]):
        tied = config.get("tie_word_embeddings", False)
        return {"model_type": wrapper, "text_config": config, "tie_word_embeddings": tied}
    return config


def small(model_type):
    kind = transformers.CONFIG_MAPPING[model_type]
    own = SMALL | {kind.attribute_map.get(key, key): value for key, value in SMALL.items()}
    sizes = {key: value for key, value in own.items() if key in kind.__dataclass_fields__}
    return {"model_type": model_type, **sizes, **SMALL_BY_TYPE.get(model_type, {})}


def counts(model):
    """The parameters of the text model: all, those of routed experts, and those looked up."""
    is_wrapper = model.config.model_type in WRAPPERS
    text = model.get_decoder() if is_wrapper else model
    head = model.get_output_embeddings()
    weights = {id(p): p for part in (text, head) for p in part.parameters()}
    tables = [part.weight for part in text.modules() if isinstance(part, torch.nn.Embedding)]
    return (
        sum(p.numel() for p in weights.values()),
        sum(p.numel() for name, p in text.named_parameters() if ".experts." in name),
        sum(table.numel() for table in tables if table is not head.weight),
    )


def assert_same_counts(config, written=None):
    expected = counts(built(config))
    ours = describe(written or saved(config), "test").architecture
    assert (ours.params, ours.expert_params, ours.lookup_params) == expected, config
    return ours


@pytest.mark.parametrize("model_type", TYPES)
def test_the_default_model_has_as_many_parameters_and_omitted_fields_take_its_values(model_type):
    config = {"model_type": model_type, **UNUSABLE_DEFAULTS.get(model_type, {})}
    assert_same_counts(standalone(config))
    whole = describe(saved(standalone(config)), "test")
    nested = describe({"model_type": "llava", "text_config": config}, "test")
    assert (nested.architecture, nested.max_tokens) == (whole.architecture, whole.max_tokens)


@pytest.mark.parametrize("model_type", TYPES)
def test_every_switch_changes_the_count_as_in_transformers(model_type):
    config = small(model_type)
    fields = transformers.CONFIG_MAPPING[model_type].__dataclass_fields__
    switches = {
        name: field.default
        for name, field in fields.items()
        if isinstance(field.default, bool) and not name.startswith(("output_", "return_"))
    }
    refused = {"is_encoder_decoder", "add_cross_attention", "use_bidirectional_attention"}
    assert_same_counts(standalone(config), standalone(config))
    switches.setdefault("tie_word_embeddings", False)
    if model_type == "nemotron_h":  # transformers does not implement its tying
        del switches["tie_word_embeddings"]
    for name, default in switches.items():
        switched = standalone({**config, name: not default})
        if name not in refused:
            assert_same_counts(switched, switched)
        elif model_type not in ONLY_WRAPPED:
            with pytest.raises(InputError, match="not covered"):
                describe(switched, "test")


@pytest.mark.parametrize(("model_type", "changes"), VARIED)
def test_other_layouts_have_as_many_parameters(model_type, changes):
    config = small(model_type) | changes
    if "n_embed" in config:
        del config["hidden_size"]
    assert assert_same_counts(config, config) == describe(saved(config), "test").architecture


@pytest.mark.parametrize("model_type", sorted(set(TYPES) - set(ONLY_WRAPPED)))
def test_the_cache_has_the_sizes_of_a_real_forward_pass(model_type):
    config = small(model_type)
    if "use_sliding_window" in transformers.CONFIG_MAPPING[model_type].__dataclass_fields__:
        config["use_sliding_window"] = True
    ours = describe(config, "test").architecture
    with torch.no_grad():
        output = built(config, "cpu")(torch.ones(1, 3, dtype=torch.long), use_cache=True)
    layers = output.past_key_values.layers
    attending = [layer for layer in layers if getattr(layer, "keys", None) is not None]
    assert len(attending) == ours.attention_layers + ours.window_layers
    assert {(a.keys.numel() + a.values.numel()) / 3 for a in attending} == {ours.kv_values}
    assert {layer.keys.shape[1] for layer in attending} == {ours.kv_heads}
    if model_type != "gpt_neo":  # it masks its local layers, and caches every token
        windows = [layer.sliding_window for layer in attending if layer.is_sliding]
        assert windows == [ours.window_tokens] * ours.window_layers
    assert ours.state_values == sum(map(state_values, layers))


def state_values(layer):
    """The convolution's oldest input is kept by transformers, but never used again."""
    states = getattr(layer, "recurrent_states", {}).values()
    inputs = getattr(layer, "conv_states", {}).values()
    kept = [*states, *(tensor[..., 1:] for tensor in inputs if tensor is not None)]
    return sum(tensor.numel() for tensor in kept if tensor is not None)


@pytest.mark.parametrize("tied", [False, True])
@pytest.mark.parametrize("wrapper", sorted(set(WRAPPERS) - {"internvl_chat"}))
def test_a_wrapper_counts_its_text_model(wrapper, tied):
    text = small(WRAPPERS[wrapper])
    del text["model_type"]
    config = {"model_type": wrapper, "text_config": text, "tie_word_embeddings": tied}
    if wrapper == "aya_vision":  # its default vision encoder cannot be built
        config["vision_config"] = {"model_type": "siglip_vision_model"}
    assert assert_same_counts(config, config) == describe(saved(config), "test").architecture


@pytest.mark.parametrize("hub_id", ["distilbert/distilgpt2", "HuggingFaceTB/SmolLM2-135M-Instruct"])
def test_a_published_model_has_the_parameters_of_its_weights(hub_id, monkeypatch):
    from huggingface_hub import hf_hub_download
    from safetensors import safe_open

    model = read_model(hub_id)
    with safe_open(hf_hub_download(hub_id, "model.safetensors"), "pt") as file:
        names = [name for name in file.keys() if not name.endswith(".attn.bias")]  # noqa: SIM118
        stored = sum(math.prod(file.get_slice(name).get_shape()) for name in names)
    assert (model.name, model.architecture.params) == (hub_id, stored)
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    assert read_model(hub_id) == model


def row_config(name, family, row):
    """A configuration of the row's real type, with the sizes that the table leaves out."""
    by_name = {
        "gemma-2": {"model_type": "gemma2"},
        "gemma-3": {"model_type": "gemma3_text"},
        "Scout": {"model_type": "llama4_text"},
        "Maverick": {"model_type": "llama4_text", "interleave_moe_layer_step": 2},
        "Phi-3": {"model_type": "phi3", "pad_token_id": 0},
        "ixtral": {"model_type": "mixtral"},
        "Qwen3": {"model_type": "qwen3_moe" if row["experts"] else "qwen3"},
        "DeepSeek": {"model_type": "deepseek_v3", "num_key_value_heads": 128},
        "a800m": {"model_type": "granitemoe"},
        "granite-13b": {"model_type": "gpt_bigcode", "n_positions": 8192},
        "Nano-9B": nemotron(mamba=27, attention=4, dense=25),
        "Nano-12B": nemotron(mamba=28, attention=6, dense=28),
        "h-tiny": {
            "model_type": "granitemoehybrid",
            "layer_types": (["mamba"] * 9 + ["attention"]) * 4,
            "mamba_n_heads": 48,
            "mamba_d_state": 128,
        },
    }
    renamed = {"starcoder": "starcoder2", "qwen": "qwen2", "gpt-oss": "gpt_oss", "neox": "gpt_neox"}
    config = {
        "model_type": renamed.get(family, family),
        "vocab_size": row["vocab"],
        "hidden_size": row["hidden"],
        "num_hidden_layers": row["layers"],
        "num_attention_heads": row["heads"],
        "num_key_value_heads": row["kv_heads"],
        "intermediate_size": row["ffn" if family == "deepseek" else "expert_ffn"] or row["ffn"],
        "tie_word_embeddings": bool(row["tied"]),
        "sliding_window": row["window_tokens"] or None,
    }
    if row["head_dim"] * row["heads"] != row["hidden"] or family in ("gemma", "qwen"):
        config["head_dim"] = row["head_dim"]
    if row["experts"]:
        config["num_local_experts"] = row["experts"]
        config["num_experts_per_tok"] = row["experts_active"]
        config["moe_intermediate_size"] = row["expert_ffn"]
    return config | next((own for part, own in by_name.items() if part in name), {})


def nemotron(mamba, attention, dense):
    pattern = "M" * mamba + "*" * attention + "-" * dense
    return {"model_type": "nemotron_h", "hybrid_override_pattern": pattern, "mamba_head_dim": 80}


def test_the_table_of_measured_models_agrees_with_transformers():
    with needs.shared("llm/specs/models.csv").open(encoding="utf-8") as file:
        lines = {tuple(line.values())[2:-1]: line for line in csv.DictReader(file)}
    for line in lines.values():
        row = {key: int(value) for key, value in line.items() if value.isdecimal()}
        config = row_config(line["model"], line["family"], row)
        ours = assert_same_counts(config, config)
        compared = {
            "params": ours.params,
            "active_params": ours.active_params,
            "kv_values_per_layer": ours.kv_values,
            "full_attention_layers": ours.attention_layers,
            "window_layers": ours.window_layers,
        }
        assert {key: row[key] for key in compared} == pytest.approx(compared, rel=0.01), line
        # The table leaves out the last inputs of each convolution.
        assert row["state_values"] == pytest.approx(ours.state_values, rel=0.03), line
