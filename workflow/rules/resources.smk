# What jobs ask of a machine or a cluster, and the check that they can have it.

from answerlens.machine import cards
from answerlens.io import credentials
from answerlens.planning import sizing
from answerlens.planning import slurm

# This comes before every rule, as each takes its own copy of the defaults.
SITE = slurm.Site(workflow.resource_settings._parsed_default_resources)
SIZES = {}  # by model, as the check before the run finds them
CARDS = [] if workflow.remote_exec or SETTINGS.device == "cpu" else cards.visible_cards()

if workflow.remote_exec:
    # Given this key, the plugin starts the job directly, and not through an srun from which it has
    # taken SLURM_CONF. At 0 it changes nothing else.
    SITE.defaults["mpi"] = 0

if CARDS:
    workflow.register_resource("local_cards", len(CARDS))


def on_cluster():
    """Snakemake knows only once the rules are read."""
    return workflow.non_local_exec or workflow.remote_exec


def takes_local_cards(model):
    return bool(CARDS) and not on_cluster() and device_of(model) != "cpu"


def model_job(minutes, whole_model=True):
    """Resources, where `minutes` is a generous time for a 7B model on a GPU. Settings that change
    no result travel here too, as a change of params would rerun the job."""

    def size(model):
        return SIZES.get(model) or sizing.fetched_size(OUT / f"models/{model}/checkpoint.json")

    def memory(wildcards, attempt, rulename):
        model, device = wildcards.model, device_of(wildcards.model)
        training = SETTINGS.lens_training if rulename == "train_lens" else None
        dtype = SETTINGS.models[model].dtype
        return attempt * sizing.memory_mb(size(model), device, dtype, whole_model, training)

    def device(wildcards):
        # The job has asked for a GPU by then, and must not spend its time on the node's CPU.
        wanted = device_of(wildcards.model)
        return "cuda" if wanted == "auto" and on_cluster() else wanted

    def count(wildcards):
        return SETTINGS.models[wildcards.model].gpus if whole_model else 1

    def asked(name):
        return lambda wildcards: SITE.asking_for(
            count(wildcards) * (device_of(wildcards.model) != "cpu")
        )[name]

    return {
        **{name: asked(name) for name in SITE.asking_for(1)},
        "mem_mb": memory,
        "runtime": lambda wildcards, attempt: attempt
        * sizing.minutes(size(wildcards.model), minutes),
        "device": device,
        "cards": count,
        "local_cards": lambda wildcards: (
            count(wildcards) if takes_local_cards(wildcards.model) else None
        ),
        "batch_tokens": lambda wildcards: SETTINGS.models[wildcards.model].batch_tokens,
    }


def MODEL_THREADS(wildcards):
    """The cores that go with a model's cards. With none to share, it runs alone and has them all."""
    if not takes_local_cards(wildcards.model):
        return 1024  # Snakemake cuts this down to --cores
    return max(1, workflow.cores * SETTINGS.models[wildcards.model].gpus // len(CARDS))


def check_before_spending():
    from answerlens.planning.preflight import Job, Preflight

    planned = list(workflow.dag.needrun_jobs())
    jobs = [
        Job(job.rule.name, job.wildcards.get("model", ""), job.resources.get("device", "cpu"))
        for job in planned
    ]
    on_slurm, plugin = workflow.executor_plugin.name == "slurm", workflow.executor_settings

    def try_slurm(sizes):
        SIZES.update(sizes)
        requests = [
            slurm.Request(job.rule.name, resources["_cores"], resources)
            for job in planned
            if on_slurm and not job.is_local
            for resources in [job.rule.expand_resources(job.wildcards_dict, job.input, 1)]
        ]
        return slurm.refusals(requests, plugin)

    in_conda = bool(workflow.deployment_settings.deployment_method)
    with explained():
        Preflight(SETTINGS, jobs, on_cluster(), in_conda, try_cluster=try_slurm).insist()
    if on_slurm:
        own_key = SUBSPACES and SUBSPACES.augment and SUBSPACES.augment.key_variable
        credentials.keep_from_cluster(filter(None, [own_key, *credentials.KEY_VARIABLES]))
        slurm.keep_watch(workflow.scheduler._executor.run_uuid, plugin)
    if len(CARDS) > 1 and not on_cluster():
        cards.offer_cards(CARDS, workflow.snakemake_tmp_dir / "cards")
