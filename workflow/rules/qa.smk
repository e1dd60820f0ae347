# From questions to a model's own answers, to their grades, and to the detector of wrong ones.

QA = SETTINGS.qa
QA_FILES = {"data": RUN.studies["qa"].files(), "transfer": RUN.studies["qa"].transfer_files()}
# No model job sees a gold answer, so correcting one repeats none of them.
ASKING = dict(
    model=RUN.model_options("qa"),
    reads={"questions.tsv": ["row", "question", "passage"]},
    shards=QA.shards,
    instruction=QA.instruction,
    steps=QA.answer_tokens,
)
# Transfer files have jobs of their own, so that adding one keeps the answers to the data.
POOLS = ["", "transfer/"] if QA.transfer else [""]
of_both_pools = lambda pattern: [
    path for pool in POOLS for path in RUN.shards("qa", "{model}/" + pool + pattern)
]


wildcard_constraints:
    pool="|transfer/",


rule prepare_questions:
    input:
        **QA_FILES,
    output:
        questions=[OUT / f"qa/{pool}questions.tsv" for pool in POOLS],
        counts=OUT / "qa/tables/selection.tsv",
        left_out=OUT / "qa/tables/left_out.tsv",
    localrule: True
    params:
        names=lambda _: [[path.name for path in own] for own in QA_FILES.values()],
        columns=lambda _: QA.columns,
        limit=QA.limit,
        seed=SETTINGS.seed if QA.limit else 0,
    script:
        "../scripts/prepare_questions.py"


rule answer_questions:
    input:
        checkpoint=CHECKPOINT,
        questions=OUT / "qa/{pool}questions.tsv",
    output:
        observed=OUT / "qa/{model}/{pool}observed/{shard}.h5",
        generations=OUT / "qa/{model}/{pool}generations/{shard}.tsv",
    threads: MODEL_THREADS
    resources:
        **model_job(minutes=20 + 60 // QA.shards),
    params:
        **ASKING,
        language=SETTINGS.language,
    script:
        "../scripts/answer_questions.py"


rule sample_answers:
    input:
        checkpoint=CHECKPOINT,
        questions=OUT / "qa/{pool}questions.tsv",
    output:
        OUT / "qa/{model}/{pool}samples/{shard}.tsv",
    threads: MODEL_THREADS
    resources:
        **model_job(minutes=20 + 40 * QA.samples // QA.shards),
    params:
        **ASKING,
        samples=QA.samples,
        seed=SETTINGS.seed,
    script:
        "../scripts/sample_answers.py"


rule grade_questions:
    input:
        questions=rules.prepare_questions.output.questions,
        generations=of_both_pools("generations/{shard}.tsv"),
        samples=of_both_pools("samples/{shard}.tsv") if QA.samples else [],
    output:
        graded=OUT / "qa/{model}/graded.tsv",
        counts=OUT / "qa/{model}/tables/outcomes.tsv",
    localrule: True
    params:
        language=SETTINGS.language,
    script:
        "../scripts/grade_questions.py"


rule compare_span_curves:
    input:
        graded=rules.grade_questions.output.graded,
        observed=RUN.shards("qa", "{model}/observed/{shard}.h5"),
    output:
        OUT / "qa/figures/{model}/span_curves.tsv",
        OUT / "qa/{model}/tables/span_contrasts.tsv",
    localrule: True
    params:
        seed=SETTINGS.seed,
    script:
        "../scripts/compare_span_curves.py"


rule detect_wrong_answers:
    input:
        graded=rules.grade_questions.output.graded,
        observed=of_both_pools("observed/{shard}.h5"),
    output:
        tables=[
            OUT / "qa/{model}/answers.tsv",
            *[
                OUT / f"qa/{{model}}/tables/{name}.tsv"
                for name in ("detection", "detector_in_use", "shuffled")
            ],
            *[
                OUT / f"qa/figures/{{model}}/{name}.tsv"
                for name in ("detectors", "abstention", "detector_calibration")
            ],
        ],
        detector=[OUT / "qa/{model}/detector" / name for name in ("weights.json", "about.json")],
    threads: 2
    params:
        seed=SETTINGS.seed,
        instruction=QA.instruction,
    script:
        "../scripts/detect_wrong_answers.py"
