"""Fetching models and lenses, from folders and from a stand-in hub on loopback."""

import hashlib
import json
import shutil
import socket
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from huggingface_hub import constants, file_download

from answerlens.engine.kinds import fetch_loadable
from answerlens.errors import InputError
from answerlens.hub.lenses import fetch_lens
from answerlens.hub.models import (
    Checkpoint,
    check_access,
    fetch_config,
    fetch_model,
    fetch_tokenizer,
    restore,
)
from loaded import change, load, save_adapter, states

COMMIT = "c0ffee" + "0" * 34
SHARDS = [f"model-0000{i}-of-00002.safetensors" for i in (1, 2)]
SMALL = ["config.json", "tokenizer.json", "tokenizer.model", "merges.txt", "chat_template.jinja"]
WANTED = [*SMALL, *SHARDS, "model.safetensors.index.json"]
CLUTTER = ["consolidated.safetensors", "consolidated.00.pth", "training_args.bin", "modeling.py"]
CLUTTER += ["model.onnx", "onnx/config.json", "original/model.safetensors", "trainer_state.json"]
ADAPTER = ["adapter_config.json", "adapter_model.safetensors"]
ADAPTERS = {
    "lab/lora": {"peft_type": "LORA", "base_model_name_or_path": "lab/both"},
    "lab/prefix": {"peft_type": "PREFIX_TUNING", "base_model_name_or_path": "lab/both"},
    "lab/orphan": {"peft_type": "LORA", "base_model_name_or_path": "lab/typo"},
    "lab/twice": {"peft_type": "LORA", "base_model_name_or_path": "lab/lora"},
    "lab/nosy": {"peft_type": "LORA", "base_model_name_or_path": "mine"},
}
FILES = {(name, ADAPTER[0]): json.dumps(keys).encode() for name, keys in ADAPTERS.items()}
REPOS = {
    "lab/both": [*WANTED, *CLUTTER, "pytorch_model.bin", "pytorch_model.bin.index.json"],
    "lab/old": [*SMALL, *CLUTTER, "pytorch_model.bin"],
    "lab/gated": WANTED,
    "lab/gguf": ["config.json", "model.gguf"],
    "lab/merged": [*WANTED, *ADAPTER],
    **{name: [*ADAPTER, "adapter_model.bin", *CLUTTER] for name in ADAPTERS},
    "lab/lens": ["config.json", "params.pt"],
    "spaces/lab/lenses": ["lens/a/b/config.json", "lens/a/b/params.pt", "lens/c/params.pt"],
}


def content(name):
    return json.dumps({"name": name, "weight_map": dict(enumerate(SHARDS))}).encode()


class Hub(BaseHTTPRequestHandler):
    """As much of the hub's protocol as its client needs to list and download."""

    def do_GET(self):
        path = self.path.split("?")[0].removeprefix("/api/models").lstrip("/")
        repo = next((each for each in REPOS if f"{path}/".startswith(f"{each}/")), None)
        if repo is None:
            return self.reply(401, error="RepoNotFound")
        verb, revision, *rest = (path.removeprefix(repo) or "/revision/main").split("/")[1:]
        files, name = REPOS[repo], "/".join(rest)
        if revision not in ("main", COMMIT):
            return self.reply(404, error="RevisionNotFound")
        if verb == "revision":
            info = {"id": repo, "sha": COMMIT, "siblings": [{"rfilename": f} for f in files]}
            return self.reply(200, json.dumps(info).encode())
        if verb == "tree":
            tree = [{"type": "directory", "path": "onnx", "oid": COMMIT}] + [
                {"type": "file", "path": f, "size": len(held), "oid": COMMIT}
                for f in files
                for held in [FILES.get((repo, f)) or content(f)]
                if "/" not in f or "recursive=true" in self.path.lower()
            ]
            return self.reply(200, json.dumps(tree).encode())
        if repo == "lab/gated" and self.headers["Authorization"] != "Bearer hf_accepted":
            return self.reply(401, error="GatedRepo")
        if name not in files:
            return self.reply(404, error="EntryNotFound")
        if self.command == "GET":
            self.server.sent.append(name)
        return self.reply(200, FILES.get((repo, name)) or content(name))

    do_HEAD = do_GET

    def reply(self, status, body=b"", error=None):
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("ETag", hashlib.sha1(body).hexdigest())
        self.send_header("X-Repo-Commit", COMMIT)
        if error:
            self.send_header("X-Error-Code", error)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *arguments):
        pass


