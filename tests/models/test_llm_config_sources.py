"""Reading a configuration from a file, a folder, the Hugging Face cache or a hub."""

import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from tests.support import needs
from wattprint_core.errors import InputError
from wattprint_models.llm.config.reader import describe, read_model

CONFIG = {"model_type": "gpt2", "vocab_size": 99, "n_embd": 32, "n_layer": 2, "n_head": 4}
TEXT = json.dumps(CONFIG, indent=2)
SIZES = describe(CONFIG, "tiny").architecture
COMMIT = "a1" * 20


@pytest.fixture(autouse=True)
def no_hub(tmp_path, monkeypatch):
    """An empty home and working folder, and no library that could reach the real hub."""
    for name in list(os.environ):
        if name.startswith(("HF_", "HUGGINGFACE_", "XDG_CACHE")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)


def write(path, content=TEXT):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def refusal(source):
    with pytest.raises(InputError) as caught:
        read_model(source)
    assert caught.value.fields == ("model",)
    assert "\n" not in str(caught.value)
    return str(caught.value)


def test_a_file_a_folder_and_a_mapping_give_the_same_sizes_and_their_own_names():
    file = write("tiny-1.5/config.json")
    named = {**CONFIG, "_name_or_path": "acme/tiny"}
    for source, name in [
        (file, "gpt2"),
        (str(file), "gpt2"),
        ("~/tiny-1.5/", "tiny-1.5"),
        (write("named.json", json.dumps(named)), "acme/tiny"),
        (CONFIG, "gpt2"),
        (named, "acme/tiny"),
        ({**CONFIG, "_name_or_path": "./"}, "gpt2"),
    ]:
        model = read_model(source)
        assert (model.name, model.architecture) == (name, SIZES)


def test_a_file_saved_on_windows():
    file = write("config.json", "\ufeff" + TEXT.replace("\n", "\r\n"))
    assert read_model(file).architecture == SIZES


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("config.json", "", "not valid JSON at line 1"),
        ("config.json", TEXT.replace("99", "?"), "not valid JSON at line 3"),
        ("config.json", "<!doctype html>", "not valid JSON"),
        ("config.json", TEXT.encode("utf-16"), "not UTF-8"),
        ("config.json", "[" * 200_000, "nested too deeply"),
        ("config.json", TEXT.replace("99", "9" * 5000), "digits"),
        ("config.json", TEXT.replace("99", "NaN"), "In config.json, vocab_size is nan"),
        ("config.json", TEXT + " " * (4 << 20), "larger than 4 MiB"),
        ("generation_config.json", '{"top_k": 5}', "model_type is missing"),
        ("model.Q4_K_M.gguf", b"GGUF\xff", "holds a model's weights"),
        ("model.safetensors", b"\x08\0", "holds a model's weights"),
    ],
    ids=lambda value: value[:20],
)
def test_a_file_that_is_no_configuration(name, content, said):
    assert said in refusal(str(write(name, content)))


def test_a_folder_without_a_configuration():
    write("gguf/model.gguf")
    write("lora/adapter_config.json", '{"peft_type": "LORA", "base_model_name_or_path": "a/b"}')
    assert "The folder gguf has no config.json" in refusal("gguf")
    assert "'a/b'. That is the base model of this adapter" in refusal("lora")


@pytest.mark.parametrize(
    "source",
    ["confg.json", "no/config.json", "./tiny", "/no/tiny", "a/b/c", "tiny", "models/tinny",
     "no/model.gguf", Path("acme/tiny"), "x" * 300],
)  # fmt: skip
def test_a_mistyped_path_is_not_a_hub_failure(source):
    write("models/tiny/config.json")
    message = refusal(source)
    assert message.startswith(f"There is no file or folder {source}. ")
    assert "Hugging Face" not in message


@pytest.mark.parametrize("source", ["", " ", "a\nb", "a\0b"])
def test_text_that_names_nothing(source):
    assert "is not a model" in refusal(source)


