# Linear probes, on the questions' states and on those of statements.

STATEMENT_FILES = RUN.studies["subspaces"].statement_files()
# By the prefix of a model's files: the table whose rows they have.
PROBED = {
    prefix: OUT / f"subspaces/{table}.tsv"
    for prefix, table, given in [
        ("", "answers", SUBSPACES.data),
        ("statement_", "statements", SUBSPACES.statements),
    ]
    if given
}
PROBED_STATES = {"": "states", "statement_": "statements/states"}

if SUBSPACES.statements:

    rule read_statements:
        input:
            STATEMENT_FILES,
        output:
            statements=OUT / "subspaces/statements.tsv",
            counts=OUT / "subspaces/statements/counts.tsv",
            left_out=OUT / "subspaces/statements/left_out.tsv",
        localrule: True
        params:
            names=lambda _: [path.name for path in STATEMENT_FILES],  # they name the topics
            columns=lambda _: SUBSPACES.statement_columns,
        script:
            "../scripts/read_statements.py"

    rule list_left_out:
        input:
            [rules.select_questions.output.left_out] if SUBSPACES.data else [],
            rules.read_statements.output.left_out,
        output:
            OUT / "subspaces/tables/left_out.tsv",
        localrule: True
        script:
            "../scripts/join_tables.py"

    rule dump_statements:
        input:
            checkpoint=CHECKPOINT,
            statements=rules.read_statements.output.statements,
        output:
            RUN.states(OUT / "subspaces/{model}/{control}statements/states/{shard}.h5"),
        log:
            OUT / "logs/dump_statements/{model}/{control}{shard}.log",
        threads: MODEL_THREADS
        resources:
            **model_job(minutes=20),
        params:
            model=RUN.model_options("subspaces"),
            reads={"statements.tsv": ["statement"]},
            shards=SUBSPACES.shards,
            random_seed=lambda wildcards: SETTINGS.seed if "random" in wildcards.control else None,
        script:
            "../scripts/dump_statements.py"


rule fit_probes:
    input:
        texts=lambda wildcards: PROBED[wildcards.probed],
        states=lambda w: RUN.shards(
            "subspaces", f"{w.model}/{w.control}{PROBED_STATES[w.probed]}/{{shard}}.h5"
        ),
    output:
        OUT / "subspaces/{model}/{control}{probed}probes.h5",
    log:
        OUT / "logs/fit_probes/{model}/{control}{probed}probes.log",
    wildcard_constraints:
        probed="|statement_",
    params:
        seed=SETTINGS.seed,
    script:
        "../scripts/fit_probes.py"


rule compare_probes:
    input:
        texts=PROBED.values(),
        trained=[OUT / f"subspaces/{{model}}/{prefix}probes.h5" for prefix in PROBED],
        random=[
            OUT / f"subspaces/{{model}}/controls/random_weights/{prefix}probes.h5"
            for prefix in PROBED
            if "random_weights" in SUBSPACES.controls
        ],
    output:
        OUT / "subspaces/{model}/tables/probes.tsv",
        [OUT / "subspaces/{model}/tables/probes_by_topic.tsv"] if SUBSPACES.statements else [],
        OUT / "subspaces/figures/{model}/probe_accuracy.tsv",
        OUT / "subspaces/figures/{model}/probe_direction.tsv",
    localrule: True
    params:
        seed=SETTINGS.seed,
        wording="wording" in SUBSPACES.controls,
    script:
        "../scripts/compare_probes.py"
