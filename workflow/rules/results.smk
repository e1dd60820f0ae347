# What every study does last: put models together, draw, and report.

from itertools import chain

from answerlens.config.settings import NAME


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
    wildcard_constraints:
        table=one_of(["lens_kl", *chain(*catalogue.TABLES.values())]),
    localrule: True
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
    localrule: True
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
    wildcard_constraints:
        whose=NAME,
        format=one_of(catalogue.FORMATS),
    localrule: True
    params:
        style=2,
        caption=lambda wildcards: catalogue.CAPTIONS[wildcards.study].get(wildcards.figure),
    script:
        "../scripts/plot_figure.py"


rule record_settings:
    output:
        OUT / "settings.json",
    localrule: True
    params:
        settings=lambda _: SETTINGS.record(),
    script:
        "../scripts/record_settings.py"


rule write_report:
    input:
        [RUN.results(study) for study in STUDIES],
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
    localrule: True
    params:
        method=3,
    script:
        "../scripts/write_report.py"
