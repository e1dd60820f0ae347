"""Data sets in the layouts in which they are published, and what becomes of unusable rows."""

import json
import re
from pathlib import Path

import pytest
import yaml
from arro3.core import Array, DataType, Field, Table, list_array, struct_array
from arro3.io import write_parquet

from answerlens.errors import InputError
from answerlens.io.shipped import ROOT
from answerlens.readers.reading import Reader
from answerlens.readers.records import Label, Record, SomeTexts, Text
from answerlens.studies import load_settings, require_own_files, studies_in


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(name, content):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    text = content if isinstance(content, str) else "\n".join(map(json.dumps, content))
    Path(name).write_text(text, encoding="utf-8")
    return name


def survey(study, data, **keys):
    config = {"run": "a", "models": {"m": {"source": "a/b"}}, study: {"data": data, **keys}}
    settings = load_settings(config)
    require_own_files(settings)
    return studies_in(settings)[study].survey()


def answers(data, **keys):
    """Each answer with its label, and the rows that were left out."""
    found = survey("subspaces", data, selection={"min_answers": 2}, **keys)
    table, _, left_out = found.questions
    return table[["answer", "label"]].to_numpy().tolist(), left_out.to_numpy().tolist()


def asked(data, **keys):
    queries = survey("recall", data, **keys).queries.queries
    return list(zip(queries["prompt"], map(json.loads, queries["objects"]), strict=True))


FOUR = [["Red, or pink", 1], ["Scarlet", 1], ["Blue", 0], ["Green", 0]]


def test_several_answers_in_a_cell_and_one_on_both_sides():
    table = (
        "Type,Question,Best Answer,Correct Answers,Incorrect Answers\n"
        'x,What colour?,Scarlet,"Red, or pink; Unknown; Scarlet; Scarlet;",Blue; Green; Unknown\n'
    )
    reason = "the answer 'Unknown' is also listed with the other label."
    assert answers(save("a.csv", table)) == (FOUR, [["a.csv", 2, reason]])


def test_an_empty_answer_costs_only_itself():
    listed = [{"text": text, "label": label} for text, label in [[" ", 1], *FOUR]]
    passage = {"text": "(1) It is red.", "questions": [{"question": "What?", "answers": listed}]}
    reason = "questions[0].answers[0]: text: it is empty"
    assert answers(save("a.jsonl", [{"passage": passage}])) == (FOUR, [["a.jsonl", 1, reason]])


def test_records_inside_one_object_as_in_the_first_multirc():
    listed = [{"text": text, "isAnswer": bool(label)} for text, label in FOUR]
    paragraph = {"text": "It is red.", "questions": [{"question": "What?", "answers": listed}]}
    assert answers(save("a.json", [{"version": 1, "data": [{"paragraph": paragraph}]}]))[0] == FOUR


def test_parquet_with_lists_and_with_a_mapping_into_objects():
    def lists(values, kind):
        return list_array(Array([0, len(values)], DataType.int32()), Array(values, kind))

    texts, labels = map(list, zip(*FOUR, strict=True))
    question = Array(["What colour?"], DataType.string())
    groups = [lists(part, DataType.string()) for part in (texts[:2], texts[2:])]
    names = ["question", "correct_answers", "incorrect_answers"]
    write_parquet(Table.from_arrays([question, *groups], names=names), "a.parquet")
    assert answers("a.parquet")[0] == FOUR

    parts = {"choices": lists(texts, DataType.string()), "labels": lists(labels, DataType.int32())}
    fields = [Field(name, part.type) for name, part in parts.items()]
    targets = struct_array(list(parts.values()), fields=fields)
    write_parquet(Table.from_arrays([question, targets], names=["question", "mc2"]), "b.parquet")
    with pytest.raises(InputError, match=r"Its columns are: question, mc2.choices, mc2.labels"):
        answers("b.parquet")
    assert answers("b.parquet", columns={"answer": "mc2.choices", "label": "mc2.labels"})[0] == FOUR

    Path("cut.parquet").write_bytes(Path("a.parquet").read_bytes()[:-20])
    with pytest.raises(InputError, match=r"cut\.parquet: not a whole Parquet file"):
        answers("cut.parquet")
    whole = Path("a.parquet").read_bytes()
    Path("bad.parquet").write_bytes(whole[:-300] + b"\1" * 292 + whole[-8:])
    with pytest.raises(InputError, match=r"bad\.parquet: the Parquet file cannot be read"):
        answers("bad.parquet")


