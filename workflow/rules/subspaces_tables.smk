# From cosines to tables, and to the numbers of figures.


rule count_selection:
    input:
        OUT / f"subspaces/questions/{STAGE}_counts.tsv",
    output:
        OUT / "subspaces/tables/selection.tsv",
    log:
        OUT / "logs/count_selection.log",
    benchmark:
        OUT / "benchmarks/count_selection.tsv"
    localrule: True
    conda:
        "../../envs/tables.yaml"
    script:
        "../scripts/join_tables.py"


rule describe_data:
    input:
        lambda wildcards: OUT
        / "subspaces/questions"
        / ("selected.tsv" if wildcards.table == "table1_data" else "augmented.tsv"),
    output:
        OUT / "subspaces/tables/{table}.tsv",
    log:
        OUT / "logs/describe_data/{table}.log",
    benchmark:
        OUT / "benchmarks/describe_data/{table}.tsv"
    wildcard_constraints:
        table="table1_data|table3_augmented_data",
    localrule: True
    conda:
        "../../envs/tables.yaml"
    params:
        method=1,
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
    log:
        OUT / "logs/test_hypothesis/{model}.log",
    benchmark:
        OUT / "benchmarks/test_hypothesis/{model}.tsv"
    localrule: True
    conda:
        "../../envs/tables.yaml"
    params:
        method=2,
        seed=SETTINGS.seed,
    script:
        "../scripts/test_hypothesis.py"


rule analyse_layers:
    input:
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
    log:
        OUT / "logs/analyse_layers/{model}.log",
    benchmark:
        OUT / "benchmarks/analyse_layers/{model}.tsv"
    localrule: True
    conda:
        "../../envs/tables.yaml"
    params:
        method=2,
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
    log:
        OUT / "logs/compare_controls/{model}.log",
    benchmark:
        OUT / "benchmarks/compare_controls/{model}.tsv"
    localrule: True
    conda:
        "../../envs/tables.yaml"
    params:
        method=2,
        seed=SETTINGS.seed,
        wording="wording" in SUBSPACES.controls,
    script:
        "../scripts/compare_controls.py"
