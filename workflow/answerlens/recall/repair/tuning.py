"""Choosing each decoder's layer and weights from the stored states, with no pass of the model.

Training queries are scored by whether their first token begins a right answer. A held-out query
gets the choice that was made without its subject and without its relation.
"""

from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch

from answerlens.detection.probe import ridge_probes
from answerlens.engine.batches import Budget
from answerlens.io.progress import Progress
from answerlens.io.states import reading_states
from answerlens.io.vocabulary import Vocabulary
from answerlens.lens.head import Head
from answerlens.lens.tuned import TunedLens
from answerlens.recall.data.grading import QueryGrader
from answerlens.recall.repair.decoding import Decoders, gate_states
from answerlens.recall.repair.scores import FirstStep, Mix

HELD_OUT_EVERY = 3  # subjects
RELATION_FOLDS = 5
# The mildest come first, as the first of equally good mixes is taken.
WEIGHTS = (0.25, -0.25, 0.5, -0.5, 0.75, -1, 1)
PRIORS = (0, 0.25, 0.5, 0.75)
STATES_AT_ONCE = 256


class Tuned(NamedTuple):
    decoders: Decoders  # tuned on every training query
    tables: dict[str, pd.DataFrame]  # by their files' names


def tune_decoders(
    answers: pd.DataFrame,
    shards: Sequence[str | Path],
    head: Head,
    lens: TunedLens | None,
    vocabulary: Vocabulary,
    grader: QueryGrader,
    seed: int,
) -> Tuned:
    """The decoders, and the first token that each gives each held-out query."""
    banned = function_tokens(vocabulary, grader, len(head.unembedding))
    options = _options(head.layers)
    tokens, states = _first_tokens(answers.index, shards, head, lens, banned, options)
    hits = _begin_right_answer(tokens, answers, vocabulary, grader)
    held_out, fold = split_queries(answers, seed)
    training = np.flatnonzero(~held_out)
    # Data with one relation can hold out only subjects.
    others = [training[fold[training] != each] for each in range(fold.max() + 1)]
    others = [rows if len(rows) else training for rows in others]
    is_wrong = (answers["outcome"] != "correct").to_numpy()
    *gates, stored_gate = ridge_probes(states, is_wrong, [*others, training])

    def best(rows: np.ndarray) -> pd.DataFrame:
        """Each decoder's best option on these queries."""
        right = pd.Series(hits[rows].sum(0))
        return options.loc[right.groupby(options["decoder"], sort=False).idxmax()]

    firsts, chosen = [], []
    for each, (tuned_on, gate) in enumerate(zip(others, gates, strict=True)):
        own = best(tuned_on)
        rows = np.flatnonzero(held_out & (fold == each))
        first = pd.DataFrame(tokens[rows][:, own.index], rows, own["decoder"].tolist())
        first["greedy"] = answers["first_token"]
        doubted = gate.log_odds(states[rows]) > 0
        firsts.append(first.assign(gated=first["answerlens"].where(doubted, first["greedy"])))
        chosen.append(own.assign(fold=each, training_queries=len(tuned_on)))

    overall = best(training)
    mixes = {row.decoder: Mix(row.layer, row.weight, row.prior) for row in overall.itertuples()}
    first = pd.concat(firsts).sort_index().rename_axis("row")
    first = first.melt(var_name="decoder", value_name="token", ignore_index=False)
    settings = pd.concat([overall.assign(fold="all", training_queries=len(training)), *chosen])
    tables = {
        "first_tokens": first.join(answers[["fact", "prompt"]]).reset_index(),
        "repair_settings": settings[~settings["decoder"].isin(["greedy", "no_function_words"])],
        "repair_tuning": _curves(options.assign(accuracy=hits[training].mean(0)), mixes, lens),
    }
    return Tuned(Decoders(mixes | {"gated": mixes["answerlens"]}, banned, stored_gate), tables)


