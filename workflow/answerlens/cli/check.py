"""`answerlens check`: what a run would use, in words."""

import textwrap
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd

from answerlens.config.inputs import SOURCES, require_own_files
from answerlens.config.settings import Settings
from answerlens.errors import InputError
from answerlens.hub.models import fetch_tokenizer
from answerlens.planning.preflight import Preflight, every_job
from answerlens.planning.survey import Survey
from answerlens.subspaces.data.texts import build_texts

PROMPTS_SHOWN = 3
CHARACTERS_SHOWN = 600  # of one prompt


def describe_run(settings: Settings, cluster: bool) -> Iterator[str]:
    """Lines to print. Raises InputError at the end if the run would not start."""
    require_own_files(settings)
    survey = Survey(settings)
    if settings.subspaces:
        yield f"Subspaces, on {', '.join(settings.models_of('subspaces'))}"
        if sieve := survey.questions:
            yield _indented(sieve.counts())
            first = sieve.answers["question"].unique()[:PROMPTS_SHOWN]
            answers = sieve.answers[sieve.answers["question"].isin(first)]
            texts = build_texts(answers, settings.subspaces.prompt).drop_duplicates("question")
            notes = ["a true answer" if label else "a false answer" for label in texts["label"]]
            yield from _prompts(settings, "subspaces", [*texts["text"]], notes, [*texts["answer"]])
            yield f"  Requests to a rewriter: {survey.requests()}"
        else:
            yield _not_yet(settings.subspaces.data)
    if settings.recall:
        yield f"Recall, on {', '.join(settings.models_of('recall'))}"
        if survey.queries:
            queries, counts, _ = survey.queries
            yield _indented(counts)
            shown = queries.head(PROMPTS_SHOWN)
            notes = [f"right answers: {objects}" for objects in shown["objects"]]
            yield from _prompts(settings, "recall", [*shown["prompt"]], notes)
            yield f"  Queries: {len(queries)}"
            if queries["fact"].is_unique:
                yield "  Each fact has one query, so results that compare two are not possible."
            if settings.recall.popularity.source == "wikipedia":
                subjects = queries["subject"].nunique()
                yield f"  Requests to Wikimedia: about {subjects}, and one for each former title"
        else:
            yield _not_yet(settings.recall.data)
    preflight = Preflight(settings, every_job(settings), cluster, conda=False, survey=survey)
    for folder, needed in preflight.disk.items():
        yield f"Disk: about {needed / 1e6:,.0f} MB more in {folder}"
    preflight.insist()
    yield "Nothing is missing."


def _not_yet(names: list[str]) -> str:
    targets = " ".join(f"download_{name}" for name in names if name in SOURCES)
    return f"  The data is not downloaded yet. The target `{targets}` fetches only that."


def _indented(counts: pd.DataFrame) -> str:
    return textwrap.indent(counts.to_string(index=False), "  ")


def _prompts(
    settings: Settings,
    study: str,
    texts: Sequence[str],
    notes: Sequence[str],
    answers: Sequence[str] | None = None,
) -> Iterator[str]:
    """The texts as each model gets them. Models that get the same share one listing."""
    models: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for model in settings.models_of(study):
        own, options = settings.models[model], settings.loading(model, study)
        framed = texts
        if options["chat"] or options["add_bos"]:  # or there is no need to wait for transformers
            try:
                folder = fetch_tokenizer(own.source, own.revision, settings.model_cache)
            except InputError as error:  # the preflight decides whether this stops a run
                yield f"  No tokenizer, so {model}'s chat template or BOS is not shown. {error}"
            else:
                framed = _framed(model, folder, options, texts, answers)
        models[tuple(framed)].append(model)
    for framed, names in models.items():
        yield f"  The first prompts, for {', '.join(names)}:"
        for text, note in zip(framed, notes, strict=True):
            yield f"    | {_printable(text)}▌  ({_printable(note)})" + "\n" * ("\n" in text)


def _framed(
    model: str, folder: Path, options: dict, texts: Sequence[str], answers: Sequence[str] | None
) -> list[str]:
    from answerlens.engine.tokenizing import load_vocabulary

    try:
        vocabulary = load_vocabulary(folder, options["add_bos"], options["chat"])
    except (InputError, OSError) as error:
        raise InputError(f"Model {model}: {error}") from None
    return vocabulary.tokenizer.decode_batch(
        vocabulary.encode(texts, answers), skip_special_tokens=False
    )


def _printable(text: str) -> str:
    """Shortened in the middle, and with control characters as escapes, which a terminal ignores."""
    if len(text) > CHARACTERS_SHOWN:
        text = f"{text[: CHARACTERS_SHOWN // 2]} … {text[-CHARACTERS_SHOWN // 2 :]}"
    return "".join(
        "\n    | " if each == "\n" else each if each.isprintable() else repr(each)[1:-1]
        for each in text
    )
