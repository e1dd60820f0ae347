# Rewrites by an open model, as a model job.

from answerlens.config.settings import ModelSettings
from answerlens.hub.models import model_files

REWRITER = SUBSPACES.augment.model
# No model under study can have this name.
COMPUTE.models["_rewriter"] = ModelSettings(source=REWRITER, chat_template=[])


rule fetch_rewriter:
    input:
        model_files(Path(REWRITER)),
    output:
        OUT / "models/_rewriter/checkpoint.json",
    localrule: True
    resources:
        cache=SETTINGS.model_cache or "",
        source=REWRITER,
    params:
        hub=lambda _: None if Path(REWRITER).is_dir() else {"source": REWRITER},
    script:
        "../scripts/fetch_model.py"


rule write_rewrites:
    """Its output is a copy, so that no failure or forced rerun deletes the file of replies."""
    input:
        checkpoint=rules.fetch_rewriter.output[0],
        answers=rules.select_questions.output.answers,
    output:
        OUT / "subspaces/questions/{model}/replies.jsonl",
    wildcard_constraints:
        model="_rewriter",
    threads: MODEL_THREADS
    resources:
        **model_job(minutes=60),
    params:
        rewriter=lambda _: SUBSPACES.augment.model_dump(
            include={"model", "local", "prompt", "options", "replies"}
        ),
        group_size=SUBSPACES.augment.group_size,
    script:
        "../scripts/write_rewrites.py"