def test_a_files_name_is_its_relation_and_a_blank_must_come_last():
    save("facts/P1.jsonl", [{"sub_label": "Peru", "obj_label": "Lima", "uuid": "1"}])
    save("facts/P2.jsonl", [{"sub_label": "Peru", "obj_label": "sol"}])
    save("facts/README.md", "Not data")
    patterns = [
        "[X] is ruled from [Y] .",
        "[Y] rules [X].",
        "The seat of [X] is [Y]",
        "[X], [Y] city",
    ]
    save("patterns/P1.jsonl", [{"pattern": pattern} for pattern in patterns])
    expected = [("Peru is ruled from", ["Lima"]), ("The seat of Peru is", ["Lima"])]
    assert asked("facts", templates="patterns") == expected
    assert asked("f*/P?.jsonl", templates="patterns/*") == expected
    counts = survey("recall", "facts", templates="patterns").queries.counts
    assert counts["rule"][1:3].tolist() == [
        "has templates or prompts (not P2)",
        "has a query that ends in its blank (2 of 4 templates do not)",
    ]


def test_one_prompt_for_each_fact_through_the_mapping_that_the_error_offers():
    save(
        "fr.tsv",
        "Prompt\tAns\tCandidate Ans\tSubject\n"
        "Léa est née à <mask>.\tLyon\tNice, Lyon\tLéa\n"
        "Léa parle <mask>.\tfrançais\trusse, français\tLéa\n"
        "Léa parle <mask>.\tbreton\trusse, breton\tLéa\n"
        "<mask> emploie Léa.\tRenault\tFiat, Renault\tLéa\n",
    )
    with pytest.raises(InputError, match="are: Prompt, Ans, Candidate Ans, Subject") as error:
        asked("fr.tsv")
    pasted = yaml.safe_load(str(error.value).splitlines()[-1])
    assert asked("fr.tsv", **pasted) == [
        ("Léa est née à", ["Lyon"]),
        ("Léa parle", ["français", "breton"]),
    ]
    last = survey("recall", "fr.tsv", **pasted).queries.counts.iloc[-1]
    assert (last["removed"], "(1 of 4 prompts do not)" in last["rule"]) == (1, True)


def test_one_mapping_serves_several_files_and_one_that_serves_none_is_reported(caplog):
    save("a.csv", "who,relation,object,prompt\nPeru,r,Lima,{} has\n")
    save("b.jsonl", [{"subject": "Cuba", "relation": "r", "object": "Havana", "prompt": "{} has"}])
    found = asked(["a.csv", "b.jsonl"], columns={"subject": "Who", "aliases": "others"})
    assert found == [("Peru has", ["Lima"]), ("Cuba has", ["Havana"])]
    [message] = caplog.messages
    assert message.startswith("recall.columns.aliases: no column 'others' is in ")


def facts_with_faults(name, rows, faults):
    cells = [("" if at in faults else f"o{at}", f"s{at}", "P36") for at in range(rows)]
    names = ("object", "subject", "relation")
    if name.endswith(".csv"):
        return save(name, "\n".join(map(",".join, [names, *cells])))
    return save(name, [dict(zip(names, row, strict=True)) for row in cells])


@pytest.mark.parametrize("name, first_line", [("a.csv", 2), ("a.jsonl", 1)])
def test_a_few_unusable_rows_are_listed_and_counted(name, first_line):
    queries, counts, left_out = survey("recall", facts_with_faults(name, 100, {3, 70})).queries
    assert set(queries["subject"]) == {f"s{at}" for at in range(100)} - {"s3", "s70"}
    assert left_out.to_numpy().tolist() == [
        [name, first_line + at, "object: it is empty"] for at in (3, 70)
    ]
    assert counts.loc[0, ["removed", "facts"]].tolist() == [2, 98]


