# Repair by decoding. The decoders' first tokens, the answers that follow, and their grades.


rule tune_decoders:
    input:
        answers=rules.grade_answers.output.answers,
        head=rules.save_head.output.head,
        vocabulary=rules.save_head.output.vocabulary,
        states=RUN.shards("recall", "{model}/states/{shard}.h5"),
        checkpoint=CHECKPOINT,
        lens=RUN.lens_files,
    output:
        decoders=OUT / "recall/{model}/repair/decoders.json",
        first_tokens=OUT / "recall/{model}/repair/first_tokens.tsv",
        tables=[
            OUT / "recall/{model}/tables/repair_settings.tsv",
            OUT / "recall/figures/{model}/repair_tuning.tsv",
        ],
    threads: MODEL_THREADS
    resources:
        **model_job(minutes=30, whole_model=False),
    params:
        **GRADING,
    script:
        "../scripts/tune_decoders.py"


rule continue_branches:
    input:
        checkpoint=CHECKPOINT,
        first_tokens=rules.tune_decoders.output.first_tokens,
    output:
        OUT / "recall/{model}/repair/branches/{shard}.tsv",
    threads: MODEL_THREADS
    resources:
        **model_job(minutes=20 + 120 // RECALL.shards),
    params:
        model=RUN.model_options("recall"),
        shards=RECALL.shards,
        steps=lambda wildcards: RUN.studies["recall"].answer_tokens(wildcards.model),
    script:
        "../scripts/continue_branches.py"


rule grade_decoders:
    input:
        answers=rules.grade_answers.output.answers,
        first_tokens=rules.tune_decoders.output.first_tokens,
        branches=RUN.shards("recall", "{model}/repair/branches/{shard}.tsv"),
    output:
        decoded=OUT / "recall/{model}/repair/answers.tsv",
        tables=[
            OUT / "recall/{model}/tables/repair.tsv",
            OUT / "recall/{model}/tables/repair_subsets.tsv",
            OUT / "recall/figures/{model}/repair_gains.tsv",
        ],
    localrule: True
    params:
        **GRADING,
    script:
        "../scripts/grade_decoders.py"
