"""`answerlens check`: what a run would use, in words."""

import textwrap
from collections.abc import Iterator

import pandas as pd

from answerlens.inputs import SOURCES, require_own_files
from answerlens.preflight import Preflight, every_job
from answerlens.settings import Settings
from answerlens.subspaces.texts import build_texts
from answerlens.survey import Survey


def describe_run(settings: Settings, cluster: bool) -> Iterator[str]:
    """Lines to print. Raises InputError at the end if the run would not start."""
    require_own_files(settings)
    survey = Survey(settings)
    if settings.subspaces:
        yield f"Subspaces, on {', '.join(settings.models_of('subspaces'))}"
        if sieve := survey.questions:
            first = sieve.answers[sieve.answers["question"] == sieve.answers["question"].iloc[0]]
            text = build_texts(first, settings.subspaces.prompt)["text"].iloc[0]
            yield from _shown(sieve.counts(), text)
            yield f"  Requests to a rewriter: {survey.requests()}"
        else:
            yield _not_yet(settings.subspaces.data)
    if settings.recall:
        yield f"Recall, on {', '.join(settings.models_of('recall'))}"
        if survey.queries:
            queries, counts, _ = survey.queries
            yield from _shown(counts, queries["prompt"].iloc[0])
            yield f"  Its right answers: {queries['objects'].iloc[0]}"
            yield f"  Queries: {len(queries)}"
            if settings.recall.popularity.source == "wikipedia":
                yield f"  Requests to Wikimedia: up to about {queries['subject'].nunique()}"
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


def _shown(counts: pd.DataFrame, text: str) -> Iterator[str]:
    yield textwrap.indent(counts.to_string(index=False), "  ")
    yield "  The first text, before any chat template:"
    yield textwrap.indent(text if len(text) < 700 else f"{text[:300]} … {text[-300:]}", "    | ")
