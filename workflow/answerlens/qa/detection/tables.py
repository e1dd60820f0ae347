"""The tables on detection, and the detector's folder."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from answerlens.analysis.intervals import auroc_interval, auroc_lead_interval, mean_interval, ratio
from answerlens.detection.calibration import reliability_tables, why_unfit
from answerlens.detection.detector import save_detector
from answerlens.detection.folds import wrong_labels
from answerlens.detection.linear import Linear
from answerlens.detection.trials import Name
from answerlens.errors import TooLittleData
from answerlens.io.tables import labelled
from answerlens.qa.data.grading import GRADED, trained_on
from answerlens.qa.data.questions import HELD_OUT
from answerlens.qa.detection.training import OURS, score_answers
from answerlens.qa.measure.stored import Observed

ALL = "all"  # the files of `data` together, where there are several
SHUFFLES = 4
OF_EACH_FILE = ("detection", "detectors", "abstention", "detector_in_use", "detector_calibration")
Scores = Mapping[Name, pd.Series]


def detection_tables(
    answers: pd.DataFrame, observed: Observed, instruction: str, seed: int, folder: Path
) -> dict[str, pd.DataFrame]:
    """The tables by their file names. It also stores the detector in `folder`."""
    try:
        scored = score_answers(answers, observed, instruction, seed)
    except TooLittleData as reason:
        save_detector(str(reason), folder, Linear)
        note = pd.DataFrame({"note": [str(reason)]})
        notes = dict.fromkeys([*OF_EACH_FILE, "shuffled"], note)
        return notes | {"answers": answers.assign(p_hallucination=np.nan)}
    answers = answers.assign(p_hallucination=scored.scores[OURS].reindex(answers.index).fillna(1))
    parts = [
        {
            name: labelled(table, data=data, protocol=protocol)
            for name, table in tables_of(tested, scored.scores, seed, data).items()
        }
        for data, protocol, tested in _tested(answers)
    ]
    tables = {name: pd.concat([part[name] for part in parts]) for name in OF_EACH_FILE}
    unfit = why_unfit(tables["detector_in_use"].iloc[0])
    save_detector(f"{unfit} Use more questions." if unfit else scored.detector, folder, Linear)
    shuffled = shuffled_rows(answers, observed, seed)
    return tables | {"answers": answers, "shuffled": shuffled}


def _tested(answers: pd.DataFrame) -> Iterator[tuple[str, str, pd.DataFrame]]:
    """Each file's graded answers. A question that is close to a trained one is no transfer."""
    if answers.loc[answers["protocol"] == HELD_OUT, "data"].nunique() > 1:
        yield ALL, HELD_OUT, answers[trained_on(answers)]
    for (data, protocol), own in answers.groupby(["data", "protocol"], sort=False):
        yield data, protocol, own[own["outcome"].isin(GRADED) & (own["near_trained"] == 0)]


def tables_of(
    tested: pd.DataFrame, scores: Scores, seed: int, data: str = ""
) -> dict[str, pd.DataFrame]:
    """The tables `OF_EACH_FILE`, on the graded answers of the file `data`."""
    try:
        wrong, groups = wrong_labels(tested), tested["cluster"].to_numpy()
    except TooLittleData as reason:
        note = pd.DataFrame({"note": [f"{data} is not scored. {reason}"]})
        return dict.fromkeys(OF_EACH_FILE, note)
    own = {name: values[tested.index].to_numpy() for name, values in scores.items()}
    rows = _auroc_rows(tested, own, seed)
    rivals = rows[(rows["passes"] == 1) & (rows["detector"] != OURS[1])]
    best = tuple(rivals.loc[rivals["auroc"].idxmax(), ["kind", "detector"]])
    lead = auroc_lead_interval(own[OURS], own[best], wrong, groups, seed).named("over_best")
    uncertain = rivals[rivals["kind"] == "uncertainty"].set_index(["kind", "detector"])["auroc"]
    lens, plain = own["lens", "span_curves"], own[uncertain.idxmax()]
    over = auroc_lead_interval(lens, plain, wrong, groups, seed).named("over_uncertainty")
    leads = {OURS[1]: {"best_baseline": best[1], **lead}, "span_curves": over}
    rows = rows.join(pd.DataFrame.from_dict(leads, orient="index"), on="detector")
    abstention = [
        labelled(accuracy_by_share(own[name], wrong, groups, seed), detector=name[1])
        for name in dict.fromkeys([OURS, best, uncertain.idxmax()])
    ]
    return {
        "detection": rows,
        "detectors": rows[["detector", "kind", "passes", "auroc", "auroc_low", "auroc_high"]],
        "abstention": pd.concat(abstention),
        **reliability_tables(own[OURS], wrong, groups, seed),
    }


def _auroc_rows(tested: pd.DataFrame, scores: Mapping[Name, np.ndarray], seed: int) -> pd.DataFrame:
    wrong = wrong_labels(tested)
    return pd.DataFrame(
        {
            "detector": name,
            "kind": kind,
            "passes": 1 + (tested["samples"].iloc[0] if kind == "sampled" else 0),
            **auroc_interval(values, wrong, tested["cluster"], seed).named("auroc"),
            "tested": len(tested),
            "wrong_share": wrong.mean(),
        }
        for (kind, name), values in scores.items()
    )


def accuracy_by_share(
    scores: np.ndarray, wrong: np.ndarray, groups: np.ndarray, seed: int
) -> pd.DataFrame:
    """The accuracy when only the surest 5%, 10% and so on of the questions are answered."""
    rank = np.argsort(np.argsort(scores, kind="stable"))
    shares = np.arange(1, 21) / 20
    answered = rank[:, None] < np.ceil(shares * len(scores))
    both = np.stack([answered & ~wrong[:, None], answered], axis=1)
    found = mean_interval(both, groups, seed, of=ratio)
    return pd.DataFrame({"answered": shares, **found.named("accuracy")})


def shuffled_rows(answers: pd.DataFrame, observed: Observed, seed: int) -> pd.DataFrame:
    """Every detector again, trained and scored with the outcomes dealt out at random. The AUROC and
    its interval's ends are means over a few shuffles: training adds noise that no interval has."""
    tested, rng, parts = answers[trained_on(answers)], np.random.default_rng(seed), []
    own = Observed(tested.index, observed.at(tested.index), observed.model)
    for _ in range(SHUFFLES):
        tested = tested.assign(outcome=rng.permutation(tested["outcome"]))
        try:
            scores = score_answers(tested, own, "", seed).scores
        except TooLittleData as reason:
            return pd.DataFrame({"note": [str(reason)]})
        values = {name: each[tested.index].to_numpy() for name, each in scores.items()}
        parts.append(_auroc_rows(tested, values, seed))
    columns = ["auroc", "auroc_low", "auroc_high"]
    return parts[0].assign(**pd.concat(parts).groupby(level=0)[columns].mean())
