"""Keys, and the passwords and tokens in addresses, reach their servers and nothing else."""

import base64
import hashlib
import logging

import pytest

from answerlens.errors import InputError
from answerlens.io.credentials import mask_logs, public_address
from answerlens.io.downloads import download
from answerlens.io.shipped import SAMPLE_QUESTIONS
from answerlens.studies import load_settings
from answerlens.subspaces.data.chat import Chat
from project import Project
from scripted_server import Response, ScriptedServer

KEY, PASSWORD, TOKEN = "planted-key-0123", "planted-password", "planted-token-45"
LOGIN = base64.b64encode(f"me:{PASSWORD}".encode()).decode()


def guarded(server, path):
    return f"{server.url.replace('://', f'://me:{PASSWORD}@')}{path}?token={TOKEN}"


def echoing(request):
    """A rewriter that repeats its credentials, and a mirror of the sample."""
    if request.headers["Authorization"] != f"Basic {LOGIN}" or TOKEN not in request.path:
        return Response({"error": {"message": "Who are you?"}}, 401)
    if request.path.startswith("/text"):
        return Response(SAMPLE_QUESTIONS.read_text())
    if request.path.startswith("/v1/models"):
        return Response({"data": [{"id": "r"}]})
    if not request.path.startswith("/v1/chat/completions?"):
        return Response({"error": {"message": f"No {request.path} for {LOGIN} ({PASSWORD})"}}, 404)
    words = request.body["messages"][0]["content"][-40:].replace("\n", " ")
    reply = f"1. Well, {words}\n2. So, {words}\n3. In short, {words}\n\n{KEY} {PASSWORD} {TOKEN}"
    return Response({"choices": [{"message": {"content": reply}, "finish_reason": "stop"}]})


def files_with_a_secret(folder):
    found = [path for path in folder.rglob("*") if path.is_file() and path.name != "my.yaml"]
    return [p for p in found if any(s.encode() in p.read_bytes() for s in ("planted-", LOGIN))]


def test_a_run_to_the_report_shows_and_keeps_no_secret(tmp_path, tiny_folder):
    with ScriptedServer(echoing) as server:
        augment = {"model": "r", "base_url": guarded(server, "/v1"), "key_variable": "MY_KEY"}
        mirrors = [guarded(server, "/gone"), guarded(server, "/text")]
        config = {
            "models": {"tiny": {"source": str(tiny_folder("llama"))}},
            "subspaces": {"data": "sample", "limit": 3, "controls": [], "augment": augment},
            "sources": {
                "counterfact": {
                    "urls": mirrors,
                    "sha256": hashlib.sha256(SAMPLE_QUESTIONS.read_bytes()).hexdigest(),
                }
            },
        }
        project = Project(tmp_path, config)
        talkative = ("all", "download_counterfact", "--verbose", "--printshellcmds")
        output = project.run(*talkative, "--dry-run", MY_KEY=KEY)
        output += project.run(*talkative, "--skip-script-cleanup", MY_KEY=KEY, OPENAI_LOG="debug")
    assert (project.results / "report.html").exists()
    assert "[key] [key] [key]" in (tmp_path / "replies.jsonl").read_text()
    assert list((tmp_path / ".snakemake/scripts").iterdir())
    assert [line for line in output.splitlines() if "planted-" in line or LOGIN in line] == []
    assert files_with_a_secret(tmp_path) == []


@pytest.mark.parametrize(
    ("address", "shown"),
    [
        ("http://host:80/v1", "http://host:80/v1"),
        ("https://me:pw@host/v1?key=k#k", "https://host/v1?…"),
        ("http://token@host", "http://host"),
        ("http://me:p/@ w@host/v1", "http://host/v1"),
        ("http://me:p?w@host/v1", "http://…"),
        ("http://host/a?mail=me@host&key=k", "http://…"),
        ("me:pw@host/v1", "host/v1"),
        ("hf://owner/name@main/lens", "hf://owner/name@main/lens"),
        ("hf://me:pw@owner/name", "hf://owner/name"),
    ],
)
def test_an_address_is_shown_without_its_secrets(address, shown):
    assert public_address(address) == shown


def test_failures_quote_no_secret(tmp_path, caplog):
    mask_logs()
    caplog.set_level(logging.DEBUG)
    with ScriptedServer(echoing) as server:
        malformed = f"http://me:12/{PASSWORD}@127.0.0.1/v1"
        for url, said in [(guarded(server, "/v2"), "does not serve"), (malformed, "%2F")]:
            with pytest.raises(InputError, match=said) as caught, Chat("r", url, None) as chat:
                chat.ask("a", {})
            assert "planted-" not in str(caught.value)
            assert LOGIN not in str(caught.value)
        with pytest.raises(InputError, match="not a usable address") as caught:
            download([f"me:{PASSWORD}@127.0.0.1/a"], "0" * 64, [], [tmp_path / "a"])
    assert "planted-" not in f"{caught.value} {caplog.text}"


@pytest.mark.parametrize(
    "misplaced",
    [
        {"models": {"m": {"source": f"https://me:{PASSWORD}@127.0.0.1/m"}}},
        {"subspaces": {"data": f"https://127.0.0.1/data.csv?token={TOKEN}"}},
        {"subspaces": {"data": "sample", "augment": {"model": "r", "key_variable": KEY}}},
        {"sources": {"muserc": {"urls": [f"http://me:{PASSWORD}@127.0.0.1"] * 2}}},
    ],
)
def test_a_misplaced_secret_is_refused_and_not_repeated(misplaced):
    config = {"run": "a", "models": {"m": {"source": "a/b"}}, "subspaces": {"data": "sample"}}
    with pytest.raises(InputError) as caught:
        load_settings(config | misplaced)
    assert "planted-" not in str(caught.value)
