"""Where the Snakefile and its resources are: in a checkout, or inside an installed wheel."""

from functools import cache
from pathlib import Path
from typing import Any

from answerlens.io.files import read_yaml

_PACKAGE = Path(__file__).parents[1]
ROOT = _PACKAGE / "bundle" if (_PACKAGE / "bundle").is_dir() else _PACKAGE.parents[1]
RESOURCES = ROOT / "resources"
SAMPLE_QUESTIONS = RESOURCES / "sample/questions.jsonl"
SAMPLE_REPLIES = RESOURCES / "sample/replies.jsonl"
SAMPLE_TRIVIA = RESOURCES / "sample/trivia.csv"
SAMPLE_FACTS = RESOURCES / "sample/facts.json"


@cache
def declarations() -> dict[str, Any]:
    """Each study's `study.yaml` with those of its parts, by the study's name."""
    studies = {path.parent.name: read_yaml(path) for path in _PACKAGE.glob("*/study.yaml")}
    for path in sorted(_PACKAGE.glob("*/*/study.yaml")):
        whole = studies[path.parents[1].name]
        for key, own in read_yaml(path).items():
            whole[key] = whole.get(key, {}) | own if isinstance(own, dict) else whole[key] + own
            if key in ("figures", "comparisons", "tables", "claims", "examples"):
                whole.setdefault("parts", {}).update(dict.fromkeys(own, path.parent.name))
    return studies
