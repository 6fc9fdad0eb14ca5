"""The format of a model's weights, from its `quantization_config` or its data type."""

from dataclasses import replace

from wattprint_core.errors import InputError
from wattprint_core.option_names import option
from wattprint_models.llm.config.fields import ConfigFields

_BY_METHOD = {
    "eetq": "int8",
    "fbgemm_fp8": "fp8",
    "fp8": "fp8",
    "fp_quant": "fp4",
    "mxfp4": "fp4",
    "mxfp8": "fp8",
    "nvfp4": "fp4",
}
_STATE_BITS = ("auto-round", "awq", "gptq")
_BY_TYPE_AND_BITS = {
    ("int", 4): "int4",
    ("int", 8): "int8",
    ("float", 4): "fp4",
    ("float", 8): "fp8",
}
_MODELOPT_PARTS = {"FP4": "fp4", "AWQ": "int4", "FP8": "fp8", "W8A8": "int8", "INT8": "int8"}
"""The first of these that is in ModelOpt's `quant_algo` gives the format of the weights."""


def weight_precision(config: ConfigFields, text: ConfigFields) -> str:
    """Return the format of the weights. Servers load unquantised weights in 16 bits."""
    for fields in (config, text):
        scheme = fields.nested("quantization_config") or fields.nested("compression_config")
        if scheme and scheme.values:
            return _quantised(scheme)
    stated = (fields.text(key) for fields in (text, config) for key in ("dtype", "torch_dtype"))
    return "float16" if next(filter(None, stated), "") == "float16" else "bfloat16"


def _quantised(scheme: ConfigFields) -> str:
    method = scheme.text("quant_method").lower()
    if method in _BY_METHOD:
        return _BY_METHOD[method]
    if method == "compressed-tensors":
        return _compressed_tensors(scheme)
    if method.startswith("modelopt") or scheme.text("quant_algo"):
        return _modelopt(scheme.nested("quantization") or scheme)
    if method in ("bitsandbytes", "") and scheme.is_on("load_in_4bit"):
        return "int4"  # its 4-bit floats too are expanded to 16 bits for the arithmetic
    if method in ("bitsandbytes", "") and scheme.is_on("load_in_8bit"):
        return "int8"
    if method in _STATE_BITS or (not method and "bits" in scheme.values):  # MLX names no method
        return _of_bits(replace(scheme, names={"bits": ("bits", "w_bit")}), "int", "bits")
    raise _unknown_format(scheme, "quant_method")


def _compressed_tensors(scheme: ConfigFields) -> str:
    groups = scheme.nested("config_groups") or ConfigFields({}, scheme.source)
    found = set()
    for name in groups.values:
        if not (isinstance(name, str) and name.isprintable() and len(name) < 60):
            raise scheme.error("config_groups", "Give its groups short names, such as group_0.")
        if (group := groups.nested(name)) and (weights := group.nested("weights")):
            found.add(_of_bits(weights, weights.text("type") or "int", "num_bits"))
    if len(found) != 1:
        raise scheme.problem(
            f"{scheme.name('config_groups')} gives {len(found)} formats for the weights, and "
            f"wattprint needs one. {_advice()}"
        )
    return found.pop()


def _modelopt(scheme: ConfigFields) -> str:
    algorithm = scheme.text("quant_algo").upper()
    for part, precision in _MODELOPT_PARTS.items():
        if part in algorithm:
            return precision
    raise _unknown_format(scheme, "quant_algo")


def _of_bits(scheme: ConfigFields, number_type: str, key: str) -> str:
    if precision := _BY_TYPE_AND_BITS.get((number_type, scheme.count(key, 32))):
        return precision
    raise _unknown_format(scheme, key if number_type in ("int", "float") else "type")


def _unknown_format(scheme: ConfigFields, key: str) -> InputError:
    return scheme.error(key, f"That quantisation cannot be read. {_advice()}")


def _advice() -> str:
    return (
        f"Give the unquantised model and the nearest format, as in {option('precision', 'int4')}."
    )
