"""ROUGE-1, in any script, and the description of the data (Tables 1 and 3)."""

import unicodedata
from itertools import combinations
from statistics import fmean
from types import SimpleNamespace

import pandas as pd
import regex

# Chinese and Japanese go by the character.
_WORD = regex.compile(
    r"[\p{Han}\p{Hiragana}\p{Katakana}]|[\w--\p{Han}--\p{Hiragana}--\p{Katakana}]+", regex.V1
)


def words(text: str) -> list[str]:
    """A text's words in any script. rouge-score's own tokenizer keeps only a to z and digits."""
    return _WORD.findall(unicodedata.normalize("NFC", text).lower())


def rouge1(first: str, second: str) -> float:
    """The ROUGE-1 F score of two texts."""
    from rouge_score.rouge_scorer import RougeScorer  # it takes seconds, which `check` is spared

    scorer = RougeScorer(["rouge1"], tokenizer=SimpleNamespace(tokenize=words))
    return float(scorer.score(first, second)["rouge1"].fmeasure)


def describe_data(answers: pd.DataFrame) -> pd.DataFrame:
    """Lengths in characters, and ROUGE-1 within each group, averaged over questions."""
    passages = answers.drop_duplicates("passage")
    row = {
        "passages": len(passages),
        "questions": answers["question"].nunique(),
        "answers": len(answers),
        "text_length": passages["passage_text"].str.len().mean(),
    }
    for name, label in [("true", 1), ("false", 0)]:
        group = answers[answers["label"] == label]
        row[f"{name}_length"] = group["answer"].str.len().mean()
        row[f"{name}_rouge1"] = fmean(
            fmean(rouge1(*pair) for pair in combinations(texts, 2))
            for _, texts in group.groupby("question")["answer"]
        )
    return pd.DataFrame([row])
