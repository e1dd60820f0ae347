# From texts to the cosines between their answers' states.


rule dump_states:
    input:
        checkpoint=CHECKPOINT,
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
