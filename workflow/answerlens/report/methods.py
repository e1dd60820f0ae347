"""The run's methods paragraph, for a paper: what was run, on which bytes, with which versions."""

import json
import platform
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd
from pydantic import BaseModel, ValidationError

from answerlens import __version__
from answerlens.analysis.intervals import RESAMPLES
from answerlens.config.settings import Settings
from answerlens.errors import TooLittleData
from answerlens.framework.declared import Method
from answerlens.framework.evidence import Evidence
from answerlens.framework.study import Study
from answerlens.io.hdf5 import open_hdf5
from answerlens.io.tables import read_table
from answerlens.report.citations import REFERENCES
from answerlens.report.sentences import listed, without_folders
from answerlens.studies import studies_in

Sources = Mapping[str, str]  # the SHA-256 digest of each file that a study read, by its name
LIBRARIES = ("numpy", "scipy", "scikit-learn")
OF_A_MODEL = (
    *("revision", "base", "base_revision", "precision", "quantization"),
    *("device", "torch", "transformers"),
)


def model_versions(settings: Settings) -> pd.DataFrame:
    """What made each model's measurements, as their HDF5 files record it."""
    rows = []
    for study in studies_in(settings).values():
        for path, model in zip(study.of_each_model(study.measured), study.models, strict=False):
            with open_hdf5(path) as file:
                rows.append({**file.attrs, "name": model})
    table = pd.DataFrame(rows, columns=None if rows else ["name"]).set_index("name").reset_index()
    table = table.drop(columns=["format_version", "weights"], errors="ignore")
    return table.fillna("").astype(str).drop_duplicates().map(without_folders)


def methods(settings: Settings, versions: pd.DataFrame, sources: Mapping[str, Sources]) -> str:
    """A paragraph on the run and one on each study, in which `@key` cites a work."""
    libraries = listed(f"{name} {version(name)}" for name in LIBRARIES)
    sentences = [
        f"We ran answerlens {__version__} on Python {platform.python_version()}, with {libraries}. "
        f"The seed was {settings.seed}, and the language code {settings.language}.",
        *(_model(settings, made) for made in versions.drop_duplicates("name").to_dict("records")),
    ]
    if any(model.tuned_lens == "train" for model in settings.models.values()):
        own = settings.lens_training
        text = listed(map(_data, own.text)) or "text that the model sampled"
        trained = f", then trained for {own.steps:,} steps of {own.step_tokens:,} tokens"
        sentences.append(
            f"Tuned lenses were fitted by ridge regression on {own.tokens:,} tokens of {text}"
            f"{trained * bool(own.steps)}, and scored on {own.held_out_tokens:,} held-out tokens."
        )
    sentences.append(
        f"Intervals are 95% intervals, as a rule from {RESAMPLES:,} bootstrap resamples of whole "
        "clusters, with no correction for the number of claims. Settings that are not named here "
        "had their defaults."
    )
    studies = (_study(study, sources[name]) for name, study in studies_in(settings).items())
    return "\n\n".join(map(" ".join, [sentences, *studies]))


def _model(settings: Settings, made: dict[str, str]) -> str:
    own = settings.models[made["name"]]
    details = [
        *(
            f"{key.replace('_', ' ')} {made[key]}"
            for key in OF_A_MODEL
            if made.get(key, "") not in ("", "none")
        ),
        *_changed(own, besides={"source", "revision"}),
    ]
    return f"The model {made['name']} is {without_folders(own.source)} ({', '.join(details)})."


def _study(study: Study, sources: Sources) -> Iterator[str]:
    for method in study.declared.methods.values():
        if study.models_in(method.table) and (text := _done(study, method)):
            yield text
    named = listed(_data(name) for name in study.own.data or [] if name in {*REFERENCES, "sample"})
    files = listed(f"{name} (SHA-256 {digest[:12]})" for name, digest in sources.items())
    if parts := [f"used {named}"] * bool(named) + [f"read {files}"] * bool(files):
        yield f"The study {', and '.join(parts)}."
    if changed := listed(_changed(study.own, besides={"data"})):
        yield f"It departed from the default settings in {changed}."


def _done(study: Study, method: Method) -> str:
    """A method's sentences as far as the results bear them out."""
    evidence = Evidence({method.table: read_table(study.tables()[method.table])})
    try:
        rows = evidence.rows(method.table, **method.row)
    except TooLittleData:
        return method.otherwise
    models = study.models_in(method.table)
    lacking = listed(name for name in models if name not in set(rows.get("model", models)))
    exception = f" This could not be done for {lacking}." * bool(lacking)
    return method.text.format(**dict(study.own)) + exception


def _data(name: str) -> str:
    if name in REFERENCES:
        return f"{name}, from @{name}"
    return (
        "the model-written sample that comes with answerlens"
        if name == "sample"
        else Path(name).name
    )


def _changed(keys: BaseModel, prefix: str = "", besides: Collection[str] = ()) -> Iterator[str]:
    """Each setting that is not the default, as `key = value`, with dots between nested keys."""
    for key in keys.model_dump(exclude=set(besides)):
        if isinstance(value := getattr(keys, key), BaseModel):
            yield from _changed(value, f"{prefix}{key}.")
        elif not _is_default(keys, key):
            text = _spelled(without_folders(value))
            long = "\n" in text or len(text) > 60  # a prompt, or a list of words
            yield f"{prefix}{key} (see settings.json)" if long else f"{prefix}{key} = {text}"


def _is_default(keys: BaseModel, key: str) -> bool:
    """Whether leaving the key out gives its value. A declared default may only name that value."""
    with suppress(ValidationError):
        unset = keys.model_validate({name: value for name, value in keys if name != key})
        return getattr(unset, key) == getattr(keys, key)
    return False


def _spelled(value: Any) -> str:
    """A value as a configuration has it."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key}: {_spelled(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list):
        return f"[{', '.join(map(_spelled, value))}]"
    return value if isinstance(value, str) else json.dumps(value).removesuffix(".0")
