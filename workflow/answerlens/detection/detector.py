"""A run's detector as it is stored and used."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import expit

from answerlens.detection.linear import Linear
from answerlens.detection.probe import probe_point, unit_scale
from answerlens.detection.trees import Trees
from answerlens.errors import InputError
from answerlens.io.files import read_json, read_text, write_text

if TYPE_CHECKING:
    from answerlens.framework.live import LiveModel

FORMAT_VERSION = 1
SAME_MODEL = 0.1  # relative difference: more than a change of precision makes, less than training


@dataclass(frozen=True)
class Calibration:
    """Platt's calibration: from a detector's log-odds to the probability that is observed."""

    slope: float
    intercept: float

    @classmethod
    def fit(cls, held_out_scores: np.ndarray, wrong: np.ndarray) -> Calibration:
        from sklearn.linear_model import LogisticRegression

        line = LogisticRegression().fit(held_out_scores[:, None], wrong)
        return cls(line.coef_.item(), line.intercept_.item())

    def probability(self, scores: np.ndarray) -> np.ndarray:
        return expit(self.slope * scores + self.intercept)


@dataclass(frozen=True)
class Detector:
    scorer: Trees | Linear
    calibration: Calibration
    model: str
    lenses: list[str]  # none if it does the same with and without a tuned lens
    witness_prompt: str
    witness_state: list[float]  # what the model made of that prompt

    def probability(self, features: np.ndarray) -> np.ndarray:
        return self.calibration.probability(self.scorer.log_odds(features))

    def require_model(self, live: LiveModel) -> None:
        """Raises InputError unless it was trained on this model. Names do not tell models apart."""
        residual, source = live.states([self.witness_prompt]).residual[0], live.checkpoint.source
        state = unit_scale(residual[probe_point(len(residual))])
        lenses = ["logit", "tuned"] if live.own.tuned_lens else ["logit"]
        own = np.array(self.witness_state)
        alike = own.shape == state.shape
        if not (alike and np.linalg.norm(own - state) < SAME_MODEL * np.linalg.norm(own)):
            fault = f"the states of {source} are not those of {self.model}, which it was trained on"
        elif self.lenses not in (lenses, []):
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
        linear = about.pop("linear", False)
        with _explaining_damage(path := folder / (Linear if linear else Trees).FILE):
            scorer = (Linear.parse if linear else Trees)(read_text(path))
        with _explaining_damage(folder / "about.json"):
            return cls(scorer, Calibration(**about.pop("calibration")), **about)


@contextmanager
def _explaining_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError, AttributeError, KeyError, TypeError, ValueError:
        raise InputError(
            f"{path}: the detector is damaged. Delete its folder, and run the workflow again."
        ) from None


def save_detector(
    detector: Detector | str, folder: Path, kind: type[Trees | Linear] = Trees
) -> None:
    """Stores a detector whose scorer is of that `kind`, or a sentence on why the run has none."""
    about: dict[str, Any]
    if isinstance(detector, str):
        scorer, about = "", {"note": detector}
    else:
        about = vars(detector) | {"calibration": asdict(detector.calibration)}
        scorer = about.pop("scorer").text
        about |= {"linear": True} if kind is Linear else {}
    record = json.dumps({"format_version": FORMAT_VERSION, **about}, ensure_ascii=False)
    write_text(folder / kind.FILE, scorer)
    write_text(folder / "about.json", record)
