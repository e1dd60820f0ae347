import codecs
import json

import pytest

from answerlens.errors import InputError
from answerlens.io.journal import Journal
from answerlens.subspaces.data.replies import Reply, parse_variants, read_replies

A, B, C = "The cat slept.", "A cat was asleep.", "Sleep took the cat."
TEMPLATE = "Rewriting:\n#1# Variant 1\n#2# Variant 2\n#3# Variant 3"


@pytest.mark.parametrize(
    "mark",
    [
        *("#N# ", "#N#", "#N#: ", "#N ", "#N. ", "\\#N\\# ", "**#N#** ", "- #N# ", "### #N# "),
        *("N. ", "N) ", "(N) ", "[N] ", "N: ", "N - ", "**N.** ", "№N ", "N. **Formal:** "),
        *("Variant N: ", "**Variant N:** ", "- **Option N**: ", "Version N (short): "),
        *("#N# Variant N: ", "#N# Variant N\n", "### Variant N\n\n", "#N#\n> ", "Вариант N. "),
        *("- ", "* ", "• "),
    ],
)
@pytest.mark.parametrize(
    "frame", ["{}", "Rewriting:\n{}\n", "Sure! Here are 3 variants:\n\n{}\n\nI hope this helps!"]
)
def test_ways_of_numbering(mark, frame):
    lines = [mark.replace("N", str(n)) + text for n, text in enumerate([A, B, C], start=1)]
    assert parse_variants(frame.format("\n".join(lines))) == [A, B, C]


@pytest.mark.parametrize(
    ("reply", "variants"),
    [
        (f"Rewriting: #1# {A} #2# {B} #3# {C}", [A, B, C]),
        (f"#1# {A}\r\n\r\n#2# {B}\r\nLet me know if you need more.", [A, B]),
        (f'1. **{A}**\n2. "{B}"\n3. *{C}*', [A, B, C]),
        (f"```text\n#1# {A}\n```", [A]),
        (f"Rewriting:\n{A}\n{B}\n{C}", [A, B, C]),
        ("#1# The cat\nslept.\n#2# A cat was asleep.", [A, B]),
        (f"1. {A}\n   - plainer\n2. {B}\n\nChanges:\n1. Tense.\n2. Order.\n3. Tone.", [A, B]),
        (f"- {A}\n- {B}\n\nChanges:\n- Tense.", [A, B]),
        (f"#1# {A}\n#2#\n#3# {C}", [A, C]),
        (TEMPLATE, []),
        (f"{TEMPLATE}\n\nI hope this helps!", []),
        (f"{TEMPLATE}\nText: A cat slept.\nRewriting:\n#1# {A}\n#2# {B}", [A, B]),
        ("#1# ...\n#2# ...", []),
        ("", []),
        ("I'm sorry, but I can't help with that.", []),
        ("I can’t paraphrase this. You could:\n1. Ask a teacher.\n2. Send another text.", []),
        ("Извините, я не могу с этим помочь. Можно:\n- Спросить учителя.", []),
        ("#1# I can't help you, he said.", ["I can't help you, he said."]),
        (f"<think>\n1. Read it.\n2. Reword it.\n</think>\n#1# {A}", [A]),
        (f"1. Read it.\n</think>\n#1# {A}", [A]),
        ("<think>\n1. Read it.\n2. Reword it.\n", []),
        ("Вот варианты:\n#1# «Кот спал.»\n#2# Кот дремал\nУдачи!", ["Кот спал.", "Кот дремал"]),
        ("#1# «Зенит» обыграл «Спартак»", ["«Зенит» обыграл «Спартак»"]),
        ("#1# 1.5 million came.\n#2# Version 2 won.", ["1.5 million came.", "Version 2 won."]),
        ("1.5 million people came.", []),
    ],
)
def test_replies_that_models_give(reply, variants):
    assert parse_variants(reply) == variants


@pytest.mark.parametrize("reason", ["length", "content_filter"])
def test_a_cut_anywhere_leaves_only_whole_variants(reason):
    reply = f"Rewriting:\n#1# {A}\n#2# Variant 2\n{B}\n#3# {C}\n\nI hope this helps!"
    for cut in range(len(reply)):
        whole = [text for text in (A, B, C) if f"{text}\n" in reply[:cut]]
        assert parse_variants(reply[:cut], reason) == whole, reply[:cut]


def line(prompt, reply="Кот спал.", **fields):
    record = {"model": "m", "prompt": prompt, "reply": reply, "finish_reason": "stop", **fields}
    return json.dumps(record, ensure_ascii=False).encode()


def test_a_reply_is_found_by_model_prompt_and_options(tmp_path):
    path = tmp_path / "replies.jsonl"
    options = {"temperature": 1, "stop": ["x"]}
    lines = [line("p", "first"), line("p", "second"), line("q", model="other")]
    path.write_bytes(b"\n".join([*lines, line("p", "warm", options=options)]))
    assert {p: r.reply for p, r in read_replies(path, "m", {}).items()} == {"p": "first"}
    assert read_replies(path, "m", {"stop": ("x",), "temperature": 1.0})["p"].reply == "warm"
    assert read_replies(path, "m", {"temperature": 0}) == {}


def test_a_file_saved_by_an_editor_is_read_and_added_to(tmp_path):
    path = tmp_path / "replies.jsonl"
    path.write_bytes(codecs.BOM_UTF8 + line("p", "a\u2028b") + b"\r\n\r\n" + line("q"))
    Journal(path).append(Reply(model="m", prompt="r", reply="half a pair: \ud83d"))
    replies = read_replies(path, "m", {})
    assert list(replies) == ["p", "q", "r"]
    assert replies["p"].reply == "a\u2028b"


def test_a_tear_at_any_byte_loses_only_the_torn_line(tmp_path):
    path = tmp_path / "replies.jsonl"
    for cut in range(len(line("q"))):
        path.write_bytes(line("p") + b"\n" + line("q")[:cut])
        assert list(read_replies(path, "m", {})) == ["p"]
        Journal(path).append(Reply(model="m", prompt="r", reply="Кот спал.", finish_reason="stop"))
        assert path.read_bytes() == line("p") + b"\n" + line("r") + b"\n"


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (b'{"model": "m", "pro\n', "not JSON"),
        (b"notes with no line end", "not JSON"),
        (b"[1]\n", "not a JSON object"),
        (line("q").decode().encode("cp1251") + b"\n", "not UTF-8"),
        (line("q", None), "reply: .* string"),
        (line("q", options=[1]), "options: .* dictionary"),
    ],
)
def test_a_malformed_line_is_named(tmp_path, bad, cause):
    path = tmp_path / "replies.jsonl"
    path.write_bytes(line("p") + b"\n\n" + bad)
    with pytest.raises(InputError, match=rf"replies\.jsonl, line 3: {cause}"):
        read_replies(path, "m", {})
