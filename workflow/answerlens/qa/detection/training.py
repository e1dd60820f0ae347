"""Every detector's scores on answers that it was not trained on, and the stored detector."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from answerlens.detection.detector import Detector
from answerlens.detection.folds import grouped_folds, wrong_labels
from answerlens.detection.trials import Name
from answerlens.qa.data.grading import trained_on
from answerlens.qa.data.prompts import questions_in
from answerlens.qa.detection import inputs
from answerlens.qa.detection.baselines import baseline_scores
from answerlens.qa.detection.stacking import fit_stacks
from answerlens.qa.measure.stored import Observed

ROWS_AT_ONCE = 256
OURS = ("answerlens", "answerlens")


@dataclass(frozen=True)
class Scored:
    scores: dict[Name, pd.Series]  # by the answers' rows; ours are probabilities
    detector: Detector


def score_answers(answers: pd.DataFrame, observed: Observed, instruction: str, seed: int) -> Scored:
    """Scores each answer that is not empty. One whose group was trained on gets the score of the
    fold that held the group out, and any other that of the detector trained on all folds."""
    said = answers.loc[observed.rows]
    train = np.flatnonzero(trained_on(said))
    wrong = wrong_labels(chosen := said.iloc[train])
    folds, arrays = grouped_folds(chosen, "cluster", seed, even=True), observed.at(chosen.index)
    stacks = fit_stacks(inputs.views(arrays), inputs.signals(arrays), wrong, folds)

    groups = [chosen["cluster"].iloc[test] for _, test in folds]
    fold_of = {group: fold for fold, own in enumerate(groups) for group in own}
    fold = said["cluster"].map(fold_of).fillna(len(folds)).to_numpy(int)
    splits = [
        (train[fold[train] != number], np.flatnonzero(fold == number)) for number in np.unique(fold)
    ]
    rows = said.index[np.concatenate([test for _, test in splits])]
    labels = (said["outcome"] == "wrong").to_numpy()
    baselines = baseline_scores(said, observed.arrays, labels, splits)

    ours = np.empty(len(said))
    for part in np.array_split(np.arange(len(said)), len(said) // ROWS_AT_ONCE + 1):
        values = inputs.features(observed.at(said.index[part]))
        for number, (stack, calibration) in enumerate(stacks):
            own = fold[part] == number
            ours[part[own]] = calibration.probability(stack.log_odds(values[own]))

    witness = inputs.plain_view(arrays, "question")[0].astype(float).tolist()
    prompt = questions_in(chosen[:1], instruction)[0].prompt
    return Scored(
        {OURS: pd.Series(ours, said.index)} | {name: pd.Series(s, rows) for name, s in baselines},
        Detector(*stacks[-1], observed.model, [], prompt, witness),
    )
