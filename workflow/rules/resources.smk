# What jobs ask of a machine or a cluster, and the check that they can have it.

from answerlens import sizing


def model_job(minutes, whole_model=True):
    """Resources, where `minutes` is a generous time for a 7B model on a GPU. Settings that change
    no result travel here too, as a change of params would rerun the job."""

    def size(wildcards):
        return sizing.fetched_size(OUT / f"models/{wildcards.model}/checkpoint.json")

    return {
        "gpu": int(SETTINGS.device != "cpu"),
        "mem_mb": lambda wildcards, attempt: attempt
        * sizing.memory_mb(size(wildcards), whole_model, SETTINGS.device),
        "runtime": lambda wildcards, attempt: attempt * sizing.minutes(size(wildcards), minutes),
        "device": lambda wildcards: device_of(wildcards.model),
        "cards": lambda wildcards: SETTINGS.models[wildcards.model].gpus,
        "batch_tokens": lambda wildcards: SETTINGS.models[wildcards.model].batch_tokens,
    }


# Snakemake cuts this down to --cores, so on one machine a model job runs alone and has every core.
MODEL_THREADS = 1024


def check_before_spending():
    from answerlens.preflight import Job, Preflight

    jobs = [
        Job(job.rule.name, job.wildcards.get("model", ""), job.resources.get("device", "cpu"))
        for job in workflow.dag.needrun_jobs()
    ]
    in_conda = bool(workflow.deployment_settings.deployment_method)
    with explained():
        Preflight(SETTINGS, jobs, workflow.non_local_exec, in_conda).insist()
