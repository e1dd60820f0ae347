"""What the report says of data that was left out, or that can give only some results."""

import pandas as pd

from answerlens.framework.evidence import Evidence
from answerlens.io.tables import or_note
from answerlens.recall.analysis.contrasts import contrast_table
from answerlens.recall.analysis.error_kinds import error_tables
from answerlens.recall.analysis.error_rates import popularity_correlation
from answerlens.recall.data.pairs import COLUMNS
from answerlens.recall.study import Recall
from answerlens.report import omissions
from answerlens.report.verdicts import TOO_LITTLE, judge
from simulation import with_paper_columns

ANSWERS = with_paper_columns(
    pd.DataFrame(
        {"fact": range(9), "subject": [*"abcdefghi"], "outcome": ["correct"] + ["wrong"] * 8}
    )
).assign(relation="r", known=0, object="Lima", prompt="It is", generation=" so")
POPULARITY = pd.DataFrame({"subject": [*"abcdef"], "value": range(6)}).assign(
    bin="x", bin_order=0, source="views"
)


def test_with_one_prompt_a_fact_each_missing_result_has_its_reason():
    pairs = pd.DataFrame(columns=COLUMNS)
    tables = error_tables(ANSWERS, POPULARITY, 0)
    tables["contrasts"] = contrast_table(pairs, pairs, pairs, None, None, None, 0)
    for claim in ("late_mlp", "subject", "abrupt_rise", "error_kind"):
        found = judge("recall", claim, Evidence(tables))
        assert found["verdict"] == TOO_LITTLE
        assert "a correct and a wrong query" in found["reason"]
    contrasts = tables["contrasts"].assign(model="m")
    [line] = omissions.notes([("contrasts", contrasts), ("fig4", contrasts)])
    assert line.startswith("m: No fact has both") and line.endswith("(contrasts; fig4)")
    counts = pd.DataFrame({"model": ["m", "n"], "queries": [9, 36], "known": [0, 2]})
    [line] = Recall.caveats({"known_facts": counts.assign(relation="all", facts=9)})
    assert line.startswith("m has no pairs, as each fact has one prompt.")


def test_facts_of_unknown_popularity_are_counted_and_not_ranked():
    table = popularity_correlation(ANSWERS, POPULARITY, 0).assign(model="m")
    assert table["facts"].item() == 6
    assert omissions.counted_omissions([table], Recall.declared) == [
        "m: from the results on popularity, 3 facts whose subject's is not known."
    ]
    assert "No subject's" in or_note(popularity_correlation, ANSWERS, POPULARITY[:0], 0)["note"][0]
    assert "note" in error_tables(ANSWERS.assign(known=1), POPULARITY[:0], 0)["table1_error_kinds"]


def test_unusable_rows_are_counted_by_file_and_their_list_is_named():
    left_out = pd.DataFrame({"file": ["data/a.csv", "b.csv", "data/a.csv"]})
    listed = "recall/tables/left_out.tsv lists each with its line and reason."
    assert omissions.unusable_rows("recall", left_out) == [
        f"a.csv: 2 unusable rows. {listed}",
        f"b.csv: 1 unusable row. {listed}",
    ]
    assert omissions.unusable_rows("recall", left_out[:0]) == []
