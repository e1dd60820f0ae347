"""Kinds of error by popularity: Table 1, and the association within templates."""

from collections.abc import Callable, Sequence
from pathlib import Path

import pandas as pd
from scipy.stats import MonteCarloMethod, chi2_contingency
from scipy.stats.contingency import crosstab

from answerlens.errors import InputError, TooLittleData
from answerlens.grading.codes import base_language
from answerlens.grading.grader import load_grader
from answerlens.grading.languages import Word
from answerlens.grading.literal import first_mention, fold
from answerlens.grading.texts import Text
from answerlens.io.files import read_yaml
from answerlens.io.shipped import RESOURCES
from answerlens.io.tables import or_note
from answerlens.io.validation import unknown
from answerlens.readers.spreadsheets import read_spreadsheet
from answerlens.recall.analysis.association import comparable_strata, cramers_v

CATEGORIES = ["incorrect", "uncertain", "irrelevant"]
ERRORS_PER_BIN = 50
HEDGES = read_yaml(RESOURCES / "hedges.yaml")


def categorize(generation: str, prompt: str, objects: Sequence[str], language: str = "en") -> str:
    """The kind of a wrong answer, from its first sentence. `objects` are all of the relation's.
    Where they are proper names, a new name is an entity of the right kind too."""
    grader = load_grader(language)
    said = Text(generation, grader.language)
    if not said.words:
        return "irrelevant"
    first = said.sentence(0)
    sentence = said.span(0, first[-1])
    if first_mention(sentence, HEDGES.get(base_language(language), [])):
        return "uncertain"
    named = _gives_name(said.words[: len(first)], Text(prompt, grader.language), objects)
    other = named or grader.judge(prompt, sentence, objects).outcome == "correct"
    return "incorrect" if other else "irrelevant"


def _gives_name(words: Sequence[Word], prompt: Text, objects: Sequence[str]) -> bool:
    """Whether a new name follows at most one new word with a meaning, as in "called Thebes". A
    later name is part of a description, and so is a country or language unless one is asked for."""

    def most_are(test: Callable[[str], bool]) -> bool:
        return sum(map(test, objects)) > len(objects) / 2

    def is_country_or_language(word: Word) -> bool:
        return not prompt.language.known_names.isdisjoint(word.forms)

    asked_for = most_are(lambda name: is_country_or_language(prompt.language.word(name)))
    new = [word for word in words if not (word.stop or prompt.holds(word))]
    return most_are(lambda name: name[:1].isupper()) and any(
        asked_for if is_country_or_language(word) else not (word.is_generic or word.is_numeric)
        for word in new[:2]
        if word.capital
    )


def sort_errors(
    answers: pd.DataFrame, popularity: pd.DataFrame, seed: int, language: str
) -> pd.DataFrame:
    """One wrong query of each known fact, in random order, with those that a user labelled first.
    The rule sorts the rest. `answers` has a `category` where `apply_labels` gave one."""
    wrong = answers[(answers["known"] == 1) & (answers["outcome"] == "wrong")]
    wrong = wrong.sample(frac=1, random_state=seed).sort_values(
        "labelled_by", ascending=False, kind="stable"
    )
    errors = wrong.drop_duplicates("fact").reset_index(names="row").merge(popularity)
    objects = answers.groupby("relation")["object"].agg(lambda names: sorted(set(names)))
    categories = [
        error.category
        or categorize(error.generation, error.prompt, objects[error.relation], language)
        for error in errors.itertuples()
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
        raise TooLittleData("No fact with a correct and a wrong query has a known popularity.")
    counts = pd.crosstab([sample["bin_order"], sample["bin"]], sample["category"])
    table = counts.reindex(columns=CATEGORIES, fill_value=0).reset_index().drop(columns="bin_order")
    table = table.assign(errors=counts.sum(axis=1).to_numpy(), source=sample["source"].iloc[0])
    table["labelled_by"] = " and ".join(sorted(set(sample["labelled_by"])))
    if min(counts.shape) < 2:
        return table.assign(note="A test of association needs two bins and two categories.")
    test = chi2_contingency(counts, correction=False, method=MonteCarloMethod(rng=seed))
    templates = errors.groupby(["relation", "template"]).ngroup()
    strata = comparable_strata(crosstab(templates, errors["bin"], errors["category"]).count)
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
    language: str = "en",
    labels: str | Path | None = None,
    model: str = "",
    models: Sequence[str] = (),
) -> dict[str, pd.DataFrame]:
    """`errors.tsv` and Table 1, by their file names. `labels` is a user's file of categories,
    in which the rows of `model` count, and any of `models` may be named."""
    answers = answers.assign(category="", labelled_by="rule")
    answers = apply_labels(answers, labels, model, list(models)) if labels else answers
    errors = sort_errors(answers, popularity, seed, language)
    sample = errors.groupby("bin").head(ERRORS_PER_BIN).sort_values(["bin_order", "row"])
    # The rule's labels of all the other errors would drown a user's.
    compared = sample if (errors["labelled_by"] == "user").any() else errors
    shown = ["row", "source", "bin_order", "bin", "object", "prompt", "generation"]
    return {
        "errors": sample[[*shown, "category", "labelled_by"]],
        "table1_error_kinds": or_note(error_counts, sample, compared, seed),
    }
