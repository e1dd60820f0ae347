"""Finding all that is missing for the jobs that will run, before anything is spent on them."""

import os
import shutil
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from answerlens.config.settings import CONTACT_VARIABLE, Settings
from answerlens.errors import InputError
from answerlens.io.credentials import mask_logs
from answerlens.io.files import read_json
from answerlens.io.progress import log
from answerlens.io.validation import unknown
from answerlens.machine.cards import visible_cards
from answerlens.planning import sizing, slurm
from answerlens.planning.sizing import Size

if TYPE_CHECKING:
    from answerlens.planning.survey import Survey

STATES = {"dump_states": "subspaces", "generate_answers": "recall"}
LOADING = (*STATES, "save_head", "train_lens", "score_lens", "ablate_modules", "complete_states")
TRACING = ("trace_curves", "trace_modules")
FETCHING = ("fetch_model", "fetch_lens", "augment_answers", "measure_popularity")
CHECKED = (*LOADING, *TRACING, *FETCHING)
MOST_PARAMETERS_ON_A_CPU = 3e9
SHORTEST_MODEL_JOB = 20  # minutes for a 7B model
DEMO = "On a laptop, or with no keys, start with `make demo` or `answerlens demo`."


class Job(NamedTuple):
    rule: str
    model: str = ""
    device: str = "auto"


