"""The keys under `subspaces`."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, PositiveInt, field_validator, model_validator

from answerlens.config.settings import COLUMNS, Place, Places, StudySettings, key
from answerlens.io.credentials import could_name_a_variable
from answerlens.io.files import read_yaml
from answerlens.io.shipped import RESOURCES, SAMPLE_REPLIES
from answerlens.io.templates import check_slots
from answerlens.io.validation import Strict

PROMPTS = read_yaml(RESOURCES / "prompts.yaml")
PLAIN_PROMPT = "{passage}\nQuestion: {question}\nAnswer: {answer}"
PAPER_SELECTION = {"min_words": 5, "allow_digits": False, "length_difference": 30}
TRAINED_LAYERS = ("weak", "early", "late", "random", "all")
MOST_SEEDS = 20
LOCAL_REPLY_TOKENS = 256
NEGATED = "neg_"  # starts the name of a file of negated statements


class Selection(Strict):
    min_answers: int = key("The fewest true answers, and the fewest false ones.", 2, ge=2)
    min_words: int = key("The fewest words in every answer.", 0, ge=0)
    allow_digits: bool = key("Keep questions with a digit in an answer.", True)
    length_difference: float | None = key(
        "The groups' mean lengths must differ by less than this many characters.", None, gt=0
    )


class Augment(Strict):
    model: str = key("The rewriter's name at the server, or with `local` a hub id or a folder.")
    local: bool = key(
        "Run it as a model job, with no server and no key.", False, exclude_if=lambda on: not on
    )
    base_url: str | None = key("An OpenAI-compatible server. Unset: OpenAI.", None, exclude=True)
    key_variable: str | None = key(
        "The environment variable that holds the key. Unset: `OPENAI_API_KEY` for OpenAI, "
        "and no key for another server.",
        None,
    )
    replies: Place = key("The file that keeps every reply, or `sample`.", "replies.jsonl")
    prompt: str = key("`paper`, or a text with `{answer}`.", "paper")
    group_size: int = key("How many true answers, and how many false, to reach.", 5, ge=2)
    options: dict[str, Any] = key(
        "Sent with each request, such as `temperature`. With `local`, only `max_tokens`.", {}
    )
    concurrency: PositiveInt = key("Requests at once.", 8, le=256)

    @field_validator("prompt")
    @classmethod
    def _prompt(cls, text: str) -> str:
        return PROMPTS["rewrite"] if text == "paper" else check_slots(text, ["answer"])

    @field_validator("options")
    @classmethod
    def _options(cls, options: dict[str, Any]) -> dict[str, Any]:
        if reserved := sorted(options.keys() & {"model", "messages", "stream"}):
            raise ValueError(f"the options cannot set {reserved[0]}. Remove it")
        return options

    @field_validator("key_variable")
    @classmethod
    def _key_variable(cls, name: str | None) -> str | None:
        if name and not could_name_a_variable(name):
            raise ValueError("it must be the name of an environment variable, not a key")
        return name

    @model_validator(mode="after")
    def _local_has_no_server(self) -> Self:
        if not self.local:
            return self
        if self.base_url or self.key_variable or self.replies == "sample":
            raise ValueError(
                "with `local`, remove `base_url`, `key_variable` and `replies: sample`"
            )
        if self.options.keys() - {"max_tokens"}:
            raise ValueError("a local rewriter is greedy, and takes no option but `max_tokens`")
        if type(self.max_tokens) is not int or self.max_tokens < 1:
            raise ValueError("the option `max_tokens` must be a whole number above 0")
        return self

    @property
    def max_tokens(self) -> int:
        """In a local rewriter's reply."""
        return self.options.get("max_tokens", LOCAL_REPLY_TOKENS)

    @property
    def replies_file(self) -> Path:
        return SAMPLE_REPLIES if self.replies == "sample" else Path(self.replies)


class LayerTraining(Strict):
    layers: PositiveInt | None = key("How many layers are trained. Unset: a quarter.", None)
    rank: PositiveInt = key("Of the LoRA. The control of all layers shares their sum out.", 16)
    seeds: PositiveInt = key("Trainings of each choice of layers.", 3, le=MOST_SEEDS)
    learning_rates: list[Annotated[float, Field(gt=0, lt=1)]] = key(
        "Each choice of layers takes its best.", [0.0003, 0.001, 0.003], min_length=1
    )
    epochs: PositiveInt = key("Passes over the training questions.", 1)
    step_questions: PositiveInt = key("Questions in each step.", 4)
    held_out: float = key("The share of passages that are only scored.", 0.3, gt=0, lt=1)
    validation: float = key("The share that chooses the learning rate.", 0.1, gt=0, lt=1)
    text: Places = key(
        "General text: plain files, or `wikitext`. Unset: text that the model samples.", []
    )
    text_tokens: int = key(
        "How much of it is scored. Training sees three times as much.", 4096, ge=64
    )

    @field_validator("learning_rates", mode="before")
    @classmethod
    def _one_rate(cls, given: Any) -> Any:
        return given if isinstance(given, list) else [given]

    @field_validator("learning_rates")
    @classmethod
    def _learning_rates(cls, rates: list[float]) -> list[float]:
        return sorted({float(f"{rate:g}") for rate in rates})  # as their folders are named


class SubspacesSettings(StudySettings):
    data: Places = key(
        "Files, folders or patterns of questions, `muserc` to download it, or `sample`. "
        "Required, unless there are `statements`.",
        [],
    )
    columns: dict[
        Literal[
            "passage", "question", "answer", "label", "true_answers", "false_answers", "statement"
        ],
        str,
    ] = key(COLUMNS, {})
    selection: Selection = key("`paper`, or the thresholds below.", {})
    prompt: str = key(
        "`plain`, `paper`, or a text with `{passage}` and `{question}` that ends in `{answer}`.",
        "plain",
    )
    limit: PositiveInt | None = key("A seeded sample of this many questions. Unset: all.", None)
    augment: Augment | None = key("Rewrites by a language model. Unset: none.", None)
    controls: list[Literal["wording", "random_weights", "no_passage"]] = key(
        "The last two each cost another pass of the model.",
        ["wording", "random_weights", "no_passage"],
    )
    example: str | None = key(
        "The id in `answers.tsv` of Figures 3 to 5's question. Unset: the paper's, or the first.",
        None,
    )
    probes: bool = key("Fit linear probes to the states at each layer.", True)
    statements: Places = key(
        "Files, folders or patterns with `statement` and `label`, for the probes. Each file is a "
        f"topic, and `{NEGATED}NAME` holds the negations of `NAME`.",
        [],
    )
    train_layers: LayerTraining | None = key(
        "Train the weak layers and their controls; `true` takes the defaults. Unset: no.", None
    )

    @model_validator(mode="after")
    def _each_part_has_its_data(self) -> Self:
        if not (self.data or self.statements):
            raise ValueError("it needs `data`, or `statements`")
        if self.statements and not self.probes:
            raise ValueError("only the probes read `statements`. Remove them, or `probes: false`")
        for name in ("augment", "train_layers"):
            if getattr(self, name) and not self.data:
                raise ValueError(f"`{name}` needs questions, in `data`")
        return self

    @property
    def question_columns(self) -> dict[str, str]:
        return {ours: theirs for ours, theirs in self.columns.items() if ours != "statement"}

    @property
    def statement_columns(self) -> dict[str, str]:
        return {k: theirs for k, theirs in self.columns.items() if k in ("statement", "label")}

    @field_validator("train_layers", mode="before")
    @classmethod
    def _train_layers(cls, given: Any) -> Any:
        return {} if given is True else None if given is False else given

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
