"""The libraries that run a chain, found without loading them."""

from importlib.metadata import distributions

INSTALL_FOR_GPU = (
    "pip uninstall -y onnxruntime onnxruntime-gpu && pip install 'onnxruntime-gpu[cuda,cudnn]'"
)
"""The two packages install the same files, so they cannot stand side by side."""
_LIBRARIES = ("onnx", "nvidia-cublas", "nvidia-cudnn", "nvidia-cuda-runtime", "nvidia-ml-py")


def library_versions() -> dict[str, str]:
    """ONNX Runtime's packages, and the CUDA libraries that pip installed beside it."""
    named = (
        ((each.metadata["Name"] or "").lower().replace("_", "-"), each) for each in distributions()
    )
    return {name: each.version for name, each in named if name.startswith(_LIBRARIES)}
