"""Which layers stand out: Table 7, Appendix E, and the numbers of Figures 3 to 5, 7 and 8.

All of it is read off the table of every answer's similarity at every layer.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from answerlens.analysis.intervals import mean_interval, peak_layer
from answerlens.io.validation import require_known
from answerlens.subspaces.analysis.similarity import similarity_table
from answerlens.subspaces.measure.cosines import Question

PAPERS_PASSAGE = "train/481"
GROUP_OF_LABEL = {1: "true", 0: "false"}


def largest_group_dif(similarity: pd.DataFrame) -> pd.DataFrame:
    """Figure 7: for each question and group, the layer where own minus other is largest."""
    keys = ["variant", "passage", "question", "group"]
    named = _with_groups(similarity).assign(group_dif=similarity["own"] - similarity["other"])
    by_layer = named.groupby([*keys, "layer"], sort=False)["group_dif"].mean().reset_index()
    return by_layer.loc[by_layer.groupby(keys, sort=False)["group_dif"].idxmax()]


def group_dif_layers(largest: pd.DataFrame, layers: int) -> pd.DataFrame:
    """Figure 8: in how many questions each layer has the largest `group_dif`."""
    counts = largest.groupby(["variant", "group", "layer"]).size()
    grid = pd.MultiIndex.from_product(
        [largest["variant"].unique(), GROUP_OF_LABEL.values(), range(1, layers + 1)],
        names=counts.index.names,
    )
    return counts.reindex(grid, fill_value=0).reset_index(name="questions")


def layer_criteria(similarity: pd.DataFrame, layers: int, seed: int) -> pd.DataFrame:
    """Appendix E: where the paper's similarity to the other group is lowest, rises and falls."""
    named = _with_groups(similarity[similarity["variant"] == "paper"])
    other = named.pivot(index=["group", "passage", "row"], columns="layer", values="other")
    criteria = {"min_abs": other.idxmin(axis=1)}
    if layers > 1:
        change = other.diff(axis=1).iloc[:, 1:]
        criteria |= {"pos_dif": change.idxmax(axis=1), "neg_dif": change.idxmin(axis=1)}
    found = pd.concat(criteria, names=["criterion"]).reset_index(name="layer")
    return _modes(found, ["group", "criterion"], layers, seed)


def _with_groups(similarity: pd.DataFrame) -> pd.DataFrame:
    return similarity.assign(group=similarity["label"].map(GROUP_OF_LABEL))


def _modes(found: pd.DataFrame, keys: list[str], layers: int, seed: int) -> pd.DataFrame:
    """The commonest layer, with an interval over passages. Of equally common ones, the first."""
    rows = []
    for names, own in found.groupby(keys, sort=False):
        votes = np.eye(layers)[own["layer"] - 1]
        mode = mean_interval(votes, own["passage"], seed, peak_layer)
        counts = {"count": int(votes.sum(0).max()), "of": len(own), "layers": layers}
        rows.append({**dict(zip(keys, names, strict=True)), **mode.named("mode"), **counts})
    return pd.DataFrame(rows).assign(relative_depth=lambda table: table["mode"] / layers)


def with_question_text(answers: pd.DataFrame, selected: pd.DataFrame) -> pd.DataFrame:
    """`answers.tsv` with each question's own words, which only `selected.tsv` has."""
    texts = selected.groupby("question")["question_text"].first()
    return answers.assign(question_text=answers["question"].map(texts))


def example_question(
    similarity: pd.DataFrame, answers: pd.DataFrame, wanted: str | None
) -> pd.DataFrame:
    """Figures 3 to 5: one question's similarity to each group, in the paper's variant."""
    rows = similarity[similarity["variant"] == "paper"]
    ids = rows["question"].unique().tolist()
    papers = rows["question"][rows["passage"] == PAPERS_PASSAGE].tolist()
    require_known("subspaces.example", "question", chosen := wanted or (papers or ids)[0], ids)
    rows = rows[rows["question"] == chosen]
    true = rows["label"] == 1
    return rows[["question", "row", "label", "family", "rewrite", "layer"]].assign(
        **answers.filter(["question_text", "answer"]).iloc[rows["row"]].set_axis(rows.index),
        to_true=rows["own"].where(true, rows["other"]),
        to_false=rows["other"].where(true, rows["own"]),
    )


def layer_tables(
    questions: Sequence[Question], answers: pd.DataFrame, example: str | None, seed: int = 0
) -> dict[str, pd.DataFrame]:
    """Table 7, Appendix E and the numbers of Figures 3 to 5, 7 and 8, by their file names."""
    depth = len(questions[0].cosine)
    similarity = similarity_table(questions, answers)
    largest = largest_group_dif(similarity)
    one = example_question(similarity, answers, example)
    return {
        "similarity": similarity,
        "table7_group_dif": _modes(largest, ["variant", "group"], depth, seed),
        "appendix_e_layers": layer_criteria(similarity, depth, seed),
        # Each has both similarities, as the three share one colour scale.
        **dict.fromkeys(["fig3_to_false_group", "fig4_to_true_group", "fig5_averages"], one),
        "fig7_largest_group_dif": largest,
        "fig8_group_dif_layers": group_dif_layers(largest, depth),
    }
