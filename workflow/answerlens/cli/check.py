"""`answerlens check`: what a run would use, in words."""

import textwrap
from collections import defaultdict
from collections.abc import Iterator

from answerlens.cli.printable import printable
from answerlens.config.settings import SOURCES, Settings
from answerlens.errors import InputError
from answerlens.framework.study import Study
from answerlens.framework.survey import Preview
from answerlens.hub.models import Checkpoint, fetch_tokenizer
from answerlens.planning.preflight import Preflight
from answerlens.studies import require_own_files, studies_in

PROMPTS_SHOWN = 3
CHARACTERS_SHOWN = 600  # of one prompt


def describe_run(settings: Settings, cluster: bool) -> Iterator[str]:
    """Lines to print. Raises InputError at the end if the run would not start."""
    require_own_files(settings)
    surveys = [study.survey() for study in studies_in(settings).values()]
    for survey in surveys:
        study = survey.study
        yield f"{study.heading}, on {', '.join(study.models)}"
        if not survey.files:
            targets = " ".join(f"download_{name}" for name in study.own.data if name in SOURCES)
            yield f"  The data is not downloaded yet. The target `{targets}` fetches only that."
        elif preview := survey.preview(PROMPTS_SHOWN):
            yield textwrap.indent(preview.counts.to_string(index=False), "  ")
            yield from _prompts(study, preview)
            yield from (f"  {remark}" for remark in preview.remarks)
        yield from _needs(study)
    preflight = Preflight(settings, None, cluster, conda=False, surveys=surveys)
    for folder, needed in preflight.disk.items():
        yield f"Disk: about {needed / 1e6:,.0f} MB more in {folder}"
    preflight.raise_problems()
    yield "Nothing is missing."


def _needs(study: Study) -> Iterator[str]:
    """So that nobody waits for a run only to read "too little data"."""
    claims = defaultdict(list)
    for name, about in study.declared.claims.items():
        if study.models_in(name):
            claims[about.least_data].append(name)
    if claims:
        yield "  Verdicts need:"
    for needs, names in claims.items():
        yield f"    {needs} ({', '.join(names)})"


def _prompts(study: Study, preview: Preview) -> Iterator[str]:
    """The texts as each model gets them. Models that get the same share one listing."""
    settings, models = study.settings, defaultdict(list)
    for model in study.models:
        own, options = settings.models[model], settings.loading(model, study.name)
        framed = preview.prompts
        if options["chat"] is not False or options["add_bos"]:  # or transformers need not load
            try:
                checkpoint = fetch_tokenizer(own.source, own.revision, settings.model_cache)
            except InputError as error:  # the preflight decides whether this stops a run
                yield f"  No tokenizer, so {model}'s chat template or BOS is not shown. {error}"
            else:
                framed = _framed(model, checkpoint, options, preview)
        models[tuple(framed)].append(model)
    for framed, names in models.items():
        yield f"  The first prompts, for {', '.join(names)}:"
        for text, note in zip(framed, preview.notes, strict=True):
            yield f"    | {_printable(text)}▌  ({_printable(note)})" + "\n" * ("\n" in text)


def _framed(model: str, checkpoint: Checkpoint, options: dict, preview: Preview) -> list[str]:
    from answerlens.engine.tokenizing import load_vocabulary

    try:
        vocabulary = load_vocabulary(
            checkpoint.whole.folder, options["add_bos"], options["chat"], checkpoint.adapter_folder
        )
    except (InputError, OSError) as error:
        raise InputError(f"Model {model}: {error}") from None
    return vocabulary.tokenizer.decode_batch(
        vocabulary.encode(preview.prompts, preview.answers), skip_special_tokens=False
    )


def _printable(text: str) -> str:
    """A text shortened in its middle, with its control characters as escapes."""
    if len(text) > CHARACTERS_SHOWN:
        text = f"{text[: CHARACTERS_SHOWN // 2]} … {text[-CHARACTERS_SHOWN // 2 :]}"
    return printable(text).replace("\n", "\n    | ")
