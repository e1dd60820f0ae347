# Table 3, and the detector that `answerlens detect` uses.


rule pick_vectors:
    input:
        answers=rules.grade_answers.output.answers,
        head=rules.save_head.output.head,
        states=RECALL_STATES,
    output:
        OUT / "recall/{model}/vectors.h5",
    script:
        "../scripts/pick_vectors.py"


# What the trials on each set of queries give, besides their rows of Table 3.
BY_PRODUCTS = {
    "known": ["figures/{model}/detector_roc"],
    "direct": [],
    "all": [
        "figures/{model}/detector_calibration",
        "{model}/tables/detector_in_use",
        "{model}/scores",
    ],
}
DETECTOR = [OUT / "recall/{model}/detector" / name for name in ("trees.txt", "about.json")]

for queries, others in BY_PRODUCTS.items():

    rule:
        name:
            f"detect_in_{queries}"
        input:
            answers=rules.grade_answers.output.answers,
            curves=rules.trace_curves.output[0],
            vectors=rules.pick_vectors.output[0],
            vocabulary=rules.save_head.output.vocabulary,
        output:
            tables=expand(
                OUT / "recall/{name}.tsv", name=[f"{{model}}/detection/{queries}", *others]
            ),
            detector=DETECTOR if queries == "all" else [],
        log:
            OUT / "logs/detect" / queries / "{model}.log",
        threads: 2
        params:
            seed=SETTINGS.seed,
            queries=queries,
        script:
            "../scripts/score_detectors.py"


rule join_detectors:
    input:
        [OUT / "recall/{model}/detection" / f"{queries}.tsv" for queries in BY_PRODUCTS],
    output:
        OUT / "recall/{model}/tables/table3_detection.tsv",
    localrule: True
    script:
        "../scripts/join_tables.py"
