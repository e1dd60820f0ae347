"""`answerlens inspect`: its numbers beside plain transformers', and its table, page and plot."""

import json
import os
import subprocess
import sys
from xml.etree import ElementTree

import pytest
import torch
from rich.cells import cell_len
from transformers import AutoTokenizer

import answerlens
import plain
import tiny
from answerlens import cli
from answerlens.api.inspection.result import Inspection
from answerlens.errors import InputError

PROMPT = "The capital city of Peru is"
SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def printed(capsys, *arguments):
    capsys.readouterr()
    cli.main(["inspect", *map(str, arguments)])
    return capsys.readouterr().out.splitlines()


def check_records(records, source, tokens, expected, translators=None):
    """`expected` gives the text of `--expect` as it would follow at each step."""
    model, tokenizer = plain.load(source), AutoTokenizer.from_pretrained(source)
    norm = getattr(model.base_model, "norm", None) or model.base_model.final_layer_norm
    found = iter(records)
    for step in range(records[-1]["step"] + 1):
        own = model(torch.tensor([tokens]), output_hidden_states=True)
        *early, _ = (states[0, -1] for states in own.hidden_states)
        if translators:
            early = [
                h + translators[f"{n}.weight"] @ h + translators[f"{n}.bias"]
                for n, h in enumerate(early)
            ]
        logits = [*model.get_output_embeddings()(norm(torch.stack(early))), own.logits[0, -1]]
        token = int(logits[-1].argmax())
        followed = {"": token, "expected_": tokenizer.encode(expected(step))[0]}
        for layer, row in enumerate(logits):
            record, probabilities = next(found), row.softmax(-1)
            assert (record["step"], record["layer"]) == (step, layer)
            best = probabilities.topk(5)
            assert [p for _, p in record["top"]] == pytest.approx(best.values.tolist(), abs=1e-3)
            text = tokenizer.decode(best.indices[:1])
            assert record["top"][0][0] == text or "\ufffd" in text
            for prefix, each in followed.items():
                assert record[f"{prefix}token"] == tokenizer.decode([each])
                assert record[f"{prefix}prob"] == pytest.approx(
                    float(probabilities[each]), rel=5e-3
                )
                above, near = ((row > row[each] + slack).sum() for slack in (5e-3, -5e-3))
                assert above < record[f"{prefix}rank"] <= near  # rounding may swap near ties
        tokens = [*tokens, token]
    assert next(found, None) is None


def check_model(capsys, source):
    lines = printed(capsys, source, PROMPT, "--expect", "Lima", "--json")
    records = list(map(json.loads, lines))
    assert {record["lens"] for record in records} == {"logit"}
    tokens = AutoTokenizer.from_pretrained(source).encode(PROMPT)
    check_records(records, source, tokens, lambda _: " Lima")


def test_top_tokens_keep_their_order_where_probabilities_underflow(tmp_path, capsys):
    model = plain.load(tiny.save_random_model(tmp_path, "llama"))
    model.lm_head.weight *= 1e4
    model.save_pretrained(tmp_path)
    tokenizer = AutoTokenizer.from_pretrained(tmp_path)
    best = model(torch.tensor([tokenizer.encode(PROMPT)])).logits[0, -1].topk(5).indices
    top = answerlens.inspect(tmp_path, PROMPT, tokens=1).records[-1]["top"]
    assert top[-1][1] == 0
    for (text, _), expected in zip(top, tokenizer.batch_decode(best[:, None]), strict=True):
        assert text == expected or "\ufffd" in expected


def test_a_part_of_a_character_shows_as_its_bytes(taught_folder):
    found = answerlens.inspect(taught_folder, "首都是", expect="北京", tokens=1)
    assert found.records[0]["expected_token"] == "\\xe5"


def test_probabilities_are_those_of_transformers(taught_folder, capsys):
    check_model(capsys, taught_folder)


@pytest.mark.parametrize("source", ["EleutherAI/pythia-160m", SMOL])
def test_real_models_probabilities_are_those_of_transformers(source, real_models, capsys):
    check_model(capsys, source)


def test_a_chat_shows_the_rank_where_the_answer_comes(real_models):
    message = [{"role": "user", "content": "What is the capital of Peru?"}]
    found = answerlens.inspect(SMOL, message[0]["content"], expect="Lima", chat=True)
    tokenizer = AutoTokenizer.from_pretrained(SMOL)
    tokens = tokenizer.apply_chat_template(message, add_generation_prompt=True)["input_ids"]
    check_records(found.records, SMOL, tokens, lambda step: " Lima" if step else "Lima")
    assert found.steps[found.expected_step][0]["token"] == " Lima"


