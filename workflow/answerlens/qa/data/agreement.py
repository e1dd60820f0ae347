"""How far sampled answers agree. Two do if the grader finds one's span in the other."""

from collections.abc import Sequence

import pandas as pd
from scipy.stats import entropy

from answerlens.grading.grader import Grader, load_grader
from answerlens.qa.data.spans import find_claims


def sampled_baselines(
    answers: pd.DataFrame, shards: Sequence[pd.DataFrame], language: str
) -> pd.DataFrame:
    """The answers with `agreement`, the share of samples that do not name the span, and with the
    `semantic_entropy` of the samples' meanings (Farquhar et al., 2024, in its discrete form)."""
    if not shards:
        return answers
    grader = load_grader(language)
    samples = pd.concat(shard for shard in shards if len(shard)).groupby("row")["generation"]
    rows = {
        row: (
            1 - sum(_names(grader, question, text, span) for text in texts) / len(texts),
            entropy(_meanings(grader, question, texts.tolist())),
            len(texts),
        )
        for row, texts in samples
        for question, span in [answers.loc[row, ["question", "span"]]]
    }
    columns = ["agreement", "semantic_entropy", "samples"]
    return answers.join(pd.DataFrame.from_dict(rows, orient="index", columns=columns))


def _meanings(grader: Grader, question: str, texts: Sequence[str]) -> list[int]:
    """How many of the texts share each meaning."""
    counts: dict[tuple[str, str], int] = {}
    for text in texts:
        span = text[slice(*find_claims(question, text, grader.language)[0].span)]
        alike = (
            (first, its_span)
            for first, its_span in counts
            if _names(grader, question, text, its_span) and _names(grader, question, first, span)
        )
        meaning = next(alike, (text, span))
        counts[meaning] = counts.get(meaning, 0) + 1
    return list(counts.values())


def _names(grader: Grader, question: str, text: str, span: str) -> bool:
    return bool(span) and grader.judge(question, text, [span]).outcome != "wrong"
