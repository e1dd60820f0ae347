# What both studies do last: put models together, draw, and report.


rule join_models:
    input:
        lambda wildcards: [
            OUT / f"{wildcards.study}/{model}/tables/{wildcards.table}.tsv"
            for model in SETTINGS.models_of(wildcards.study)
            if wildcards.table != "lens_kl" or SETTINGS.models[model].tuned_lens
        ],
    output:
        report(
            OUT / "{study}/tables/{table}.tsv",
            caption="../report/caption.rst",
            category="{study}",
            subcategory="tables",
        ),
    log:
        OUT / "logs/join_models/{study}/{table}.log",
    benchmark:
        OUT / "benchmarks/join_models/{study}/{table}.tsv"
    wildcard_constraints:
        table=one_of(["lens_kl", *catalogue.TABLES["subspaces"], *catalogue.TABLES["recall"]]),
    localrule: True
    conda:
        "../../envs/tables.yaml"
    params:
        caption=lambda wildcards: catalogue.CAPTIONS[wildcards.study][wildcards.table],
    script:
        "../scripts/join_tables.py"


rule compare_models:
    input:
        lambda wildcards: expand(
            OUT
            / wildcards.study
            / f"{catalogue.COMPARISONS[wildcards.study][wildcards.figure]}.tsv",
            model=SETTINGS.models_of(wildcards.study),
        ),
    output:
        OUT / "{study}/figures/compare/{figure}.tsv",
    log:
        OUT / "logs/compare_models/{study}/{figure}.log",
    benchmark:
        OUT / "benchmarks/compare_models/{study}/{figure}.tsv"
    localrule: True
    conda:
        "../../envs/tables.yaml"
    script:
        "../scripts/join_tables.py"


rule plot_figure:
    input:
        OUT / "{study}/figures/{whose}/{figure}.tsv",
    output:
        report(
            OUT / "{study}/figures/{whose}/{figure}.{format}",
            caption="../report/caption.rst",
            category="{study}",
            subcategory="{whose}",
        ),
    log:
        OUT / "logs/plot_figure/{study}/{whose}/{figure}.{format}.log",
    benchmark:
        OUT / "benchmarks/plot_figure/{study}/{whose}/{figure}.{format}.tsv"
    wildcard_constraints:
        whose=NAME,
        format=one_of(catalogue.FORMATS),
    localrule: True
    conda:
        "../../envs/tables.yaml"
    params:
        style=2,
        caption=lambda wildcards: catalogue.CAPTIONS[wildcards.study].get(wildcards.figure),
    script:
        "../scripts/plot_figure.py"


rule record_settings:
    output:
        OUT / "settings.json",
    log:
        OUT / "logs/record_settings.log",
    benchmark:
        OUT / "benchmarks/record_settings.tsv"
    localrule: True
    conda:
        "../../envs/tables.yaml"
    params:
        settings=lambda _: SETTINGS.record(),
    script:
        "../scripts/record_settings.py"


rule write_report:
    input:
        results("subspaces"),
        results("recall"),
        settings=rules.record_settings.output[0],
        measured=[
            OUT / study / model / name
            for study, name in [("subspaces", "cosines.h5"), ("recall", "curves.h5")]
            for model in SETTINGS.models_of(study)
        ],
    output:
        OUT / "report.html",
        OUT / "verdicts.tsv",
        [
            OUT / study / "tables" / f"{name}.tex"
            for study, names in catalogue.LATEX.items()
            for name in names
            if SETTINGS.models_of(study)
        ],
    log:
        OUT / "logs/write_report.log",
    benchmark:
        OUT / "benchmarks/write_report.tsv"
    localrule: True
    conda:
        "../../envs/tables.yaml"
    params:
        method=3,
    script:
        "../scripts/write_report.py"