class Preflight:
    """Lists `problems`, each with its fix, and the bytes of `disk` that each folder will take.

    `try_cluster` gets the models' sizes, and says what the cluster has against the jobs. Without
    it, one job of each kind is tried as the Slurm profile would submit it.
    """

    def __init__(
        self,
        settings: Settings,
        jobs: Sequence[Job],
        cluster: bool,
        conda: bool,
        survey: Survey | None = None,
        try_cluster: Callable[[Mapping[str, Size]], Iterable[str]] | None = None,
    ) -> None:
        self.settings, self.jobs, self.cluster, self.conda = settings, jobs, cluster, conda
        mask_logs()
        self.problems: list[str] = []
        self.disk: Counter[Path] = Counter()
        self.sizes: dict[str, Size] = {}
        # Tables and figures need nothing, and should not wait for the imports.
        if any(job.rule in CHECKED for job in jobs):
            self._needs(survey)
        if cluster:
            self.problems += (try_cluster or self._try_profile)(self.sizes)

    def _needs(self, survey: Survey | None) -> None:
        from answerlens.planning.survey import Survey

        settings, jobs, rules = self.settings, self.jobs, {job.rule for job in self.jobs}
        self.survey = survey or Survey(settings)
        if "augment_answers" in rules:
            with self._noting("Or go on without rewrites: remove `subspaces.augment`."):
                self._rewriter()
        if "measure_popularity" in rules:
            self._contact()
            with self._noting(""):
                self._language()
        with self._noting(""):
            self._examples()
        for model in dict.fromkeys(job.model for job in jobs if job.rule in CHECKED and job.model):
            own = [job for job in jobs if job.model == model]
            without = f"Or go on without it: remove `{model}` from the models."
            with self._noting(without if len(settings.models) > 1 else ""):
                self._model(model, own)
            if any(job.rule == "fetch_lens" for job in own):
                with self._noting(f"Or set `models.{model}.tuned_lens: train`."):
                    self._lens(model)
        with self._noting(""):
            self._devices()
        self._space()

    def insist(self) -> None:
        if self.problems:
            listed = "".join(f"\n- {problem}" for problem in dict.fromkeys(self.problems))
            raise InputError(f"Nothing was started, as this is missing:{listed}\n{DEMO}")

    @contextmanager
    def _noting(self, otherwise: str) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.problems.append(f"{error} {otherwise}".strip())

    def _rewriter(self) -> None:
        from answerlens.subspaces.data.augmentation import rewriter_of
        from answerlens.subspaces.data.rewriter import check_rewriter

        assert self.settings.subspaces and self.settings.subspaces.augment
        rewriter, replies = rewriter_of(self.settings.subspaces.augment)
        try:
            requests = self.survey.requests()
        except InputError:
            return  # the job that reads the faulty file says so, in seconds
        # Before the data is there, a shared file of replies may well be whole.
        needed = not replies.exists() if requests is None else requests > 0
        if needed and self.settings.subspaces.augment.replies != "sample":
            check_rewriter(rewriter)

    def _contact(self) -> None:
        assert self.settings.recall
        wanted = self.settings.recall.popularity.source == "wikipedia"
        if wanted and not os.environ.get(CONTACT_VARIABLE, "").strip():
            self.problems.append(
                f"Wikimedia asks who fetches page views: export {CONTACT_VARIABLE} with your "
                "e-mail address. Or go on without them: set `recall.popularity.source: proxy`."
            )

    def _language(self) -> None:
        from answerlens.recall.data.popularity import by_word_frequency

        if self.settings.recall and self.settings.recall.popularity.source == "proxy":
            by_word_frequency(
                ["a"], self.settings.recall.popularity.language or self.settings.language
            )

    def _examples(self) -> None:
        """They are first used after the model jobs."""
        subspaces, recall = self.settings.subspaces, self.settings.recall
        if subspaces and subspaces.example and (sieve := self.survey.questions):
            ids = sieve.answers["question"].unique().tolist()
            if subspaces.example not in ids:
                raise InputError(f"subspaces.example: {unknown('id', subspaces.example, ids)}")
        for key, subject in recall.examples if recall else ():
            if subject and self.survey.queries:
                subjects = self.survey.queries[0]["subject"].unique().tolist()
                if subject not in subjects:
                    raise InputError(
                        f"recall.examples.{key}: {unknown('subject', subject, subjects)}"
                    )

    def _lens(self, model: str) -> None:
        from answerlens.hub.lenses import check_lens

        check_lens(str(self.settings.models[model].tuned_lens), self.settings.model_cache)

    def _model(self, model: str, jobs: Sequence[Job]) -> None:
        from answerlens.engine.quantized import require_library

        loading = [job for job in jobs if job.rule in LOADING]
        fetching = any(job.rule == "fetch_model" for job in jobs)
        if not (loading or fetching):
            return
        config = self._config(model, fetching)
        size, dtype = Size.of(config), self.settings.models[model].dtype
        self.sizes[model] = size
        for job in loading:
            if job.rule in STATES:
                with self._noting(""):
                    states = self.survey.shard_bytes(STATES[job.rule], size, dtype)
                    self.disk[self.settings.folder] += states
        if loading and not self.conda:
            require_library(config)

    def _config(self, model: str, fetching: bool) -> Mapping[str, Any]:
        from answerlens.hub import models as hub

        own, cache = self.settings.models[model], self.settings.model_cache
        if fetching:
            self.disk[hub.cache_folder(cache)] += hub.check_access(own.source, own.revision, cache)
            return hub.fetch_config(own.source, own.revision, cache)
        checkpoint = hub.Checkpoint.load(self.settings.folder / f"models/{model}/checkpoint.json")
        return read_json(Path(hub.restore(checkpoint).folder, "config.json"))

    def _devices(self) -> None:
        jobs = [job for job in self.jobs if job.rule in LOADING + TRACING and job.device != "cpu"]
        if not jobs or self.conda:
            return
        if self.cluster:
            if version("torch").endswith("+cpu"):
                raise InputError(
                    "Model jobs ask for a GPU, but this torch is a CPU build. Install a CUDA one "
                    "(docs/cluster.md). Or go on without GPUs: set `device: cpu`."
                )
            return
        loaded = {job.model: self.sizes[job.model] for job in jobs if job.model in self.sizes}
        large = any(size.parameters > MOST_PARAMETERS_ON_A_CPU for size in loaded.values())
        wanted, cards = {job.device for job in jobs}, visible_cards()
        if wanted == {"auto"} and not (large or cards):
            return  # any device will do, and torch takes seconds to import
        from answerlens.engine.devices import choose_device

        found = set(map(choose_device, wanted))
        if large and found == {"cpu"}:
            raise InputError(
                "Models of over 3 billion parameters need a GPU, and torch finds none here. On a "
                "cluster, add `--profile slurm`. Or accept days on the CPU: set `device: cpu`."
            )
        for model in loaded:
            if cards and (gpus := self.settings.models[model].gpus) > len(cards):
                self.problems.append(
                    f"models.{model}.gpus is {gpus}, and this machine shows {len(cards)}. Lower "
                    "it, or check CUDA_VISIBLE_DEVICES. On a cluster, add `--profile slurm`."
                )

    def _try_profile(self, sizes: Mapping[str, Size]) -> Iterable[str]:
        if not shutil.which("sbatch"):
            log.warning("There is no sbatch here, so no request to Slurm was tried.")
            return []
        site, cores, plugin = slurm.Site.of_profile()
        usual = {name: site.default(name) for name in site.defaults}
        requests = [slurm.Request("a CPU job", 1, usual)]
        for model, size in sizes.items():
            own, device = self.settings.models[model], self.settings.device
            resources = site.asking_for(own.gpus * (device != "cpu")) | {
                "mem_mb": sizing.memory_mb(size, device, own.dtype),
                "runtime": sizing.minutes(size, SHORTEST_MODEL_JOB),
            }
            requests.append(slurm.Request(f"a job of {model}", cores, usual | resources))
        return slurm.refusals(requests, plugin)

    def _space(self) -> None:
        by_disk: dict[int, tuple[Path, int]] = {}
        for folder, needed in self.disk.items():
            near = next(p for p in [folder.absolute(), *folder.absolute().parents] if p.exists())
            before = by_disk.get(near.stat().st_dev, (near, 0))[1]
            by_disk[near.stat().st_dev] = (near, before + needed)
        for folder, needed in by_disk.values():
            if needed > (free := shutil.disk_usage(folder).free):
                self.problems.append(
                    f"The run needs about {needed / 1e9:.1f} GB on the disk of {folder}, which has "
                    f"{free / 1e9:.1f} GB free. Point `results` and `model_cache` at a scratch "
                    "disk. Or use fewer models, or a `limit`."
                )


def every_job(settings: Settings) -> list[Job]:
    """Of the checked rules, those of a whole run from nothing."""
    jobs = [Job("measure_popularity")] if settings.recall else []
    if settings.subspaces and settings.subspaces.augment:
        jobs.append(Job("augment_answers"))
    for rule, study in STATES.items():
        for model in settings.models_of(study):
            own = getattr(settings, study)
            passes = 1 + len(set(getattr(own, "controls", ())) - {"wording"})
            jobs += [Job(rule, model, settings.device)] * own.shards * passes
            jobs.append(Job("fetch_model", model))
            if study == "recall" and settings.models[model].tuned_lens not in (None, "train"):
                jobs.append(Job("fetch_lens", model))
    return jobs
