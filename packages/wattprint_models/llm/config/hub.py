"""The config.json of a model on the Hugging Face Hub, from the local cache or else downloaded."""

import os
import re
from pathlib import Path

from wattprint_core.errors import InputError
from wattprint_core.files import expanded

CONFIG = "config.json"
_NAME = r"\w(?:[\w.-]{0,94}\w)?"


def is_hub_id(text: str) -> bool:
    matches = re.fullmatch(rf"(?:{_NAME}/)?{_NAME}", text, re.ASCII)
    return bool(matches) and "--" not in text and ".." not in text


def cached_config(hub_id: str) -> Path | None:
    """Return the main branch's file in the cache that the Hugging Face libraries share."""
    repository = _cache_folder() / f"models--{hub_id.replace('/', '--')}"
    try:
        commit = (repository / "refs" / "main").read_text(encoding="ascii").strip()
        path = repository / "snapshots" / commit / CONFIG
        return path if path.is_file() else None
    except (OSError, ValueError):
        return None


def downloaded_config(hub_id: str) -> Path:
    """Download that one file into the cache. None of the repository's code is fetched."""
    try:
        from huggingface_hub import errors, get_hf_file_metadata, hf_hub_download, hf_hub_url
    except ImportError:
        raise _failure(
            hub_id,
            "it is not in the Hugging Face cache. Give the path of its config.json or, to have "
            "that downloaded, install wattprint's 'hub' extra or run: pip install huggingface-hub",
        ) from None
    log_in = "log in with `hf auth login` or set HF_TOKEN"
    try:
        # Without a network this fails at once, whereas a download retries for half a minute.
        get_hf_file_metadata(hf_hub_url(hub_id, CONFIG))
        return Path(hf_hub_download(hub_id, CONFIG))
    except errors.GatedRepoError:
        problem = f"that model is gated. Accept its terms on the Hugging Face Hub, then {log_in}."
    except errors.RepositoryNotFoundError:
        problem = f"the Hugging Face Hub has no such model. Check the name, or {log_in}."
    except errors.EntryNotFoundError:
        problem = "that repository has no config.json. Give the model that it was made from."
    except Exception as error:  # the library's HTTP client, and so its errors, vary by version
        problem = (
            "the Hugging Face Hub cannot be reached or refuses the download "
            f"({type(error).__name__}). Check the name, the network and HF_HUB_OFFLINE, or give "
            "the path of its config.json."
        )
    raise _failure(hub_id, problem)


def _failure(hub_id: str, problem: str) -> InputError:
    return InputError(f"There is no file or folder {hub_id}, and {problem}", fields=("model",))


def _cache_folder() -> Path:
    setting = os.environ.get
    home = setting("HF_HOME") or f"{setting('XDG_CACHE_HOME') or '~/.cache'}/huggingface"
    folder = setting("HF_HUB_CACHE") or setting("HUGGINGFACE_HUB_CACHE") or f"{home}/hub"
    return expanded(os.path.expandvars(folder))
