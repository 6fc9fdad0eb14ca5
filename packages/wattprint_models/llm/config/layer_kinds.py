"""How each layer of a model sees earlier tokens: all of them, a window, or a recurrent state."""

from collections.abc import Callable

from wattprint_models.llm.config.fields import MAX_LAYERS, MAX_TOKENS, ConfigFields

FULL, WINDOW, RECURRENT = "full", "window", "recurrent"
DENSE_ONLY, EXPERTS_ONLY = "dense", "experts"
"""Nemotron-H's layers that hold only a feed-forward network."""

LayerRule = Callable[[ConfigFields, int], list[str]]
"""Gives the kinds of so many layers, for a configuration that has no `layer_types`."""

_LAYER_TYPES = {
    "full_attention": FULL,
    "attention": FULL,
    "sliding_attention": WINDOW,
    "chunked_attention": WINDOW,
    "linear_attention": RECURRENT,
    "mamba": RECURRENT,
    "mlp": DENSE_ONLY,
    "moe": EXPERTS_ONLY,
}
_PATTERN_LETTERS = {"*": FULL, "M": RECURRENT, "-": DENSE_ONLY, "E": EXPERTS_ONLY}


def listed_kinds(config: ConfigFields, allowed: set[str]) -> list[str] | None:
    """Return the kinds that `layer_types` lists, if it is there."""
    names = [name for name, kind in _LAYER_TYPES.items() if kind in allowed]
    listed = config.items("layer_types", names, ", ".join(names))
    return None if listed is None else [_LAYER_TYPES[name] for name in listed]


def all_full(config: ConfigFields, layers: int) -> list[str]:
    return [FULL] * layers


def all_recurrent(config: ConfigFields, layers: int) -> list[str]:
    return [RECURRENT] * layers


def all_windows(config: ConfigFields, layers: int) -> list[str]:
    return [WINDOW if _has_window(config) else FULL] * layers


def full_every(period: int | str, other: str = WINDOW) -> LayerRule:
    """Return the rule that the last of every `period` layers is full. A field may hold it."""

    def rule(config: ConfigFields, layers: int) -> list[str]:
        step = config.count(period, MAX_LAYERS) if isinstance(period, str) else period
        if other == WINDOW and not _has_window(config):
            return [FULL] * layers
        return [other if (layer + 1) % step else FULL for layer in range(layers)]

    return rule


def if_switched_on(rule: LayerRule) -> LayerRule:
    """Return `rule` for a model that has windows only with `use_sliding_window`."""

    def switched(config: ConfigFields, layers: int) -> list[str]:
        uses_windows = config.is_on("use_sliding_window") and _has_window(config)
        return rule(config, layers) if uses_windows else [FULL] * layers

    return switched


def qwen2(config: ConfigFields, layers: int) -> list[str]:
    first = config.count("max_window_layers", MAX_LAYERS, low=0)
    return [WINDOW if layer >= first else FULL for layer in range(layers)]


def qwen2_moe(config: ConfigFields, layers: int) -> list[str]:
    end = config.count("max_window_layers", MAX_LAYERS, low=0)
    return [WINDOW if layer % 2 == 0 and layer < end else FULL for layer in range(layers)]


def smollm3(config: ConfigFields, layers: int) -> list[str]:
    return [FULL if rotary else WINDOW for rotary in _rotary_layers(config, layers)]


def llama4(config: ConfigFields, layers: int) -> list[str]:
    chunked = WINDOW if _has_window(config) else FULL
    return [chunked if rotary else FULL for rotary in _rotary_layers(config, layers)]


def gpt_neo(config: ConfigFields, layers: int) -> list[str]:
    """Expand `attention_types`, which lists patterns and how often each is repeated."""
    groups = config.get("attention_types")
    error = config.error(
        "attention_types", f'Give patterns for {layers} layers, as in [[["global", "local"], 12]].'
    )
    if not isinstance(groups, list) or len(groups) > layers:
        raise error
    kinds: list[str] = []
    for group in groups:
        match group:
            case [list(pattern), int(times)] if 0 < len(pattern) * times <= layers and all(
                name in ("global", "local") for name in pattern
            ):
                kinds += [FULL if name == "global" else WINDOW for name in pattern] * times
            case _:
                raise error
    if len(kinds) != layers:
        raise error
    return kinds


def nemotron_h(config: ConfigFields, layers: int) -> list[str]:
    pattern = config.text("hybrid_override_pattern")
    if len(pattern) != layers or not set(pattern) <= set(_PATTERN_LETTERS):
        advice = f"Give one of M, *, - and E for each of the {layers} layers."
        raise config.error("hybrid_override_pattern", advice)
    return [_PATTERN_LETTERS[letter] for letter in pattern]


def _has_window(config: ConfigFields) -> bool:
    return bool(config.optional_count("sliding_window", MAX_TOKENS, low=0))


def _rotary_layers(config: ConfigFields, layers: int) -> list[int]:
    """Say which layers have rotary positions. Despite its name, `no_rope_layers` marks those."""
    if listed := config.items("no_rope_layers", (0, 1), "0 and 1"):
        if len(listed) < layers:
            raise config.error("no_rope_layers", f"Give an entry for each of the {layers} layers.")
        return listed[:layers]
    step = config.count("no_rope_layer_interval", MAX_LAYERS)
    return [(layer + 1) % step for layer in range(layers)]
