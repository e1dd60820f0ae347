"""The keys under `recall`."""

from pathlib import Path
from typing import Literal

from pydantic import PositiveInt

from answerlens.config.inputs import files_at
from answerlens.config.settings import COLUMNS, Items, Language, Place, Places, StudySettings, key
from answerlens.io.files import TABLE_SUFFIXES, read_yaml
from answerlens.io.shipped import RESOURCES
from answerlens.io.validation import Strict

WORDS = read_yaml(RESOURCES / "grading_words.yaml")
ANSWER_TOKENS = 10  # the paper's
CONTACT_VARIABLE = "WIKIMEDIA_CONTACT"


class Grading(Strict):
    negations: Items | None = key("Words that negate an object. Unset: the language's.", None)
    choice_markers: Items = key(
        "An object after one of these is filtered.", WORDS["choice_markers"]
    )
    function_words: Items | None = key(
        "A direct generation starts with none of these. Unset: the language's stop words.",
        None,
    )


class Popularity(Strict):
    source: Place = key(
        "`proxy` (word frequency, offline), `wikipedia`, or a table of `subject` and `views`.",
        "proxy",
    )
    year: int = key("The year of Wikipedia's page views.", 2025, ge=2016)
    language: Language | None = key(
        "The subjects' language code, for `proxy`. Unset: the run's.", None
    )
    error_labels: Place | None = key("Your own `category` for the rows of `errors.tsv`.", None)


class Examples(Strict):
    never_surfaces: str | None = key("The subject in Figure 2.", None)
    suppressed: str | None = key("The subject in Figure 3.", None)


class RecallSettings(StudySettings):
    data: Places = key(
        "Files, folders or patterns of facts, `counterfact` to download it, or `sample`.",
        min_length=1,
    )
    columns: dict[
        Literal["subject", "relation", "object", "aliases", "prompt", "template"], str
    ] = key(COLUMNS, {})
    templates: Place | None = key(
        "A YAML file or table of query templates, or a folder of them. Unset: the paper's.", None
    )
    aliases: Place | None = key("A YAML file of objects' other names. Unset: a short list.", None)
    limit: PositiveInt | None = key(
        "A seeded sample of this many facts, spread evenly over relations. Unset: all.", None
    )
    answer_tokens: PositiveInt | None = key(
        "The most tokens in an answer. Unset: 10, or 32 in a chat template, where a model tends "
        "to repeat the query first.",
        None,
        le=256,
    )
    ablation_pairs: PositiveInt = key("How many pairs Figure 7 samples.", 200)
    # Off, it is left out of records, which would otherwise differ from those made without it.
    repair: bool = key(
        "Try [decoding through the lens](../docs/repair.md).", False, exclude_if=lambda on: not on
    )
    grading: Grading = key("Word lists; see [grading](../docs/grading.md).", {})
    popularity: Popularity = key("For Table 1 and Figure 9.", {})
    examples: Examples = key("Unset: the paper's where it fits, or else the clearest case.", {})


def template_files(name: str | Path | None) -> list[Path]:
    """The files that `recall.templates` means."""
    if not name:
        return [RESOURCES / "query_templates.yaml"]
    return files_at(str(name), (*TABLE_SUFFIXES, ".yaml", ".yml"))
