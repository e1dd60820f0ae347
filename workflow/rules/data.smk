# From files as users have them to the texts that models read.

if SUBSPACES:

    STAGE = "augmented" if SUBSPACES.augment else "selected"
    QUESTION_FILES = inputs.study_files(SETTINGS, "subspaces")

    rule select_questions:
        input:
            QUESTION_FILES,
        output:
            answers=OUT / "subspaces/questions/selected.tsv",
            counts=OUT / "subspaces/questions/selected_counts.tsv",
            left_out=OUT / "subspaces/tables/left_out.tsv",
        log:
            OUT / "logs/select_questions.log",
        benchmark:
            OUT / "benchmarks/select_questions.tsv"
        localrule: True
        conda:
            "../../envs/tables.yaml"
        params:
            method=2,
            names=lambda _: [path.name for path in QUESTION_FILES],  # they are part of the ids
            columns=lambda _: SUBSPACES.columns,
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

    FACT_FILES = inputs.study_files(SETTINGS, "recall")
    TEMPLATE_FILES = inputs.template_files(RECALL.templates)

    rule build_queries:
        input:
            facts=FACT_FILES,
            templates=TEMPLATE_FILES,
        output:
            queries=OUT / "recall/queries.tsv",
            counts=OUT / "recall/tables/selection.tsv",
            left_out=OUT / "recall/tables/left_out.tsv",
        log:
            OUT / "logs/build_queries.log",
        benchmark:
            OUT / "benchmarks/build_queries.tsv"
        localrule: True
        conda:
            "../../envs/tables.yaml"
        params:
            method=3,
            # A file's name may be its relation.
            names=lambda _: [[path.name for path in own] for own in (FACT_FILES, TEMPLATE_FILES)],
            columns=lambda _: RECALL.columns,
            limit=RECALL.limit,
            seed=SETTINGS.seed if RECALL.limit else 0,
        script:
            "../scripts/build_queries.py"
