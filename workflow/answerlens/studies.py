"""The list of studies, and the whole configuration that their keys make."""

from importlib import import_module
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, TypeAdapter, create_model, model_validator

from answerlens.config.inputs import data_files
from answerlens.config.settings import ModelSettings, Name, Settings, key
from answerlens.errors import naming
from answerlens.framework.study import Study
from answerlens.grading.codes import base_language
from answerlens.io.files import read_json
from answerlens.io.validation import unknown, validate

NAMES = ("subspaces", "recall", "qa")
STUDIES: dict[str, type[Study]] = {
    name: import_module(f"answerlens.{name}.study").STUDY for name in NAMES
}


def studies_in(settings: Settings) -> dict[str, Study]:
    """The studies that run under these settings, by name."""
    return {name: study(settings) for name, study in STUDIES.items() if settings.models_of(name)}


def _studies_meant(given: Any) -> Any:
    if isinstance(given, bool):
        return list(NAMES) * given
    return [given] if isinstance(given, str) else given


class _Model(ModelSettings):
    chat_template: Annotated[list[Literal[*NAMES]], BeforeValidator(_studies_meant)] = key(  # type: ignore[valid-type]
        "The studies that use its chat template; `true` means all.", False
    )


class _Checked(Settings):
    models: dict[Name, _Model] = key("By their names in paths and tables.", min_length=1)  # type: ignore[assignment]

    @model_validator(mode="after")
    def _studies(self) -> Self:
        if not (studies := studies_in(self).values()):
            raise ValueError(f"there is nothing to run: add {' or '.join(f'`{n}`' for n in NAMES)}")
        for study in studies:
            if study.grades:
                base_language(self.language)
            for name in study.models:
                if name not in self.models:
                    fault = unknown("model", name, list(self.models))
                    raise ValueError(f"{study.name}.models: {fault}")
        return self


_SECTIONS: dict[str, Any] = {
    name: (study.keys | None, key(f"{study.summary} Unset: it does not run.", None))
    for name, study in STUDIES.items()
}
Configuration = create_model("Configuration", __base__=_Checked, **_SECTIONS)


def load_settings(config: Any, place: str = "configuration") -> Settings:
    return validate(TypeAdapter(Configuration), config, place)


def read_settings(path: str | Path) -> Settings:
    """The settings that a run recorded in its `settings.json`."""
    return load_settings(read_json(path), str(path))


def require_own_files(settings: Settings) -> None:
    """Raises InputError, naming the key, if a file is missing. Snakemake would name a rule."""
    finders = {
        f"{name}.{part}": find
        for name, study in studies_in(settings).items()
        for part, find in study.file_keys().items()
    }
    finders["lens_training.text"] = lambda: data_files(settings, settings.lens_training.text)
    for name, find in finders.items():
        with naming(name):
            find()
