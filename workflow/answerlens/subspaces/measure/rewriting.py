"""A rewriter that is an open chat model, run on the engine."""

from collections.abc import Sequence
from pathlib import Path

from answerlens.engine.generation import generate
from answerlens.engine.loading import load_model
from answerlens.errors import InputError
from answerlens.hub.models import Checkpoint
from answerlens.io.files import write_text
from answerlens.io.journal import Journal
from answerlens.io.progress import Progress
from answerlens.io.templates import fill
from answerlens.subspaces.data.replies import Reply, read_replies
from answerlens.subspaces.data.requests import unanswered
from answerlens.subspaces.settings import Augment


def write_replies(
    checkpoint: Checkpoint, device: str, answers: Sequence[str], rewriter: Augment, path: str | Path
) -> None:
    """Adds what the file of replies lacks, and copies these answers' replies to `path`."""
    if missing := unanswered(answers, rewriter, rewriter.replies_file):
        _add_replies(checkpoint, device, missing, rewriter)
    recorded = read_replies(rewriter.replies_file, rewriter.model, rewriter.options)
    own = (recorded[fill(rewriter.prompt, answer=answer)] for answer in dict.fromkeys(answers))
    write_text(path, "".join(f"{reply.model_dump_json()}\n" for reply in own))


def _add_replies(
    checkpoint: Checkpoint, device: str, answers: Sequence[str], rewriter: Augment
) -> None:
    """Greedy ones, a batch at a time."""
    journal = Journal(rewriter.replies_file)
    model = load_model(checkpoint, chat=True, device=device)
    prompts, ends = [fill(rewriter.prompt, answer=a) for a in answers], model.vocabulary.ends
    encoded = model.vocabulary.encode(prompts)
    if (longest := max(map(len, encoded))) + rewriter.max_tokens > model.network.context:
        raise InputError(
            f"The context of {rewriter.model} has {model.network.context} tokens: too few for a "
            f"prompt of {longest} and a reply of {rewriter.max_tokens}. Lower "
            "`subspaces.augment.options.max_tokens`, or use another rewriter."
        )
    progress = Progress("Rewriting", len(answers), "answers")
    for batch in generate(model.network, encoded, rewriter.max_tokens, ends=ends):
        journal.append(
            *(
                Reply(
                    model=rewriter.model,
                    options=rewriter.options,
                    prompt=prompts[row],
                    reply=model.vocabulary.continuation(tokens).strip(),
                    finish_reason="stop" if tokens[-1] in ends else "length",
                )
                for row, tokens in zip(batch.rows, batch.tokens, strict=True)
            )
        )
        progress.advance(len(batch.rows))
