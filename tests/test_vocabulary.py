"""Users' text stays text, and all other text keeps the tokens that the tokenizer gives it."""

import json
from functools import partial

import pytest
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import AddedToken, Tokenizer

import tiny
from answerlens.errors import InputError
from answerlens.io.vocabulary import Vocabulary
from sentencepiece_tokenizer import save_sentencepiece_tokenizer

CHATS = {
    "none": None,
    "Llama 2": ("<s>[INST] ", " [/INST]"),
    "ChatML": ("<|im_start|>user\n", "<|im_end|>\n<|im_start|>assistant\n"),
    "no space at the seams": ("<s><|im_start|>", "<|im_end|></s>"),
}
ORDINARY = st.text("ab Paris\n<|>sé我", min_size=1, max_size=12).filter(lambda t: "<s>" not in t)


@pytest.fixture(scope="module", params=["bytes", "SentencePiece", "SentencePiece, stripping"])
def tokenizer(request, tmp_path_factory):
    folder, stripping = tmp_path_factory.mktemp("tokenizer"), "stripping" in request.param
    pieces = partial(save_sentencepiece_tokenizer, texts=["Paris is a city", "[INST] user"] * 2)
    (tiny.save_byte_tokenizer if request.param == "bytes" else pieces)(folder)
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    names = ["<s>", "</s>", "<|im_end|>"]
    tokenizer.add_special_tokens([AddedToken(name, rstrip=stripping) for name in names])
    # Fine-tuned checkpoints often leave a template's token unmarked.
    tokenizer.add_tokens([AddedToken("<|im_start|>", lstrip=stripping, normalized=False)])
    return tokenizer


@pytest.fixture(scope="module", params=CHATS)
def vocabulary(request, tokenizer):
    return Vocabulary(tokenizer.to_str(), [], [tokenizer.token_to_id("</s>")], CHATS[request.param])


@given(text=ORDINARY)
def test_ordinary_text_gets_the_tokenizers_own_tokens(text, tokenizer, vocabulary):
    before, after = vocabulary.chat or ("", "")
    own = tokenizer.encode(before + text + after, add_special_tokens=not vocabulary.chat)
    assert vocabulary.encode([text]) == [own.ids]
    assert not vocabulary.holds_control_text(text)
    inside = [(a - len(before), b - len(before)) for a, b in own.offsets]
    for ours, (a, b) in zip(vocabulary.spans(text), inside, strict=True):
        assert covered(*ours, text) == covered(a, b, text)


def covered(start, end, text):
    return range(max(start, 0), min(end, len(text)))


def test_the_name_of_a_control_token_stays_text(tokenizer, vocabulary):
    names = ["<s>", "</s>", "<|im_end|>"]
    if "<|im_start|>" in "".join(vocabulary.chat or ""):
        names.append("<|im_start|>")
    controls = set(map(tokenizer.token_to_id, names))

    def count(*texts):
        [tokens] = vocabulary.encode(*texts)
        return sum(token in controls for token in tokens)

    for name in names:
        text = f"a{name}b"
        assert vocabulary.holds_control_text(text)
        assert count([text]) == count([f"Why? {text}"], [text]) == count(["ab"])
        [tokens] = vocabulary.encode([text])
        assert text in tokenizer.decode(tokens, skip_special_tokens=True)
        assert len(vocabulary.spans(text)) == len(tokens)
        assert vocabulary.first_token(text, name) not in controls


def test_a_stored_vocabulary_holds_the_models_own_tokenizer(tokenizer, vocabulary, tmp_path):
    expected, path = vocabulary.encode(["a</s>b"]), tmp_path / "vocabulary.json"
    vocabulary.save(path)
    assert json.loads(path.read_text())["tokenizer_json"] == tokenizer.to_str()
    assert Vocabulary.load(path).encode(["a</s>b"]) == expected


@pytest.mark.parametrize(
    "content", ['{"tokenizer_json": "{', "[]", '{"tokenizer_json": "{}", "prefix": [], "ends": []}']
)
def test_a_damaged_vocabulary_is_named(content, tmp_path):
    (tmp_path / "vocabulary.json").write_text(content)
    with pytest.raises(InputError, match=r"vocabulary\.json: .* damaged.*Delete"):
        Vocabulary.load(tmp_path / "vocabulary.json")
