# From questions to the cosines between their answers' states.


rule select_questions:
    input:
        data_files(SUBSPACES.data),
    output:
        answers=OUT / "subspaces/questions/selected.tsv",
        counts=OUT / "subspaces/questions/selected_counts.tsv",
    log:
        OUT / "logs/select_questions.log",
    benchmark:
        OUT / "benchmarks/select_questions.tsv"
    localrule: True
    conda:
        "../../envs/tables.yaml"
    params:
        method=1,
        sample=sample_hash(SUBSPACES.data, SAMPLE_QUESTIONS),
        selection=SUBSPACES.selection.model_dump(),
        limit=SUBSPACES.limit,
        seed=SETTINGS.seed if SUBSPACES.limit else 0,
    script:
        "../scripts/select_questions.py"


STAGE = "augmented" if SUBSPACES.augment else "selected"


if SUBSPACES.augment:

    rule augment_answers:
        """The file of replies is no output, so that no failure or forced rerun deletes it."""
        input:
            answers=rules.select_questions.output.answers,
            counts=rules.select_questions.output.counts,
        output:
            answers=OUT / "subspaces/questions/augmented.tsv",
            counts=OUT / "subspaces/questions/augmented_counts.tsv",
        log:
            OUT / "logs/augment_answers.log",
        benchmark:
            OUT / "benchmarks/augment_answers.tsv"
        localrule: True
        conda:
            "../../envs/tables.yaml"
        resources:
            base_url=SUBSPACES.augment.base_url or "",
            key_variable=SUBSPACES.augment.key_variable or "",
            concurrency=SUBSPACES.augment.concurrency,
        params:
            method=1,
            sample=sample_hash([SUBSPACES.augment.replies], SAMPLE_REPLIES),
            rewriter=SUBSPACES.augment.model_dump(include={"model", "prompt", "options", "replies"}),
            group_size=SUBSPACES.augment.group_size,
            length_difference=SUBSPACES.selection.length_difference,
        script:
            "../scripts/augment_answers.py"


rule build_texts:
    input:
        OUT / f"subspaces/questions/{STAGE}.tsv",
    output:
        OUT / "subspaces/answers.tsv",
    log:
        OUT / "logs/build_texts.log",
    benchmark:
        OUT / "benchmarks/build_texts.tsv"
    localrule: True
    conda:
        "../../envs/tables.yaml"
    params:
        method=1,
        prompt=lambda _: SUBSPACES.prompt,
    script:
        "../scripts/build_texts.py"


rule dump_states:
    input:
        unpack(model_files),
        answers=rules.build_texts.output[0],
    output:
        states(OUT / "subspaces/{model}/{control}states/{shard}.h5"),
    log:
        OUT / "logs/dump_states/{model}/{control}{shard}.log",
    benchmark:
        OUT / "benchmarks/dump_states/{model}/{control}{shard}.tsv"
    conda:
        "../../envs/models.yaml"
    threads: MODEL_THREADS
    resources:
        **model_job(minutes=40),
    params:
        method=1,
        model=model_options("subspaces"),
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
        states=shards("subspaces", "{model}/{control}states", "h5"),
    output:
        OUT / "subspaces/{model}/{control}cosines.h5",
    log:
        OUT / "logs/measure_cosines/{model}/{control}cosines.log",
    benchmark:
        OUT / "benchmarks/measure_cosines/{model}/{control}cosines.tsv"
    conda:
        "../../envs/tables.yaml"
    params:
        method=1,
    script:
        "../scripts/measure_cosines.py"
