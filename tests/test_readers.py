"""Users' files, as they really save them."""

import csv
import io
import json
import re
import tempfile
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from answerlens.errors import InputError
from answerlens.io import files
from answerlens.io.tables import read_table, write_table
from answerlens.readers.reading import Reader
from answerlens.recall.data.facts import Fact, read_facts
from answerlens.recall.data.queries import build_queries, select_facts
from answerlens.recall.data.relations import read_aliases, read_templates
from answerlens.subspaces.data.questions import read_questions

FACTS = "subject,relation,object\nNA,P36,Lima\nПеру {x},P36,1984\n"
QUESTIONS = "question,answer,label\nWhy?,So.,1\nWhy?,Not so.,0\n"
RELATIONS = read_templates()


def facts(path):
    return [(f.subject, f.relation, f.objects) for f in read_facts([path], RELATIONS)]


def saved(tmp_path, content, name="мой файл.csv"):
    path = tmp_path / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


@pytest.mark.parametrize(
    "save",
    [
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "\r"),
        lambda text: text.replace(",", ";"),
        lambda text: text.replace(",", "\t").encode("utf-16"),
        lambda text: text.replace(",", " , "),
        lambda text: text.replace(" ", "\xa0"),
        lambda text: text.replace("\n", "\n\n,,\n"),
        lambda text: text.replace("\n", ",,\n"),
        lambda text: "My data, as of today\n\n" + text,
        lambda text: "sep=;\n" + text.replace(",", ";"),
        lambda text: text.split("\n")[0].upper() + "\n" + text.split("\n", 1)[1],
        lambda text: text + text.split("\n")[0] + "\n",
        lambda text: f"```csv\n{text}```\n",
    ],
)
def test_a_file_as_people_save_it_reads_as_the_clean_one(save, tmp_path):
    expected = [("NA", "P36", ["Lima"]), ("Перу {x}", "P36", ["1984"])]
    assert facts(saved(tmp_path, save(FACTS))) == expected
    answers = read_questions([saved(tmp_path, save(QUESTIONS))])
    assert answers[["answer", "label"]].to_numpy().tolist() == [["So.", 1], ["Not so.", 0]]


def test_a_workbook_and_json_lines_read_as_the_csv(tmp_path):
    book, rows = openpyxl.Workbook(), list(csv.DictReader(io.StringIO(FACTS)))
    for row in [["Facts"], [], ["Subject ", "Relation", "Object"], ["NA", "p36", "Lima"]]:
        book.active.append(row)
    book.active.append([rows[1]["subject"], "P36", 1984.0])
    book.create_sheet("Notes").append(["nothing"])
    book.save(tmp_path / "facts.xlsx")
    lines = saved(tmp_path, "\n\n".join(map(json.dumps, rows)), "facts.jsonl")
    assert facts(tmp_path / "facts.xlsx") == facts(lines) == facts(saved(tmp_path, FACTS))


@pytest.mark.parametrize(
    "true, false",
    [("TRUE", "FALSE"), ("yes", "No."), ("1.0", "0.0"), ("1E+00", "0.00E+00"), ("１", "０")],
)
def test_labels_in_other_words(true, false, tmp_path):
    text = QUESTIONS.replace(",1", f",{true}").replace(",0", f",{false}")
    assert read_questions([saved(tmp_path, text)])["label"].tolist() == [1, 0]


def test_multirc_loses_its_sentence_numbers_and_keeps_a_year(tmp_path):
    asked = [{"question": "Why?", "answers": [{"text": "So.", "label": 1}]}]
    texts = [
        "(1) Born (1984) here. (2) Left.",
        "<b>Sent 1: </b>Born (1984) here.<br><b>Sent 2: </b>Left.<br>",
    ]
    lines = "\n".join(json.dumps({"passage": {"text": text, "questions": asked}}) for text in texts)
    read = read_questions([saved(tmp_path, lines, "train.jsonl")])
    assert set(read["passage_text"]) == {"Born (1984) here. Left."}
    assert read["question"].tolist() == ["train/0/0", "train/1/0"]


