"""Finding and loading the config.json that a path or a hub id stands for."""

import json
import os
from pathlib import Path
from typing import Any

from wattprint_core.errors import InputError
from wattprint_core.files import MIB, expanded, read_text
from wattprint_core.option_names import option
from wattprint_models.llm.config.hub import CONFIG, cached_config, downloaded_config, is_hub_id

_LIMIT_BYTES = 4 * MIB
_WEIGHTS = (".bin", ".ckpt", ".gguf", ".h5", ".onnx", ".pt", ".pth", ".safetensors")
_ADAPTER = "adapter_config.json"


def find_config(source: str | os.PathLike[str]) -> tuple[Path, str | None]:
    """Return the file, and the model's name if the source is a folder or a hub id."""
    text = os.fspath(source)
    if not text.strip() or not text.isprintable() or len(text) > 4096:
        raise _error(f"{text[:60]!r} is not a model. Give a config.json, its folder or a hub id.")
    path = expanded(text)
    if os.path.isdir(path):  # noqa: PTH112 (never raises)
        return _in_folder(path), path.resolve().name
    if os.path.exists(path):  # noqa: PTH110 (never raises)
        if path.suffix.lower() in _WEIGHTS:
            raise _error(f"{path} holds a model's weights. Give {_instead()}.")
        return path, None
    advice = "Give a config.json, its folder, or a hub id in the form owner/name."
    if isinstance(source, str) and is_hub_id(text) and path.suffix not in (".json", *_WEIGHTS):
        if cached := cached_config(text):
            return cached, text
        if not path.parent.is_dir():
            return downloaded_config(text), text
        if "/" in text:
            advice = (
                f"Check the path. If it is a hub id, run this where {path.parent} is no folder."
            )
    raise _error(f"There is no file or folder {text}. {advice}")


def load_config(path: Path) -> Any:
    try:
        text = read_text(path, "a model's config.json", _LIMIT_BYTES)
    except InputError as error:
        raise _error(str(error)) from None
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        problem = f"is not valid JSON at line {error.lineno}, column {error.colno}"
    except ValueError:
        problem = "holds a number with thousands of digits"
    except RecursionError:
        problem = "is nested too deeply"
    raise _error(f"{path} {problem}. Give the model's config.json as it was published.")


def _in_folder(folder: Path) -> Path:
    for name in (CONFIG, _ADAPTER):
        if os.path.lexists(folder / name):
            return folder / name
    raise _error(f"The folder {folder} has no config.json. Give {_instead()}.")


def _instead() -> str:
    return f"the model's config.json, its hub id, or its size, as in {option('params', '7B')}"


def _error(message: str) -> InputError:
    return InputError(message, fields=("model",))
