"""A finished run, for notebooks and `answerlens detect`. docs/python.md has examples."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from answerlens.errors import InputError
from answerlens.framework.study import Study
from answerlens.io.files import read_json
from answerlens.io.measurements import Measurements
from answerlens.io.states import States, reading_states
from answerlens.io.tables import read_table
from answerlens.io.validation import require_known
from answerlens.planning.provenance import Provenance
from answerlens.studies import STUDIES, read_settings, studies_in

if TYPE_CHECKING:
    from answerlens.detection.detector import Detector
    from answerlens.framework.live import LiveModel

Texts = str | Sequence[str]
SomeTexts = str | Sequence[str | None] | None


def open_run(folder: str | Path, model: str | None = None) -> Run:
    """Opens a run's folder, such as `results/demo`. Name the `model` where a study has several."""
    return Run(Path(folder).expanduser(), model)


def detect(
    folder: str | Path, prompts: Texts, model: str | None = None, **options: Any
) -> pd.DataFrame:
    """The model's answer to each prompt, and the probability that it is a hallucination. The
    `options` are those of `Run.detect`."""
    return open_run(folder, model).detect(prompts, **options)


class Run:
    """A run's results, and its model on new texts. That is loaded on first need, and only once."""

    def __init__(self, folder: Path, model: str | None) -> None:
        if not (folder / "settings.json").is_file():
            raise InputError(
                f"{folder}: no settings.json. Name a run's folder, as in results/demo."
            )
        self.folder, self.settings = folder, read_settings(folder / "settings.json")
        self._recorded = read_json(folder / "settings.json")
        self._chosen, self._studies = model, studies_in(self.settings)
        self._loaded: dict[str, LiveModel] = {}
        self._detectors: dict[str, Detector] = {}

    def model(self, study: str) -> str:
        """The name of the model whose results are read in a study."""
        names = self._study(study).models
        if self._chosen is None and len(names) > 1:
            raise InputError(f"{self.folder}: choose a model, one of {', '.join(names)}.")
        chosen = self._chosen or names[0]
        require_known(f"{self.folder}, {study}", "model", chosen, names)
        return chosen

    def study_with(self, result: str) -> Study:
        """The run's first study that declares a result, such as `curves` or a `detector`."""
        able = [name for name, study in STUDIES.items() if getattr(study, result)]
        return self._study(max(able, key=self._studies.__contains__))

    def table(self, path: str) -> pd.DataFrame:
        """Any TSV file, by its path inside the run."""
        return read_table(self._file(path))

    def answers(self, study: str) -> pd.DataFrame:
        """A study's `answers.tsv`, whose index is the `row` of states and curves."""
        return read_table(self._result(study, self._study(study).answers))

    def states(self, study: str, rows: ArrayLike | None = None) -> States:
        """The stored states of these rows, or of all, in float32: by row, then by step."""
        numbers = range(self._study(study).own.shards)
        shards = [self._result(study, f"{{model}}/states/{number}.h5") for number in numbers]
        for later in sorted(shards[0].parent.glob("[a-z]*.h5")):  # added once the shards were read
            shards.append(self._result(study, f"{{model}}/states/{later.name}"))
        with reading_states(shards) as stored:
            places = pd.DataFrame(sorted(stored.places), columns=["row", "step"])
            return stored.read(*_of_rows(places, rows).to_numpy().T)

    def curves(self, rows: ArrayLike | None = None) -> pd.DataFrame:
        """One line for each followed token of these rows, lens and layer."""
        study = self.study_with("curves")
        stored = Measurements.load(self._result(study.name, study.curves))
        return stored.by_layer(_of_rows(stored.index.to_frame(index=False), rows))

    def compute_states(self, texts: Texts, study: str | None = None) -> States:
        """The states at each text's last token, under the `chat_template` setting of `study`."""
        study = study or max(self._studies, key=lambda name: bool(STUDIES[name].curves))
        return self._live(study).states(_listed(texts))

    def compute_curves(self, prompts: Texts) -> pd.DataFrame:
        """As `curves`, for the first token that the model generates after each prompt."""
        study = self.study_with("curves").name
        self._require_lens(study)
        answers, curves = self._live(study).answer(_listed(prompts))
        table = curves.by_layer(curves.index.to_frame(index=False))
        return table.join(answers[["prompt", "answer", "token_text"]], on="row")

    def detect(
        self,
        prompts: Texts,
        *,
        study: str | None = None,
        answers: SomeTexts = None,
        passages: SomeTexts = None,
    ) -> pd.DataFrame:
        """Each `prompt` with its `answer` and `p_hallucination`, which is calibrated on prompts
        like the study's own, and on no others. `answers` are scored in place of the model's, except
        where one is None. `passages` stand before the prompts."""
        texts, given = _listed(prompts), {"answers": answers, "passages": passages}
        given = {k: _one_each(k, own, len(texts)) for k, own in given.items() if own is not None}
        chosen = self.detecting_study(study, bool(given))
        score = chosen.load("detection.features", "detect")
        return score(self._detector(chosen), self._live(chosen.name), texts, **given)

    def repair(self, prompts: Texts, decoder: str = "answerlens") -> pd.DataFrame:
        """Each `prompt` with the `answer` of one of the run's tuned decoders, from one pass. Its
        first `token` stands beside the `greedy_token` that it may have replaced."""
        texts, study = _listed(prompts), self.study_with("decoders")
        if not study.models_in("repair"):
            raise InputError(
                f"{self.folder}: this run has no decoders. Set `{study.name}.repair: true`, and "
                "run the workflow."
            )
        path = self._result(study.name, study.decoders)
        self._require_lens(study.name)
        decoders = study.load("repair.decoding", "Decoders").load(path)
        return decoders.answer(self._live(study.name), texts, decoder)

    def detecting_study(self, name: str | None, answers: bool = False) -> Study:
        """The named study, or else the first with a detector that can do what is asked."""
        need = "scores_answers" if answers else "detector"
        study = self._study(name) if name else self.study_with(need)
        if not getattr(study, need):
            lack = "takes no answers or passages" if study.detector else "has no detector"
            raise InputError(f"The study '{study.name}' {lack}.")
        return study

    def live_model(self) -> LiveModel:
        """The model as the study with the lenses loaded it, or else as any other did."""
        having = [
            name for name, study in self._studies.items() if self._chosen in (None, *study.models)
        ]
        study = max(having or self._studies, key=lambda name: bool(STUDIES[name].curves))
        name = self.model(study)
        lens = f"models/{name}/{self.settings.models[name].lens_folder}/params.pt"
        if (self.folder / lens).exists():
            self._file(lens)
        return self._live(study)

    def _require_lens(self, study: str) -> None:
        """Raises InputError if the model should have a tuned lens, and has no current one."""
        if lens := self.settings.models[self.model(study)].lens_folder:
            self._file(f"models/{self.model(study)}/{lens}/params.pt")

    def _detector(self, study: Study) -> Detector:
        from answerlens.detection.detector import Detector

        if study.name not in self._detectors:
            folder = self._result(study.name, f"{study.detector}/about.json").parent
            detector = Detector.load(folder)
            self._result(study.name, f"{study.detector}/{detector.scorer.FILE}")
            detector.require_model(self._live(study.name))
            self._detectors[study.name] = detector
        return self._detectors[study.name]

    def _live(self, study: str) -> LiveModel:
        name = self.model(study)
        if study not in self._loaded:
            from answerlens.framework.live import LiveModel

            folder = self._file(f"models/{name}/checkpoint.json").parent
            live = LiveModel(self._studies[study], name, folder)
            if live.checkpoint.revision == "local":
                Provenance(self.folder).require_weights(name, live.checkpoint)
            self._loaded[study] = live
        return self._loaded[study]

    def _study(self, name: str) -> Study:
        if name not in self._studies:
            raise InputError(f"{self.folder}: this run has no study '{name}'.")
        return self._studies[name]

    def _result(self, study: str, path: str) -> Path:
        """A file that a study declares. Only one with `{model}` in its path needs a model."""
        model = self.model(study) if "{model}" in path else ""
        return self._file(f"{study}/{path.format(model=model)}")

    def _file(self, path: str) -> Path:
        if not (self.folder / path).is_file():
            raise InputError(
                f"{self.folder / path}: no such file. Check the path, or run the workflow."
            )
        Provenance(self.folder).require_current(self.folder / path, self._recorded)
        return self.folder / path


