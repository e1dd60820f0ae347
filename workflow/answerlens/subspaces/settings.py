"""The keys under `subspaces`."""

from pathlib import Path
from typing import Any, Literal

from pydantic import PositiveInt, field_validator

from answerlens.config.settings import COLUMNS, Place, Places, StudySettings, key
from answerlens.io.credentials import could_name_a_variable
from answerlens.io.files import read_yaml
from answerlens.io.shipped import RESOURCES, SAMPLE_REPLIES
from answerlens.io.templates import check_slots
from answerlens.io.validation import Strict

PROMPTS = read_yaml(RESOURCES / "prompts.yaml")
PLAIN_PROMPT = "{passage}\nQuestion: {question}\nAnswer: {answer}"
PAPER_SELECTION = {"min_words": 5, "allow_digits": False, "length_difference": 30}


class Selection(Strict):
    min_answers: int = key("The fewest true answers, and the fewest false ones.", 2, ge=2)
    min_words: int = key("The fewest words in every answer.", 0, ge=0)
    allow_digits: bool = key("Keep questions with a digit in an answer.", True)
    length_difference: float | None = key(
        "The groups' mean lengths must differ by less than this many characters.", None, gt=0
    )


class Augment(Strict):
    model: str = key("The rewriter's name at the server.")
    base_url: str | None = key("An OpenAI-compatible server. Unset: OpenAI.", None, exclude=True)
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

    @property
    def replies_file(self) -> Path:
        return SAMPLE_REPLIES if self.replies == "sample" else Path(self.replies)


class SubspacesSettings(StudySettings):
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
    controls: list[Literal["wording", "random_weights", "no_passage"]] = key(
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
