"""The versions of the libraries that run a chain, found without loading them."""

from importlib.metadata import distributions

INSTALL_FOR_GPU = (
    "pip uninstall -y onnxruntime onnxruntime-gpu && pip install 'onnxruntime-gpu[cuda,cudnn]'"
)
"""The command that installs ONNX Runtime for CUDA. Its two packages cannot stand side by side."""
_LIBRARIES = ("onnx", "nvidia-cublas", "nvidia-cudnn", "nvidia-cuda-runtime", "nvidia-ml-py")


def library_versions() -> dict[str, str]:
    """List ONNX Runtime's packages, and the CUDA libraries that pip installed beside it."""
    named = {(d.metadata["Name"] or "").lower().replace("_", "-"): d for d in distributions()}
    return {name: found.version for name, found in named.items() if name.startswith(_LIBRARIES)}
