"""The reader of a language model's Hugging Face configuration."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from wattprint_core.errors import InputError
from wattprint_models.llm.config.description import ModelDescription
from wattprint_models.llm.config.fields import ConfigFields, shown
from wattprint_models.llm.config.precision import weight_precision
from wattprint_models.llm.config.sizes import architecture, context_tokens
from wattprint_models.llm.config.source import find_config, load_config
from wattprint_models.llm.config.text_model import left_out, text_model


def read_model(source: str | os.PathLike[str] | Mapping[str, Any]) -> ModelDescription:
    """Describe the model of a config.json, its folder, a hub id, or a loaded configuration."""
    if isinstance(source, str | os.PathLike):
        path, name = find_config(source)
        config = load_config(path)
        model = describe(config, name or str(path))
    else:  # the configurations of transformers are no mappings
        config, name = source.to_dict() if hasattr(source, "to_dict") else source, None
        model = describe(config, "the model's configuration")
    return model if name else replace(model, name=_own_name(config))


def describe(config: Mapping[str, Any], name: str) -> ModelDescription:
    """Describe a loaded configuration, with no use of files or the network."""
    if not isinstance(config, Mapping):
        raise InputError(
            f"The top level of {name} is {shown(config)}. Give a model's config.json, which is "
            "one object.",
            fields=("model",),
        )
    fields = ConfigFields(config, name)
    if "peft_type" in config:
        advice = "That is the base model of this adapter, so give it instead."
        if not fields.text("base_model_name_or_path"):
            advice = "This describes an adapter, so give its base model instead."
        raise fields.error("base_model_name_or_path", advice)
    model, text = text_model(fields)
    return ModelDescription(
        name=name,
        architecture=architecture(model, text),
        precision=weight_precision(fields, text),
        max_tokens=context_tokens(model, text),
        left_out=left_out(fields, text),
    )


def _own_name(config: Mapping[str, Any]) -> str:
    name = config.get("_name_or_path")
    is_usable = isinstance(name, str) and name.strip("./ ") and name.isprintable()
    return str(name)[:200] if is_usable else str(config["model_type"])
