"""Checking users' values against a schema, with one plain line for each fault."""

from difflib import get_close_matches
from typing import Any

from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError, model_validator

from answerlens.errors import InputError

MOST_FAULTS_SHOWN = 10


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
        return given


def unknown(what: str, name: str, known: list[str]) -> str:
    nearest = get_close_matches(name.lower(), known, n=1, cutoff=0)
    hint = f"; the nearest known one is '{nearest[0]}'" if nearest else ""
    return f"unknown {what} '{name}'{hint}"


def validate[Value](schema: TypeAdapter[Value], given: Any, place: str) -> Value:
    """`place` says where `given` came from."""
    try:
        return schema.validate_python(given)
    except ValidationError as error:
        faults = []
        for fault in error.errors()[:MOST_FAULTS_SHOWN]:
            key = "".join(f"[{at}]" if isinstance(at, int) else f".{at}" for at in fault["loc"])
            message = fault["msg"].removeprefix("Value error, ").split(" or instance of")[0]
            if fault.get("ctx", {}).get("min_length") == 1:
                message = "it is empty"
            faults.append(": ".join(filter(None, [place, key.lstrip("."), message])))
        raise InputError("\n".join(faults)) from None
