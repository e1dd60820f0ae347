"""Checking users' values against a schema, with one plain line for each fault."""

from collections.abc import Iterable
from datetime import date
from difflib import get_close_matches
from typing import Any

from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError, model_validator

from answerlens.errors import InputError

MOST_FAULTS_SHOWN = 10
MOST_LISTED = 20  # known names, where none is near the one given


class Strict(BaseModel):
    """A mapping in which an unknown key is an error."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _know_every_key(cls, given: Any) -> Any:
        if given is None:  # a heading with nothing under it
            return {}
        for key in given if isinstance(given, dict) else ():
            if key not in cls.model_fields:
                raise ValueError(unknown("key", str(key), list(cls.model_fields)))
        if isinstance(given, dict):  # YAML makes a date of `run: 2025-01-31`
            return {key: str(v) if type(v) is date else v for key, v in given.items()}
        return given


def unknown(what: str, name: str, known: list[str]) -> str:
    if 0 < len(known) <= MOST_LISTED and not get_close_matches(name.lower(), known, cutoff=0.45):
        return f"unknown {what} '{name}'; the known ones are {', '.join(known)}"
    nearest = get_close_matches(name.lower(), known, n=1, cutoff=0)
    hint = f"; the nearest known one is '{nearest[0]}'" if nearest else ""
    return f"unknown {what} '{name}'{hint}"


def require_known(place: str, what: str, name: str, known: Iterable[str]) -> None:
    """Raises InputError, with the nearest of the `known` names, unless `name` is one of them."""
    if name not in (known := list(known)):
        raise InputError(f"{place}: {unknown(what, name, known)}")


def validate[Value](schema: TypeAdapter[Value], given: Any, place: str) -> Value:
    """The value that a schema makes of `given`, or an InputError that names its `place`."""
    try:
        return schema.validate_python(given)
    except ValidationError as error:
        raise InputError("\n".join(f"{place}: {line}" for line in describe_faults(error))) from None


def describe_faults(error: ValidationError) -> list[str]:
    """A line for each of the first faults: its key, and what is wrong with the value."""
    lines = []
    for fault in error.errors()[:MOST_FAULTS_SHOWN]:
        key = "".join(f"[{at}]" if isinstance(at, int) else f".{at}" for at in fault["loc"])
        key = key.removesuffix(".[key]")
        message = fault["msg"].removeprefix("Value error, ").split(" or instance of")[0]
        if fault.get("ctx", {}).get("min_length") == 1:
            key, message = key.removesuffix("[0]"), "it is empty"
        if fault["type"] == "string_type" and isinstance(fault["input"], bool):
            message = "it must be text. Put a word such as no, on or true in quotes"
        lines.append(": ".join(filter(None, [key.lstrip("."), message])))
    return lines
