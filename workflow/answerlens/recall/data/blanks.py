"""Prompts and templates that mark the object's place, as those written for masked models do."""

import re
from functools import lru_cache

_BLANK = re.compile(r"(?i:<mask>|\[MASK\])|\[Y\]|\{object\}")


@lru_cache(maxsize=4096)
def before_blank(text: str) -> str | None:
    """The text that a model is to continue, or None if words follow the blank: a model that
    writes from left to right would never see them."""
    before, *after = _BLANK.split(text, maxsplit=1)
    if not before.strip() or (after and re.search(r"\w", after[0])):
        return None
    return before.rstrip().replace("[X]", "{subject}")
