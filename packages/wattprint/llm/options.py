"""The options of `estimate_llm` in words, for its flags and for the fields of a request."""

_MODEL, _HARDWARE, _SERVING, _TRAINING, _BOTH = (
    "The model",
    "The hardware",
    "Serving",
    "Training",
    "Serving or training",
)
LLM_OPTIONS = {
    "gpu": ("NAME", "H100, L4, 8xA100, or a profile of yours.", _HARDWARE),
    "instance": ("TYPE", "Or an instance type, such as g6.xlarge.", _HARDWARE),
    "gpus": ("N", "How many in all. Default: 1, or an instance's.", _HARDWARE),
    "profile": ("NAME", "A profile to use in place of the GPU's own.", _HARDWARE),
    "params": ("N", "The size, such as 7B, where there is no configuration.", _MODEL),
    "precision": ("P", "bf16, fp16, fp32, fp8, int8, int4 or fp4. Default: the model's.", _MODEL),
    "input_tokens": ("N", "The length of one request's prompt.", _SERVING),
    "output_tokens": ("N", "The length of its reply.", _SERVING),
    "requests": ("N", "How many requests. Default: 1.", _SERVING),
    "request_rate": ("N", "Requests a second, for a server that is not always full.", _SERVING),
    "engine": ("NAME", "vllm, or transformers for plain generate(). Default: vllm.", _SERVING),
    "train": ("METHOD", "full, lora or qlora.", _TRAINING),
    "tokens": ("N", "All the tokens of all epochs, with their padding: 100M, 2B.", _TRAINING),
    "sequence": ("N", "The length of one sample.", _TRAINING),
    "batch": ("N", "Requests in flight, or samples in one pass over all GPUs.", _BOTH),
    "tokens_per_second": ("N", "The speed, if measured: generated or trained, in all.", _BOTH),
}
"""Each option's placeholder, its line of help, and the section of the help that it is in."""
