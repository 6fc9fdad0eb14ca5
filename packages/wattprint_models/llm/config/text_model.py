"""Finding the text model in a configuration, which may wrap it together with encoders."""

from dataclasses import replace

from wattprint_models.llm.config.dense_types import DENSE_TYPES
from wattprint_models.llm.config.fields import ConfigFields
from wattprint_models.llm.config.model_type import ModelType
from wattprint_models.llm.config.sparse_types import SPARSE_TYPES

MODEL_TYPES = {**DENSE_TYPES, **SPARSE_TYPES}
WRAPPERS = {
    "aya_vision": "cohere2",
    "cohere2_vision": "cohere2",
    "gemma3": "gemma3_text",
    "idefics3": "llama",
    "internvl": "qwen2",
    "internvl_chat": "",
    "llama4": "llama4_text",
    "llava": "llama",
    "llava_next": "llama",
    "llava_onevision": "qwen2",
    "mistral3": "mistral",
    "paligemma": "gemma",
    "qwen2_5_vl": "qwen2_5_vl_text",
    "qwen2_vl": "qwen2_vl_text",
    "qwen3_5": "qwen3_5_text",
    "qwen3_5_moe": "qwen3_5_moe_text",
    "qwen3_vl": "qwen3_vl_text",
    "qwen3_vl_moe": "qwen3_vl_moe_text",
    "smolvlm": "llama",
}
"""The models with a vision encoder, and the type of their text model if it does not state one."""
_MAY_BE_FLAT = ("qwen2_vl", "qwen2_5_vl")
_TIED_IF_TEXT_IS = ("llava", "llava_next", "llava_onevision", *_MAY_BE_FLAT)
_ONLY_TEXT_TIES = ("internvl_chat", "llama4")
_TIED = "tie_word_embeddings"


def text_model(config: ConfigFields) -> tuple[ModelType, ConfigFields]:
    """Return the type and the fields of the model that generates text."""
    name = config.text("model_type")
    if name not in WRAPPERS:
        model = _model_type(config, name)
        return model, model.fields(config)
    text = config.nested("text_config") or config.nested("llm_config")
    if text is None and name not in _MAY_BE_FLAT:
        raise config.error("text_config", "Give the text model's sizes in it.")
    if text and text.get("text_config") is not None:
        raise text.error("text_config", "Give the text model's sizes one level higher.")
    text = text or config
    text_name = text.text("model_type")
    model = _model_type(text, WRAPPERS[name] if text_name in ("", name) else text_name)
    text = model.fields(text)
    if config.get(_TIED) is not None and name not in _ONLY_TEXT_TIES:
        tied = config.is_on(_TIED) or (name in _TIED_IF_TEXT_IS and text.is_on(_TIED))
        text = replace(text, values={**text.values, _TIED: tied})
    return model, text


def left_out(config: ConfigFields, text: ConfigFields) -> tuple[str, ...]:
    """Name the parts of a checkpoint that are not counted."""
    parts = {
        "vision encoder": config.text("model_type") in WRAPPERS,
        "multi-token prediction layers": text.optional_count("num_nextn_predict_layers", low=0),
    }
    return tuple(part for part, present in parts.items() if present)


def _model_type(config: ConfigFields, name: str) -> ModelType:
    if not name:
        raise config.error("model_type", "Give the config.json of a Hugging Face model.")
    if config.is_on("is_encoder_decoder"):
        raise config.unreadable("model_type", "an encoder-decoder model, which is not covered")
    if name not in MODEL_TYPES:
        raise config.unreadable("model_type", "which is not a decoder that wattprint can read")
    if config.is_on("add_cross_attention"):
        raise config.unreadable("add_cross_attention", "and cross-attention is not covered")
    if not config.prefix and config.is_on("use_bidirectional_attention"):
        raise config.unreadable("use_bidirectional_attention", "and an encoder is not covered")
    return MODEL_TYPES[name]
