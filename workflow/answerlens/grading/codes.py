"""Language codes. Settings check theirs here, without loading any dictionary."""

import stopwordsiso


def base_language(code: str) -> str:
    """`pt` for `pt-BR`. Raises ValueError for a language that cannot be graded."""
    base = str(code).replace("_", "-").partition("-")[0].lower()
    if not stopwordsiso.has_lang(base):
        known = ", ".join(sorted(stopwordsiso.langs()))
        raise ValueError(f"the language {code!r} is not supported for grading. Use one of {known}")
    return base