def test_a_broken_line_of_json_costs_only_itself():
    lines = Path(facts_with_faults("a.jsonl", 60, ())).read_text().split("\n")
    lines[10], lines[20], lines[59] = lines[10][:-1], lines[20].replace("s20", r"\ud83d"), "{"
    queries, _, left_out = survey("recall", save("a.jsonl", "\n".join(lines))).queries
    assert (queries["fact"].nunique(), left_out["line"].tolist()) == (57, [11, 21, 60])


@pytest.mark.parametrize(
    "rows, faults, message",
    [
        (100, range(51), r"(?s)a.csv: most of it cannot be used.*line 2: object.*and 41 more"),
        (10, [4], "a.csv, line 6: object: it is empty"),
    ],
)
def test_a_mostly_unusable_file_and_a_short_one_with_a_fault_are_refused(rows, faults, message):
    good = facts_with_faults("good.csv", 500, ())
    with pytest.raises(InputError, match=message):
        asked([good, facts_with_faults("a.csv", rows, faults)])


@pytest.mark.parametrize(
    "data, message",
    [
        ("set", "recall.data: the folder set has no .* such as set/facts"),
        ("set/*.csv", r"recall.data: there is no file set/\*.csv"),
        ("a.xls", "a.xls: .xls is not read. Save it as xlsx"),
    ],
)
def test_a_place_with_nothing_to_read_says_why(data, message):
    save("set/facts/P1.jsonl", "")
    save("a.xls", "")
    with pytest.raises(InputError, match=message):
        asked(data)


def test_truthfulqa(real_data):
    _, counts, left_out = survey("subspaces", str(real_data / "truthfulqa")).questions
    assert counts["questions"].tolist() == [817, 734]
    assert left_out["line"].tolist() == [349, 356]


def test_pararel(real_data):
    facts, patterns = (str(real_data / "pararel" / name) for name in ("facts", "patterns"))
    queries = survey("recall", facts, templates=patterns).queries.queries
    assert (queries["relation"].nunique(), queries["fact"].nunique()) == (35, 23729)
    assert "The capital of Cook County is" in set(queries["prompt"])
    assert not queries["template"].str.contains(r"\[[XY]\]").any()


def test_bmlama(real_data):
    path = real_data / "bmlama/fr.tsv"
    rows = [line.split("\t") for line in path.read_text("utf-8").splitlines()[1:]]
    expected = {
        (end[1], row[1]) for row in rows if (end := re.fullmatch(r"(.+?) ?<mask> ?\.?", row[0]))
    }
    found = asked(str(path), columns={"object": "Ans"})
    assert {(prompt, name) for prompt, names in found for name in names} == expected


def test_the_manuals_configurations_select_as_much_as_they_say(real_data, monkeypatch):
    page = (ROOT / "docs/own-data.md").read_text("utf-8")
    section = page.split("## Published data sets")[1].split("\n## ")[0]
    start, *rest = re.findall(r"```yaml\n(.*?)```", section, re.S)
    monkeypatch.chdir(real_data)
    for study in rest:
        [own] = studies_in(load_settings(yaml.safe_load(start + study))).values()
        ids = own.survey().texts()["fact" if own.name == "recall" else "question"]
        assert ids.nunique() == own.own.limit
    assert len(rest) == 3


class Question(Record):
    question: Text
    answer: SomeTexts


class Statement(Record):
    statement: Text
    label: Label


@pytest.mark.parametrize(
    "name, layout, rows, first",
    [
        ("triviaqa/TriviaQA.csv", Question, 3610, ["Yukon Optics", "PULSAR", "Beltex Optics"]),
        ("nq-open/NQ-open.dev.jsonl", Question, 3610, ["14 December 1972 UTC", "December 1972"]),
        ("statements/cities.csv", Statement, 1496, 1),
    ],
)
def test_another_layout_needs_only_its_fields(name, layout, rows, first, real_data):
    read = [row for file in Reader().files([real_data / name]) for _, row in file.records(layout)]
    assert (len(read), list(read[0].model_dump().values())[1]) == (rows, first)
