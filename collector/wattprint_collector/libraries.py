"""The libraries that run chains and language models, found without loading them."""

import re
from importlib.metadata import distributions
from importlib.util import find_spec

INSTALL_FOR_GPU = (
    "pip uninstall -y onnxruntime onnxruntime-gpu && pip install 'onnxruntime-gpu[cuda,cudnn]'"
)
"""The command that installs ONNX Runtime for CUDA. Its two packages cannot stand side by side."""
_PACKAGES = {"ops": "onnx.*", "llm": "torch|transformers|peft"}
_CUDA_PACKAGES = "nvidia-(cublas|cudnn|cuda-runtime|ml-py).*"


def require_libraries(*libraries: str) -> None:
    """Raise the error of a failed import, for which the command line names the extra."""
    for library in libraries:
        if find_spec(library) is None:
            raise ModuleNotFoundError(name=library)


def library_versions(mode: str) -> dict[str, str]:
    """List the packages of "ops" or "llm", and the CUDA libraries that pip put beside them."""
    named = {(d.metadata["Name"] or "").lower().replace("_", "-"): d for d in distributions()}
    wanted = re.compile(f"{_PACKAGES[mode]}|{_CUDA_PACKAGES}")
    return {name: found.version for name, found in named.items() if wanted.fullmatch(name)}
