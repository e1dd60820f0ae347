import json
import logging
import os
import subprocess
import sys
import threading
import time
import traceback
from collections import Counter
from copy import replace
from pathlib import Path

import pytest

from answerlens.errors import InputError
from answerlens.subspaces.data import chat
from answerlens.subspaces.data.requests import unanswered
from answerlens.subspaces.data.rewriter import check_rewriter, rewrite
from answerlens.subspaces.settings import Augment
from scripted_server import Response, ScriptedServer

KEY = "made-up-key-0123456789"
PROMPT = "Reword: {answer}"
ANSWERS = [f"answer {letter}" for letter in "abcdefghijkl"]
SOON = {"retry-after-ms": "1"}


def asked(request):
    return request.body["messages"][0]["content"].removeprefix("Reword: ")


def variants_of(answer):
    return [f"{answer}, {way}" for way in ("once", "twice", "thrice")]


def completion(content, finish_reason="stop", **message):
    choice = {"message": {"content": content, **message}, "finish_reason": finish_reason}
    return Response({"choices": [choice]})


def obliging(request):
    if request.path == "/v1/models":
        return Response({"object": "list", "data": [{"id": "writer"}]})
    numbered = enumerate(variants_of(asked(request)), start=1)
    return completion("\n".join(f"#{number}# {text}" for number, text in numbered))


def failure(status, message="No.", code=None):
    return Response({"error": {"message": message, "type": code, "code": code}}, status, SOON)


