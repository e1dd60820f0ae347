# What every study does last: put models together, draw, and report.

from answerlens.config.settings import NAME
from answerlens.io.files import FIGURE_FORMATS


rule join_models:
    input:
        lambda wildcards: [
            OUT / f"{wildcards.study}/{model}/tables/{wildcards.table}.tsv"
            for model in RUN.studies[wildcards.study].models_in(wildcards.table)
        ],
    output:
        report(
            OUT / "{study}/tables/{table}.tsv",
            caption="../report/caption.rst",
            category="{study}",
            subcategory="tables",
        ),
    wildcard_constraints:
        table=one_of(name for study in STUDIES.values() for name in study.declared.joined_tables),
    localrule: True
    params:
        caption=lambda w: STUDIES[w.study].declared.tables[w.table].caption,
    script:
        "../scripts/join_tables.py"


rule compare_models:
    input:
        lambda w: RUN.studies[w.study].of_each_model(
            STUDIES[w.study].declared.comparisons[w.figure].part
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
        format=one_of(FIGURE_FORMATS),
    localrule: True
    params:
        style=2,
        caption=lambda w: STUDIES[w.study].declared.figure_captions.get(w.figure),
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
        [study.results() for study in RUN.studies.values()],
        settings=rules.record_settings.output[0],
        measured=[study.of_each_model(study.measured) for study in RUN.studies.values()],
    output:
        OUT / "report.html",
        OUT / "verdicts.tsv",
        [path for study in RUN.studies.values() for path in study.latex_tables().values()],
    localrule: True
    params:
        method=3,
    script:
        "../scripts/write_report.py"
