"""Every configuration key, its default and its description. config/README.md is made from these."""

import re
from os.path import expanduser
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PositiveInt,
    TypeAdapter,
    field_validator,
    model_validator,
)

from answerlens.grading.codes import base_language
from answerlens.io.credentials import could_name_a_variable, public_address
from answerlens.io.files import read_json, read_yaml
from answerlens.io.shipped import RESOURCES
from answerlens.io.templates import check_slots
from answerlens.io.validation import Strict, unknown, validate

NAME = r"[A-Za-z0-9][A-Za-z0-9_.-]*"
RESERVED = ("compare", "figures", "tables")
PROMPTS = read_yaml(RESOURCES / "prompts.yaml")
WORDS = read_yaml(RESOURCES / "grading_words.yaml")
PLAIN_PROMPT = "{passage}\nQuestion: {question}\nAnswer: {answer}"
ANSWER_TOKENS = 10  # the paper's
CONTACT_VARIABLE = "WIKIMEDIA_CONTACT"
COLUMNS = "Our name: the file's, for the files that have it. `a.b` is the key `b` inside `a`."
PAPER_SELECTION = {"min_words": 5, "allow_digits": False, "length_difference": 30}


def _path_part(name: str) -> str:
    if not re.fullmatch(NAME, name) or name in RESERVED:
        raise ValueError(
            f"'{name}' cannot name a folder here: use letters, digits, '_', '.' and '-', "
            f"and none of {', '.join(RESERVED)}"
        )
    return name


def _place(given: str) -> str:
    """Places are shown and recorded, so none may hold a secret."""
    if re.match(r"\w+://", given) and public_address(given) != given:
        raise ValueError("it takes no address with a password or a query. Name a local copy")
    return expanduser(given)  # noqa: PTH111  (a Path would change the slashes of an address)


def _distinct(items: list[str]) -> list[str]:
    for item in items:
        if items.count(item) > 1:
            raise ValueError(f"'{item}' is listed twice")
    return items


def _studies_meant(given: Any) -> Any:
    if isinstance(given, bool):
        return ["subspaces", "recall"] * given
    return [given] if isinstance(given, str) else given


def _norwegian(given: Any) -> Any:
    """YAML reads `no` as false."""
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
Control = Literal["wording", "random_weights", "no_passage"]


def key(description: str, default: Any = ..., **limits: Any) -> Any:
    return Field(default, description=description, validate_default=True, **limits)


class ModelSettings(Strict):
    source: Place = key("A hub id or a folder.")
    revision: str | None = key("A branch, tag or commit on the hub.", None)
    dtype: Literal["float32", "float16", "bfloat16"] | None = key(
        "The precision. Unset: the checkpoint's on a GPU, float32 on a CPU.", None
    )
    add_bos: bool = key("Start each text with BOS, though the tokenizer does not.", False)
    chat_template: Annotated[
        list[Literal["subspaces", "recall"]], BeforeValidator(_studies_meant)
    ] = key("The studies that use its chat template; `true` means both.", False)
    tuned_lens: Place | None = key(
        "`train`, a folder, or `hf://[spaces/]owner/name[@revision]/path`.", None
    )
    batch_tokens: PositiveInt = key("The most tokens in a batch. Changes no result.", 8192)
    gpus: PositiveInt = key("How many cards the model is spread over.", 1, le=16)

    @property
    def lens_folder(self) -> str | None:
        """Inside the model's folder of a run."""
        return self.tuned_lens and ("lens" if self.tuned_lens == "train" else "fetched_lens")


class Selection(Strict):
    min_answers: int = key("The fewest true answers, and the fewest false ones.", 2, ge=2)
    min_words: int = key("The fewest words in every answer.", 0, ge=0)
    allow_digits: bool = key("Keep questions with a digit in an answer.", True)
    length_difference: float | None = key(
        "The groups' mean lengths must differ by less than this many characters.", None, gt=0
    )


class Augment(Strict):
    model: str = key("The rewriter's name at the server.")
    base_url: str | None = key("An OpenAI-compatible server. Unset: OpenAI.", None)
    key_variable: str | None = key(
        "The environment variable that holds the key. Unset: `OPENAI_API_KEY` for OpenAI, "
        "and no key for another server.",
        None,
    )
    replies: Place = key("The file that keeps every reply, or `sample`.", "replies.jsonl")
    prompt: str = key("`paper`, or a text with `{answer}`.", "paper")
    group_size: int = key("How many true answers, and how many false, to reach.", 5, ge=2)
    options: dict[str, Any] = key("Sent with each request, such as `temperature`.", {})
    concurrency: PositiveInt = key("Requests at once.", 8, le=256)

    @field_validator("prompt")
    @classmethod
    def _prompt(cls, text: str) -> str:
        return PROMPTS["rewrite"] if text == "paper" else check_slots(text, ["answer"])

    @field_validator("key_variable")
    @classmethod
    def _key_variable(cls, name: str | None) -> str | None:
        if name and not could_name_a_variable(name):
            raise ValueError("it must be the name of an environment variable, not a key")
        return name


