"""config/README.md, from the settings. `python -m answerlens.reference` prints it."""

import json
from collections.abc import Iterator
from typing import Any, Literal, get_args, get_origin

from pydantic.fields import FieldInfo

from answerlens.io.validation import Strict
from answerlens.studies import Configuration

INTRODUCTION = """\
# Configuration

<!-- Made from the settings.py files: python -m answerlens.reference > config/README.md -->

| File | Data | Models | For |
|---|---|---|---|
| `config.yaml` | MuSeRC and CounterFact, downloaded | the papers' seven | a GPU or a cluster |
| `rehearsal.yaml` | a few items, laid over `config.yaml` | the same | a trial of the cluster |
| `small.yaml` | samples of the same | two small open ones | a laptop, with no key |
| `demo.yaml` | the model-written sample | SmolLM2-135M-Instruct | minutes on two cores |

Your own file stands alone and inherits nothing from these. Paths are relative to the working
folder. An unknown key is an error. No default sends data anywhere or spends money.
"""
LONGEST_DEFAULT = 60
LAST = ("lens_training", "sources")  # after the studies


def reference() -> str:
    return "\n".join([INTRODUCTION, *_section("", Configuration)])


def _section(path: str, schema: type[Strict]) -> Iterator[str]:
    yield f"## `{path}`\n" if path else "## Top level\n"
    yield "| Key | Default | Meaning |\n|---|---|---|"
    inner = {}
    for name, field in sorted(schema.model_fields.items(), key=lambda item: item[0] in LAST):
        parts = list(_parts(field.annotation))
        choices = [part for part in parts if isinstance(part, str)]
        words = f" Takes {', '.join(f'`{choice}`' for choice in choices)}." if choices else ""
        yield f"| `{name}` | {_default(field)} | {field.description}{words} |"
        for part in parts:
            if isinstance(part, type) and issubclass(part, Strict):
                named = ".NAME" if get_origin(field.annotation) is dict else ""
                inner[f"{path}.{name}{named}".lstrip(".")] = part
    yield ""
    for name, part in inner.items():
        yield from _section(name, part)


def _parts(annotation: Any) -> Iterator[Any]:
    """The types in an annotation, and the words of its choices."""
    if get_origin(annotation) is Literal:
        yield from get_args(annotation)
    elif get_origin(annotation):
        for part in get_args(annotation):
            yield from _parts(part)
    else:
        yield annotation


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    if field.default in (None, {}, []):
        return ""
    text = json.dumps(field.default).replace('"', "")
    return f"`{text}`" if len(text) <= LONGEST_DEFAULT else "a list"


if __name__ == "__main__":
    print(reference(), end="")
