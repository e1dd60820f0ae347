"""Rewriting against a real server: `transformers serve` on loopback."""

import importlib.util
import os
import socket
import sys
import time

import httpx
import psutil
import pytest
import yaml

from answerlens.io.shipped import RESOURCES
from answerlens.subspaces.data.requests import unanswered
from answerlens.subspaces.data.rewriter import check_rewriter, rewrite
from answerlens.subspaces.settings import Augment
from test_rewriter import records, wait_for

SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.fixture
def real_server(tmp_path, real_models):
    for package in ("accelerate", "fastapi", "uvicorn"):
        if importlib.util.find_spec(package) is None:
            pytest.skip(f"`transformers serve` needs {package}: install transformers[serving]")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    url, log = f"http://127.0.0.1:{port}", tmp_path / "serve.log"
    command = [sys.executable, "-m", "transformers.cli.transformers", "serve", SMALL_MODEL]
    command += ["--host", "127.0.0.1", "--port", str(port), "--device", "cpu", "--dtype", "float32"]
    quiet = {"OMP_NUM_THREADS": "1", "HF_HUB_DISABLE_UPDATE_CHECK": "1"}
    with log.open("wb") as output:
        process = psutil.Popen(command, stdout=output, stderr=output, env=os.environ | quiet)

    def is_up():
        assert process.poll() is None, log.read_text()
        try:
            return httpx.get(f"{url}/health").is_success
        except httpx.TransportError:
            time.sleep(0.5)
            return False

    try:
        wait_for(is_up, seconds=600)
        yield f"{url}/v1"
    finally:
        if process.poll() is None:
            for started in [*process.children(recursive=True), process]:  # the model has its own
                started.kill()
            process.wait()


def test_against_transformers_serve(real_server, tmp_path):
    replies = tmp_path / "replies.jsonl"
    prompt = yaml.safe_load((RESOURCES / "prompts.yaml").read_text(encoding="utf-8"))["rewrite"]
    rewriter = Augment(
        model=SMALL_MODEL, prompt=prompt, base_url=real_server, options={"max_tokens": 24}
    )
    answers = ["The ferry was late because of the fog.", "Паром опоздал из-за тумана."]
    check_rewriter(rewriter)
    assert list(rewrite(answers, rewriter, replies)) == answers
    assert unanswered(answers, rewriter, replies) == []
    for record in records(replies):
        assert 0 < len(record["reply"].split()) <= 24
        assert record["finish_reason"] in ("stop", "length")