def records(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


@pytest.fixture
def server():
    with ScriptedServer(obliging) as server:
        yield server


@pytest.fixture(autouse=True)
def openai_server(monkeypatch):
    """A second loopback server takes OpenAI's place, and the user's own variables are hidden."""
    for name in [name for name in os.environ if name.startswith("OPENAI_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("WRITER_KEY", KEY)
    with ScriptedServer(obliging) as server:
        monkeypatch.setattr(chat, "OPENAI_URL", f"{server.url}/v1")
        yield server


@pytest.fixture
def rewriter(server):
    return Augment(
        model="writer",
        prompt=PROMPT,
        base_url=f"{server.url}/v1",
        key_variable="WRITER_KEY",
        concurrency=1,
    )


@pytest.fixture
def replies(tmp_path):
    return tmp_path / "new folder" / "replies.jsonl"


def test_each_distinct_answer_is_requested_once_and_recorded(server, rewriter, replies, caplog):
    caplog.set_level(logging.INFO)
    logged_before = []
    server.script = lambda request: logged_before.append(caplog.text) or obliging(request)
    answers = ["Кот {спал}", "b", "Кот {спал}"]
    assert unanswered(answers, rewriter, replies) == answers[:2]
    assert rewrite(answers, rewriter, replies) == {a: variants_of(a) for a in answers}
    assert "2 requests to make" in logged_before[0]
    assert server.requests[0].body == {
        "model": "writer",
        "messages": [{"role": "user", "content": "Reword: Кот {спал}"}],
    }
    assert list(records(replies)[0]) == ["model", "prompt", "reply", "finish_reason"]
    assert "Кот" in replies.read_text(encoding="utf-8")
    rewrite([*answers, "c"], rewriter, replies)
    assert [asked(request) for request in server.requests] == ["Кот {спал}", "b", "c"]


def test_options_are_sent_and_make_a_new_request(server, rewriter, replies):
    options = {"temperature": 0, "top_k": 5}
    rewrite(["a"], rewriter, replies)
    rewrite(["a"], replace(rewriter, options=options), replies)
    assert server.requests[1].body == server.requests[0].body | options
    assert records(replies)[1]["options"] == options


def test_requests_overlap_up_to_the_concurrency(server, rewriter, replies):
    together, seen = threading.Barrier(4, timeout=20), []

    def script(request):
        together.wait()
        seen.append(len(server.requests))
        together.wait()
        return obliging(request)

    server.script = script
    rewrite(ANSWERS, replace(rewriter, concurrency=4), replies)
    assert seen == [4] * 4 + [8] * 4 + [12] * 4


def test_passing_faults_are_retried(server, rewriter, replies):
    faults = [None, failure(429, code="rate_limit_exceeded"), failure(500), failure(503)]
    server.script = lambda request: faults.pop(0) if faults else obliging(request)
    assert rewrite(["a"], rewriter, replies) == {"a": variants_of("a")}
    assert (len(server.requests), len(records(replies))) == (5, 1)


def test_poor_replies_are_kept_and_not_paid_for_again(server, rewriter, replies, caplog):
    script = {
        "refused": completion(None, refusal="I can't help with that."),
        "filtered": failure(400, code="content_filter"),
        "cut": completion("#1# Whole.\n#2# Ha", "length"),
    }
    server.script = lambda request: script[asked(request)]
    expected = {"refused": [], "filtered": [], "cut": ["Whole."]}
    assert rewrite(list(script), rewriter, replies) == expected
    assert rewrite(list(script), rewriter, replies) == expected
    assert len(server.requests) == 3
    assert "2 of 3 replies hold no variant" in caplog.text


@pytest.mark.parametrize(
    ("response", "cause", "requests"),
    [
        (failure(401, f"Incorrect API key: {KEY}"), "rejected the key in WRITER_KEY", 1),
        (failure(403, f"Not for {KEY[:12]}****6789"), "denies access", 1),
        (failure(404, KEY, "model_not_found"), "does not serve the model writer", 1),
        (failure(429, KEY, "insufficient_quota"), "quota is exhausted", 1),
        (failure(402, KEY), "quota is exhausted", 1),
        (failure(400, f"No top_k for {KEY}"), "rejected the request.*No top_k", 1),
        (failure(429, KEY), "lower concurrency", 1 + chat.RETRIES),
        (Response(f"<p>Bearer {KEY}</p>", 502, SOON), "keeps failing", 1 + chat.RETRIES),
        (Response(f"<p>Welcome, {KEY}</p>"), "no chat completion", 1),
        (Response({"error": {"message": KEY}}), "no chat completion", 1),
    ],
)
def test_a_fatal_error_stops_with_its_cause_and_without_the_key(
    server, rewriter, replies, caplog, response, cause, requests
):
    caplog.set_level(logging.DEBUG)
    server.script = lambda _: response
    with pytest.raises(InputError, match=cause) as caught:
        rewrite(ANSWERS, rewriter, replies)
    assert len(server.requests) == requests
    assert KEY[:12] not in "".join(traceback.format_exception(caught.value)) + caplog.text
    assert records(replies) == []


def test_a_key_echoed_in_a_reply_is_not_recorded(server, rewriter, replies):
    server.script = lambda request: completion(f"#1# {request.headers['Authorization']}")
    assert rewrite(["a"], rewriter, replies) == {"a": ["Bearer [key]"]}
    assert KEY not in replies.read_text()


def test_a_fatal_error_keeps_replies_in_flight_and_starts_nothing(
    server, rewriter, replies, caplog
):
    caplog.set_level(logging.INFO)
    together = threading.Barrier(4, timeout=20)

    def script(request):
        together.wait()
        if asked(request) == ANSWERS[0]:
            return failure(429, code="insufficient_quota")
        wait_for(lambda: "Rewriting stops" in caplog.text)
        return failure(500) if asked(request) == ANSWERS[1] else obliging(request)

    server.script = script
    with pytest.raises(InputError, match="quota"):
        rewrite(ANSWERS, replace(rewriter, concurrency=4), replies)
    assert len(server.requests) == 4
    assert unanswered(ANSWERS, rewriter, replies) == ANSWERS[:2] + ANSWERS[4:]


def test_nothing_is_requested_that_could_not_be_recorded(server, rewriter, replies, monkeypatch):
    plain_open = Path.open

    def read_only(path, mode="r", *args, **kwargs):  # a file's mode would not stop root
        if path == replies and mode != "rb":
            raise PermissionError(13, "Permission denied")
        return plain_open(path, mode, *args, **kwargs)

    rewrite(["a"], rewriter, replies)
    monkeypatch.setattr(Path, "open", read_only)
    assert rewrite(["a"], rewriter, replies) == {"a": variants_of("a")}
    with pytest.raises(InputError, match="cannot add to it"):
        rewrite(["a", "b"], rewriter, replies)
    assert len(server.requests) == 1


def test_openais_key_goes_to_openai_alone(server, openai_server, rewriter, replies, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", f"{KEY}\n")
    monkeypatch.setenv("OPENAI_ORG_ID", "org-mine")
    rewrite(["a"], replace(rewriter, key_variable=None), replies)
    assert KEY not in str(server.requests[0].headers)
    assert "org-mine" not in str(server.requests[0].headers)
    rewrite(["b"], Augment(model="writer", prompt=PROMPT), replies)
    assert openai_server.requests[0].headers["Authorization"] == f"Bearer {KEY}"


def test_the_environment_does_not_choose_the_server(server, openai_server, replies, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("OPENAI_BASE_URL", f"{server.url}/v1")
    with pytest.raises(InputError, match="OPENAI_BASE_URL is set"):
        rewrite(["a"], Augment(model="writer", prompt=PROMPT), replies)
    rewrite(["a"], Augment(model="writer", prompt=PROMPT, base_url=chat.OPENAI_URL), replies)
    assert (len(server.requests), len(openai_server.requests)) == (0, 1)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"base_url": None, "key_variable": None}, "OPENAI_API_KEY is not set"),
        ({"key_variable": "UNSET_WRITER_KEY"}, "UNSET_WRITER_KEY is not set"),
        ({"key_variable": KEY}, "not a key"),
        ({"key_variable": KEY.replace("-", "_")}, "not a key"),
        ({"base_url": "127.0.0.1/v1"}, "base_url must be an address"),
    ],
)
def test_wrong_settings_are_caught_before_any_request(server, rewriter, replies, change, cause):
    for call in (check_rewriter, lambda changed: rewrite(["a"], changed, replies)):
        with pytest.raises(InputError, match=cause) as caught:
            call(replace(rewriter, **change))
        assert KEY not in str(caught.value)
    assert not server.requests
    assert not replies.exists()


def test_the_check_finds_a_retired_model_by_listing_alone(openai_server):
    check_rewriter(Augment(model="writer", prompt=PROMPT, key_variable="WRITER_KEY"))
    with pytest.raises(InputError, match=r"writer-old: it is retired.*another: writer"):
        check_rewriter(Augment(model="writer-old", prompt=PROMPT, key_variable="WRITER_KEY"))
    assert {(r.method, r.path) for r in openai_server.requests} == {("GET", "/v1/models")}


@pytest.mark.parametrize(
    ("response", "cause"), [(failure(401, KEY), "rejected the key"), (None, "No answer from")]
)
def test_the_check_finds_a_wrong_key_or_a_dead_server(server, rewriter, response, cause):
    server.script = lambda _: response
    with pytest.raises(InputError, match=cause):
        check_rewriter(rewriter)


@pytest.mark.parametrize(
    "response",
    [
        Response({"data": [{"id": "writer:latest"}]}),
        failure(404),
        failure(401, "Missing scopes: api.model.read"),
    ],
)
def test_the_check_only_warns_where_it_cannot_tell(server, rewriter, caplog, response):
    server.script = lambda _: response
    check_rewriter(rewriter)
    assert [record.levelname for record in caplog.records] == ["WARNING"]


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)


