"""How a language model's hidden states differ when it is right and when it is wrong."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from answerlens.api.comparison.pairing import compare
    from answerlens.api.inspection.reading import inspect
    from answerlens.api.runs import Run, detect, open_run
    from answerlens.grading.grader import grade

__version__ = "0.2.0"
__all__ = ["Run", "compare", "detect", "grade", "inspect", "open_run"]


def __getattr__(name: str) -> Any:
    """Loads a function on first use, as the Snakefile imports this package and must be quick."""
    if name not in __all__:
        raise AttributeError(name)
    home = {
        "compare": "api.comparison.pairing",
        "grade": "grading.grader",
        "inspect": "api.inspection.reading",
    }.get(name, "api.runs")
    return getattr(import_module(f"answerlens.{home}"), name)
