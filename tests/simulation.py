"""Made-up measurements whose truth is known, put through the real analyses to a verdict.

    python tests/simulation.py 200

prints how often each claim gets each verdict in 200 trials of each world. In a `true` world the
claims are true. In an `opposite` one they are plainly false: it has no effect, or for a claim of no
effect it has one. An `edge` world is false only just, or has a look-alike of the effect.
"""

import sys
from collections.abc import Iterator

import numpy as np
import pandas as pd
from scipy.special import expit, ndtri

from answerlens.detection import trees
from answerlens.framework.evidence import Evidence
from answerlens.io.measurements import Measurements
from answerlens.io.tables import labelled
from answerlens.qa.analysis.curves import contrasts
from answerlens.qa.detection.tables import tables_of
from answerlens.qa.detection.training import score_answers
from answerlens.qa.measure import stored
from answerlens.qa.measure.stored import DEPTHS, VIEWS
from answerlens.recall.analysis.contrasts import contrast_table
from answerlens.recall.analysis.error_kinds import error_tables
from answerlens.recall.analysis.error_rates import popularity_correlation
from answerlens.recall.analysis.ranks import top_ranks
from answerlens.recall.data.pairs import KINDS, PAPER_LABELS, output_tokens, tracked
from answerlens.recall.detection.baselines import Observed
from answerlens.recall.detection.tables import detection_rows, run_trial
from answerlens.recall.repair.tables import repair_tables
from answerlens.report.verdicts import judge
from answerlens.subspaces.analysis.controls import control_tables
from answerlens.subspaces.analysis.hypothesis import hypothesis_tables
from answerlens.subspaces.analysis.layers import layer_tables
from answerlens.subspaces.layer_training.plan import adapter_ranks
from answerlens.subspaces.layer_training.tables import training_tables
from answerlens.subspaces.measure.cosines import Question, cosine_matrix
from answerlens.subspaces.probes.scores import probe_layers
from answerlens.subspaces.probes.tables import joined, probe_rows
from answerlens.subspaces.settings import TRAINED_LAYERS, LayerTraining

WORLDS = ("true", "opposite", "edge")


