# What every study does last: put models together, draw, and report.

from answerlens.config.settings import NAME

STYLE = 3  # raise it when figures are to be drawn again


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


# One job draws all of a study's figures, as starting a job takes longer than drawing one.
for name, study in RUN.studies.items():
    pictures = [(whose, path) for whose, own in study.figures().items() for path in own]

    rule:
        name:
            f"plot_{name}"
        input:
            [path.with_suffix(".tsv") for _, path in pictures],
        output:
            [
                report(
                    path,
                    category=name,
                    subcategory=whose,
                    labels={
                        "figure": path.stem,
                        "caption": study.declared.figure_captions[path.stem],
                    },
                )
                for whose, path in pictures
            ],
            [path.with_suffix(".svg") for _, path in pictures],
        localrule: True
        params:
            style=STYLE,
            study=name,
        script:
            "../scripts/plot_figures.py"


rule plot_figure:
    input:
        OUT / "{study}/figures/{whose}/{figure}.tsv",
    output:
        OUT / "{study}/figures/{whose}/{figure}.pdf",
    wildcard_constraints:
        whose=NAME,
    localrule: True
    params:
        style=STYLE,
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
        examples=[list(study.example_files().values()) for study in RUN.studies.values()],
    output:
        OUT / "report.html",
        OUT / "verdicts.tsv",
        OUT / "methods.txt",
        OUT / "references.bib",
        [path for study in RUN.studies.values() for path in study.latex_tables().values()],
    localrule: True
    params:
        method=5,
    script:
        "../scripts/write_report.py"
