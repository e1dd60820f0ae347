"""Repair by decoding: its fast paths against the plain way, and its counts on a small case."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch

import answerlens
import plain
from answerlens.errors import InputError
from answerlens.lens.head import Head
from answerlens.lens.tuned import TunedLens
from answerlens.recall.data.grading import QueryGrader
from answerlens.recall.repair.decoding import Decoders
from answerlens.recall.repair.scores import FirstStep, Mix
from answerlens.recall.repair.tables import repair_tables
from answerlens.recall.repair.tuning import function_tokens, split_queries, tune_decoders
from answerlens.recall.settings import Grading
from project import job_counts
from test_reruns import MODEL_RULES

GRADER = QueryGrader(Grading(), {})


@pytest.fixture(scope="module")
def repaired(finished, tmp_path_factory):
    project = finished.copy(tmp_path_factory.mktemp("repair") / "copy")
    project.config["recall"]["repair"] = True
    project.output = project.run()
    return project


@pytest.mark.parametrize("family", ["gpt_neox", "gemma2"])
def test_scores_of_a_few_candidates_equal_those_over_the_whole_vocabulary(family, tiny_model):
    head = Head.of(tiny_model(family).network)
    torch.manual_seed(0)
    layers, width = head.layers, len(head.gain)
    lens = TunedLens(list(0.1 * torch.randn(layers, width, width)), torch.randn(layers, width))
    residual, banned = torch.randn(30, 2 * layers + 1, width), torch.arange(0, 200, 2)
    step = FirstStep(head, lens, banned, residual)

    logit = head.logits(residual[:, ::2]).log_softmax(-1)
    tuned, output = head.logits(lens.translate(residual[:, :-1:2])).log_softmax(-1), logit[:, -1]
    allowed = output.index_fill(1, banned, -torch.inf)
    few = allowed >= allowed.sort(descending=True).values[:, 39:40]
    ours = 0.25 * output + 0.75 * tuned[:, 2] - 0.5 * tuned[:, 0]
    plausible = output.exp() >= 0.1 * output.exp().amax(1, keepdim=True)
    plausible &= output >= output.sort(descending=True).values[:, 39:40]
    for decoder, mix, scores in [
        ("no_function_words", Mix(), allowed),
        ("answerlens", Mix(2, 0.75, 0.5), ours.where(few, -torch.inf)),
        ("dola", Mix(1), (output - logit[:, 1]).where(plausible, -torch.inf)),
    ]:
        assert step.choose(decoder, mix).tolist() == scores.argmax(1).tolist()


def test_the_ban_spares_names_numbers_and_parts_of_letters(taught_model):
    vocabulary = taught_model.vocabulary
    size = vocabulary.tokenizer.get_vocab_size()
    banned = {vocabulary.continuation([t]) for t in function_tokens(vocabulary, GRADER, size)}
    assert banned >= {" the", " of", ".", "\n", "_", ""}
    assert banned.isdisjoint({" ", "7", "\ufffd", " L", " capital"})


def test_fixed_and_broken_are_counted_on_each_set_of_queries():
    # Greedy gets fact a wrong once, b never and c always.
    greedy, ban, ours = "RWRRWW", "RWRRRW", "RRRFRR"
    words = {"R": "correct", "W": "wrong", "F": "filtered"}
    answers = pd.DataFrame({"fact": list("aabbcc"), "outcome": [words[each] for each in greedy]})
    answers = answers.assign(
        subject=answers["fact"], relation="r", direct=0, known=[1, 1, *[0] * 4]
    )
    decoders = {"greedy": greedy, "no_function_words": ban, "less_prior": ban, "answerlens": ours}
    decoded = pd.DataFrame(
        {"row": row, "decoder": decoder, "outcome": words[each]}
        for decoder, own in decoders.items()
        for row, each in enumerate(own)
    )
    tables = repair_tables(answers, decoded, 0)
    every = pd.concat([tables["repair"].assign(queries="all"), tables["repair_subsets"]])
    own = every.query("decoder == 'answerlens'").set_index("queries")
    columns = ["tested", "fixed", "broken", "accuracy", "errors_removed", "over_control"]
    expected = [[6, 3, 1, 5 / 6, 2 / 3, 1 / 6], [2, 1, 0, 1, 1, 1 / 2], [3, 1, 1, 2 / 3, 0, 0]]
    np.testing.assert_allclose(own.loc[["all", "known", "known_elsewhere"], columns], expected)
    assert every.query("queries == 'direct'")["note"].item().startswith("No held-out query")


def test_turning_it_on_adds_a_verdict_and_repeats_no_model_work(repaired):
    ran = job_counts(repaired.output)
    assert ran["continue_branches"] == 2
    assert MODEL_RULES.isdisjoint(ran)
    assert "lens_repairs" in set(repaired.table("verdicts.tsv")["claim"])


def test_the_studys_branches_equal_one_pass_and_plain_transformers(repaired, taught_folder):
    run, reference = answerlens.open_run(repaired.results), plain.load(taught_folder)
    live, graded = run.live_model(), repaired.table("recall/tiny/repair/answers.tsv")
    firsts, vocabulary = (
        repaired.table("recall/tiny/repair/first_tokens.tsv"),
        live.model.vocabulary,
    )
    settings = repaired.table("recall/tiny/tables/repair_settings.tsv").astype({"fold": str})
    stored = Decoders.load(repaired.results / "recall/tiny/repair/decoders.json")
    fold = split_queries(run.answers("recall"), 0)[1][graded["row"]]
    assert graded.groupby("row")["generation"].nunique().max() > 1
    for row in settings.query("fold != 'all'").itertuples():
        own = graded[(graded["decoder"] == row.decoder) & (fold == int(row.fold))]
        decoders = replace(stored, mixes={row.decoder: Mix(row.layer, row.weight, row.prior)})
        found = decoders.answer(live, own["prompt"].tolist(), row.decoder)
        assert found["answer"].tolist() == own["generation"].tolist()
    for at in graded.drop_duplicates("generation").index[::3]:
        [prompt], first = vocabulary.encode([graded["prompt"][at]]), int(firsts["token"][at])
        rest = plain.generate(reference, [*prompt, first], 9, vocabulary.ends)
        expected = vocabulary.continuation([first, *rest * (first not in vocabulary.ends)])
        assert graded["generation"][at] == expected


def test_no_choice_depends_on_the_answers_of_its_subject_or_relation(repaired):
    run = answerlens.open_run(repaired.results)
    live, answers = run.live_model(), run.answers("recall")
    shards = sorted(repaired.results.glob("recall/tiny/states/?.h5"))
    held_out, fold = split_queries(answers, 0)
    assert set(answers["subject"][held_out]).isdisjoint(answers["subject"][~held_out])

    def first_tokens(spoiled):
        given = answers.copy()
        given.loc[spoiled, ["objects", "outcome"]] = ['["Zzz"]', "wrong"]
        tuned = tune_decoders(given, shards, live.head, live.lens, live.model.vocabulary, GRADER, 0)
        firsts = tuned.tables["first_tokens"]
        return firsts["token"][fold[firsts["row"]] == 0].tolist()

    clean = first_tokens(answers.index < 0)
    assert first_tokens(held_out | (fold == 0)) == clean
    assert first_tokens(~held_out & (fold != 0)) != clean


def test_repair_from_python(repaired, finished):
    run = answerlens.open_run(repaired.results)
    answers = run.answers("recall")
    found = {
        name: run.repair(answers["prompt"], name) for name in ("greedy", "answerlens", "gated")
    }
    assert found["greedy"]["answer"].tolist() == answers["generation"].tolist()
    assert found["answerlens"]["greedy_token"].tolist() == answers["first_text"].tolist()
    gated, changed = (found[n]["token"] != answers["first_text"] for n in ("gated", "answerlens"))
    assert gated.any() and (gated <= changed).all()
    with pytest.raises(InputError, match="nearest known one is 'dola'"):
        run.repair("The capital of Peru is", "DoLa")
    with pytest.raises(InputError, match=r"Set `recall\.repair: true`"):
        answerlens.open_run(finished.results).repair("The capital of Peru is")
