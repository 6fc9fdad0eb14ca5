"""A model's sizes, added up from its layers."""

from wattprint_models.llm.architecture import Architecture
from wattprint_models.llm.config.feed_forward import ExpertLayer
from wattprint_models.llm.config.fields import MAX_LAYERS, MAX_TOKENS, ConfigFields
from wattprint_models.llm.config.layer_kinds import (
    DENSE_ONLY,
    EXPERTS_ONLY,
    FULL,
    RECURRENT,
    WINDOW,
    listed_kinds,
)
from wattprint_models.llm.config.model_type import ModelType
from wattprint_models.llm.config.recurrent import RecurrentLayer

_MAX_VOCAB = 1 << 24
_MAX_PARAMS = 10**14


def architecture(model: ModelType, config: ConfigFields) -> Architecture:
    hidden, vocab = config.count("hidden_size"), config.count("vocab_size", _MAX_VOCAB)
    kinds = _layer_kinds(model, config)
    full, windows, recurrences = (kinds.count(kind) for kind in (FULL, WINDOW, RECURRENT))
    if not full + windows:
        raise config.unreadable("model_type", "but no layer has attention, which is not covered")
    attention = model.attention(config, hidden)
    recurrent = RecurrentLayer(0, 0)
    if model.recurrent and recurrences:
        recurrent = model.recurrent(config, hidden)
    dense_layers, expert_layers = _feed_forward_layers(model, config, kinds)
    experts = ExpertLayer()
    if model.experts and expert_layers:
        experts = model.experts.layer(config, hidden, model.feed_forward)
    lookup, head = _embedding_params(model, config, hidden, vocab)

    params = lookup + head + _norm_params(model, config, hidden, len(kinds))
    params += (full + windows) * attention.params + recurrences * recurrent.params
    params += expert_layers * (experts.routed_params + experts.other_params)
    params += dense_layers * _dense_params(model, config, hidden) if dense_layers else 0
    if params > _MAX_PARAMS:
        raise config.problem(
            f"the sizes give {params:.1e} parameters, and the limit is {_MAX_PARAMS:.0e}. Check "
            f"{config.name('hidden_size')}, {config.name('num_hidden_layers')} and the other sizes."
        )
    return Architecture(
        params=params,
        layers=len(kinds),
        hidden=hidden,
        vocab=vocab,
        lookup_params=lookup,
        attention_layers=full,
        attention_width=attention.width,
        kv_heads=attention.kv_heads,
        kv_values=attention.kv_values,
        window_layers=windows,
        window_tokens=config.count("sliding_window", MAX_TOKENS) if windows else 0,
        state_values=recurrences * recurrent.state_values,
        experts=experts.experts,
        active_experts=experts.active_experts,
        expert_params=expert_layers * experts.routed_params,
    )


def context_tokens(model: ModelType, config: ConfigFields) -> int | None:
    """Return the context length, raised by the kinds of rope scaling that stretch it."""
    stated = config.optional_count("max_position_embeddings", MAX_TOKENS)
    rope = config.nested("rope_scaling") or config.nested("rope_parameters")
    if not stated or rope is None or model.context_is_scaled:
        return stated or None
    if (rope.text("rope_type") or rope.text("type")) not in ("linear", "dynamic", "yarn"):
        return stated
    factor = rope.get("factor")
    if factor is None:
        return stated
    if type(factor) not in (int, float) or not 0 < factor <= 10_000:
        raise rope.error("factor", "Give a number above 0 and up to 10,000.")
    trained = rope.optional_count("original_max_position_embeddings", MAX_TOKENS) or stated
    return max(stated, int(trained * factor))


def _layer_kinds(model: ModelType, config: ConfigFields) -> list[str]:
    allowed = {FULL, RECURRENT if model.recurrent else WINDOW}
    if model.one_part_layers:
        allowed |= {DENSE_ONLY, EXPERTS_ONLY}
    listed = listed_kinds(config, allowed)
    if listed and model.one_part_layers:  # such a configuration has no count of its layers
        return listed
    layers = config.count("num_hidden_layers", MAX_LAYERS)
    if listed is not None and len(listed) != layers:
        raise config.problem(
            f"{config.name('layer_types')} has {len(listed)} entries, but "
            f"{config.name('num_hidden_layers')} is {layers}. Give one entry for each layer."
        )
    return listed or model.kinds(config, layers)


def _feed_forward_layers(
    model: ModelType, config: ConfigFields, kinds: list[str]
) -> tuple[int, int]:
    """Count the layers that have a dense network, and those that have experts."""
    if model.one_part_layers:
        return kinds.count(DENSE_ONLY), kinds.count(EXPERTS_ONLY)
    with_experts = len(model.experts.layers(config, len(kinds))) if model.experts else 0
    return len(kinds) - with_experts, with_experts


def _dense_params(model: ModelType, config: ConfigFields, hidden: int) -> int:
    follows_hidden = model.sizes[2] is None and config.get(model.dense_width) is None
    width = 4 * hidden if follows_hidden else config.count(model.dense_width)
    return model.feed_forward.params(config, hidden, width)


def _norm_params(model: ModelType, config: ConfigFields, hidden: int, layers: int) -> int:
    in_layer = 1 if config.is_on(model.shared_norm) else model.layer_norms
    vectors = sum(map(config.is_on, (model.norm_weight, model.norm_bias)))
    return (layers * in_layer + model.outer_norms(config)) * vectors * hidden


def _embedding_params(
    model: ModelType, config: ConfigFields, hidden: int, vocab: int
) -> tuple[int, int]:
    """Count the parameters outside the layers that are only looked up, and those multiplied."""
    width = config.optional_count("word_embed_proj_dim") or hidden
    lookup = 0 if config.is_on("tie_word_embeddings") else vocab * width
    if model.extra_positions is not None:
        positions = config.count("max_position_embeddings", MAX_TOKENS) + model.extra_positions
        lookup += positions * hidden
    projections = 0 if width == hidden else 2 * width * hidden
    return lookup, vocab * width + projections + (vocab if config.is_on(model.head_bias) else 0)
