"""The run's methods paragraph, for a paper: what was run, on which bytes, with which versions."""

import platform
from collections.abc import Iterator, Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd

from answerlens import __version__
from answerlens.analysis.intervals import RESAMPLES
from answerlens.config.settings import Settings
from answerlens.framework.study import Study
from answerlens.io.hdf5 import open_hdf5
from answerlens.report.citations import REFERENCES
from answerlens.report.sentences import listed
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
    return table.fillna("").astype(str).drop_duplicates()


def methods(settings: Settings, versions: pd.DataFrame, sources: Mapping[str, Sources]) -> str:
    """A paragraph on the run and one on each study, in which `@key` cites a work."""
    libraries = listed(f"{name} {version(name)}" for name in LIBRARIES)
    sentences = [
        f"We ran answerlens {__version__} on Python {platform.python_version()}, with {libraries}. "
        f"The seed was {settings.seed}, and the language {settings.language}.",
        *(_model(settings, made) for made in versions.drop_duplicates("name").to_dict("records")),
    ]
    if any(model.tuned_lens == "train" for model in settings.models.values()):
        own = settings.lens_training
        text = listed(map(_data, own.text)) or "text that the model sampled"
        sentences.append(
            f"Tuned lenses were fitted on {own.tokens:,} tokens of {text}, and then trained for "
            f"{own.steps} steps of {own.step_tokens:,} tokens."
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
        *_changed(own.model_dump(exclude_defaults=True, exclude={"source", "revision"})),
    ]
    return f"The model {made['name']} is {own.source} ({', '.join(details)})."


def _study(study: Study, sources: Sources) -> Iterator[str]:
    for table, text in study.declared.methods.items():
        if study.models_in(table):
            yield text.format(**dict(study.own))
    if study.own.data:
        yield f"The data was {listed(map(_data, study.own.data))}."
    if sources:
        files = (f"{name} (SHA-256 {digest[:12]})" for name, digest in sources.items())
        yield f"The study read {listed(files)}."
    if changed := list(_changed(study.own.model_dump(exclude_defaults=True, exclude={"data"}))):
        yield f"Its settings were {listed(changed)}."


def _data(name: str) -> str:
    if name in REFERENCES:
        return f"{name}, from @{name}"
    return (
        "the model-written sample that comes with answerlens"
        if name == "sample"
        else Path(name).name
    )


def _changed(values: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    """Each setting as `key = value`, with dots between nested keys."""
    for key, value in values.items():
        if isinstance(value, dict):
            yield from _changed(value, f"{prefix}{key}.")
        elif "\n" in str(value) or len(str(value)) > 60:  # a prompt, or a list of words
            yield f"{prefix}{key} as in settings.json"
        elif value != []:
            yield f"{prefix}{key} = {value!r}"
