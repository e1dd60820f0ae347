# From queries to graded answers, and to pairs of a correct and a wrong query.


rule save_head:
    """The final norm, the unembedding and the tokenizer: all that most later rules need."""
    input:
        checkpoint=CHECKPOINT,
    output:
        head=OUT / "models/{model}/head.safetensors",
        vocabulary=OUT / "models/{model}/vocabulary.json",
    log:
        OUT / "logs/save_head/{model}.log",
    benchmark:
        OUT / "benchmarks/save_head/{model}.tsv"
    conda:
        "../../envs/models.yaml"
    threads: MODEL_THREADS
    resources:
        **model_job(minutes=20),
    params:
        method=1,
        model=model_options("recall"),
    script:
        "../scripts/save_head.py"


rule generate_answers:
    input:
        checkpoint=CHECKPOINT,
        queries=rules.build_queries.output[0],
    output:
        states=states(OUT / "recall/{model}/states/{shard}.h5"),
        generations=OUT / "recall/{model}/generations/{shard}.tsv",
    log:
        OUT / "logs/generate_answers/{model}/{shard}.log",
    benchmark:
        OUT / "benchmarks/generate_answers/{model}/{shard}.tsv"
    conda:
        "../../envs/models.yaml"
    threads: MODEL_THREADS
    resources:
        **model_job(minutes=20 + 120 // RECALL.shards),
    params:
        method=1,
        model=model_options("recall"),
        reads={"queries.tsv": ["fact", "prompt"]},  # objects only hint at which states to keep
        shards=RECALL.shards,
        steps=lambda wildcards: SETTINGS.answer_tokens(wildcards.model),
    script:
        "../scripts/generate_answers.py"


rule grade_answers:
    input:
        queries=rules.build_queries.output[0],
        generations=shards("recall", "{model}/generations", "tsv"),
        vocabulary=rules.save_head.output.vocabulary,
    output:
        answers=OUT / "recall/{model}/answers.tsv",
        counts=OUT / "recall/{model}/tables/known_facts.tsv",
    log:
        OUT / "logs/grade_answers/{model}.log",
    benchmark:
        OUT / "benchmarks/grade_answers/{model}.tsv"
    localrule: True
    conda:
        "../../envs/tables.yaml"
    params:
        method=3,
        seed=SETTINGS.seed,
        language=SETTINGS.language,
        aliases=ALIASES,
        words=RECALL.grading.model_dump(),
    script:
        "../scripts/grade_answers.py"


rule complete_states:
    """The few states that grading needs and the shards lack, so that it repeats no generation."""
    input:
        checkpoint=CHECKPOINT,
        answers=rules.grade_answers.output.answers,
        states=shards("recall", "{model}/states", "h5"),
    output:
        states(OUT / "recall/{model}/states/after_grading.h5"),
    log:
        OUT / "logs/complete_states/{model}.log",
    benchmark:
        OUT / "benchmarks/complete_states/{model}.tsv"
    conda:
        "../../envs/models.yaml"
    threads: MODEL_THREADS
    resources:
        **model_job(minutes=25),
    params:
        method=1,
        model=model_options("recall"),
    script:
        "../scripts/complete_states.py"


RECALL_STATES = [*shards("recall", "{model}/states", "h5"), rules.complete_states.output[0]]


rule pair_queries:
    input:
        answers=rules.grade_answers.output.answers,
        vocabulary=rules.save_head.output.vocabulary,
    output:
        pairs=OUT / "recall/{model}/pairs.tsv",
        paper_pairs=OUT / "recall/{model}/paper_pairs.tsv",
    log:
        OUT / "logs/pair_queries/{model}.log",
    benchmark:
        OUT / "benchmarks/pair_queries/{model}.tsv"
    localrule: True
    conda:
        "../../envs/tables.yaml"
    params:
        method=1,
        seed=SETTINGS.seed,
    script:
        "../scripts/pair_queries.py"
