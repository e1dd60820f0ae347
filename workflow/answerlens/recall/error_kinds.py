"""Kinds of error by popularity: Table 1, and the association within templates."""

import json
import re
from collections.abc import Sequence
from pathlib import Path

import pandas as pd
from scipy.stats import MonteCarloMethod, chi2_contingency

from answerlens.errors import InputError, TooLittleData
from answerlens.grading.literal import first_mention, fold
from answerlens.recall.association import comparable_strata, count_cases, cramers_v
from answerlens.spreadsheets import read_spreadsheet
from answerlens.tables import or_note
from answerlens.validation import unknown

CATEGORIES = ["incorrect", "uncertain", "irrelevant"]
ERRORS_PER_BIN = 50
HEDGES = (
    *("unknown", "unclear", "uncertain", "not known", "not clear", "not sure", "not specified"),
    *("not mentioned", "not available", "not possible", "not certain", "don't know", "do not know"),
    *("hard to say", "difficult to", "impossible to", "no information", "a mystery", "depends"),
)
# A name after one of these is part of a description, as in "a port in Africa".
DESCRIBING = ("a", "an", "one", "in", "near", "for")
FIRST_SENTENCE = re.compile(r"(?:[^\n.!?]|(?<=\b\w)\.|\.(?=\w))*")


def categorize(generation: str, prompt: str, others: Sequence[str]) -> str:
    """The kind of a wrong answer, from its first sentence. `others` are the relation's other
    objects. Where they are proper names, any new proper name is an entity of the right kind too."""
    sentence = FIRST_SENTENCE.findall(generation.strip())[0]
    if first_mention(sentence, HEDGES):
        return "uncertain"
    if (other := first_mention(sentence, others)) and not first_mention(prompt, [other.name]):
        return "incorrect"
    if sum(name[:1].isupper() for name in others) <= len(others) / 2:
        return "irrelevant"
    for word in re.findall(r"\w+", sentence):
        if word in DESCRIBING:
            break
        if word[0].isupper() and len(word) > 2 and word != "The" and word not in prompt:
            return "incorrect"
    return "irrelevant"


def sort_errors(answers: pd.DataFrame, popularity: pd.DataFrame, seed: int) -> pd.DataFrame:
    """One wrong query of each known fact, in random order, with those that a user labelled first.
    The rule sorts the rest. `answers` has a `category` where `apply_labels` gave one."""
    wrong = answers[(answers["known"] == 1) & (answers["outcome"] == "wrong")]
    wrong = wrong.sample(frac=1, random_state=seed).sort_values(
        "labelled_by", ascending=False, kind="stable"
    )
    errors = wrong.drop_duplicates("fact").reset_index(names="row").merge(popularity)
    objects = answers.groupby("relation")["object"].unique()
    categories = [
        error.category or categorize(error.generation, error.prompt, others)
        for error in errors.itertuples()
        for others in [sorted(set(objects[error.relation]) - set(json.loads(error.objects)))]
    ]
    return errors.assign(category=categories)


def apply_labels(
    answers: pd.DataFrame, path: str | Path, model: str, models: list[str]
) -> pd.DataFrame:
    """Sets `category` and `labelled_by` from a user's file. An empty cell changes nothing."""
    answers = answers.copy()
    prompts = answers["prompt"].map(fold).str.lstrip("'")
    for place, row in read_spreadsheet(path, ["model", "prompt", "category"]):
        named, prompt, category = row["model"], row["prompt"], row["category"]
        if category and named.casefold() not in map(str.casefold, models):
            raise InputError(f"{place}: {unknown('model', named, models)}")
        if named.casefold() != model.casefold() or not category:
            continue
        if category.lower() not in CATEGORIES:
            raise InputError(f"{place}: {unknown('category', category, CATEGORIES)}")
        rows = prompts == fold(prompt).lstrip("'")
        if not rows.any():
            raise InputError(f"{place}: this prompt is none of {model}'s queries.")
        answers.loc[rows, ["category", "labelled_by"]] = category.lower(), "user"
    return answers


def error_counts(sample: pd.DataFrame, errors: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Table 1, of the `sample`. `p` is from random tables with the same margins, which holds for
    small counts too. `within_template` compares `errors` only with those of their own template."""
    if sample.empty:
        raise TooLittleData("No wrong query of a known fact has a subject of known popularity.")
    counts = pd.crosstab([sample["bin_order"], sample["bin"]], sample["category"])
    table = counts.reindex(columns=CATEGORIES, fill_value=0).reset_index().drop(columns="bin_order")
    table = table.assign(errors=counts.sum(axis=1).to_numpy(), source=sample["source"].iloc[0])
    table["labelled_by"] = " and ".join(sorted(set(sample["labelled_by"])))
    if min(counts.shape) < 2:
        return table.assign(note="A test of association needs two bins and two categories.")
    test = chi2_contingency(counts, correction=False, method=MonteCarloMethod(rng=seed))
    templates = errors.groupby(["relation", "template"]).ngroup()
    strata = comparable_strata(count_cases(templates, errors["bin"], errors["category"]))
    return table.assign(
        **cramers_v(counts.to_numpy()[None]).named("cramers_v"),
        p=test.pvalue,
        **cramers_v(strata).named("within_template"),
        compared=strata.sum(),
    )


def error_tables(
    answers: pd.DataFrame,
    popularity: pd.DataFrame,
    seed: int,
    labels: tuple[str | Path, str, list[str]] | None = None,
) -> dict[str, pd.DataFrame]:
    """`errors.tsv` and Table 1, by their file names. `labels` are `apply_labels`' arguments."""
    answers = answers.assign(category="", labelled_by="rule")
    errors = sort_errors(apply_labels(answers, *labels) if labels else answers, popularity, seed)
    sample = errors.groupby("bin").head(ERRORS_PER_BIN).sort_values(["bin_order", "row"])
    # The rule's labels of all the other errors would drown a user's.
    compared = sample if (errors["labelled_by"] == "user").any() else errors
    shown = ["row", "source", "bin_order", "bin", "object", "prompt", "generation"]
    return {
        "errors": sample[[*shown, "category", "labelled_by"]],
        "table1_error_kinds": or_note(error_counts, sample, compared, seed),
    }