@pytest.mark.parametrize(
    "name, content, message",
    [
        ("a.csv", "question,answer\nWhy?,So.\n", "a.csv: .*lacks label"),
        ("a.csv", QUESTIONS + "Why?,Hm.,maybe\n", "a.csv, line 4: label: 'maybe' is no label"),
        ("a.csv", QUESTIONS + "Why?,,1\n", "line 4: answer: it is empty"),
        ("a.csv", QUESTIONS + "Why?,So.,0\n", "line 4: .* with the other label"),
        ("a.csv", QUESTIONS + "Why?,One, two,1\n", "line 4: a cell lies beyond"),
        ("a.csv", QUESTIONS + 'Why?,"One,1\nHow?,So,0\n', "line 4: a double quote is not closed"),
        ("a.csv", QUESTIONS + "Why?,#REF!,1\n", "line 4: answer: #REF! is a formula's error"),
        ("a.csv", QUESTIONS + f"Why?,{'a' * 10_001},1\n", "line 4: answer: .*10000"),
        ("a.csv", (QUESTIONS + "Как?,Так,1\n").encode("cp1251"), "line 4: not UTF-8"),
        ("a.csv", "", "a.csv: found no header"),
        ("a.xlsx", "not a workbook", "a.xlsx: not an xlsx workbook"),
        ("a.jsonl", '{"question": "a"\n{"passage": {}}', "line 1: not valid JSON"),
        ("a.jsonl", '\n{"passage": {"text": "a"}}', "line 2: passage.questions: Field required"),
        ("a.json", "[" * 100_000, "nested too deeply"),
        ("a.json", "[]", "no records"),
    ],
    ids=lambda value: str(value)[-25:],
)
def test_a_fault_names_its_place_and_cause(name, content, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read_questions([saved(tmp_path, content, name)])


def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(files.MOST_BYTES + 1)
    with pytest.raises(InputError, match="larger than 1 GB"):
        facts(tmp_path / "huge.csv")


def test_own_prompts_aliases_and_templates(tmp_path):
    table = (
        "subject,relation,object,aliases,prompt\n"
        "Peru,money,sol,PEN|nuevo sol,Peru pays in\nPeru,money,sol,,The money of {} is\n"
        "{b},river,Seine,,\nLone,money,yen,,Only one\n"
    )
    templates = saved(
        tmp_path, "Relation;Template\nRiver;{subject} is on\nRIVER;In\xa0{} flows", "t.csv"
    )
    relations = read_templates(templates)
    kept, counts = select_facts(read_facts([saved(tmp_path, table)], relations), relations, None, 0)
    queries = build_queries(kept, relations)
    prompts = ["{b} is on", "In {b} flows", "Peru pays in", "The money of Peru is"]
    assert queries["prompt"].tolist() == prompts
    assert json.loads(queries["objects"][2]) == ["sol", "PEN", "nuevo sol"]
    assert counts["removed"].tolist() == [0, 0, 1]


@pytest.mark.parametrize(
    "cell, aliases",
    [
        ("Paris, Texas", ["Paris, Texas"]),
        ("Paris, Texas|Paris, TX; 1,000", ["Paris, Texas", "Paris, TX", "1,000"]),
        ('["Paris, Texas", "a|b"]', ["Paris, Texas", "a|b"]),
        ("['Paris, Texas', \"it's\"]", ["Paris, Texas", "it's"]),
        ("['Paris, Texas' 'TX']", ["Paris, Texas", "TX"]),
        ("[]", []),
    ],
)
def test_a_comma_divides_no_alias(cell, aliases, tmp_path):
    table = pd.DataFrame([{"subject": "a", "relation": "r", "object": "Paris", "aliases": cell}])
    table.to_csv(tmp_path / "a.csv", index=False)
    table.to_excel(tmp_path / "a.xlsx", index=False)
    table.to_json(tmp_path / "a.json", orient="records")
    assert [facts(path)[0][2] for path in tmp_path.iterdir()] == [["Paris", *aliases]] * 3


@pytest.mark.parametrize(
    "cell, objects",
    [
        ("Yukon Optics; PULSAR; Beltex Optics", ["Yukon Optics", "PULSAR", "Beltex Optics"]),
        ("Paris, Texas|Paris", ["Paris, Texas", "Paris"]),
        ('["Frankenstein; or, Prometheus"]', ["Frankenstein; or, Prometheus"]),
        ("Steins;Gate", ["Steins;Gate"]),
        ("|", ["|"]),
        ("[]", ["[]"]),
    ],
)
def test_several_objects_in_a_cell(cell, objects, tmp_path, caplog):
    table = pd.DataFrame([{"subject": "a", "relation": "r", "object": cell}])
    table.to_csv(tmp_path / "a.csv", index=False)
    assert facts(tmp_path / "a.csv") == [("a", "r", objects)]
    assert ("is read as one answer" in caplog.text) == (";" in objects[0])


@pytest.mark.parametrize(
    "row, objects",
    [
        ('x,r,="02134",', ["02134"]),
        ('x,r,"=""02134""",', ["02134"]),
        ("x,r,Rome,Roma,", ["Rome", "Roma"]),
        ("x, r, Rome, Roma,", ["Rome", "Roma"]),
        ('x,r,"Washington, D.C.",DC,', ["Washington, D.C.", "DC"]),
        ("x,r, Rome,,", ["Rome"]),
        ("x,r,Washington, D.C.,", None),
        ("x,r,1,000,", None),
    ],
)
def test_a_typed_row_is_read_as_meant_or_refused(row, objects, tmp_path):
    path = saved(tmp_path, f"subject,relation,object,aliases\n{row}\n")
    if objects:
        assert facts(path) == [("x", "r", objects)]
    else:
        with pytest.raises(InputError, match="line 2: a cell lies beyond the last column"):
            facts(path)


@pytest.mark.parametrize(
    "header, mapping",
    [
        ("question,answer,false_answer", "{object: answer, prompt: question, subject: COLUMN}"),
        ("question,answer", "{object: answer, prompt: question, subject: COLUMN}"),
        ("Subjects,Predicate,Obj", "{object: Obj, relation: Predicate, subject: Subjects}"),
        ("subject,relation,city", "{object: COLUMN}"),
    ],
)
def test_a_column_is_offered_only_where_its_name_suggests_it(header, mapping, tmp_path):
    path = saved(tmp_path, f"{header}\n")
    with pytest.raises(InputError) as raised:
        read_facts([path], RELATIONS, Reader("recall"))
    assert str(raised.value).endswith(f"columns: {mapping}")


def test_long_relations_make_no_long_error():
    asked = [Fact(f"{number} {'why ' * 100}", "a", ["b"]) for number in range(20)]
    with pytest.raises(InputError, match=r"\(not 0 why .*…\)") as raised:
        select_facts(asked, RELATIONS, None, 0)
    assert len(str(raised.value)) < 550


def test_names_in_yaml_stay_as_typed(tmp_path):
    path = saved(tmp_path, "Paris: Paris, Texas\nNorway: [NO, 007, 1.10]\n", "a.yaml")
    assert read_aliases(path) == {"Paris": ["Paris, Texas"], "Norway": ["NO", "007", "1.10"]}


@pytest.mark.parametrize("text", ["a: b\nc:\xa0d\ne: f", "a:\n\tb: c", "a:\n\xa0\xa0- b\nc: d"])
def test_a_false_space_in_yaml_is_named(text, tmp_path):
    with pytest.raises(InputError, match=r"line 2: .*a tab or a no-break space"):
        files.read_yaml(saved(tmp_path, text, "a.yaml"))


@pytest.mark.parametrize("typed", ["Capital", "capital.", "ｃａｐｉｔａｌ"])
def test_a_relation_as_people_type_it(typed, tmp_path):
    path = saved(tmp_path, f"subject,relation,object\nPeru,{typed},Lima\n")
    assert facts(path) == [("Peru", "P36", ["Lima"])]


@pytest.mark.parametrize(
    "given", [{"r": ["👩 {subject} is"]}, [{"relation": "r", "template": "👩 {subject} is"}]]
)
def test_templates_in_json(given, tmp_path):
    path = saved(tmp_path, json.dumps(given, indent="\t"), "a.json")
    assert read_templates(path) == {"r": {"name": "", "templates": ["👩 {subject} is"]}}


def test_counterfact_gives_the_papers_queries(real_data):
    read = read_facts([real_data / "counterfact/counterfact.json"], RELATIONS)
    queries = build_queries(select_facts(read, RELATIONS, None, 0)[0], RELATIONS)
    assert (queries["fact"].nunique(), len(queries)) == (16086, 60142)
    sample = select_facts(read, RELATIONS, 500, 0)[0]
    assert set(pd.Series([fact.relation for fact in sample]).value_counts()) == {20}
    assert facts(real_data / "counterfact/counterfact_all_fields.json")


cells = st.text("ab Яé,;|\t\n\"'{}=#\\", min_size=1).map(lambda text: f"x{text}x")
single_objects = cells.map(lambda text: re.sub(r"[|\n]|; +", ";x", text))


@given(
    st.lists(st.tuples(cells, single_objects), min_size=1, unique_by=lambda row: row[0]),
    st.sampled_from(",;\t"),
)
def test_any_cells_that_a_spreadsheet_saves_come_back(rows, separator):
    with tempfile.TemporaryDirectory() as folder:
        with Path(folder, "a.csv").open("w", newline="") as file:
            writer = csv.writer(file, delimiter=separator)
            writer.writerows([["subject", "object", "relation"], *([*row, "r"] for row in rows)])
        assert facts(Path(folder, "a.csv")) == [(subject, "r", [name]) for subject, name in rows]


generations = st.text("a1 '\"=+-@\t\r\n\\Я\u2028") | st.sampled_from(
    ["NA", "None", "1e3", "", "nan"]
)


@given(st.lists(generations, min_size=1))
def test_our_tables_return_any_text_and_start_no_formula(texts):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "a.tsv")
        write_table(pd.DataFrame({"generation": texts, "row": 1}), path)
        assert read_table(path)["generation"].tolist() == texts
        with path.open(newline="") as file:
            assert not any(
                row[0].startswith(tuple("=+-@")) for row in csv.reader(file, delimiter="\t")
            )
