"""Asks a chat model to rewrite answers, and never asks for the same reply twice."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from typing import Any

from answerlens.io.journal import Journal
from answerlens.io.progress import Progress, log
from answerlens.io.templates import fill
from answerlens.subspaces.data.replies import Reply, parse_variants, read_replies
from answerlens.subspaces.data.requests import unanswered
from answerlens.subspaces.settings import Augment


def rewrite(answers: Sequence[str], rewriter: Augment, replies: Path) -> dict[str, list[str]]:
    """Each answer's variants, which may be few or none. Requests only what `replies` lacks."""
    distinct = list(dict.fromkeys(answers))
    missing = unanswered(distinct, rewriter, replies)
    log.info(
        "Rewriting with %s: %d requests to make, %d replies already in %s",
        rewriter.model,
        len(missing),
        len(distinct) - len(missing),
        replies,
    )
    if missing:
        assert not rewriter.local, "its own job has written every reply"
        _request_replies(missing, rewriter, replies)
    # New replies are read back too, so a first run and a run from the file cannot differ.
    recorded = read_replies(replies, rewriter.model, rewriter.options)
    variants = {}
    for answer in distinct:
        reply = recorded[fill(rewriter.prompt, answer=answer)]
        variants[answer] = parse_variants(reply.reply, reply.finish_reason)
    if empty := sum(not found for found in variants.values()):
        log.warning("%d of %d replies hold no variant: see %s", empty, len(distinct), replies)
    return variants


def check_rewriter(rewriter: Augment) -> None:
    """Raises InputError if the key, the server or the model is wrong. Generates nothing."""
    from answerlens.subspaces.data.chat import Chat

    with Chat(rewriter.model, rewriter.base_url, rewriter.key_variable) as chat:
        chat.check()


def _request_replies(answers: Sequence[str], rewriter: Augment, replies: Path) -> None:
    # Imported here because openai takes a second to load, and a run from the file needs none of it.
    from answerlens.subspaces.data.chat import Chat, Stopped

    chat = Chat(rewriter.model, rewriter.base_url, rewriter.key_variable)
    with chat, ThreadPoolExecutor(rewriter.concurrency) as pool:
        journal = Journal(replies)
        asked: dict[str, Any] = {"model": rewriter.model, "options": rewriter.options}

        def request(answer: str) -> None:
            # The thread that gets a reply records it, whatever has become of the others.
            prompt = fill(rewriter.prompt, answer=answer)
            try:
                text, reason = chat.ask(prompt, rewriter.options)
                journal.append(Reply(**asked, prompt=prompt, reply=text, finish_reason=reason))
            except BaseException:
                chat.stop.set()
                raise

        progress = Progress("Rewriting", len(answers), "requests")
        try:
            for future in as_completed([pool.submit(request, answer) for answer in answers]):
                if not isinstance(future.exception(), Stopped):
                    future.result()
                    progress.advance()
        except BaseException:
            chat.stop.set()
            log.info("Rewriting stops. Replies that are on their way will be kept in %s", replies)
            pool.shutdown(cancel_futures=True)
            raise
