"""The answers that follow the decoders' first tokens."""

import pandas as pd

from answerlens.engine.batches import BATCH_TOKENS
from answerlens.engine.generation import generate
from answerlens.engine.loading import Model
from answerlens.io.progress import Progress


def continue_branches(
    model: Model, first_tokens: pd.DataFrame, steps: int, batch_tokens: int = BATCH_TOKENS
) -> pd.DataFrame:
    """The `generation` for each `row` and first `token` that greedy has not continued already.
    Decoders that agree share a branch, and a query's branches share the pass over its prompt."""
    vocabulary, ends = model.vocabulary, model.vocabulary.ends
    greedy = first_tokens.query("decoder == 'greedy'").set_index("row")["token"]
    branches = first_tokens[first_tokens["token"] != first_tokens["row"].map(greedy)]
    branches = branches.drop_duplicates(["row", "token"])
    prompts = vocabulary.encode(branches["prompt"].tolist())
    made = [[token] for token in branches["token"].tolist()]
    if going := [at for at, [token] in enumerate(made) if steps > 1 and token not in ends]:
        texts = [prompts[at] + made[at] for at in going]
        progress = Progress("Decoders' answers", len(texts), "branches")
        for batch in generate(
            model.network, texts, steps - 1, ends=ends, batch_tokens=batch_tokens
        ):
            for text, tokens in zip(batch.rows, batch.tokens, strict=True):
                made[going[text]] += tokens
            progress.advance(len(batch.rows))
    return branches[["row", "token"]].assign(generation=list(map(vocabulary.continuation, made)))
