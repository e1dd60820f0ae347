"""The configuration keys that all studies share, each with its default and its description."""

import re
from os.path import expanduser
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PositiveInt,
)

from answerlens.io.credentials import public_address
from answerlens.io.files import read_yaml
from answerlens.io.shipped import RESOURCES
from answerlens.io.validation import Strict

NAME = r"[A-Za-z0-9][A-Za-z0-9_.-]*"
RESERVED = ("compare", "figures", "tables")
SOURCES = read_yaml(RESOURCES / "sources.yaml")
COLUMNS = "Our name: the file's, for the files that have it. `a.b` is the key `b` inside `a`."


def _path_part(name: str) -> str:
    if not re.fullmatch(NAME, name) or name in RESERVED:
        raise ValueError(
            f"'{name}' cannot name a folder here: use letters, digits, '_', '.' and '-', "
            f"and none of {', '.join(RESERVED)}"
        )
    return name


def _place(given: str) -> str:
    """A path or address with `~` expanded. It is shown and recorded, so it may hold no secret."""
    if re.match(r"\w+://", given) and public_address(given) != given:
        raise ValueError("it takes no address with a password or a query. Name a local copy")
    return expanduser(given)  # noqa: PTH111  (a Path would change the slashes of an address)


def _distinct(items: list[str]) -> list[str]:
    for item in items:
        if items.count(item) > 1:
            raise ValueError(f"'{item}' is listed twice")
    return items


def _norwegian(given: Any) -> Any:
    """The language code `no`, which YAML reads as false."""
    return "no" if given is False else given


Name = Annotated[str, AfterValidator(_path_part)]
Items = Annotated[
    list[str],
    BeforeValidator(lambda given: [given] if isinstance(given, str) else given),
    AfterValidator(_distinct),
]
Place = Annotated[str, AfterValidator(_place)]  # a path, or a word that stands for one
Places = Annotated[Items, AfterValidator(lambda paths: list(map(_place, paths)))]
Language = Annotated[str, BeforeValidator(_norwegian)]


def key(description: str, default: Any = ..., **limits: Any) -> Any:
    """A key of the configuration. config/README.md is made from these."""
    return Field(default, description=description, validate_default=True, **limits)


class ModelSettings(Strict):
    source: Place = key("A hub id or a folder, of a model or a PEFT adapter.")
    revision: str | None = key("A branch, tag or commit on the hub.", None)
    dtype: Literal["float32", "float16", "bfloat16"] | None = key(
        "The precision. Unset: the checkpoint's on a GPU, float32 on a CPU.", None
    )
    # Unset, it is left out of records, which would otherwise differ from those made without it.
    quantize: Literal["4bit", "8bit"] | None = key(
        "Quantize its weights at load, with bitsandbytes.", None, exclude_if=lambda bits: not bits
    )
    add_bos: bool = key("Start each text with BOS, though the tokenizer does not.", False)
    chat_template: list[str]  # `answerlens.studies` knows the choices
    tuned_lens: Place | None = key(
        "`train`, a folder, or `hf://[spaces/]owner/name[@revision]/path`.", None
    )
    batch_tokens: PositiveInt = key("The most tokens in a batch. Changes no result.", 8192)
    gpus: PositiveInt = key("How many cards the model is spread over.", 1, le=16)

    @property
    def lens_folder(self) -> str | None:
        """The name of the tuned lens's folder, inside the model's folder of a run."""
        return self.tuned_lens and ("lens" if self.tuned_lens == "train" else "fetched_lens")


class StudySettings(Strict):
    asks_questions: ClassVar[bool] = False  # then a model's chat template is used unasked

    models: Items | None = key("Names from `models`. Unset: all.", None, min_length=1)
    shards: PositiveInt = key("How many jobs share each model's work.", 1, le=1000)
    data: Places = key("Files, folders or patterns, or `sample`.", min_length=1)


class LensTraining(Strict):
    text: Places = key(
        "Plain text files, or `wikitext` to download it. Unset: text that the model samples.", []
    )
    tokens: int = key("Tokens for the ridge regression.", 65536, ge=256)
    steps: int = key("Steps that then lower the KL divergence.", 200, ge=0)
    step_tokens: int = key("Tokens in each step.", 1024, ge=64)
    held_out_tokens: int = key("Tokens on which a lens is scored.", 4096, ge=64)


class Source(Strict):
    urls: Items = key("Addresses, tried in order.", min_length=1)
    sha256: str | None = key("The file's hash. Unset: that of the published file.", None)


class Settings(Strict):
    """The top level of a configuration, to which `answerlens.studies` adds each study's key."""

    run: Name = key("Results go to `{results}/{run}/`.")
    results: Place = key("The parent folder of runs.", "results")
    downloads: Place = key("The folder of downloaded data.", "downloads")
    model_cache: Place | None = key(
        "The folder of downloaded models. Unset: the hub's cache.", None
    )
    seed: int = key("Seeds every sample, split and shuffle.", 0, ge=0, lt=2**31)
    device: Literal["auto", "cpu", "cuda", "mps"] = key(
        "`auto` takes a GPU if there is one, or the kind that made a model's results so far.",
        "auto",
    )
    language: Language = key("The data's language code, for grading and word frequency.", "en")
    keep_states: bool = key("`false` deletes states once they have been measured.", True)
    models: dict[Name, ModelSettings] = key("By their names in paths and tables.", min_length=1)
    lens_training: LensTraining = key("For `tuned_lens: train`.", {})
    # An address may hold a password, so a run keeps none.
    sources: dict[Literal[*SOURCES], Source] = key(  # type: ignore[valid-type]
        "Your own mirrors of the data.", {}, exclude=True
    )

    @property
    def folder(self) -> Path:
        return Path(self.results, self.run)

    def record(self) -> dict[str, Any]:
        """The content of `settings.json`. A run's records hold digests of it, in this order."""
        kept = self.model_dump()
        kept["lens_training"] = kept.pop("lens_training")
        return kept

    def models_of(self, study: str) -> list[str]:
        """The names of a study's models; none where it does not run."""
        chosen: StudySettings | None = getattr(self, study)
        return (chosen.models or list(self.models)) if chosen else []

    def loading(self, model: str, study: str | None) -> dict[str, Any]:
        """The arguments of `load_model` that change its results in a study."""
        own = self.models[model]
        asks = study and getattr(self, study).asks_questions
        chat = study in own.chat_template or (None if asks else False)
        usual = {"dtype": own.dtype, "add_bos": own.add_bos, "chat": chat}
        return usual | own.model_dump(include={"quantize"})