def _listed(texts: Texts) -> list[str]:
    """The texts as a list, without white space at their ends, which would become a token."""
    listed = [texts] if isinstance(texts, str) or not isinstance(texts, Iterable) else list(texts)
    if not listed:
        raise InputError("There is no text.")
    for number, text in enumerate(listed, 1):
        if not isinstance(text, str):
            raise InputError(f"Text {number} is not a string, but {repr(text)[:40]}.")
        if not text.strip():
            raise InputError(f"Text {number} is empty.")
    return [text.strip() for text in listed]


def _one_each(name: str, texts: SomeTexts, prompts: int) -> list[str | None]:
    """A text or None for each prompt. pandas' missing value counts as None."""
    listed = [texts] if isinstance(texts, str) or not isinstance(texts, Iterable) else list(texts)
    if len(listed) != prompts:
        raise InputError(
            f"`{name}` needs one for each prompt, and has {len(listed)} for {prompts}."
        )
    for number, text in enumerate(listed, 1):
        if not isinstance(text, str) and pd.isna(text) is not True:
            raise InputError(f"Number {number} of `{name}` is not a string, but {repr(text)[:40]}.")
    return [text.strip() if isinstance(text, str) else None for text in listed]


def _of_rows(table: pd.DataFrame, rows: ArrayLike | None) -> pd.DataFrame:
    """A table's lines of these `rows`: numbers, or a truth value for each row of the answers."""
    if rows is None:
        return table
    wanted = np.atleast_1d(rows)
    if wanted.dtype == bool:
        wanted = np.flatnonzero(wanted)
    elif len(absent := np.setdiff1d(wanted, table["row"])):
        raise InputError(f"Nothing is stored for row {absent[0]}.")
    return table[table["row"].isin(wanted)]
