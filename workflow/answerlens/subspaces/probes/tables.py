"""The probes beside their controls. Accuracy is balanced, so chance is 0.5 whatever the labels."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

from answerlens.analysis.intervals import Interval, auroc_interval, equal_weights, mean_interval
from answerlens.errors import TooLittleData
from answerlens.io.tables import labelled, read_table
from answerlens.subspaces.probes.protocols import (
    Protocol,
    protocol,
    protocol_names,
    shuffled_labels,
)
from answerlens.subspaces.probes.scores import Probed, Scores, read_probes

PROBES = ("logistic", "mass_mean", "wording", "random_weights", "shuffled")
TABLES = ("probes", "probes_by_topic", "probe_accuracy", "probe_direction")
BINS = 30


def wording_scores(items: pd.DataFrame, own: Protocol) -> Scores:
    """A logistic probe on the TF-IDF of character n-grams, as one layer. As in the other controls
    by wording, the vectors come from all texts, which if anything helps the control."""
    texts = items["statement" if "statement" in items else "answer"]
    vectors = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5)).fit_transform(texts)
    truth, scores = items["label"].to_numpy() == 1, np.zeros(len(items))
    for fold in own.tested_folds:
        test = own.fold == fold
        fitted = LogisticRegression(class_weight="balanced").fit(vectors[~test], truth[~test])
        scores[test] = fitted.decision_function(vectors[test])
    return Scores(scores[None, own.tested], np.ones((1, len(own.tested_folds))))


@dataclass(frozen=True)
class Tested:
    """Every probe's scores on the rows that one protocol tests."""

    own: Protocol
    items: pd.DataFrame  # with their `shuffled` labels too
    scores: Mapping[str, Scores]
    seed: int

    def truth(self, probe: str) -> np.ndarray:
        return self.items["shuffled" if probe == "shuffled" else "label"].to_numpy() == 1

    def chosen(self, probe: str) -> np.ndarray:
        """Each row's score at the layer that was chosen without it."""
        scores = self.scores[probe]
        return scores.held_out[scores.chosen_layers(self.own), np.arange(len(self.items))]

    def accuracy(self, probes: Sequence[str], scores: np.ndarray, lead: bool = False) -> Interval:
        """For each of `scores` [k, rows], or with `lead` the first's less the second's. Every
        topic counts alike."""
        truth = np.array(list(map(self.truth, probes)))
        hits = (scores > 0) == truth
        counts = np.array(np.broadcast_arrays(hits & truth, hits & ~truth, truth, ~truth))

        def balanced(means: np.ndarray) -> np.ndarray:
            each = (means[:, :2] / means[:, 2:]).mean(1)
            return each[:, 0] - each[:, 1] if lead else each

        weights = equal_weights(self.items["topic"]) if "topic" in self.items else 1
        units = self.items[self.own.unit]
        return mean_interval(counts.transpose(2, 0, 1), units, self.seed, balanced, weights)

    def summary(self) -> pd.DataFrame:
        rows, units = [], self.items[self.own.unit]
        for probe, scores in self.scores.items():
            chosen, row = self.chosen(probe), dict[str, object](probe=probe)
            if probe != "wording":
                row["layer"] = np.bincount(scores.chosen_layers(self.own)).argmax() + 1
            accuracy = self.accuracy([probe], chosen[None])
            row |= Interval(*(np.squeeze(end) for end in accuracy)).named("accuracy")
            row |= auroc_interval(chosen, self.truth(probe), units, self.seed).named("auroc")
            if probe != "logistic":
                both = np.array([self.chosen("logistic"), chosen])
                row |= self.accuracy(["logistic", probe], both, lead=True).named("logistic_lead")
            rows.append(row)
        counts = {"texts": len(units), "unit": self.own.unit, "units": units.nunique()}
        return pd.DataFrame(rows).assign(**counts)

    def by_layer(self) -> pd.DataFrame:
        depth, parts = len(self.scores["logistic"].held_out), []
        for probe, scores in self.scores.items():
            ends = self.accuracy([probe], scores.held_out)._asdict()
            curve = pd.DataFrame({name: np.broadcast_to(end, depth) for name, end in ends.items()})
            parts.append(labelled(curve, probe=probe, layer=curve.index + 1))
        return pd.concat(parts).assign(unit=self.own.unit)

    def by_topic(self) -> pd.DataFrame:
        """Without intervals."""
        hits = self.items[["topic", "negated", "label"]].assign(
            **{p: (self.chosen(p) > 0) == self.truth(p) for p in self.scores if p != "shuffled"}
        )
        each = hits.groupby(["topic", "negated", "label"]).mean().groupby(["topic", "negated"])
        return each.mean().assign(texts=hits.groupby(["topic", "negated"]).size()).reset_index()

    def along_direction(self) -> pd.DataFrame:
        """A histogram of the logistic probe's scores for each label."""
        scores, truth = self.chosen("logistic"), self.truth("logistic")
        step = (np.ptp(scores) or 1) / min(BINS, round(len(scores) ** 0.5))
        edges = step * np.arange(scores.min() // step, scores.max() // step + 2)  # one is at 0
        return pd.concat(
            pd.DataFrame(
                {"group": group, "left": edges[:-1], "right": edges[1:], "share": counts / len(own)}
            )
            for group, own in [("true", scores[truth]), ("false", scores[~truth])]
            for counts in [np.histogram(own, edges)[0]]
        )


def probe_rows(
    items: pd.DataFrame, probed: Probed, wording: bool, seed: int
) -> Iterator[tuple[str, pd.DataFrame]]:
    """Parts of the tables, each with its table's name. `probed` may have `random_weights`."""
    data = "statements" if "topic" in items else "questions"
    items = items.assign(shuffled=shuffled_labels(items, seed))
    for name in protocol_names(items):
        try:
            own = protocol(name, items, seed)
        except TooLittleData as reason:
            parts = dict.fromkeys(TABLES, pd.DataFrame({"note": [str(reason)]}))
        else:
            found = probed | ({(name, "wording"): wording_scores(items, own)} if wording else {})
            scores = {probe: found[name, probe] for probe in PROBES if (name, probe) in found}
            tested = Tested(own, items[own.tested], scores, seed)
            parts = {
                "probes": tested.summary(),
                "probe_accuracy": tested.by_layer(),
                "probe_direction": tested.along_direction(),
            }
            if data == "statements":
                parts["probes_by_topic"] = tested.by_topic()
        for table, part in parts.items():
            if table != "probes_by_topic" or data == "statements":
                yield table, labelled(part, data=data, protocol=name)


def probe_tables(
    texts: Sequence[str | Path],
    trained: Sequence[str | Path],
    random: Sequence[str | Path],
    wording: bool,
    seed: int,
) -> dict[str, pd.DataFrame]:
    """The part's tables by name. For each table of `texts` there is a file of `fit_probes` on the
    `trained` model, and one on `random` weights if that control is run."""
    parts: list[tuple[str, pd.DataFrame]] = []
    for index, path in enumerate(texts):
        rows, probed = read_probes(trained[index])
        for (name, probe), scores in read_probes(random[index])[1].items() if random else ():
            if probe == "logistic":
                probed[name, "random_weights"] = scores
        parts += probe_rows(read_table(path).loc[rows], probed, wording, seed)
    return joined(parts)


def joined(parts: Iterable[tuple[str, pd.DataFrame]]) -> dict[str, pd.DataFrame]:
    """Whole tables from the parts that `probe_rows` gives."""
    tables = defaultdict(list)
    for name, part in parts:
        tables[name].append(part)
    return {name: pd.concat(own, ignore_index=True) for name, own in tables.items()}
