# From measurements to tables, and to the numbers of figures.


rule summarize_curves:
    input:
        answers=rules.grade_answers.output.answers,
        pairs=rules.pair_queries.output[0],
        paper_pairs=rules.pair_queries.output.paper_pairs,
        curves=rules.trace_curves.output[0],
        vocabulary=rules.save_head.output.vocabulary,
    output:
        OUT / "recall/{model}/tables/table2_ranks.tsv",
        OUT / "recall/{model}/tables/mean_curves.tsv",
        OUT / "recall/figures/{model}/fig2_never_surfaces.tsv",
        OUT / "recall/figures/{model}/fig3_suppressed.tsv",
        OUT / "recall/figures/{model}/fig4_ranks.tsv",
        OUT / "recall/figures/{model}/fig5_mean_curves.tsv",
        OUT / "recall/figures/{model}/fig5_mean_curves_direct.tsv",
        OUT / "recall/figures/{model}/fig8_mixing.tsv",
    params:
        seed=SETTINGS.seed,
        examples=RECALL.examples.model_dump(),
    script:
        "../scripts/summarize_curves.py"


rule summarize_modules:
    input:
        pairs=rules.pair_queries.output[0],
        modules=rules.trace_modules.output[0],
    output:
        OUT / "recall/figures/{model}/fig6_modules.tsv",
    localrule: True
    params:
        seed=SETTINGS.seed,
    script:
        "../scripts/summarize_modules.py"


rule summarize_ablation:
    input:
        pairs=rules.pair_queries.output[0],
        effects=rules.ablate_modules.output[0],
    output:
        OUT / "recall/figures/{model}/fig7_ablation.tsv",
    localrule: True
    params:
        **ABLATED,
    script:
        "../scripts/summarize_ablation.py"


rule contrast_tokens:
    input:
        pairs=rules.pair_queries.output[0],
        paper_pairs=rules.pair_queries.output.paper_pairs,
        curves=rules.trace_curves.output[0],
        modules=rules.trace_modules.output[0],
        effects=rules.ablate_modules.output[0],
    output:
        OUT / "recall/{model}/tables/contrasts.tsv",
    localrule: True
    params:
        **ABLATED,
    script:
        "../scripts/contrast_tokens.py"


rule measure_popularity:
    """Page views are kept in a file that is no output, so that a failure loses none."""
    input:
        queries=rules.build_queries.output[0],
        views=[] if RECALL.popularity.source in ("proxy", "wikipedia") else RECALL.popularity.source,
    output:
        OUT / "recall/popularity.tsv",
    localrule: True
    resources:
        cache=str(Path(SETTINGS.downloads, "pageviews.jsonl")),
    params:
        year=RECALL.popularity.year if RECALL.popularity.source == "wikipedia" else None,
        language=RECALL.popularity.language or SETTINGS.language,
    script:
        "../scripts/measure_popularity.py"


rule sort_errors:
    input:
        answers=rules.grade_answers.output.answers,
        popularity=rules.measure_popularity.output[0],
        labels=RECALL.popularity.error_labels or [],
    output:
        OUT / "recall/{model}/errors.tsv",
        OUT / "recall/{model}/tables/table1_error_kinds.tsv",
        OUT / "recall/{model}/tables/popularity_correlation.tsv",
        OUT / "recall/figures/{model}/fig9_popularity.tsv",
    localrule: True
    params:
        language=SETTINGS.language,
        models=list(SETTINGS.models) if RECALL.popularity.error_labels else [],
        seed=SETTINGS.seed,
    script:
        "../scripts/sort_errors.py"
