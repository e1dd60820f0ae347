# How well known each subject is.


rule measure_popularity:
    """Page views are kept in a file that is no output, so that a failure loses none."""
    input:
        queries=rules.build_queries.output[0],
        views=[] if RECALL.popularity.source in ("proxy", "wikipedia") else RECALL.popularity.source,
    output:
        OUT / "recall/popularity.tsv",
    log:
        OUT / "logs/measure_popularity.log",
    benchmark:
        OUT / "benchmarks/measure_popularity.tsv"
    localrule: True
    conda:
        "../../envs/tables.yaml"
    resources:
        cache=str(Path(SETTINGS.downloads, "pageviews.jsonl")),
    params:
        method=2,
        year=RECALL.popularity.year if RECALL.popularity.source == "wikipedia" else None,
        language=RECALL.popularity.language or SETTINGS.language,
    script:
        "../scripts/measure_popularity.py"