class Study(Strict):
    models: Items | None = key("Names from `models`. Unset: all.", None, min_length=1)
    shards: PositiveInt = key("How many jobs share each model's work.", 1, le=1000)


class Subspaces(Study):
    data: Places = key(
        "Files, folders or patterns of questions, `muserc` to download it, or `sample`.",
        min_length=1,
    )
    columns: dict[
        Literal["passage", "question", "answer", "label", "true_answers", "false_answers"], str
    ] = key(COLUMNS, {})
    selection: Selection = key("`paper`, or the thresholds below.", {})
    prompt: str = key(
        "`plain`, `paper`, or a text with `{passage}` and `{question}` that ends in `{answer}`.",
        "plain",
    )
    limit: PositiveInt | None = key("A seeded sample of this many questions. Unset: all.", None)
    augment: Augment | None = key("Rewrites by a language model. Unset: none.", None)
    controls: list[Control] = key(
        "The last two each cost another pass of the model.",
        ["wording", "random_weights", "no_passage"],
    )
    example: str | None = key(
        "The id in `answers.tsv` of Figures 3 to 5's question. Unset: the paper's, or the first.",
        None,
    )

    @field_validator("selection", mode="before")
    @classmethod
    def _selection(cls, given: Any) -> Any:
        if isinstance(given, str) and given != "paper":
            raise ValueError(f"'{given}' is neither `paper` nor a mapping of thresholds")
        return PAPER_SELECTION if given == "paper" else given

    @field_validator("prompt")
    @classmethod
    def _prompt(cls, text: str) -> str:
        named = {"paper": PROMPTS["states"], "plain": PLAIN_PROMPT}
        text = check_slots(named.get(text, text), ["answer"], ("passage", "question"))
        if not text.endswith("{answer}"):
            raise ValueError("it must end in {answer}, as the last token stands for the answer")
        return text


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


class Recall(Study):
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
    grading: Grading = key("Word lists; see [grading](../docs/grading.md).", {})
    popularity: Popularity = key("For Table 1 and Figure 9.", {})
    examples: Examples = key("Unset: the paper's where it fits, or else the clearest case.", {})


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
    subspaces: Subspaces | None = key("The first study. Unset: it does not run.", None)
    recall: Recall | None = key("The second study. Unset: it does not run.", None)
    lens_training: LensTraining = key("For `tuned_lens: train`.", {})
    sources: dict[Literal["muserc", "counterfact", "wikitext"], Source] = key(
        "Your own mirrors of the data.", {}
    )

    @model_validator(mode="after")
    def _studies(self) -> Self:
        if not (self.subspaces or self.recall):
            raise ValueError("there is nothing to run: add `subspaces`, `recall` or both")
        if self.recall:
            base_language(self.language)
        for study in ("subspaces", "recall"):
            for name in self.models_of(study):
                if name not in self.models:
                    raise ValueError(f"{study}.models: {unknown('model', name, list(self.models))}")
        return self

    @property
    def folder(self) -> Path:
        return Path(self.results, self.run)

    def record(self) -> dict[str, Any]:
        """What a run keeps of its settings. Addresses are left out, as one may hold a password."""
        unkept: dict[str, Any] = {"sources": True, "subspaces": {"augment": {"base_url"}}}
        return self.model_dump(exclude=unkept)

    def models_of(self, study: str) -> list[str]:
        chosen: Study | None = getattr(self, study)
        return (chosen.models or list(self.models)) if chosen else []

    def answer_tokens(self, model: str) -> int:
        given = self.recall and self.recall.answer_tokens
        return given or (32 if "recall" in self.models[model].chat_template else ANSWER_TOKENS)

    def loading(self, model: str, study: str | None) -> dict[str, Any]:
        """The arguments of `load_model` that change its results in a study."""
        own = self.models[model]
        return {"dtype": own.dtype, "add_bos": own.add_bos, "chat": study in own.chat_template}


def load_settings(config: Any, place: str = "configuration") -> Settings:
    return validate(TypeAdapter(Settings), config, place)


def read_settings(path: str | Path) -> Settings:
    """Those that a run recorded."""
    return load_settings(read_json(path), str(path))
