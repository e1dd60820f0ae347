"""Finding all that is missing for the jobs that will run, before anything is spent on them."""

import shutil
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from answerlens.config.settings import Settings
from answerlens.errors import InputError, naming
from answerlens.io.credentials import mask_logs
from answerlens.io.progress import log
from answerlens.machine.cards import visible_cards
from answerlens.planning import sizing, slurm
from answerlens.planning.sizing import Size
from answerlens.studies import studies_in

if TYPE_CHECKING:
    from answerlens.framework.survey import Survey

MOST_PARAMETERS_ON_A_CPU = 3e9
SHORTEST_MODEL_JOB = 20  # minutes for a 7B model
DEMO = "On a laptop, or with no keys, start with `make demo` or `answerlens demo`."


class Job(NamedTuple):
    """What the check reads off one of Snakemake's jobs."""

    rule: str
    model: str = ""
    device: str = ""  # for a job that computes with a model, or with its head alone
    loads: bool = False  # the whole model
    states: str = ""  # the study of which it writes a shard of states

    @classmethod
    def of(cls, job: Any, run: Path) -> Job:
        shards = [path for path in map(Path, job.output) if path.match("states/[0-9]*.h5")]
        states = shards[0].relative_to(run).parts[0] if shards else ""
        model, device = job.wildcards.get("model", ""), job.resources.get("device", "")
        return cls(job.rule.name, model, device, hasattr(job.rule.params, "model"), states)


class Preflight:
    """Lists `problems`, each with its fix, and the bytes of `disk` that each folder will take.

    `jobs` are those that Snakemake plans. None checks all that the settings call for.
    `try_cluster` gets the models' sizes, and says what the cluster has against the jobs. Without
    it, one job of each kind is tried as the Slurm profile would submit it.
    """

    def __init__(
        self,
        settings: Settings,
        jobs: Sequence[Job] | None,
        cluster: bool,
        conda: bool,
        surveys: Sequence[Survey] = (),
        try_cluster: Callable[[Mapping[str, Size]], Iterable[str]] | None = None,
    ) -> None:
        self.settings, self.jobs, self.cluster, self.conda = settings, jobs, cluster, conda
        mask_logs()
        self.problems: list[str] = []
        self.disk: Counter[Path] = Counter()
        self.sizes: dict[str, Size] = {}
        studies = studies_in(settings).values()
        checked = {"fetch_model", "fetch_lens"}.union(*(study.checked_rules for study in studies))
        # Tables and figures need nothing, and should not wait for the imports.
        if jobs is None or any(job.device or job.rule in checked for job in jobs):
            self._needs(surveys or [study.survey() for study in studies])
        if cluster:
            self.problems += (try_cluster or self._try_profile)(self.sizes)

    def _planned(self, **wanted: object) -> bool:
        """Whether such a job will run, if the settings call for one."""
        return self.jobs is None or any(
            wanted.items() <= job._asdict().items() for job in self.jobs
        )

    def _needs(self, surveys: Sequence[Survey]) -> None:
        from answerlens.hub.lenses import check_lens

        for need in (need for survey in surveys for need in survey.needs()):
            if not need.rule or self._planned(rule=need.rule):
                with self._noting(need.otherwise):
                    need.check()
        for model, own in self.settings.models.items():
            users = [survey for survey in surveys if model in survey.study.models]
            without = f"Or go on without it: remove `{model}` from the models."
            if users or self.jobs:
                with self._noting(without if len(self.settings.models) > 1 else ""):
                    self._model(model, users)
            traced = self.jobs or any(survey.study.curves for survey in users)
            fetched = traced and own.tuned_lens not in (None, "train")
            if fetched and self._planned(rule="fetch_lens", model=model):
                with self._noting(f"Or set `models.{model}.tuned_lens: train`."):
                    check_lens(str(own.tuned_lens), self.settings.model_cache)
        with self._noting(""):
            self._devices()
        self._space()

    def raise_problems(self) -> None:
        if self.problems:
            listed = "".join(f"\n- {problem}" for problem in dict.fromkeys(self.problems))
            raise InputError(f"Nothing was started, as this is missing:{listed}\n{DEMO}")

    @contextmanager
    def _noting(self, otherwise: str) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self.problems.append(f"{error} {otherwise}".strip())

    def _model(self, model: str, surveys: Sequence[Survey]) -> None:
        from answerlens.engine.kinds import require_causal_model
        from answerlens.engine.quantized import require_library

        loading = self._planned(model=model, loads=True)
        fetching = self._planned(model=model, rule="fetch_model")
        if not (loading or fetching):
            return
        config = self._config(model, fetching)
        if fetching:
            with naming(f"Model {model}"):
                require_causal_model(config)
        size, dtype = Size.of(config), self.settings.models[model].dtype
        self.sizes[model] = size
        for survey in surveys:
            study = survey.study
            shards = sum((job.model, job.states) == (model, study.name) for job in self.jobs or ())
            if passes := survey.passes() if self.jobs is None else shards / study.own.shards:
                with self._noting(""):
                    each = size.state_bytes(2 if dtype == "float16" else 4)
                    self.disk[self.settings.folder] += int(passes * survey.states() * each)
        if loading and not self.conda:
            require_library(config, self.settings.models[model].quantize)

    def _config(self, model: str, fetching: bool) -> Mapping[str, Any]:
        from answerlens.hub import models as hub

        own, cache = self.settings.models[model], self.settings.model_cache
        if fetching:
            self.disk[hub.cache_folder(cache)] += hub.check_access(own.source, own.revision, cache)
            return hub.fetch_config(own.source, own.revision, cache)
        checkpoint = hub.Checkpoint.load(self.settings.folder / f"models/{model}/checkpoint.json")
        return hub.restore(checkpoint).config()

    def _devices(self) -> None:
        devices = {job.model: job.device for job in self.jobs or () if job.device}
        if self.jobs is None:
            devices = dict.fromkeys(self.settings.models, self.settings.device)
        devices = {model: device for model, device in devices.items() if device != "cpu"}
        if not devices or self.conda:
            return
        if self.cluster:
            if version("torch").endswith("+cpu"):
                raise InputError(
                    "Model jobs ask for a GPU, but this torch is a CPU build. Install a CUDA one "
                    "(docs/cluster.md). Or go on without GPUs: set `device: cpu`."
                )
            return
        loaded = {model: size for model, size in self.sizes.items() if model in devices}
        large = any(size.parameters > MOST_PARAMETERS_ON_A_CPU for size in loaded.values())
        wanted, cards = set(devices.values()), visible_cards()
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
