"""Users' and models' text on its way to a terminal."""


def printable(text: str) -> str:
    """The text with each control character but the line end as an escape, such as `\\x1b`."""
    return "".join(
        each if each.isprintable() or each == "\n" else repr(each)[1:-1] for each in text
    )
