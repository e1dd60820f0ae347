# From questions to texts, to the cosines between their answers' states, and to tables.

from answerlens.io.shipped import SAMPLE_REPLIES

SUBSPACES = SETTINGS.subspaces
LOCAL_REWRITER = SUBSPACES.augment and SUBSPACES.augment.local
STAGE = "augmented" if SUBSPACES.augment else "selected"
QUESTION_FILES = RUN.studies["subspaces"].files()
LEFT_OUT = "questions" if SUBSPACES.statements else "tables"  # then joined with theirs


wildcard_constraints:
    # Empty for the model itself. A control's files have the same names, in a folder of its own.
    control="|controls/random_weights/|controls/no_passage/",


rule select_questions:
    input:
        QUESTION_FILES,
    output:
        answers=OUT / "subspaces/questions/selected.tsv",
        counts=OUT / "subspaces/questions/selected_counts.tsv",
        left_out=OUT / f"subspaces/{LEFT_OUT}/left_out.tsv",
    localrule: True
    params:
        names=lambda _: [path.name for path in QUESTION_FILES],  # they are part of the ids
        columns=lambda _: SUBSPACES.question_columns,
        selection=SUBSPACES.selection.model_dump(),
        limit=SUBSPACES.limit,
        seed=SETTINGS.seed if SUBSPACES.limit else 0,
    script:
        "../scripts/select_questions.py"


if LOCAL_REWRITER:

    include: "subspaces_rewriter.smk"


if SUBSPACES.augment:
    RUN.add_service("rewriter", [SUBSPACES.augment.base_url], SUBSPACES.augment.key_variable)

    rule augment_answers:
        """The file of replies is no output, so that no failure or forced rerun deletes it."""
        input:
            answers=rules.select_questions.output.answers,
            counts=rules.select_questions.output.counts,
            sample=SAMPLE_REPLIES if SUBSPACES.augment.replies == "sample" else [],
            written=OUT / "subspaces/questions/_rewriter/replies.jsonl" if LOCAL_REWRITER else [],
        output:
            answers=OUT / "subspaces/questions/augmented.tsv",
            counts=OUT / "subspaces/questions/augmented_counts.tsv",
        localrule: True
        resources:
            key_variable=SUBSPACES.augment.key_variable or "",
            concurrency=SUBSPACES.augment.concurrency,
        params:
            rewriter=SUBSPACES.augment.model_dump(
                include={"model", "local", "prompt", "options", "replies"}
            ),
            group_size=SUBSPACES.augment.group_size,
            length_difference=SUBSPACES.selection.length_difference,
        script:
            "../scripts/augment_answers.py"


rule build_texts:
    input:
        OUT / f"subspaces/questions/{STAGE}.tsv",
    output:
        OUT / "subspaces/answers.tsv",
    localrule: True
    params:
        prompt=lambda _: SUBSPACES.prompt,
    script:
        "../scripts/build_texts.py"


rule dump_states:
    input:
        checkpoint=CHECKPOINT,
        answers=rules.build_texts.output[0],
    output:
        RUN.states(OUT / "subspaces/{model}/{control}states/{shard}.h5"),
    log:
        OUT / "logs/dump_states/{model}/{control}{shard}.log",
    threads: MODEL_THREADS
    resources:
        **model_job(minutes=40),
    params:
        model=RUN.model_options("subspaces"),
        reads={"answers.tsv": ["passage", "question", "answer", "text", "text_without_passage"]},
        shards=SUBSPACES.shards,
        random_seed=lambda wildcards: SETTINGS.seed if "random" in wildcards.control else None,
        column=lambda wildcards: (
            "text_without_passage" if "no_passage" in wildcards.control else "text"
        ),
    script:
        "../scripts/dump_states.py"


rule measure_cosines:
    input:
        answers=rules.build_texts.output[0],
        states=RUN.shards("subspaces", "{model}/{control}states/{shard}.h5"),
    output:
        OUT / "subspaces/{model}/{control}cosines.h5",
    log:
        OUT / "logs/measure_cosines/{model}/{control}cosines.log",
    script:
        "../scripts/measure_cosines.py"


rule count_selection:
    input:
        [OUT / f"subspaces/questions/{STAGE}_counts.tsv"] if SUBSPACES.data else [],
        [OUT / "subspaces/statements/counts.tsv"] if SUBSPACES.statements else [],
    output:
        OUT / "subspaces/tables/selection.tsv",
    localrule: True
    script:
        "../scripts/join_tables.py"


rule describe_data:
    input:
        lambda wildcards: OUT
        / "subspaces/questions"
        / ("selected.tsv" if wildcards.table == "table1_data" else "augmented.tsv"),
    output:
        OUT / "subspaces/tables/{table}.tsv",
    wildcard_constraints:
        table="table1_data|table3_augmented_data",
    localrule: True
    script:
        "../scripts/describe_data.py"


rule test_hypothesis:
    input:
        answers=rules.build_texts.output[0],
        cosines=OUT / "subspaces/{model}/cosines.h5",
    output:
        OUT / "subspaces/{model}/tables/table5_similarity.tsv",
        OUT / "subspaces/{model}/tables/table6_tests.tsv",
        OUT / "subspaces/figures/{model}/fig6_distributions.tsv",
    localrule: True
    params:
        seed=SETTINGS.seed,
    script:
        "../scripts/test_hypothesis.py"


rule analyse_layers:
    input:
        selected=OUT / "subspaces/questions/selected.tsv",
        answers=rules.build_texts.output[0],
        cosines=OUT / "subspaces/{model}/cosines.h5",
    output:
        OUT / "subspaces/{model}/similarity.tsv",
        OUT / "subspaces/{model}/tables/table7_group_dif.tsv",
        OUT / "subspaces/{model}/tables/appendix_e_layers.tsv",
        OUT / "subspaces/figures/{model}/fig3_to_false_group.tsv",
        OUT / "subspaces/figures/{model}/fig4_to_true_group.tsv",
        OUT / "subspaces/figures/{model}/fig5_averages.tsv",
        OUT / "subspaces/figures/{model}/fig7_largest_group_dif.tsv",
        OUT / "subspaces/figures/{model}/fig8_group_dif_layers.tsv",
    localrule: True
    params:
        seed=SETTINGS.seed,
        example=lambda _: SUBSPACES.example,
    script:
        "../scripts/analyse_layers.py"


rule compare_controls:
    input:
        answers=rules.build_texts.output[0],
        cosines=OUT / "subspaces/{model}/cosines.h5",
        controls=[
            OUT / "subspaces/{model}/controls" / control / "cosines.h5"
            for control in SUBSPACES.controls
            if control != "wording"
        ],
    output:
        OUT / "subspaces/{model}/tables/controls.tsv",
        OUT / "subspaces/{model}/tables/controls_by_layer.tsv",
        OUT / "subspaces/{model}/tables/peaks.tsv",
        OUT / "subspaces/figures/{model}/separation_by_layer.tsv",
    localrule: True
    params:
        seed=SETTINGS.seed,
        wording="wording" in SUBSPACES.controls,
    script:
        "../scripts/compare_controls.py"


if SUBSPACES.probes:

    include: "subspaces_probes.smk"


if SUBSPACES.train_layers:

    include: "subspaces_training.smk"
