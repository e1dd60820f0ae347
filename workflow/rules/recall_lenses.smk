# The model jobs that look inside: lenses, module contributions and ablation.

# Text from files and sampled text each have their own, so that a change to one spares the other.
LENS_METHOD = 1 if SETTINGS.lens_training.text else 2
LENS_TEXT = inputs.data_files(SETTINGS, SETTINGS.lens_training.text)
ABLATED = {"pairs": RECALL.ablation_pairs, "seed": SETTINGS.seed}


rule train_lens:
    input:
        checkpoint=CHECKPOINT,
        text=LENS_TEXT,
    output:
        OUT / "models/{model}/lens/config.json",
        OUT / "models/{model}/lens/params.pt",
    threads: MODEL_THREADS
    resources:
        **model_job(minutes=90),
    params:
        method=LENS_METHOD,
        seed=SETTINGS.seed,
        model=RUN.model_options(),
        training=SETTINGS.lens_training.model_dump(include={"tokens", "steps", "step_tokens"}),
    script:
        "../scripts/train_lens.py"


rule score_lens:
    input:
        checkpoint=CHECKPOINT,
        lens=RUN.lens_files,
        text=LENS_TEXT,
    output:
        OUT / "recall/{model}/tables/lens_kl.tsv",
    threads: MODEL_THREADS
    resources:
        **model_job(minutes=25),
    params:
        method=LENS_METHOD,
        seed=SETTINGS.seed,
        model=RUN.model_options(),
        tokens=SETTINGS.lens_training.held_out_tokens,
    script:
        "../scripts/score_lens.py"


rule trace_curves:
    input:
        answers=rules.grade_answers.output.answers,
        pairs=rules.pair_queries.output,
        head=rules.save_head.output.head,
        states=RECALL_STATES,
        checkpoint=CHECKPOINT,
        lens=RUN.lens_files,
    output:
        OUT / "recall/{model}/curves.h5",
    threads: MODEL_THREADS
    resources:
        **model_job(minutes=60, whole_model=False),
    script:
        "../scripts/trace_curves.py"


rule trace_modules:
    input:
        pairs=rules.pair_queries.output,
        head=rules.save_head.output.head,
        states=RECALL_STATES,
    output:
        OUT / "recall/{model}/modules.h5",
    threads: MODEL_THREADS
    resources:
        **model_job(minutes=30, whole_model=False),
    script:
        "../scripts/trace_modules.py"


rule ablate_modules:
    input:
        checkpoint=CHECKPOINT,
        answers=rules.grade_answers.output.answers,
        pairs=rules.pair_queries.output[0],
    output:
        OUT / "recall/{model}/ablation.tsv",
    threads: MODEL_THREADS
    resources:
        **model_job(minutes=20 + RECALL.ablation_pairs // 4),
    params:
        **ABLATED,
        model=RUN.model_options("recall"),
    script:
        "../scripts/ablate_modules.py"