def test_a_run_lends_its_tuned_lens(finished, capsys):
    source = finished.config["models"]["tiny"]["source"]
    found = answerlens.inspect(finished.results, PROMPT, expect="Lima")
    assert found.lens == "tuned"
    translators = torch.load(finished.results / "models/tiny/lens/params.pt", weights_only=True)
    tokens = AutoTokenizer.from_pretrained(source).encode(PROMPT)
    for lens, maps in {"logit": None, "tuned": translators}.items():
        records = [record for record in found.records if record["lens"] == lens]
        check_records(records, source, tokens, lambda _: " Lima", maps)
    assert "tuned lens" in "".join(printed(capsys, finished.results, PROMPT, "--model", "tiny"))
    with pytest.raises(SystemExit, match="unknown model 'tny'"):
        printed(capsys, finished.results, PROMPT, "--model", "tny")
    with pytest.raises(InputError, match="its tokenizer has none"):
        answerlens.inspect(finished.results, PROMPT, chat=True)


def test_the_command_prints_its_table_and_nothing_else(taught_folder, tmp_path):
    """In a terminal that knows only ASCII."""
    program = [sys.executable, "-c", "from answerlens.cli import main; main()", "inspect"]
    done = subprocess.run(
        [*program, taught_folder, PROMPT, "--expect", "Lima", "--plot", tmp_path / "a.png"],
        env=os.environ | {"COLUMNS": "50", "PYTHONIOENCODING": "ascii"},
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr) == (0, "")
    found = answerlens.inspect(taught_folder, PROMPT, expect="Lima")
    assert done.stdout == "\n".join([*found.lines(50), ""]).encode("ascii", "replace").decode()
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")


def made_up(texts):
    """A step for each text, which is the top token of the second of two layers."""
    records = [
        {
            "step": step, "lens": "logit", "layer": layer, "top": [(top, 0.25 + layer / 2)],
            "token": text, "prob": 0.1, "rank": 2 - layer,
            "expected_token": texts[0], "expected_prob": 0.1, "expected_rank": 1234 // 100**layer,
        }
        for step, text in enumerate(texts)
        for layer, top in enumerate([" the", text])
    ]  # fmt: skip
    return Inspection("lab/model", " ".join(texts), "".join(texts), False, records)


ODD = [
    "$x$",
    "\x1b[31m",
    "東京都庁舎第一本庁舎",
    "<b>&",
    "a\nb",
    "\u202e",
    "e\u0301",
    "[bold]",
    "🙂",
]


def test_the_table_has_each_layers_top_token_and_the_expected_rank():
    assert list(made_up([" Lima", "東京"]).lines(80))[3:] == [
        "layer  ␣Lima      rank of ␣Lima  東京",
        "    0  ␣the  25%          1,234  ␣the 25%",
        "    1  ␣Lima 75%             12  東京 75%",
    ]


@pytest.mark.parametrize("width", [30, 47, 80, 200])
def test_the_table_fits_the_terminal_and_loses_no_step(width):
    lines = list(made_up(ODD).lines(width))
    assert max(map(cell_len, lines)) <= width
    assert all(line.isprintable() for line in lines)
    assert "".join(lines).count("75%") == len(ODD)
    first, second = (
        [cell_len(line) for line in lines if line.startswith(f"    {layer}")] for layer in (0, 1)
    )
    assert first == second


def test_tokens_stay_text_in_a_notebook():
    page = made_up(ODD)._repr_html_()
    table = ElementTree.fromstring(page.replace("<br>", "<br/>"))
    shown = ["".join(cell.itertext()) for cell in table.findall("tr")[-1].iter("bdi")]
    assert {"$x$", "<b>&", "\\x1b[31m", "\\u202e"} <= set(shown)
    assert not any(text.count("$") > 1 for text in table.itertext())


@pytest.mark.filterwarnings("error")  # such as of a missing glyph
def test_tokens_stay_text_in_the_plot(tmp_path):
    made_up([*ODD, r"$\wrong{$"]).plot(tmp_path / "a.svg")
    drawn = (tmp_path / "a.svg").read_text()
    assert all(f"<!-- {text}" in drawn for text in ("$x$", r"$\wrong{$", r"\x1b[31m", r"\u6771"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([" "], "The prompt is empty"),
        (["\udcff"], "not UTF-8"),
        ([PROMPT, "--expect", ""], "The expected text is empty"),
        ([PROMPT, "--tokens", "0"], "1 or more"),
        ([PROMPT, "--tokens", tiny.CONTEXT], f"the model takes {tiny.CONTEXT}"),
        ([PROMPT, "--plot", "a.gif"], "takes a .png"),
        ([PROMPT, "--plot", "/dev/null/a.png"], "/dev/null/a.png: "),
        ([PROMPT, "--chat"], "its tokenizer has none"),
        ([PROMPT, "--model", "a"], "is no run"),
    ],
)
def test_bad_input_gets_one_line(arguments, message, tiny_folder, capsys):
    with pytest.raises(SystemExit, match=message):
        printed(capsys, tiny_folder("llama"), *arguments)
