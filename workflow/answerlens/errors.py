"""The failures that are not bugs."""

from collections.abc import Iterator
from contextlib import contextmanager

from answerlens.io.credentials import without_secrets


class InputError(Exception):
    """Something that the user can fix. The message names the cause, with no traceback."""

    def __init__(self, message: str) -> None:
        super().__init__(without_secrets(message))


class TooLittleData(Exception):
    """An analysis cannot be made from so little. The message takes the place of its result."""


class NotApplicable(TooLittleData):
    """No amount of data would do, as the model lacks what a claim's test reads."""


@contextmanager
def naming(place: str) -> Iterator[None]:
    """Puts `place` before the message of an InputError."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
