# From facts to queries, to graded answers, and to pairs of a correct and a wrong query.

from answerlens.recall.data.relations import read_aliases
from answerlens.recall.settings import template_files

RECALL = SETTINGS.recall
FACT_FILES = RUN.studies["recall"].files()
TEMPLATE_FILES = template_files(RECALL.templates)
with explained():
    GRADING = {
        "seed": SETTINGS.seed,
        "language": SETTINGS.language,
        "aliases": read_aliases(RECALL.aliases),
        "words": RECALL.grading.model_dump(),
    }


rule build_queries:
    input:
        facts=FACT_FILES,
        templates=TEMPLATE_FILES,
    output:
        queries=OUT / "recall/queries.tsv",
        counts=OUT / "recall/tables/selection.tsv",
        left_out=OUT / "recall/tables/left_out.tsv",
    localrule: True
    params:
        # A file's name may be its relation.
        names=lambda _: [[path.name for path in own] for own in (FACT_FILES, TEMPLATE_FILES)],
        columns=lambda _: RECALL.columns,
        limit=RECALL.limit,
        seed=SETTINGS.seed if RECALL.limit else 0,
    script:
        "../scripts/build_queries.py"


rule save_head:
    """The final norm, the unembedding and the tokenizer: all that most later rules need."""
    input:
        checkpoint=CHECKPOINT,
    output:
        head=OUT / "models/{model}/head.safetensors",
        vocabulary=OUT / "models/{model}/vocabulary.json",
    threads: MODEL_THREADS
    resources:
        **model_job(minutes=20),
    params:
        model=RUN.model_options("recall"),
    script:
        "../scripts/save_head.py"


rule generate_answers:
    input:
        checkpoint=CHECKPOINT,
        queries=rules.build_queries.output[0],
    output:
        states=RUN.states(OUT / "recall/{model}/states/{shard}.h5"),
        generations=OUT / "recall/{model}/generations/{shard}.tsv",
    threads: MODEL_THREADS
    resources:
        **model_job(minutes=20 + 120 // RECALL.shards),
    params:
        model=RUN.model_options("recall"),
        reads={"queries.tsv": ["fact", "prompt"]},  # objects only hint at which states to keep
        shards=RECALL.shards,
        steps=lambda wildcards: RUN.studies["recall"].answer_tokens(wildcards.model),
    script:
        "../scripts/generate_answers.py"


rule grade_answers:
    input:
        queries=rules.build_queries.output[0],
        generations=RUN.shards("recall", "{model}/generations/{shard}.tsv"),
        vocabulary=rules.save_head.output.vocabulary,
    output:
        answers=OUT / "recall/{model}/answers.tsv",
        counts=OUT / "recall/{model}/tables/known_facts.tsv",
    localrule: True
    params:
        **GRADING,
    script:
        "../scripts/grade_answers.py"


rule complete_states:
    """The few states that grading needs and the shards lack, so that it repeats no generation."""
    input:
        checkpoint=CHECKPOINT,
        answers=rules.grade_answers.output.answers,
        states=RUN.shards("recall", "{model}/states/{shard}.h5"),
    output:
        RUN.states(OUT / "recall/{model}/states/after_grading.h5"),
    threads: MODEL_THREADS
    resources:
        **model_job(minutes=25),
    params:
        model=RUN.model_options("recall"),
    script:
        "../scripts/complete_states.py"


RECALL_STATES = [
    *RUN.shards("recall", "{model}/states/{shard}.h5"),
    rules.complete_states.output[0],
]


rule pair_queries:
    input:
        answers=rules.grade_answers.output.answers,
        vocabulary=rules.save_head.output.vocabulary,
    output:
        pairs=OUT / "recall/{model}/pairs.tsv",
        paper_pairs=OUT / "recall/{model}/paper_pairs.tsv",
    localrule: True
    params:
        seed=SETTINGS.seed,
    script:
        "../scripts/pair_queries.py"


include: "recall_lenses.smk"
include: "recall_tables.smk"
include: "recall_detection.smk"
include: "recall_repair.smk"
