"""Paired differences between two models, on the items that both have a result for."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from answerlens.analysis.intervals import equal_weights, mean_interval
from answerlens.api.comparison.matching import Side, matched_rows
from answerlens.api.comparison.result import Comparison
from answerlens.api.runs import Run, open_run
from answerlens.errors import InputError, TooLittleData
from answerlens.io.tables import labelled
from answerlens.io.validation import require_known
from answerlens.studies import STUDIES

SEED = 0  # of the intervals; the runs' own seeds may differ


def compare(
    first: str | Path | Run, second: str | Path | Run, study: str | None = None
) -> Comparison:
    """The second model less the first, in one study or in all that both have. Each is a run's
    folder, `FOLDER:MODEL`, or an open run. Raises InputError if their data or prompts differ."""
    runs = [_opened(first), _opened(second)]
    if study:
        require_known("compare", "study", study, STUDIES)
    present = [name for name in STUDIES if any(run.settings.models_of(name) for run in runs)]
    pairs, left_out = [], {}
    for name in [study] if study else present:
        try:
            pairs.append(_Paired(*_sides(runs, name)))
        except TooLittleData as reason:
            left_out[name] = str(reason)
    if not pairs:
        raise InputError("\n".join(dict.fromkeys(left_out.values())))
    notes = [f"{name} is left out. {reason}" for name, reason in left_out.items()]
    return Comparison(
        differences=pd.concat([pair.differences() for pair in pairs], ignore_index=True),
        curves=pd.concat([part for pair in pairs for part in pair.curves()], ignore_index=True),
        changed=pd.concat([pair.changed() for pair in pairs], ignore_index=True),
        notes=[note for pair in pairs for note in pair.notes()] + notes,
    )


def _opened(given: str | Path | Run) -> Run:
    if isinstance(given, Run):
        return given
    folder, _, model = str(given).rpartition(":")
    if not folder or Path(given).expanduser().is_dir():  # a folder's name may have a colon
        return open_run(given)
    return open_run(folder, model or None)


def _sides(runs: list[Run], name: str) -> Iterator[Side]:
    """Each run's model in a study. Raises TooLittleData if one has none there, or several."""
    if not STUDIES[name].comparable:
        raise TooLittleData(f"The study '{name}' has no items to compare.")
    try:
        models = [run.model(name) for run in runs]
    except InputError as error:
        raise TooLittleData(str(error)) from None
    for run, model, label in zip(runs, models, _names(runs, models), strict=True):
        study = STUDIES[name](run.settings)
        read_items = study.load("analysis.items", "read_items")
        yield Side(label, study, model, read_items(study, partial(run._result, name)))


def _names(runs: list[Run], models: list[str]) -> list[str]:
    """The shortest names that tell the two apart."""
    for folders in (["", ""], [f"{run.folder.resolve().name}:" for run in runs]):
        names = [folder + model for folder, model in zip(folders, models, strict=True)]
        if names[0] != names[1]:
            return names
    return [f"{place}:{model}" for place, model in zip(("first", "second"), models, strict=True)]


class _Paired:
    """One study's items that were judged for both models, in the same order on each side."""

    def __init__(self, first: Side, second: Side) -> None:
        self.first, self.second, self.study = first, second, first.study.name
        rows = matched_rows(first, second)
        one, other = (
            side.items.table.loc[own].reset_index(names="row")
            for side, own in zip((first, second), rows, strict=True)
        )
        judged = one["right"].notna() & other["right"].notna()
        # There the grader has changed, and the model has not.
        regraded = judged & (one["answer"] == other["answer"]) & (one["right"] != other["right"])
        self.unjudged, self.regraded = (~judged).sum(), regraded.sum()
        self.one, self.other = one[judged & ~regraded], other[judged & ~regraded]
        self.change = self.other["right"] - self.one["right"]
        if self.one.empty:
            raise TooLittleData(f"In {self.study}, no item has a result for both models.")

    def differences(self) -> pd.DataFrame:
        subsets = {"all": self.one.index}
        if self.one["subset"].nunique() > 1:
            subsets |= self.one.groupby("subset").groups
        rows = []
        for subset, chosen in subsets.items():
            one, other, change = self.one.loc[chosen], self.other.loc[chosen], self.change[chosen]
            for measure in self.first.items.measures:
                before = self.first.items.measures[measure][one["row"]].to_numpy()
                after = self.second.items.measures[measure][other["row"]].to_numpy()
                rows.append(
                    {"study": self.study, "subset": subset, "measure": measure}
                    | {"first_model": self.first.name, "second_model": self.second.name}
                    | {"first": _mean(before, one)["mean"], "second": _mean(after, one)["mean"]}
                    | _mean(after - before, one, "difference")
                    | {"items": len(one), "fixed": sum(change > 0), "broken": sum(change < 0)}
                )
        return pd.DataFrame(rows)

    def curves(self) -> Iterator[pd.DataFrame]:
        """Each model's mean by layer, and where both are equally deep, their difference."""
        for name, before in self.first.items.curves.items():
            after = self.second.items.curves[name]
            shared = self.one["row"].isin(before.index) & self.other["row"].isin(after.index)
            if not shared.any():
                continue
            before, after = (
                before.loc[self.one["row"][shared]],
                after.loc[self.other["row"][shared]],
            )
            series = [("first", self.first.name, before), ("second", self.second.name, after)]
            if before.columns.equals(after.columns):
                both = f"{self.second.name} − {self.first.name}"
                series.append(("difference", both, after - before.to_numpy()))
            for kind, model, values in series:
                layers = {"layer": values.columns, "relative_depth": values.columns}
                curve = pd.DataFrame(layers | _mean(values.to_numpy(), self.one[shared]))
                curve = curve.assign(items=shared.sum())
                curve["relative_depth"] /= values.columns[-1]
                yield labelled(curve, study=self.study, curve=name, series=kind, model=model)

    def changed(self) -> pd.DataFrame:
        table = self.one[["subset", "prompt", "gold"]].assign(
            first_answer=self.one["answer"],
            second_answer=self.other["answer"],
            first_row=self.one["row"],
            second_row=self.other["row"],
        )
        change = self.change.map({1: "fixed", -1: "broken"})
        return labelled(table, study=self.study, change=change).dropna().sort_values("first_row")

    def notes(self) -> Iterator[str]:
        noun = self.first.items.noun
        if self.unjudged:
            yield (
                f"{self.study}: {self.unjudged} of the {noun} are left out, as they are filtered "
                "or too long for at least one model."
            )
        if self.regraded:
            yield (
                f"{self.study}: {self.regraded} of the {noun} are left out, as the same answer has "
                "two grades. Other differences may be the grader's too: run both again with this "
                "release and the same settings, which grades anew."
            )
        one, other = self.first.conditions(), self.second.conditions()
        if keys := [key for key in one if one[key] != other[key]]:
            yield f"{self.study}: not only the models differ, but also {', '.join(keys)}."


def _mean(values: np.ndarray, items: pd.DataFrame, name: str = "") -> dict[str, np.ndarray]:
    """The mean and its interval, as columns that bear the `name`, if there is one."""
    found = mean_interval(values, items["cluster"], SEED, weights=equal_weights(items["unit"]))
    return found.named(name) if name else {key: x[()] for key, x in found._asdict().items()}
