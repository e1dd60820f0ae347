"""Which model work of a run by 0.1.0 is still current. Such a run has no `provenance/` folder, so
its own files must show it. CHANGELOG.md lists the evidence."""

from collections.abc import Callable, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from answerlens.config.settings import Settings
from answerlens.errors import InputError
from answerlens.hub.models import Checkpoint, fetch_model, model_files
from answerlens.io.files import read_text
from answerlens.io.hdf5 import open_hdf5
from answerlens.io.states import reading_states
from answerlens.io.tables import read_table, shard_of
from answerlens.io.vocabulary import Vocabulary
from answerlens.recall.study import Recall
from answerlens.studies import read_settings

MOST_BYTES_TO_TRY = 8 * 10**9  # of weights, as they are loaded on the submitting host
ROWS_TO_TRY = 8
SAME_STATES = 1e-4  # the relative difference that another CPU or batch makes in float32


def old_device(run: Path, model: str) -> str | None:
    """The kind of device that made a model's states or cosines, if any are left."""
    for path in [*run.glob(f"*/{model}/states/*.h5"), *run.glob(f"*/{model}/*.h5")]:
        try:
            with open_hdf5(path) as file:
                return str(file.attrs["device"])
        except InputError, KeyError:
            continue
    return None


class OldRun:
    def __init__(self, settings: Settings) -> None:
        self.now, self.folder = settings, settings.folder
        self.reproduces = cache(self._reproduces)
        self.states_are_current = cache(self._states_are_current)

    def keeps(self, rule: str, wildcards: dict[str, str], outputs: Sequence[Path]) -> bool:
        """Whether a job's results are those that it would make now. The rules that are not
        named here have changed their method since, or are quick."""
        model, control = wildcards.get("model", ""), wildcards.get("control", "")
        moved = self.now.device not in ("auto", old_device(self.folder, model) if model else None)
        try:
            match rule:
                case "fetch_model":
                    return self._same_source(model)
                case "fetch_lens":
                    return self._settings_agree(outputs, lambda s: s.models[model].tuned_lens) and (
                        "://" in str(self.now.models[model].tuned_lens)
                    )
                case _ if moved:
                    return False
                case "generate_answers" | "save_head":
                    return self.states_are_current("recall", model, "")
                case "dump_states" | "measure_cosines":
                    return self.states_are_current("subspaces", model, control)
                case "train_lens" | "score_lens":
                    return self._lens_is_current(model, outputs)
        except InputError, OSError, KeyError:  # the evidence is gone or broken
            pass
        return False

    @cached_property
    def then(self) -> Settings | None:
        path = self.folder / "settings.json"
        return read_settings(path) if path.exists() else None

    def _checkpoint(self, model: str) -> Checkpoint:
        return Checkpoint.load(self.folder / f"models/{model}/checkpoint.json")

    def _same_source(self, model: str) -> bool:
        made, own = self._checkpoint(model), self.now.models[model]
        if made.revision == "local" or Path(own.source).is_dir():
            return made.revision == "local" and Path(own.source).is_dir()
        named = self.then.models[model].revision if self.then else None
        same = own.revision == named and made.chosen == (named not in (None, "main"))
        return made.source == own.source and (same or own.revision == made.revision)

    def _settings_agree(self, results: Sequence[Path], part: Callable[[Settings], Any]) -> bool:
        """Whether `settings.json` made these results, and its `part` is as it is now. 0.1.0 wrote
        that file when a whole run began, and the report when it ended."""
        if self.then is None or part(self.then) != part(self.now):
            return False
        begun, report = _time(self.folder / "settings.json"), self.folder / "report.html"
        if report.exists() and begun <= _time(report):
            return all(_time(path) <= _time(report) for path in results)
        return all(begun <= _time(path) for path in results)

    def _untouched_weights(self, model: str, results: Sequence[Path]) -> bool:
        made, folder = self._checkpoint(model), Path(self.now.models[model].source).absolute()
        if made.revision != "local":
            return _time(self.folder / f"models/{model}/checkpoint.json") <= min(
                map(_time, results)
            )
        return Path(made.folder) == folder and _untouched(model_files(folder), results)

    def _lens_is_current(self, model: str, results: Sequence[Path]) -> bool:
        def part(of: Settings) -> Any:
            return of.loading(model, None), of.models[model].tuned_lens, of.lens_training, of.seed

        texts = [Path(name) for name in self.now.lens_training.text if name != "wikitext"]
        return (
            self._settings_agree(results, part)
            and _untouched(texts, results)
            and self._same_source(model)
            and (self._untouched_weights(model, results) or self.reproduces("recall", model, ""))
        )

    def _states_are_current(self, study: str, model: str, control: str) -> bool:
        def part(of: Settings) -> Any:
            return of.loading(model, study), "random" in control and of.seed

        own, count = self.folder / study / model / control, getattr(self.now, study).shards
        if study == "recall":
            results = [own / f"generations/{shard}.tsv" for shard in range(count)]
            follows_texts = self._generations_fit(model, results)
        else:
            results = [*own.glob("states/*.h5"), *own.glob("cosines.h5")]
            shards = getattr(getattr(self.then, study, None), "shards", len(results) - 1)
            texts = _time(self.folder / "subspaces/answers.tsv")
            follows_texts = shards == count and all(texts <= _time(path) for path in results)
        if not (results and follows_texts and self._same_source(model)):
            return False
        if self._made_control_tokens(study, model):
            return False
        shown = self._settings_agree(results, part) and self._untouched_weights(model, results)
        return shown or self.reproduces(study, model, control)

    def _generations_fit(self, model: str, paths: Sequence[Path]) -> bool:
        """Whether generations answer the run's queries, in today's shards and to today's length."""
        queries, shards = self._texts("recall"), list(map(read_table, paths))
        for number, shard in enumerate(shards):
            if list(shard["row"]) != list(shard_of(queries, "fact", number, len(paths)).index):
                return False
        made = pd.concat(shards, ignore_index=True)["tokens"]
        steps, ends = Recall(self.now).answer_tokens(model), self._vocabulary(model).ends
        for tokens in made.str.split():
            if len(tokens) > steps or (len(tokens) < steps and int(tokens[-1]) not in ends):
                return False
        if _time(self.folder / "recall/queries.tsv") <= min(map(_time, paths)):
            return True
        graded = read_table(self.folder / f"recall/{model}/answers.tsv")
        return graded["prompt"].equals(queries["prompt"]) and graded["tokens"].equals(made)

    def _made_control_tokens(self, study: str, model: str) -> bool:
        """Whether a text holds the name of a control token, which 0.1.0 took for that token."""
        vocabulary = self._vocabulary(model)
        names = [
            token.content for token in vocabulary.tokenizer.get_added_tokens_decoder().values()
        ]
        texts = self._texts(study)["prompt" if study == "recall" else "text"].unique()
        whole = "\n".join(texts)
        found = [name for name in names if name.strip() and name in whole]
        suspect = (text for text in texts if any(name in text for name in found))
        return any(map(vocabulary.holds_control_text, suspect))

    def _vocabulary(self, model: str) -> Vocabulary:
        saved = self.folder / f"models/{model}/vocabulary.json"
        if saved.exists():
            return Vocabulary.load(saved)
        return Vocabulary(read_text(Path(self._weights(model).folder, "tokenizer.json")), [], [])

    def _texts(self, study: str) -> pd.DataFrame:
        return read_table(
            self.folder / study / ("queries.tsv" if study == "recall" else "answers.tsv")
        )

    def _weights(self, model: str) -> Checkpoint:
        made = self._checkpoint(model)
        return fetch_model(self.now.models[model].source) if made.revision == "local" else made

    def _reproduces(self, study: str, model: str, control: str) -> bool:
        """Whether the model, as it is named now, gives some of each shard's stored states."""
        weights = self._weights(model)
        paths = sorted((self.folder / study / model / control).glob("states/*.h5"))
        size = sum(path.stat().st_size for path in model_files(Path(weights.folder)))
        if not paths or size > MOST_BYTES_TO_TRY:
            return False
        from answerlens.engine.loading import load_model
        from answerlens.engine.prefixes import last_token_states

        seed = self.now.seed if "random" in control else None
        loaded = load_model(
            weights, **self.now.loading(model, study), device="cpu", random_seed=seed
        )
        for path in paths:
            with reading_states([path]) as stored:
                rows = np.unique([row for row, _ in stored.places])
                rows = rows[:: max(1, len(rows) * len(paths) // ROWS_TO_TRY)]
                old = stored.read(rows, 0 * rows).output
            texts = self._texts(study).loc[rows]
            column = "text_without_passage" if "no_passage" in control else "text"
            tokens = loaded.vocabulary.encode(
                texts[column if study == "subspaces" else "prompt"].tolist(),
                texts["answer"].tolist() if study == "subspaces" else None,
            )
            for new in last_token_states(loaded.network, tokens):
                own = old[new.row]
                if own.shape != new.output.shape or not (
                    np.linalg.norm(own - new.output) <= SAME_STATES * np.linalg.norm(own)
                ):
                    return False
        return True


def _time(path: Path) -> int:
    return path.stat().st_mtime_ns


def _untouched(sources: Sequence[Path], results: Sequence[Path]) -> bool:
    """Whether all sources last changed before any result was made. No copy or back-dating can set
    the time of an inode's change."""
    return all(path.stat().st_ctime_ns <= min(map(_time, results)) for path in sources)
