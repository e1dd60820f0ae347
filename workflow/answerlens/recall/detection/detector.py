"""A run's detector as it is stored and used."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from answerlens.detection.trees import Trees
from answerlens.errors import InputError
from answerlens.io.files import read_json, read_text, writing
from answerlens.recall.detection.ours import Calibration

FORMAT_VERSION = 1
SAME_MODEL = 0.1  # relative difference: more than a change of precision makes, less than training


@dataclass(frozen=True)
class Detector:
    trees: Trees
    calibration: Calibration
    model: str
    lenses: list[str]
    witness_prompt: str
    witness_state: list[float]  # what the model made of that prompt

    def probability(self, features: np.ndarray) -> np.ndarray:
        return self.calibration.probability(self.trees.log_odds(features))

    def insist_on_own(self, state: np.ndarray, lenses: list[str], source: str) -> None:
        """`state` is the witness prompt's in the model at hand. Names do not tell models apart."""
        own = np.array(self.witness_state)
        alike = own.shape == state.shape
        if not (alike and np.linalg.norm(own - state) < SAME_MODEL * np.linalg.norm(own)):
            fault = f"the states of {source} are not those of {self.model}, which it was trained on"
        elif lenses != self.lenses:
            fault = f"it was trained on the {' and '.join(self.lenses)} lens"
        else:
            return
        raise InputError(f"The detector is refused: {fault}. Run the workflow to train another.")

    @classmethod
    def load(cls, folder: Path) -> Detector:
        with _explaining_damage(folder / "about.json"):
            about = read_json(folder / "about.json")
            later = about.pop("format_version") > FORMAT_VERSION
        if later:
            raise InputError(f"{folder}: made by a later answerlens. Upgrade to read it.")
        if "note" in about:
            raise InputError(f"{folder}: the run has no detector. {about['note']}")
        with _explaining_damage(folder / "trees.txt"):
            trees = Trees(read_text(folder / "trees.txt"))
        with _explaining_damage(folder / "about.json"):
            return cls(trees, Calibration(**about.pop("calibration")), **about)


@contextmanager
def _explaining_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError, AttributeError, KeyError, TypeError, ValueError:
        raise InputError(
            f"{path}: the detector is damaged. Delete its folder, and run the workflow again."
        ) from None


def save_detector(detector: Detector | str, folder: Path) -> None:
    """Or the reason why there is none."""
    about: dict[str, Any]
    if isinstance(detector, str):
        trees, about = "", {"note": detector}
    else:
        about = vars(detector) | {"calibration": asdict(detector.calibration)}
        trees = about.pop("trees").text
    record = json.dumps({"format_version": FORMAT_VERSION, **about}, ensure_ascii=False)
    for name, text in [("trees.txt", trees), ("about.json", record)]:
        with writing(folder / name) as partial:
            partial.write_text(text, encoding="utf-8")