def point_at(monkeypatch, port):
    # The client reads HF_ENDPOINT once, on import, into these two.
    endpoint = f"http://127.0.0.1:{port}"
    template = endpoint + "/{repo_id}/resolve/{revision}/{filename}"
    monkeypatch.setattr(constants, "ENDPOINT", endpoint)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
    # The environment's is meant for the real hub, and may be more than a socket can wait.
    monkeypatch.setattr(constants, "HF_HUB_ETAG_TIMEOUT", constants.DEFAULT_ETAG_TIMEOUT)
    # Releases before 1.0 keep a copy.
    monkeypatch.setattr(file_download, "HUGGINGFACE_CO_URL_TEMPLATE", template, raising=False)


def go_offline(monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    point_at(monkeypatch, closed_port())


def closed_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@pytest.fixture(autouse=True)
def sent(monkeypatch, tmp_path):
    """Runs the stand-in, with an empty cache, and gives the names of the files that it sends."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.sent = []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        point_at(monkeypatch, server.server_port)
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "default-cache"))
        monkeypatch.setenv("HF_TOKEN", "hf_other")
        monkeypatch.chdir(tmp_path)
        yield server.sent
        server.shutdown()


def test_a_tokenizer_comes_without_the_weights(sent):
    folder = Path(fetch_tokenizer("lab/both", None, None).folder)
    assert sorted(sent) == sorted(path.name for path in folder.iterdir()) == sorted(SMALL)


def make_folder(names):
    Path("mine").mkdir()
    for name in names:
        Path("mine", name).write_bytes(content(name))


@pytest.mark.parametrize(
    ("source", "expected"), [("lab/both", WANTED), ("lab/old", [*SMALL, "pytorch_model.bin"])]
)
def test_weights_come_once_and_in_one_format(sent, tmp_path, source, expected):
    assert check_access(source, cache="cache") == sum(len(content(name)) for name in expected)
    assert sent == []
    checkpoint = fetch_model(source, cache="cache")
    assert checkpoint.revision == COMMIT
    assert Path(checkpoint.folder).is_relative_to(tmp_path / "cache")
    assert check_access(source, cache="cache") == 0
    assert fetch_model(source, COMMIT, cache="cache") == replace(checkpoint, chosen=True)
    assert sorted(sent) == sorted(expected)


@pytest.mark.parametrize("revision", [None, COMMIT])
def test_a_cached_model_serves_offline(monkeypatch, revision):
    checkpoint = fetch_model("lab/both")
    go_offline(monkeypatch)
    assert fetch_model("lab/both", revision) == replace(checkpoint, chosen=revision == COMMIT)
    assert check_access("lab/both", revision) == 0


@pytest.mark.parametrize("lost", [SHARDS[1], "model.safetensors.index.json"])
def test_a_partial_download_does_not_pass_for_a_model(monkeypatch, lost):
    Path(fetch_model("lab/both").folder, lost).unlink()
    assert check_access("lab/both") == len(content(lost))
    go_offline(monkeypatch)
    with pytest.raises(InputError, match="HF_HUB_OFFLINE"):
        fetch_model("lab/both")


@pytest.mark.parametrize("call", [fetch_model, check_access])
@pytest.mark.parametrize(
    ("source", "revision", "cause"),
    [
        ("lab/typo", None, "does not know it"),
        ("lab/typo", "v2", "does not know it"),
        ("lab/both", "v2", "no revision 'v2'"),
        ("lab/gated", None, "gated.*huggingface.co/lab/gated.*HF_TOKEN"),
        ("lab/gguf", None, "holds only GGUF files.*Name the model that it was made from"),
        ("lab/gguf/model.gguf", None, "GGUF is llama.cpp's format"),
        ("lab/lens", None, "lacks weights"),
        ("lab/merged", None, "both a whole model and an adapter"),
        ("lab/prefix", None, "PREFIX_TUNING adapter is refused: it adds virtual tokens"),
        ("lab/orphan", None, "is an adapter for lab/typo: .*does not know it"),
        ("lab/twice", None, "an adapter too"),
        ("lab/nosy", None, "only an adapter in a folder may name"),
        ("./models/mine", None, "no such folder"),
        ("/models/mine", None, "no such folder"),
    ],
)
def test_errors_name_the_cause(sent, call, source, revision, cause):
    make_folder(WANTED)
    with pytest.raises(InputError, match=cause) as caught:
        call(source, revision)
    assert str(caught.value).startswith(source)
    assert "\n" not in str(caught.value)
    assert set(sent) <= {"adapter_config.json"}


def test_a_token_opens_a_gated_model(monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "hf_accepted")
    assert fetch_model("lab/gated").revision == COMMIT


def test_an_unreachable_hub_is_named(monkeypatch):
    point_at(monkeypatch, closed_port())
    with pytest.raises(InputError, match=r"cannot reach http://127\.0\.0\.1"):
        check_access("lab/both")


def test_a_local_model_is_used_in_place_and_recorded(tmp_path):
    make_folder(WANTED)
    checkpoint = fetch_model("mine")
    assert checkpoint == Checkpoint("mine", "local", str(tmp_path / "mine"))
    assert check_access("mine") == 0
    checkpoint.save("models/mine.json")
    assert Checkpoint.load("models/mine.json") == checkpoint
    recorded = json.loads(Path("models/mine.json").read_text())
    assert list(recorded) == ["source", "revision", "folder", "chosen"]  # as 0.1.0 wrote it


def publish(monkeypatch, repo, folder):
    files = {path.name: path.read_bytes() for path in folder.iterdir()}
    monkeypatch.setitem(REPOS, repo, list(files))
    for name, held in files.items():
        monkeypatch.setitem(FILES, (repo, name), held)


def test_an_adapter_comes_with_its_base(sent, monkeypatch):
    assert check_access("lab/lora") == sum(
        len(content(name)) for name in [ADAPTER[1], *WANTED]
    ) + len(FILES["lab/lora", ADAPTER[0]])
    assert fetch_config("lab/lora", None, None) == json.loads(content("config.json"))
    assert sent == [ADAPTER[0], "config.json"]
    checkpoint = fetch_model("lab/lora")
    assert sorted(sent) == sorted(ADAPTER + WANTED)
    assert checkpoint.base == fetch_model("lab/both")
    assert checkpoint.adapter_sha256 == hashlib.sha256(content(ADAPTER[1])).hexdigest()
    checkpoint.save("record.json")
    assert Checkpoint.load("record.json") == checkpoint
    go_offline(monkeypatch)
    assert fetch_model("lab/lora") == checkpoint


def test_a_purged_adapter_and_base_are_restored():
    checkpoint = fetch_model("lab/lora", cache="scratch")
    shutil.rmtree("scratch")
    elsewhere = restore(checkpoint, in_place=False)
    assert not Path("scratch").exists()
    assert elsewhere == fetch_model("lab/lora")
    assert restore(checkpoint) == checkpoint
    assert Path(checkpoint.folder, ADAPTER[1]).is_file()
    assert Path(checkpoint.base.folder, SHARDS[1]).is_file()


def test_an_adapter_on_the_hub_gives_the_states_of_its_folder(tiny_folder, tmp_path, monkeypatch):
    folder = save_adapter(tiny_folder("llama"), tmp_path / "lora")
    expected = states(load(folder))
    change(folder / ADAPTER[0], base_model_name_or_path="lab/llama")
    publish(monkeypatch, "lab/llama", tiny_folder("llama"))
    publish(monkeypatch, "lab/tuned", folder)
    model = load("lab/tuned")
    assert (states(model) == expected).all()
    assert (model.provenance["base"], model.provenance["base_revision"]) == ("lab/llama", COMMIT)


def test_a_refused_model_is_refused_before_its_weights_are_sent(sent, monkeypatch):
    monkeypatch.setitem(FILES, ("lab/both", "config.json"), b'{"model_type": "bert"}')
    for source in ("lab/both", "lab/lora"):
        with pytest.raises(InputError, match=f"Model {source}: It is an encoder"):
            fetch_loadable(source)
    assert sent == ["config.json", ADAPTER[0]]


@pytest.mark.parametrize(
    ("lost", "cause"),
    [(["config.json"], "config.json"), (SHARDS, "weights"), (SHARDS[1:], SHARDS[1])],
)
def test_an_incomplete_folder_is_refused(lost, cause):
    make_folder(set(WANTED) - set(lost))
    with pytest.raises(InputError, match=f"lacks {cause}"):
        fetch_model("mine")


@pytest.mark.parametrize(
    ("address", "inside"),
    [
        (f"hf://spaces/lab/lenses@{COMMIT}/lens/a/b", "lens/a/b/"),
        ("hf://spaces/lab/lenses/lens/a/b/", "lens/a/b/"),
        ("hf://lab/lens", ""),
    ],
)
def test_a_lens_is_fetched_alone(sent, address, inside):
    folder = fetch_lens(address)
    assert (folder / "params.pt").read_bytes() == content(f"{inside}params.pt")
    assert sent == [f"{inside}config.json", f"{inside}params.pt"]
    assert fetch_lens(str(folder)) == folder


@pytest.mark.parametrize(
    ("address", "cause"),
    [
        ("hf://spaces/lab/lenses/lens/c", "no such files"),
        ("hf://spaces/lab/lenses@v2/lens/a/b", "no revision 'v2'"),
        ("hf://spaces/lab/typo/lens", "does not know it"),
        ("hf://spaces/lab", "not a lens's address"),
        ("nowhere", "no config.json"),
    ],
)
def test_lens_errors_name_the_cause(address, cause):
    with pytest.raises(InputError, match=cause):
        fetch_lens(address)