def subspaces(world, seed, count=40, layers=8):
    """`true`: the groups part, most at layer 4. `edge`: as with random weights, wording parts
    them alike at every layer and in the control, and all states spread out at layer 4."""
    rng, rows = np.random.default_rng(seed), np.arange(4 * count)
    answers = pd.DataFrame(
        {"passage": rows // 8, "question": rows // 4, "label": rows // 2 % 2, "family": rows % 4}
    ).assign(rewrite=0, answer="text")
    sign = 2 * answers["label"].to_numpy()[:, None, None] - 1
    apart = sign * rng.normal(size=(count, 1, 32)).repeat(4, 0)
    at_4 = (np.arange(layers) == 3)[:, None]

    def questions(strength):
        states = rng.normal(size=(len(rows), layers, 32)) + strength * apart
        states += 2 - 1.5 * at_4 * (world == "edge")
        return [
            Question.of(own, cosine_matrix(states[own.index]))
            for _, own in answers.groupby("question")
        ]

    model = questions({"true": 0.5 + 1.5 * at_4, "opposite": 0, "edge": 0.4}[world])
    controls = {"random_weights": questions(0.4 * (world == "edge"))}
    tables = hypothesis_tables(model, answers, seed) | layer_tables(model, answers, None, seed)
    return tables | control_tables(model, controls, seed)


def made_up_pairs(relations, per_fact=1):
    """A pair for each of `relations`. Each kind of token has its own id."""
    rows = np.arange(len(relations))
    return pd.DataFrame(
        {"relation": relations, "fact": rows // per_fact, "correct_row": rows}
    ).assign(
        wrong_row=rows + len(rows),
        **{kind: at for at, kind in enumerate(KINDS)},
        step=0,
        direct=1,
        same_token=0,
    )


def measured(pairs, **arrays):
    """Each array is a function of the kind, which returns [points] or [pairs, points]."""
    index = pd.MultiIndex.from_frame(pd.concat(tracked(pairs, kind) for kind in KINDS))
    every = np.zeros((len(pairs), 1))
    stacked = {
        name.replace("logit_", "logit/").replace("tuned_", "tuned/"): np.vstack(
            [every + of(kind) for kind in KINDS]
        )
        for name, of in arrays.items()
    }
    return Measurements(index, stacked, {})


def curves(world, seed, count=120):
    """`edge`: both ratios are exactly a half, the MLPs lower the Fail. and Suc. tokens alike, and
    ablation costs each token the same share of its probability. A fact's two pairs are alike."""
    rng, at = np.random.default_rng(seed), WORLDS.index(world)
    pairs = made_up_pairs(np.repeat(["a", "b", "c"], count // 3), per_fact=2)

    def noise(points=1):
        shared = rng.normal(size=(count // 2, points)).repeat(2, 0)
        return (shared + rng.normal(size=(count, points))) / np.sqrt(2)

    def ranks(kind):
        surfaces = noise() < ndtri(0.6 * (0.15, 1, 0.5)[at] if kind == "fail" else 0.6)
        return np.where(surfaces & (np.arange(9) == 6), 1, 50)

    heights = {kind: 0.6 * expit(noise()) for kind in KINDS}
    heights["hal"] *= (0.2, 1, 0.5)[at]
    traced = measured(
        pairs, logit_rank=ranks, logit_prob=lambda kind: heights[kind] * (np.arange(9) > 4)
    )
    added = {"fail": (-1, 0, -1)[at], "suc": (0, 0, -1)[at]}
    modules = measured(pairs, mlp_centred=lambda kind: noise(4) + added.get(kind, 0))
    effects = pd.concat(
        tracked(pairs, kind).assign(
            layer=1, group="subject: last", effect=heights[kind] * (share + 0.2 * noise())
        )
        for kind, share in [("suc", (0.5, 0.2, 0.2)[at]), ("hal", 0.2)]
    )
    return {
        "table2_ranks": labelled(top_ranks(pairs, traced, "paper", seed), queries="paper"),
        "contrasts": contrast_table(pairs, pairs, pairs, traced, modules, effects, seed),
    }


class Letters:
    def continuation(self, tokens):
        return chr(97 + tokens[0])


def with_paper_columns(answers):
    """The paper's rule agrees with ours."""
    return answers.assign(**{f"paper_{name}": answers.get(name) for name in PAPER_LABELS})


def detectors(world, seed, count=600):
    """`true`: each lens sees part of the outcome. `opposite`: every lens is at chance. `edge`: one
    lens is right 85% of the time, the other adds nothing, and so is the token's identity."""
    rng, rows = np.random.default_rng(seed), np.arange(count)
    wrong = rng.random(count) < 0.5
    telling = wrong ^ (rng.random(count) < (0.15 if world == "edge" else 0.5))
    answers = pd.DataFrame(
        {
            "fact": rows // 4,
            "subject": rows // 4,
            "relation": (rows // 4 % 3).astype(str),
            "template": (rows % 4).astype(str),
            "outcome": np.where(wrong, "wrong", "correct"),
            "first_token": 1 * telling,
        }
    ).assign(known=1, direct=1, step=0, prompt="A prompt", object_token=1 * telling)

    def lens(accuracy, points):
        """Its last point, which a shortcut sees, tells nothing."""
        values = rng.normal(size=(count, points))
        values[:, 0] += ndtri(accuracy) * (2 * wrong - 1)
        return expit(values / 2)

    logit, tuned = {"true": (0.85, 0.85), "opposite": (0.5, 0.5), "edge": (0.85, 0.5)}[world]
    index = pd.MultiIndex.from_frame(output_tokens(answers, False))
    lenses = {"logit/prob": lens(logit, 5), "tuned/prob": lens(tuned, 3)}
    vectors = {"state": lens(0.5, 2), "unembedding": lens(0.5, 2)}
    arrays = (Measurements(index, each, {}) for each in (lenses, vectors))
    observed = Observed(with_paper_columns(answers), *arrays, Letters())
    parts = [
        labelled(detection_rows(trial, seed), protocol=protocol, queries="known")
        for protocol in ("paper", "label_free")
        for trial in [run_trial(observed, "known", protocol, seed)]
    ]
    return {"table3_detection": pd.concat(parts)}


def popularity(world, seed, count=600):
    """`opposite`: popular subjects get fewer errors, and more hedges among them. `edge`: the same,
    with Cramér's V at 0.2 and Spearman's ρ at 0.3."""
    rng, facts = np.random.default_rng(seed), np.arange(count)
    value = rng.random(count)
    bins = (4 * value).astype(int)
    # V is twice the standard deviation of the bins' shares of hedges, whose mean is a half.
    hedges = 0.5 + {"true": 0, "opposite": 0.5, "edge": 0.2}[world] * (bins - 1.5) / np.sqrt(5)
    said = np.where(rng.random(count) < hedges, " not known", " a city")
    rho = {"true": 0, "opposite": 0.6, "edge": 0.314}[world]  # ties take 0.314 down to 0.3
    ability = np.where(rng.random(count) < rho, value, rng.random(count))
    # One to three of four queries are correct, so every fact is known.
    correct = np.arange(4) <= (3 * ability).astype(int)[:, None]
    each = facts.repeat(4)
    answers = pd.DataFrame(
        {
            "fact": each,
            "subject": each,
            "relation": each % 3,
            "template": np.tile(np.arange(4), count),
            "generation": said[each],
            "outcome": np.where(correct.ravel(), "correct", "wrong"),
        }
    ).assign(known=1, prompt="Its capital is", object="Lima")
    known = pd.DataFrame({"subject": facts, "value": value, "bin": bins, "bin_order": bins})
    known = known.assign(source="views")
    correlation = popularity_correlation(with_paper_columns(answers), known, seed)
    return error_tables(answers, known, seed) | {"popularity_correlation": correlation}


def planted_answers(world, seed, count, width=8):
    """`true`: a correct span's token jumps at layer 6 of 8, and each view of the states tells a
    little. `edge`: all that follows from the token's final probability, which tells too."""
    rng, rows = np.random.default_rng(seed), pd.RangeIndex(count)
    wrong = rng.random(count) < 0.6
    final = expit(rng.normal(size=count) + (1 - 2.5 * wrong) * (world == "edge"))
    jumps = {"true": rng.random(count) < 0.92 - 0.84 * wrong, "opposite": rng.random(count) < 0.5}
    early = jumps.get(world, final > 0.5)
    prob = np.where(early[:, None] & (np.arange(9) >= 6), 0.9, 0.01 * rng.random((count, 9)))
    prob[:, -1] = final
    arrays = {"curves/prob": prob, "curves/rank": np.where(prob > 0.5, 1, 9)}
    arrays |= {"curves/entropy": np.ones_like(prob), "curves/top_prob": np.ones_like(prob)}
    arrays |= {"uncertainty": final[:, None].copy(), "wording": rng.normal(size=(count, 2))}
    shift = 0.3 * wrong[:, None, None] * (world == "true")
    for view in VIEWS:
        arrays[f"states/{view}"] = rng.normal(size=(count, len(DEPTHS), width)) + shift
    answers = pd.DataFrame(
        {
            "question": [f"Who is number {row}?" for row in rows],
            "generation": ["It is Lima" + "." * dots for dots in rng.integers(9, size=count)],
            "outcome": np.where(wrong, "wrong", "correct"),
            "cluster": rows // 2,
            "lowest_probability": -np.log(final),
            "p_true": rng.normal(size=count),
        }
    ).assign(data="q.csv", protocol="held_out", passage="", gold='["Lima"]', near_trained=0)
    return answers.assign(span="Lima", span_start=6), stored.Observed(rows, arrays, "m")


def spans(world, seed, count=400):
    answers, observed = planted_answers(world, seed, count)
    scores = score_answers(answers, observed, "", seed).scores
    detection = labelled(tables_of(answers, scores, seed)["detection"], protocol="held_out")
    return {"detection": detection, "span_contrasts": contrasts(answers, observed, seed)}


def repairs(world, seed, facts=400):
    """`true`: the lens decoder fixes errors that the ban does not. `opposite`: it only changes
    which queries are right. `edge`: it skips function words, and does no more."""
    rng, fact = np.random.default_rng(seed), np.arange(4 * facts) // 4
    chance, direct = rng.beta(0.5, 1, facts)[fact], rng.random(len(fact)) < 0.5
    greedy, again = rng.random((2, len(fact))) < chance
    ban = greedy | (~direct & again)
    ours = {"true": ban | (rng.random(len(fact)) < 0.1), "opposite": again, "edge": ban}[world]
    right = {"greedy": greedy, "no_function_words": ban, "less_prior": ban, "answerlens": ours}
    outcomes = pd.DataFrame(right).map({True: "correct", False: "wrong"}.get)
    known = outcomes["greedy"].groupby(fact).transform("nunique") == 2
    answers = pd.DataFrame({"fact": fact, "subject": fact, "relation": fact % 10, "known": known})
    decoded = outcomes.reset_index(names="row").melt("row", None, "decoder", "outcome")
    return repair_tables(answers.assign(direct=direct, outcome=outcomes["greedy"]), decoded, seed)


def planted_texts(topics=0, count=240):
    """Answers in passages of six, or with `topics` statements and their negations."""
    rows = np.arange(count)
    if not topics:
        return pd.DataFrame({"passage": rows // 6, "label": rows % 2, "answer": "text"})
    item, negated = rows // 2, rows % 2
    about = {"topic": item % topics, "negated": negated, "item": item, "statement": "text"}
    return pd.DataFrame(about | {"label": (item // topics + negated) % 2})


def planted_probes(items, seed, strength, side=None, layers=4):
    """The tables of states [items, 16] that have `side`, by default the label, at layer 2."""
    rng = np.random.default_rng(seed)
    side = 2 * np.asarray(items["label"] if side is None else side) - 1

    def probed(strength):
        states = rng.normal(size=(layers, len(items), 16))
        states[1] += strength * side[:, None] / 4
        return probe_layers(states, items, seed)

    found = probed(strength[0])
    for (name, probe), scores in probed(strength[1]).items():
        found |= {(name, "random_weights"): scores} if probe == "logistic" else {}
    return joined(probe_rows(items, found, False, seed))


def probes(world, seed):
    """`edge`: the direction is there, and as strong with random weights."""
    strength = {"true": (2, 0), "opposite": (0, 0), "edge": (1, 1)}[world]
    both = [planted_probes(planted_texts(topics, 480), seed, strength) for topics in (0, 6)]
    return {"probes": pd.concat([own["probes"] for own in both], ignore_index=True)}


def trained_scores(world, seed, count=80, seeds=3):
    """`edge`: all training helps alike, and each one has its own luck."""
    rng, parts = np.random.default_rng(seed), []
    ease = rng.normal(size=count)
    for layers in ("none", *TRAINED_LAYERS):
        gain = {"true": 1 + 2 * (layers == "weak"), "opposite": 0, "edge": 1}[world]
        for number in range(1 if layers == "none" else seeds):
            luck = 0.1 * rng.normal() + 0.3 * rng.normal(size=count)
            accuracy = expit(ease + luck + gain * (layers != "none"))
            asked = pd.DataFrame({"passage": np.arange(count) // 2, "question": range(count)})
            text = pd.DataFrame({"piece": range(6), "text_loss": 3 + 0.1 * rng.random(6)})
            own = pd.concat([asked.assign(accuracy=accuracy), text])
            parts.append(labelled(own, layers=layers, seed=number, learning_rate=0.1, parameters=1))
    return pd.concat(parts, ignore_index=True)


def trainings(world, seed):
    tried = pd.DataFrame({"layers": TRAINED_LAYERS, "learning_rate": 0.1, "loss": 1, "drift": 0})
    ranks = adapter_ranks(np.arange(8) == 3, LayerTraining(), seed)
    return training_tables(trained_scores(world, seed), tried, ranks, seed)


SIMULATIONS = {
    probes: ("subspaces", ["answer_probe", "topic_probe", "negation_probe"]),
    trainings: ("subspaces", ["weak_training"]),
    repairs: ("recall", ["lens_repairs"]),
    spans: ("qa", ["span_surfacing", "span_rise", "span_detection", "one_pass_detection"]),
    subspaces: ("subspaces", ["own_group", "gap_peak", "lowest_similarity"]),
    curves: ("recall", ["surfacing", "late_mlp", "subject", "abrupt_rise"]),
    detectors: ("recall", ["detection", "both_lenses"]),
    popularity: ("recall", ["error_kind", "error_rate"]),
}


def verdicts(simulate, world, trials) -> Iterator[dict[str, str]]:
    study, claims = SIMULATIONS[simulate]
    for seed in range(trials):
        evidence = Evidence(simulate(world, seed))
        for claim in claims:
            yield {"claim": claim, "world": world, **judge(study, claim, evidence)}


if __name__ == "__main__":
    trees.TREES = 1  # no claim reads our own detector
    for simulate in SIMULATIONS:
        rows = [row for world in WORLDS for row in verdicts(simulate, world, int(sys.argv[1]))]
        found = pd.DataFrame(rows)
        counts = pd.crosstab([found["claim"], found["world"]], found["verdict"])
        print(counts.to_string(), end="\n\n", flush=True)