def rewriting_process(rewriter, replies):
    program = (
        "import json, pathlib, sys\n"
        "from answerlens.subspaces.data.rewriter import Augment, rewrite\n"
        f"found = rewrite({ANSWERS!r}, {rewriter!r}, pathlib.Path(sys.argv[1]))\n"
        "print(json.dumps([found, 'openai' in sys.modules]))"
    )
    return subprocess.Popen([sys.executable, "-c", program, replies], stdout=subprocess.PIPE)


def test_a_killed_run_repeats_no_answered_request(server, rewriter, replies):
    rewriter, killed = replace(rewriter, concurrency=3), threading.Event()

    def stall_halfway(request):
        if asked(request) in ANSWERS[:6]:
            return obliging(request)
        killed.wait(60)

    server.script = stall_halfway
    with rewriting_process(rewriter, replies) as process:
        try:
            wait_for(lambda: len(server.requests) == 6 + 3)
        finally:
            process.kill()
    killed.set()
    server.script = obliging
    assert rewrite(ANSWERS, rewriter, replies) == {a: variants_of(a) for a in ANSWERS}
    assert Counter(map(asked, server.requests)) == Counter(ANSWERS + ANSWERS[6:9])


def test_a_run_from_the_file_needs_no_key_server_or_openai(server, rewriter, replies, monkeypatch):
    first = rewrite(ANSWERS, rewriter, replies)
    monkeypatch.delenv("WRITER_KEY")
    output, _ = rewriting_process(rewriter, replies).communicate()
    assert json.loads(output) == [first, False]
    assert len(server.requests) == len(ANSWERS)


@pytest.mark.parametrize("line_end", [b"\r\n", b"\r"])
def test_a_file_saved_with_other_line_ends_loses_no_reply(server, rewriter, replies, line_end):
    rewrite(ANSWERS[:6], rewriter, replies)
    replies.write_bytes(replies.read_bytes().replace(b"\n", line_end))
    assert rewrite(ANSWERS, rewriter, replies) == {a: variants_of(a) for a in ANSWERS}
    assert len(server.requests) == len(ANSWERS)