def function_tokens(vocabulary: Vocabulary, grader: QueryGrader, size: int) -> list[int]:
    """The tokens that begin no content word: function words, punctuation and blanks to fill in."""

    def is_allowed(text: str) -> bool:
        # Many tokenizers begin a number with a bare space, and a rare letter with part of it.
        if text == " " or "\ufffd" in text:
            return True
        return grader.is_direct(text, text) and not text.lstrip().startswith("_")

    return [token for token in range(size) if not is_allowed(vocabulary.continuation([token]))]


def split_queries(answers: pd.DataFrame, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Whether each query's subject is held out, and its relation's fold."""
    rng = np.random.default_rng(seed)

    def turns(column: str) -> np.ndarray:
        codes, names = pd.factorize(answers[column])
        return rng.permutation(len(names))[codes]

    return turns("subject") % HELD_OUT_EVERY == 1, turns("relation") % RELATION_FOLDS


def _options(layers: int) -> pd.DataFrame:
    """Every decoder with every mix that it may take."""
    priors = [Mix(prior=prior) for prior in PRIORS]
    mixes = {
        "greedy": [Mix()],
        "dola": [Mix(layer) for layer in range(layers)],
        "no_function_words": [Mix()],
        "less_prior": priors,
        "answerlens": priors
        + [Mix(at, weight, prior) for weight, prior, at in product(WEIGHTS, PRIORS, range(layers))],
    }
    rows = [(decoder, *mix) for decoder, own in mixes.items() for mix in own]
    return pd.DataFrame(rows, columns=["decoder", *Mix._fields])


def _first_tokens(
    rows: pd.Index,
    shards: Sequence[str | Path],
    head: Head,
    lens: TunedLens | None,
    banned: list[int],
    options: pd.DataFrame,
) -> tuple[np.ndarray, np.ndarray]:
    """The token [queries, options] that each option chooses, and the states for the gate."""
    device, progress = head.unembedding.device, Progress("Decoders", len(rows), "queries")
    ban = torch.tensor(banned, dtype=torch.long, device=device)
    tried = [(decoder, Mix(*mix)) for decoder, *mix in options.itertuples(index=False)]

    with reading_states(shards) as stored:

        def work(some: slice) -> tuple[np.ndarray, np.ndarray]:
            own = rows.to_numpy()[some]
            residual = torch.as_tensor(stored.read(own, 0 * own).residual, device=device)
            step = FirstStep(head, lens, ban, residual)
            tokens = torch.stack([step.choose(*option) for option in tried], dim=1)
            parts = tokens.int().cpu().numpy(), gate_states(residual)
            progress.advance(len(own))
            return parts

        batches = Budget(STATES_AT_ONCE).batches(np.ones(len(rows), int), work)
        tokens, states = map(np.concatenate, zip(*batches, strict=True))
    return tokens, states


def _begin_right_answer(
    tokens: np.ndarray, answers: pd.DataFrame, vocabulary: Vocabulary, grader: QueryGrader
) -> np.ndarray:
    right = (
        [vocabulary.first_token(prompt, name) for name in grader.names(objects)]
        for prompt, objects in zip(answers["prompt"], answers["objects"], strict=True)
    )
    return np.array(list(map(np.isin, tokens, right, strict=True)))


def _curves(scored: pd.DataFrame, mixes: dict[str, Mix], lens: TunedLens | None) -> pd.DataFrame:
    """The options that the figure draws: at each layer, the best that adds the lens and the best
    that subtracts it, and each other decoder's best."""
    ranked = scored.sort_values("accuracy", ascending=False, kind="stable")
    ranked = ranked[(ranked["decoder"] != "answerlens") | (ranked["weight"] != 0)]
    best = ranked.groupby(["decoder", "layer", ranked["weight"] > 0]).head(1).sort_index()
    taken = [mixes[decoder] == tuple(mix) for decoder, *mix, _ in best.itertuples(index=False)]
    return best.assign(chosen=taken, lens="tuned" if lens else "logit")
