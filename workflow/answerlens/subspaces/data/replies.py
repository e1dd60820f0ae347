"""The file of a rewriter's replies, and the variants that a reply holds."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field

from answerlens.io.journal import read_journal


class Reply(BaseModel):
    """One line of the replies file. The prompt is filled in, and the reply is as it came."""

    model: str
    prompt: str
    reply: str
    finish_reason: str | None = None
    options: dict[str, Any] = Field({}, exclude_if=lambda options: not options)


def read_replies(path: Path, model: str, options: Mapping[str, Any]) -> dict[str, Reply]:
    """The recorded replies of this model under these options, by prompt."""
    as_recorded = json.loads(json.dumps(dict(options)))
    replies: dict[str, Reply] = {}
    for reply in read_journal(path, Reply.model_validate):
        if reply.model == model and reply.options == as_recorded:
            # The first stands, so that adding someone else's lines changes no result.
            replies.setdefault(reply.prompt, reply)
    return replies


_CUT_OFF = ("length", "content_filter")
_UNMARKED_VARIANTS = 3

_NAME = r"(?:(?:rewritten )?(?:variant|version|option)|rewrite|rewriting|paraphrase|вариант|версия)"
# "Variant 2:" and "Вариант №2 (краткий)", but not a sentence that begins "Version 2 was".
_LABEL = rf"{_NAME} ?[#№]? ?(\d\d?)#?(?: \([^)]*\))?\s*(?:[:)]|[.–—-](?!\d)|$)"
_NUMBER = r"(?:# ?(\d\d?) ?#|[#№] ?(\d\d?)\b|[(\[](\d\d?)[)\]]|(\d\d?)(?:[.):](?!\d)| [–—-] ))"
_NUMBERED = re.compile(
    rf"(?:[-*•>] |#+ )??(?:{_LABEL}|{_NUMBER})(?:[.:)]| [–—-] )?\s*(?P<text>.*)", re.IGNORECASE
)
_BULLETED = re.compile(r"[-*•–—] +(?P<text>.*)")
_LEADING_LABEL = re.compile(rf"^{_LABEL}\s*", re.IGNORECASE)
_TONE_LABEL = re.compile(r"(?<=[.)#] )\*\*[^*\d\n]{1,30}(?::\*\*|\*\*:)")  # 1. **Formal:** …
_PROMPT_ECHO = re.compile(r"(?:text|rewriting|текст):", re.IGNORECASE)
_REFUSAL = re.compile(
    r"\bI(?: can(?:no|['’])t| won['’]t| will not|(?: am|['’]m) (?:unable|not able) to) "
    r"(?:help|assist|comply|fulfil|provide|paraphrase|rewrite|do th)"
    r"|не могу (?:\w+ ){0,2}(?:помочь|выполнить|перефразировать|переписать)",
    re.IGNORECASE,
)
_ENCLOSED = re.compile(r'"([^"]*)"|“([^“”]*)”|«([^«»]*)»|\*([^*]*)\*|`([^`]*)`')


@dataclass(frozen=True)
class _Item:
    """A line that opens a variant: its place, its number in the list, and what follows that."""

    line: int
    number: int
    text: str


def parse_variants(reply: str, finish_reason: str | None = "stop") -> list[str]:
    """The whole variants in a reply, in order. Prose that is no list holds none.

    A lone sentence may be a rewrite or a refusal. To lose a rewrite costs less than to take a
    refusal for one, which would share few words with the originals and so be chosen first.
    """
    lines = _plain_lines(reply)
    items = _numbered(lines) or _bulleted(lines) or _unmarked(lines)
    if not items or _REFUSAL.search(" ".join(lines[: items[0].line])):
        return []
    cut_line = len(lines) - 1 if finish_reason in _CUT_OFF else None
    ends = [item.line for item in items[1:]] + [len(lines)]
    variants: list[str] = []
    previous_number, previous_text = 0, None
    for item, end in zip(items, ends, strict=True):
        if variants and item.number <= previous_number:
            break  # a second list: notes on the changes, or a small model going round again
        if not item.text and previous_text == "":
            continue  # the template, echoed: what follows it is no variant
        text, last_line = _whole_text(item, lines, end)
        if any(map(str.isalnum, text)) and last_line != cut_line:
            variants.append(_unquoted(text))
        previous_number, previous_text = item.number, text
    return variants


def _plain_lines(reply: str) -> list[str]:
    # Some chat templates open the reasoning in the prompt, and a cut-off never closes it.
    text = reply.rpartition("</think>")[2].partition("<think>")[0]
    text = re.sub(r"\*\*|__|```\w*", "", _TONE_LABEL.sub("", text)).replace("\\#", "#")
    text = re.sub(r"(?<=\S) +(?=#\d#)", "\n", text)
    return [" ".join(line.split()) for line in text.split("\n")]


def _numbered(lines: list[str]) -> list[_Item]:
    items = []
    for index, line in enumerate(lines):
        if match := _NUMBERED.fullmatch(line):
            number = int(next(filter(None, match.groups())))
            items.append(_Item(index, number, _LEADING_LABEL.sub("", match["text"])))
    return items


def _bulleted(lines: list[str]) -> list[_Item]:
    items: list[_Item] = []
    for index, line in enumerate(lines):
        if match := _BULLETED.fullmatch(line):
            items.append(_Item(index, len(items) + 1, match["text"]))
        elif items and line.endswith(":"):
            break
    return items


def _unmarked(lines: list[str]) -> list[_Item]:
    """Lines with no number or bullet, if they follow a heading and are as many as asked for."""
    filled = [index for index, line in enumerate(lines) if line]
    if len(filled) != 1 + _UNMARKED_VARIANTS or not lines[filled[0]].endswith(":"):
        return []
    return [_Item(index, number, lines[index]) for number, index in enumerate(filled[1:], start=1)]


def _whole_text(item: _Item, lines: list[str], end: int) -> tuple[str, int]:
    """An item's text, which may start below its number or be wrapped, and its last line."""
    text, last = item.text, item.line
    for index in range(item.line + 1, end):
        line = lines[index]
        if not text:
            if _PROMPT_ECHO.match(line) or line.endswith(":"):
                break
            text = re.sub(r"^[-*•>] ", "", line)
        elif line[:1].islower() and text[-1] not in ".!?":
            text = f"{text} {line}"
        else:
            break
        last = index
    return text, last


def _unquoted(text: str) -> str:
    match = _ENCLOSED.fullmatch(text)
    return next(filter(None, match.groups())).strip() if match else text
