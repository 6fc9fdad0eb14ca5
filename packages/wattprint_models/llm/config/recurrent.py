"""The sizes of the recurrent layers that hybrid models have in place of most attention layers."""

from dataclasses import dataclass

from wattprint_models.llm.config.fields import MAX_HEADS, ConfigFields

_MAX_KERNEL = 64


@dataclass(frozen=True)
class RecurrentLayer:
    """One layer's parameters, and what it keeps for a request."""

    params: int
    state_values: int
    """The state itself, and the last inputs of the convolution."""


def granite_mamba(config: ConfigFields, hidden: int) -> RecurrentLayer:
    inner = config.count("mamba_expand", 64) * hidden
    config.quotient("mamba_num_heads", inner, "mamba_expand times hidden_size")
    return _mamba2(config, hidden, inner)


def nemotron_mamba(config: ConfigFields, hidden: int) -> RecurrentLayer:
    inner = config.count("mamba_num_heads", MAX_HEADS) * config.count("mamba_head_dim")
    return _mamba2(config, hidden, inner)


def gated_delta_net(config: ConfigFields, hidden: int) -> RecurrentLayer:
    heads = config.count("linear_num_value_heads", MAX_HEADS)
    key_size = config.count("linear_key_head_dim")
    value_size = config.count("linear_value_head_dim")
    kernel = config.count("linear_conv_kernel_dim", _MAX_KERNEL)
    inner = heads * value_size
    convolved = 2 * config.count("linear_num_key_heads", MAX_HEADS) * key_size + inner
    projections = hidden * (convolved + inner + 2 * heads) + inner * hidden
    return RecurrentLayer(
        params=projections + convolved * kernel + 2 * heads + value_size,
        state_values=inner * key_size + convolved * (kernel - 1),
    )


def _mamba2(config: ConfigFields, hidden: int, inner: int) -> RecurrentLayer:
    heads = config.count("mamba_num_heads", MAX_HEADS)
    state = config.count("ssm_state_size")
    kernel = config.count("conv_kernel", _MAX_KERNEL)
    convolved = inner + 2 * config.count("n_groups", MAX_HEADS) * state
    projected = inner + convolved + heads
    params = hidden * projected + convolved * kernel + 3 * heads + inner + inner * hidden
    params += convolved if config.is_on("use_conv_bias") else 0
    params += projected + hidden if config.is_on("use_bias") else 0
    return RecurrentLayer(params, inner * state + convolved * (kernel - 1))
