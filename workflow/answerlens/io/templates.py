"""Filling `{name}` slots so that the text put in is never read for slots itself."""

import re

SLOT = re.compile(r"\{(\w*)\}")


def fill(template: str, **values: str) -> str:
    return SLOT.sub(lambda slot: values[slot[1]], template)


def check_slots(template: str, required: list[str], optional: tuple[str, ...] = ()) -> str:
    """Checks a template's slots. Returns it less any final space, which would become a token."""
    slots, allowed = SLOT.findall(template), [*required, *optional]
    for name in slots:
        if name not in allowed:
            known = ", ".join(f"{{{slot}}}" for slot in allowed)
            raise ValueError(f"{{{name}}} is not a slot; use {known}")
    for name in required:
        if name not in slots:
            raise ValueError(f"it lacks {{{name}}}")
    return template.rstrip()
