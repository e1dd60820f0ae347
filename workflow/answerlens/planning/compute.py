"""What jobs ask of a machine or a cluster, and the check that they can have it."""

from collections.abc import Callable, Iterable, Mapping
from functools import cache, partial
from typing import Any

from answerlens.config.settings import Settings
from answerlens.io import credentials
from answerlens.machine import cards
from answerlens.planning import sizing, slurm
from answerlens.planning.reruns import device_so_far
from answerlens.planning.wiring import explained


class Compute:
    """Made before the first rule, as each rule takes its own copy of the default resources."""

    def __init__(self, workflow: Any, settings: Settings) -> None:
        self.workflow, self.settings = workflow, settings
        self.models = dict(settings.models)  # a rule file may add one that is not under study
        self.site = slurm.Site(workflow.resource_settings._parsed_default_resources)
        self.sizes: dict[str, sizing.Size] = {}  # by model, as the check before the run finds them
        self.device_of = cache(partial(device_so_far, settings))
        no_cards = workflow.remote_exec or settings.device == "cpu"
        self.cards = [] if no_cards else cards.visible_cards()
        if self.cards:
            workflow.register_resource("local_cards", len(self.cards))
        if workflow.remote_exec:
            # Given this key, the plugin starts the job directly, and not through an srun from which
            # it has taken SLURM_CONF. At 0 it changes nothing else.
            self.site.defaults["mpi"] = 0

    @property
    def on_cluster(self) -> bool:
        """Whether jobs go to a cluster, which Snakemake knows only once the rules are read."""
        return self.workflow.non_local_exec or self.workflow.remote_exec

    def _takes_local_cards(self, model: str) -> bool:
        return bool(self.cards) and not self.on_cluster and self.device_of(model) != "cpu"

    def _size(self, model: str) -> sizing.Size:
        record = self.settings.folder / f"models/{model}/checkpoint.json"
        return self.sizes.get(model) or sizing.fetched_size(record)

    def model_threads(self, wildcards: Any) -> int:
        """The cores that go with a model job's cards. With none to share, it has them all."""
        if not self._takes_local_cards(wildcards.model):
            return 1024  # Snakemake cuts this down to --cores
        gpus = self.models[wildcards.model].gpus
        return max(1, self.workflow.cores * gpus // len(self.cards))

    def model_resources(self, minutes: int, whole_model: bool = True) -> dict[str, Callable]:
        """A model job's resources, where `minutes` is a generous time for a 7B model on a GPU.
        Settings that change no result travel here too, as a change of params reruns a job."""
        models = self.models

        def memory(wildcards: Any, attempt: int, rulename: str) -> int:
            model, device = wildcards.model, self.device_of(wildcards.model)
            training = self.settings.lens_training if rulename == "train_lens" else None
            size, dtype = self._size(model), models[model].dtype
            return attempt * sizing.memory_mb(size, device, dtype, whole_model, training)

        def device(wildcards: Any) -> str:
            # The job has asked for a GPU by then, and must not spend its time on the node's CPU.
            wanted = self.device_of(wildcards.model)
            return "cuda" if wanted == "auto" and self.on_cluster else wanted

        def count(wildcards: Any) -> int:
            return models[wildcards.model].gpus if whole_model else 1

        def asked(name: str) -> Callable:
            return lambda w: self.site.asking_for(count(w) * (device(w) != "cpu"))[name]

        return {
            **{name: asked(name) for name in self.site.asking_for(1)},
            "mem_mb": memory,
            "runtime": lambda w, attempt: attempt * sizing.minutes(self._size(w.model), minutes),
            "device": device,
            "cards": count,
            "local_cards": lambda w: count(w) if self._takes_local_cards(w.model) else None,
            "batch_tokens": lambda w: models[w.model].batch_tokens,
        }

    def check_before_spending(self, key_variables: Iterable[str]) -> None:
        """Stops the run if its jobs lack anything. Otherwise readies the cluster or the cards."""
        from answerlens.planning.preflight import Job, Preflight

        workflow, planned = self.workflow, list(self.workflow.dag.needrun_jobs())
        jobs = [Job.of(job, self.settings.folder) for job in planned]
        on_slurm, plugin = workflow.executor_plugin.name == "slurm", workflow.executor_settings

        def try_slurm(sizes: Mapping[str, sizing.Size]) -> Iterable[str]:
            self.sizes.update(sizes)
            requests = [
                slurm.Request(job.rule.name, resources["_cores"], resources)
                for job in planned
                if on_slurm and not job.is_local
                for resources in [job.rule.expand_resources(job.wildcards_dict, job.input, 1)]
            ]
            return slurm.refusals(requests, plugin)

        conda = bool(workflow.deployment_settings.deployment_method)
        with explained():
            Preflight(
                self.settings, jobs, self.on_cluster, conda, try_cluster=try_slurm
            ).raise_problems()
        if on_slurm:
            credentials.keep_from_cluster(key_variables)
            slurm.keep_watch(workflow.scheduler._executor.run_uuid, plugin)
        if len(self.cards) > 1 and not self.on_cluster:
            cards.offer_cards(self.cards, workflow.snakemake_tmp_dir / "cards")
