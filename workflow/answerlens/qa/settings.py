"""The keys under `qa`."""

from typing import ClassVar, Literal

from pydantic import PositiveInt

from answerlens.config.settings import COLUMNS, Places, StudySettings, key


class QaSettings(StudySettings):
    asks_questions: ClassVar[bool] = True

    data: Places = key(
        "Files, folders or patterns of questions, or `sample`. The detector is trained on them, "
        "and scored in folds.",
        min_length=1,
    )
    transfer: Places = key("Files of questions that are only scored.", [])
    columns: dict[Literal["question", "answer", "aliases", "passage"], str] = key(COLUMNS, {})
    limit: PositiveInt | None = key(
        "A seeded sample of this many questions from `data`, and from each file of `transfer`. "
        "Unset: all.",
        None,
    )
    instruction: str = key("A line that follows each question, such as `Answer briefly.`", "")
    answer_tokens: PositiveInt = key("The most tokens in an answer.", 32, le=512)
    samples: int = key(
        "Answers to sample for each question, for the baselines that need several.", 0, ge=0, le=50
    )
