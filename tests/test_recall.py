"""Pairs and popularity, on worked examples."""

import numpy as np
import pandas as pd
import pytest

from answerlens.errors import InputError
from answerlens.recall.data import popularity
from answerlens.recall.data.pairs import KINDS, pair_queries, tracked
from answerlens.recall.measure.positions import position_groups


def test_a_pair_follows_the_object_of_its_correct_query(tiny_model):
    vocabulary = tiny_model("llama").vocabulary
    [[lima, *_], [paris, *_]] = vocabulary.encode([" Lima", " Paris"])
    answers = pd.DataFrame(
        {
            "fact": ["a", "a", "a", "b"],
            "object": ["Lima"] * 3 + ["Paris"],
            "outcome": ["correct", "wrong", "wrong", "wrong"],
            "known": [1, 1, 1, 0],
            "first_token": [5, 6, lima, 7],
        }
    ).assign(
        relation="r",
        objects='["Lima"]',
        prompt="It is",
        named="Lima",
        step=2,
        object_token=lima,
        direct=1,
    )
    pairs = pair_queries(answers, vocabulary, 0)
    followed = {kind: tracked(pairs, kind).iloc[0].tolist() for kind in KINDS}
    assert followed == {
        "suc": [0, 2, lima],
        "fail": [1, 0, lima],
        "hal": [1, 0, 6],
        "correct_at_step0": [0, 0, lima],
        "decoy": [1, 0, paris],
    }
    assert pairs["same_token"].tolist() == [False, True]


def test_positions_fall_into_groups():
    words = ["Is ", "New ", "York ", "City ", "big? ", "New York City ", "is"]
    ends = np.cumsum([len(word) for word in words]).tolist()
    spans = [(0, 0), *zip([0, *ends], ends, strict=False)]
    assert position_groups("Is {subject} big? {subject} is", "New York City", spans, 1) == [
        *("before the subject", "before the subject", "subject: first", "subject: middle"),
        *("subject: last", "between mentions", "second mention", "further tokens", "last token"),
    ]


def test_a_users_views_are_binned_and_a_missing_count_is_not_zero(tmp_path):
    path = tmp_path / "views.csv"
    path.write_text('Subject;Views\nperu;"1,200,000"\nNA;9999\nChad;n/a\n')
    table = popularity.by_file(["Peru", "NA", "Chad", "Mali"], path)
    assert table[["subject", "bin"]].to_numpy().tolist() == [["Peru", ">1e6"], ["NA", "<1e4"]]
    path.write_text("subject,views\nPeru,1.200\n")
    with pytest.raises(InputError, match=r"line 2: 1\.200 may be thousands"):
        popularity.by_file(["Peru"], path)


def test_the_proxy_ranks_by_word_frequency_and_says_that_it_is_one():
    table = popularity.by_word_frequency(["Zzyzxq", "Tuvalu", "Peru", "London"], "en")
    assert table["bin_order"].tolist() == [0, 1, 2, 3]
    assert "proxy" in table["source"][0]
