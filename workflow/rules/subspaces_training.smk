# Training the weak layers and their controls. Each training is a job of its own.

from answerlens.subspaces.settings import TRAINED_LAYERS

TRAINING = SUBSPACES.train_layers
TRAININGS = OUT / "subspaces/{model}/training"
RATES = [f"{rate:g}" for rate in TRAINING.learning_rates]
SCHEDULE = TRAINING.model_dump(include={"epochs", "step_questions"}) | {"seed": SETTINGS.seed}
TRIES = str(TRAININGS / "{layers}/rate-{rate}")
ADAPTER = ("adapter_config.json", "adapter_model.safetensors")


wildcard_constraints:
    layers=one_of(TRAINED_LAYERS),


rule plan_trainings:
    input:
        answers=rules.build_texts.output[0],
        cosines=OUT / "subspaces/{model}/cosines.h5",
    output:
        answers=TRAININGS / "answers.tsv",
        votes=OUT / "subspaces/{model}/tables/weak_layers.tsv",
        ranks=TRAININGS / "ranks.tsv",
    localrule: True
    params:
        plan=TRAINING.model_dump(include={"layers", "rank", "held_out", "validation"}),
        seed=SETTINGS.seed,
    script:
        "../scripts/plan_trainings.py"


rule pick_general_text:
    input:
        checkpoint=CHECKPOINT,
        text=inputs.data_files(SETTINGS, TRAINING.text),
    output:
        TRAININGS / "general_text.json",
    threads: MODEL_THREADS
    resources:
        **model_job(minutes=20),
    params:
        model=RUN.model_options(),
        tokens=TRAINING.text_tokens,
        seed=SETTINGS.seed,
    script:
        "../scripts/pick_general_text.py"


rule try_learning_rate:
    """With the first seed, and without the held-out questions."""
    input:
        checkpoint=CHECKPOINT,
        answers=rules.plan_trainings.output.answers,
        ranks=rules.plan_trainings.output.ranks,
        text=rules.pick_general_text.output[0],
    output:
        multiext(f"{TRIES}/", "validation.tsv", *ADAPTER),
    threads: MODEL_THREADS
    resources:
        **model_job(minutes=60 * TRAINING.epochs),
    params:
        model=RUN.model_options("subspaces"),
        schedule=SCHEDULE,
    script:
        "../scripts/try_learning_rate.py"


rule train_layers:
    input:
        checkpoint=CHECKPOINT,
        answers=rules.plan_trainings.output.answers,
        ranks=rules.plan_trainings.output.ranks,
        text=rules.pick_general_text.output[0],
        tries=expand(f"{TRIES}/validation.tsv", rate=RATES, allow_missing=True),
        adapters=expand(f"{TRIES}/{{file}}", rate=RATES, file=ADAPTER, allow_missing=True),
    output:
        multiext(f"{TRAININGS}/{{layers}}/seed-{{seed}}/", "held_out.tsv", *ADAPTER),
    wildcard_constraints:
        seed=r"\d+",
    threads: MODEL_THREADS
    resources:
        **model_job(minutes=60 * TRAINING.epochs),
    params:
        model=RUN.model_options("subspaces"),
        schedule=SCHEDULE,
    script:
        "../scripts/train_layers.py"


rule score_untrained:
    input:
        checkpoint=CHECKPOINT,
        answers=rules.plan_trainings.output.answers,
        text=rules.pick_general_text.output[0],
    output:
        TRAININGS / "none/held_out.tsv",
    threads: MODEL_THREADS
    resources:
        **model_job(minutes=20),
    params:
        model=RUN.model_options("subspaces"),
    script:
        "../scripts/score_untrained.py"


rule compare_trainings:
    input:
        scores=[
            rules.score_untrained.output[0],
            *expand(
                rules.train_layers.output[0],
                layers=TRAINED_LAYERS,
                seed=range(TRAINING.seeds),
                allow_missing=True,
            ),
        ],
        tries=expand(
            f"{TRIES}/validation.tsv", layers=TRAINED_LAYERS, rate=RATES, allow_missing=True
        ),
        ranks=rules.plan_trainings.output.ranks,
    output:
        OUT / "subspaces/{model}/tables/layer_training.tsv",
        OUT / "subspaces/{model}/tables/trainings.tsv",
        OUT / "subspaces/{model}/tables/learning_rates.tsv",
        OUT / "subspaces/figures/{model}/trained_layers.tsv",
    localrule: True
    params:
        seed=SETTINGS.seed,
    script:
        "../scripts/compare_trainings.py"
