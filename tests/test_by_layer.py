"""The recall study on a model whose blocks have no separate attention and MLP outputs."""

import numpy as np
import pandas as pd
import pytest

import families
import tiny
from answerlens.engine.loading import load_model
from answerlens.errors import TooLittleData
from answerlens.framework.evidence import Evidence
from answerlens.hub.models import fetch_model
from answerlens.io.measurements import Measurements
from answerlens.io.tables import or_note
from answerlens.lens.head import Head
from answerlens.recall.analysis import claims
from answerlens.recall.analysis.contrasts import contrast_table
from answerlens.recall.analysis.curves import mean_contributions, mean_curves
from answerlens.recall.analysis.ranks import rank_shares
from answerlens.recall.measure.ablate import ablate_pairs
from answerlens.recall.measure.generate import generate_answers
from answerlens.recall.measure.positions import NO_MODULES, mean_effects
from answerlens.recall.measure.tracing import trace_curves, trace_modules
from simulation import made_up_pairs
from test_engine import PROMPTS


def test_curves_are_given_and_what_needs_modules_says_why_it_is_not(tmp_path):
    tiny.save_byte_tokenizer(tmp_path)
    families.save("mamba", 1200, tmp_path)
    model, pairs = load_model(fetch_model(str(tmp_path)), device="cpu"), made_up_pairs(["a"] * 12)
    queries = pd.DataFrame({"fact": "a", "prompt": PROMPTS * 2, "objects": '["Lima"]'})
    answers = generate_answers(model, queries, tmp_path / "0.h5", steps=2)
    answers = answers.assign(outcome="wrong", named="", known=False)
    answers, head = answers.join(answers.add_prefix("paper_")), Head.of(model.network)
    trace_curves(answers, pairs, [tmp_path / "0.h5"], head, None, tmp_path / "c.h5")
    trace_modules(pairs, [tmp_path / "0.h5"], head, tmp_path / "m.h5")
    curves, modules = (Measurements.load(tmp_path / name) for name in ("c.h5", "m.h5"))
    effects = ablate_pairs(model, answers, pairs)

    assert np.diff(curves.arrays["logit/prob"]).all()  # no point repeats the one before
    for table in (mean_curves(pairs, curves, "known", 0), rank_shares(pairs, curves)):
        assert set(table["layer"]) == set(range(families.LAYERS + 1))
    assert list(or_note(mean_contributions, pairs, modules, 0)["note"]) == [NO_MODULES]
    assert list(or_note(mean_effects, pairs, effects)["note"]) == [NO_MODULES]
    contrasts = contrast_table(pairs, pairs, pairs, curves, modules, effects, 0)
    evidence = Evidence({"contrasts": contrasts})
    assert evidence.row("contrasts", contrast="rise_ratio", queries="direct")["pairs"] == 12
    for claim in (claims.late_mlp, claims.subject):
        for strict in (False, True):
            with pytest.raises(TooLittleData, match="attention and MLP outputs"):
                claim(evidence, strict, 0, 1)
