"""A finished run, for notebooks and `answerlens detect`. docs/python.md has examples."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from answerlens.config.settings import read_settings
from answerlens.errors import InputError
from answerlens.hub.models import model_files
from answerlens.io.files import read_json
from answerlens.io.states import States, reading_states
from answerlens.io.tables import read_table
from answerlens.io.validation import unknown
from answerlens.planning.provenance import Provenance
from answerlens.recall.measure.measurements import Measurements

if TYPE_CHECKING:
    from answerlens.api.live import LiveModel
    from answerlens.recall.detection.detector import Detector

Texts = str | Sequence[str]


def open_run(folder: str | Path, model: str | None = None) -> Run:
    """`folder` is such as `results/demo`. Name the `model` where a study has several."""
    return Run(Path(folder).expanduser(), model)


def detect(folder: str | Path, prompts: Texts, model: str | None = None) -> pd.DataFrame:
    """The model's answer to each prompt, and the probability that it is a hallucination."""
    return open_run(folder, model).detect(prompts)


class Run:
    """The model is loaded on first need, and only once."""

    def __init__(self, folder: Path, model: str | None) -> None:
        if not (folder / "settings.json").is_file():
            raise InputError(
                f"{folder}: no settings.json. Name a run's folder, as in results/demo."
            )
        self.folder, self.settings = folder, read_settings(folder / "settings.json")
        self._recorded = read_json(folder / "settings.json")
        self._chosen = model
        self._loaded: dict[str, LiveModel] = {}

    def model(self, study: str) -> str:
        names = self.settings.models_of(study) if study in ("subspaces", "recall") else []
        if not names:
            raise InputError(f"{self.folder}: this run has no study '{study}'.")
        if self._chosen is None and len(names) > 1:
            raise InputError(f"{self.folder}: choose a model, one of {', '.join(names)}.")
        if self._chosen not in (None, *names):
            raise InputError(
                f"{self.folder}, {study}: {unknown('model', str(self._chosen), names)}"
            )
        return self._chosen or names[0]

    def table(self, path: str) -> pd.DataFrame:
        """Any TSV file, by its path inside the run."""
        return read_table(self._file(path))

    def answers(self, study: str) -> pd.DataFrame:
        """Its index is the `row` of states and curves."""
        own = "" if study == "subspaces" else self.model(study)
        return self.table(f"{study}/{own}/answers.tsv")

    def states(self, study: str, rows: ArrayLike | None = None) -> States:
        """The stored states of these rows, or of all, in float32: by row, then by step."""
        folder = f"{study}/{self.model(study)}/states"
        shards = [
            self._file(f"{folder}/{n}.h5") for n in range(getattr(self.settings, study).shards)
        ]
        if (self.folder / folder / "after_grading.h5").exists():
            shards.append(self._file(f"{folder}/after_grading.h5"))
        with reading_states(shards) as stored:
            places = pd.DataFrame(sorted(stored.places), columns=["row", "step"])
            return stored.read(*_of_rows(places, rows).to_numpy().T)

    def curves(self, rows: ArrayLike | None = None) -> pd.DataFrame:
        """One line for each followed token of these rows, lens and layer."""
        stored = Measurements.load(self._file(f"recall/{self.model('recall')}/curves.h5"))
        return stored.by_layer(_of_rows(stored.index.to_frame(index=False), rows))

    def compute_states(self, texts: Texts, study: str | None = None) -> States:
        """At each text's last token. `study` says whose chat template setting applies."""
        study = study or ("recall" if self.settings.recall else "subspaces")
        return self._live(study).states(_listed(texts))

    def compute_curves(self, prompts: Texts) -> pd.DataFrame:
        """As `curves`, for the first token that the model generates after each prompt."""
        if lens := self.settings.models[self.model("recall")].lens_folder:
            self._file(f"models/{self.model('recall')}/{lens}/params.pt")
        answers, curves = self._live("recall").answer(_listed(prompts))
        table = curves.by_layer(curves.index.to_frame(index=False))
        return table.join(answers[["prompt", "answer", "token_text"]], on="row")

    def detect(self, prompts: Texts) -> pd.DataFrame:
        """`prompt`, `answer`, the `token` that was scored and `p_hallucination`. That is
        calibrated on prompts like the run's queries, and on no others."""
        texts, detector = _listed(prompts), self._detector
        answers, curves = self._live("recall").answer(texts)
        features = self._live("recall").features(answers, curves)
        shown = answers[["prompt", "answer", "token_text"]].rename(columns={"token_text": "token"})
        silent = shown["answer"].str.strip() == ""  # and so names no right answer
        return shown.assign(p_hallucination=np.where(silent, 1, detector.probability(features)))

    @cached_property
    def _detector(self) -> Detector:
        from answerlens.recall.detection.detector import Detector

        about = self._file(f"recall/{self.model('recall')}/detector/about.json")
        self._file(f"recall/{self.model('recall')}/detector/trees.txt")
        detector = Detector.load(about.parent)
        self._live("recall").present_to(detector)
        return detector

    def _live(self, study: str) -> LiveModel:
        name = self.model(study)
        if study not in self._loaded:
            from answerlens.api.live import LiveModel

            folder = self._file(f"models/{name}/checkpoint.json").parent
            live = LiveModel(self.settings, name, study, folder)
            if live.checkpoint.revision == "local":
                weights = model_files(Path(live.checkpoint.folder))
                Provenance(self.folder).require_weights(name, weights)
            self._loaded[study] = live
        return self._loaded[study]

    def _file(self, path: str) -> Path:
        if not (self.folder / path).is_file():
            raise InputError(
                f"{self.folder / path}: no such file. Check the path, or run the workflow."
            )
        Provenance(self.folder).require_current(self.folder / path, self._recorded)
        return self.folder / path


def _listed(texts: Texts) -> list[str]:
    """Without white space at their ends, which would become a token."""
    listed = [texts] if isinstance(texts, str) or not isinstance(texts, Iterable) else list(texts)
    if not listed:
        raise InputError("There is no text.")
    for number, text in enumerate(listed, 1):
        if not isinstance(text, str):
            raise InputError(f"Text {number} is not a string, but {repr(text)[:40]}.")
        if not text.strip():
            raise InputError(f"Text {number} is empty.")
    return [text.strip() for text in listed]


def _of_rows(table: pd.DataFrame, rows: ArrayLike | None) -> pd.DataFrame:
    """`rows` are numbers, or a truth value for each row of the answers."""
    if rows is None:
        return table
    wanted = np.atleast_1d(rows)
    if wanted.dtype == bool:
        wanted = np.flatnonzero(wanted)
    elif len(absent := np.setdiff1d(wanted, table["row"])):
        raise InputError(f"Nothing is stored for row {absent[0]}.")
    return table[table["row"].isin(wanted)]
