"""Where the Snakefile and its resources are: in a checkout, or inside an installed wheel."""

from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
ROOT = _PACKAGE / "bundle" if (_PACKAGE / "bundle").is_dir() else _PACKAGE.parents[1]
RESOURCES = ROOT / "resources"
SAMPLE_QUESTIONS = RESOURCES / "sample/questions.jsonl"
SAMPLE_REPLIES = RESOURCES / "sample/replies.jsonl"
SAMPLE_FACTS = RESOURCES / "sample/facts.json"