@pytest.mark.parametrize(
    ("settings", "folder"),
    [
        ({}, ".cache/huggingface/hub"),
        ({"XDG_CACHE_HOME": "~/xdg"}, "xdg/huggingface/hub"),
        ({"XDG_CACHE_HOME": "~/xdg", "HF_HOME": "$HOME/hf"}, "hf/hub"),
        ({"HF_HOME": "~/hf", "HUGGINGFACE_HUB_CACHE": "~/old"}, "old"),
        ({"HUGGINGFACE_HUB_CACHE": "~/old", "HF_HUB_CACHE": "~/new"}, "new"),
    ],
)
@pytest.mark.parametrize("hub_id", ["acme/tiny-1.5", "tiny"])
def test_the_cache_is_read_without_the_library(settings, folder, hub_id, monkeypatch):
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    repository = Path(folder, "models--" + hub_id.replace("/", "--"))
    write(repository / "refs/main", COMMIT)
    write(repository / "snapshots" / COMMIT / "config.json")
    write(repository / "snapshots" / ("0" * 40) / "config.json", "an older commit")
    model = read_model(hub_id)
    assert (model.name, model.architecture) == (hub_id, SIZES)


def test_a_download_needs_the_extra():
    assert "'hub' extra" in refusal("acme/tiny")


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.paths.add(self.path)
        status, code = {
            "tiny": (200, ""),
            "gated": (401, "GatedRepo"),
            "gguf": (404, "EntryNotFound"),
            "forbidden": (403, ""),
        }.get(self.path.split("/")[2], (404, "RepoNotFound"))
        self.send_response(status)
        self.send_header("X-Error-Code", code)
        self.send_header("X-Repo-Commit", COMMIT)
        self.send_header("ETag", '"abc"')
        self.send_header("Content-Length", str(len(TEXT)))
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(TEXT.encode())

    def log_message(self, *arguments):
        pass


def read_in_child(*hub_ids, **settings):
    """The library reads its settings on import, so it needs a process of its own."""
    script = """
import sys
from wattprint_core.errors import InputError
from wattprint_models.llm.config.reader import read_model
for hub_id in sys.argv[1:]:
    try:
        print(read_model(hub_id).architecture.params)
    except InputError as error:
        print(error)
"""
    environment = {**os.environ, "HF_HUB_DISABLE_TELEMETRY": "1", "NO_PROXY": "*", **settings}
    command = [sys.executable, "-c", script, *hub_ids]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
    assert done.stderr == ""
    return done.stdout.splitlines()


def test_only_the_configuration_is_downloaded_and_each_failure_is_one_line(monkeypatch):
    with monkeypatch.context() as patch:
        patch.delitem(sys.modules, "huggingface_hub")
        needs.library("huggingface_hub")
    names = ["acme/tiny", "acme/gated", "acme/gguf", "acme/forbidden", "acme/unknown"]
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.paths = set()
        endpoint = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            found, gated, gguf, forbidden, unknown = read_in_child(*names, HF_ENDPOINT=endpoint)
            [offline] = read_in_child("acme/other", HF_ENDPOINT=endpoint, HF_HUB_OFFLINE="1")
        finally:
            server.shutdown()
    [unreachable] = read_in_child("acme/other", HF_ENDPOINT=endpoint)
    assert "cannot be reached" in unreachable
    assert found == str(SIZES.params)
    assert "gated" in gated.partition(",")[2]
    assert "has no config.json" in gguf
    assert "refuses" in forbidden
    assert "no such model" in unknown
    assert "HF_HUB_OFFLINE" in offline
    assert server.paths == {f"/{name}/resolve/main/config.json" for name in names}
    assert read_model("acme/tiny").architecture == SIZES


def test_a_local_file_loads_no_large_library():
    script = (
        "import sys; from wattprint_models.llm.config.reader import read_model; "
        "read_model('config.json'); print(*sys.modules)"
    )
    write("config.json")
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"numpy", "huggingface_hub", "torch", "requests", "rich"} & set(modules)
