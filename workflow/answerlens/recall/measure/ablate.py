"""The model job that ablates each module at each position of some pairs' queries."""

import numpy as np
import pandas as pd

from answerlens.engine.ablation import MODULES, ablation_grids
from answerlens.engine.batches import BATCH_TOKENS
from answerlens.engine.loading import Model
from answerlens.io.measurements import KEY
from answerlens.io.progress import Progress, log
from answerlens.recall.data.pairs import THREE_KINDS, distinct_keys, tracked
from answerlens.recall.measure.positions import NO_MODULES, position_groups

COLUMNS = [*KEY, "module", "layer", "position", "group", "effect"]


def ablate_pairs(
    model: Model, answers: pd.DataFrame, pairs: pd.DataFrame, batch_tokens: int = BATCH_TOKENS
) -> pd.DataFrame:
    """The rows of `ablation.tsv`. A query's Fail. and Hal. tokens come from the same passes."""
    if not model.network.has_modules:
        log.info("Left out: Figures 6 and 7, and the claims on them. %s", NO_MODULES)
        return pd.DataFrame(columns=COLUMNS)
    keys = distinct_keys(*(tracked(pairs, kind) for kind in THREE_KINDS))
    targets = keys.groupby(["row", "step"])["token"].agg(list)
    texts, groups = [], []
    for row, step in targets.index:
        query = answers.loc[row]
        [prompt] = model.vocabulary.encode([query["prompt"]])
        texts.append(prompt + [int(token) for token in query["tokens"].split()[:step]])
        spans = model.vocabulary.spans(query["prompt"])
        groups.append(np.array(position_groups(query["template"], query["subject"], spans, step)))
    progress = Progress("Ablation", len(texts), "queries")
    grids = ablation_grids(model.network, texts, targets.tolist(), batch_tokens)
    parts = []
    for ((row, step), tokens), group, grid in zip(targets.items(), groups, grids, strict=True):
        token, module, layer, position = np.indices(grid.shape).reshape(4, -1)
        cells = (np.take(tokens, token), np.take(MODULES, module), layer + 1, position)
        columns = (row, step, *cells, group[position], grid.ravel())
        parts.append(pd.DataFrame(dict(zip(COLUMNS, columns, strict=True))))
        progress.advance()
    return pd.concat(parts) if parts else pd.DataFrame(columns=COLUMNS)
