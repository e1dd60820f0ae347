# From files as users have them to the texts that models read.


if SUBSPACES:

    STAGE = "augmented" if SUBSPACES.augment else "selected"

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


if RECALL:

    rule build_queries:
        input:
            data_files(RECALL.data),
        output:
            queries=OUT / "recall/queries.tsv",
            counts=OUT / "recall/tables/selection.tsv",
        log:
            OUT / "logs/build_queries.log",
        benchmark:
            OUT / "benchmarks/build_queries.tsv"
        localrule: True
        conda:
            "../../envs/tables.yaml"
        params:
            method=1,
            sample=sample_hash(RECALL.data, SAMPLE_FACTS),
            templates=TEMPLATES,
            limit=RECALL.limit,
            seed=SETTINGS.seed if RECALL.limit else 0,
        script:
            "../scripts/build_queries.py"
