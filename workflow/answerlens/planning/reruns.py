"""Snakemake's choice of the jobs to run, made from the run's own records.

Snakemake goes by dates and by `.snakemake`, and has no public way to change that. So this extends
its DAG class. pyproject.toml holds it to the releases that tests/test_reruns.py has passed on.
"""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, KeysView
from contextlib import suppress
from functools import partial
from itertools import filterfalse
from pathlib import Path
from typing import Any

import snakemake.workflow
from snakemake.dag import DAG
from snakemake.exceptions import MissingRuleException, WorkflowError
from snakemake.jobs import Job, Reason
from snakemake.logging import logger

from answerlens.config.settings import Settings
from answerlens.errors import InputError
from answerlens.hub.models import Checkpoint
from answerlens.io.files import read_json
from answerlens.planning.forecast import Forecast
from answerlens.planning.provenance import (
    Provenance,
    Recipe,
    Record,
    columns_read,
    settings_digests,
)


def plan_by_provenance(workflow: Any, settings: Settings) -> None:
    """Has Snakemake choose jobs by the run's records. A cluster job's own Snakemake just runs what
    it is given."""
    if workflow.is_main_process:
        vars(snakemake.workflow)["DAG"] = partial(RecordedDAG, settings)


def device_so_far(settings: Settings, model: str) -> str:
    """The `device` setting. For `auto`, the kind that made a model's results, so that none mix."""
    provenance = Provenance(settings.folder)
    if settings.device != "auto" or not settings.folder.is_dir():
        return settings.device
    if provenance.folder.exists():
        return provenance.device_of(model) or "auto"
    from answerlens.planning.upgrade import old_device

    return old_device(settings.folder, model) or "auto"


class _Reason(Reason):
    def is_provenance_triggered(self) -> bool:
        """Snakemake would advise options for going by dates, which have no effect here."""
        return False

    def __str__(self) -> str:
        return super().__str__().replace("Params have changed since last execution", "Changed")


class RecordedDAG(DAG):
    targetfiles: set[str]

    def __init__(self, settings: Settings, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.settings = settings
        self.provenance = Provenance(settings.folder, quick=self.workflow.dryrun)
        self.forecast = Forecast(settings)
        self.stamps = list(settings_digests(settings.record()).values())
        self.started: dict[Job, tuple[Recipe, list[str]]] = {}  # with its outputs' old digests
        self.executing = False
        self._reason: dict[Job, Reason] = defaultdict(_Reason)

    async def init(self, progress: bool = False) -> None:
        run = self.settings.folder
        if run.is_dir() and not self.provenance.folder.exists():
            await self._adopt()
        if self._recorded_stamps() != self.stamps:  # whatever the targets are, as readers go by it
            self.targetfiles = {*self.targetfiles, str(run / "settings.json")}
        await super().init(progress)
        if assumed := sorted(self.provenance.contents.assumed):
            logger.info(
                f"Moved or touched, and unchanged in a sample: {len(assumed)} of the large files, "
                f"such as {assumed[0]}. A real run reads them whole."
            )
        for job in filterfalse(self.needrun, self.jobs):
            for path in map(Path, job.output):
                if path.suffix == ".tsv" and self.provenance.has_changed(path):
                    logger.warning(
                        f"{path} was edited, and is used as it is. Delete it to undo that."
                    )

    def _recorded_stamps(self) -> list[str]:
        """The digests of the run's `settings.json`, or none if it is missing or broken."""
        try:
            return list(
                settings_digests(read_json(self.settings.folder / "settings.json")).values()
            )
        except InputError, KeyError:
            return []

    async def update_needrun(self, create_inventory: bool = False) -> None:
        """Plans the jobs with a reason of their own, those that make what they lack, and all that
        follow."""
        allowed = self.rules_allowed_for_needrun
        jobs = [job for level in self.toposorted() for job in level if not self.finished(job)]
        open_jobs = {job for job in jobs if not allowed or job.rule.name in allowed}
        planned: set[Job] = set()

        def plan(job: Job) -> None:
            if job in planned or job not in open_jobs:
                return
            planned.add(job)
            for earlier, files in self._dependencies[job].items():
                if missing := _missing(files):
                    self.reason(earlier).missing_output.update(missing)
                    plan(earlier)
            for later, files in self.depending[job].items():
                if changing := [f for f in files if not self._will_stay(Path(f), later)]:
                    self.reason(later).updated_input_run.update(changing)
                    plan(later)

        for job in jobs:
            self.reason(job).clear()
        for job in jobs:
            if job not in planned and (job in self._running or self._find_reason(job)):
                plan(job)
        self._needrun.clear()
        self._needrun.update(planned)
        self._ready_jobs &= self._running  # those failed, and wait for another attempt
        self._n_until_ready.clear()
        for job in planned:
            self._n_until_ready[job] = len(planned.intersection(self._dependencies[job]))
        self._len = len(self._finished | planned)

    def _find_reason(self, job: Job) -> bool:
        """Whether a job must run even if none before it does. Notes why, for Snakemake to show."""
        reason = self.reason(job)
        reason.derived = False
        forced = job.rule in self.forcerules and job not in self.omitforce
        reason.forced = forced or not self.forcefiles.isdisjoint(job.output)
        if not job.output:  # a named target
            reason.updated_input_run.update(_missing(job.input))
            return bool(reason)
        records = {Path(f): self.provenance.record(Path(f)) for f in job.output}
        wanted = job.output if job.rule in self.targetrules else self.targetfiles
        reason.missing_output.update(_missing(f for f in job.products() if f in wanted))
        if not all(records.values()):
            reason.missing_output.update(_missing(job.output))
        if not reason:
            reason.params_changed = ", ".join(dict.fromkeys(self._changes(job, records)))
        return bool(reason)

    def _changes(self, job: Job, records: dict[Path, Record | None]) -> Iterator[str]:
        recipe = self.recipe(job)
        for path, record in records.items():
            if record:
                yield from recipe.changes_since(record.recipe)
                if self.provenance.is_damaged(path):
                    yield f"{path.name} is damaged or was replaced"
            elif path.is_relative_to(self.settings.folder):
                yield "nothing records what made it"
            elif any(n == path.parent.name and s.sha256 for n, s in self.settings.sources.items()):
                yield "sha256"  # any other download without a record was put there by hand

    def _will_stay(self, path: Path, reader: Job) -> bool:
        """Whether what a job reads of a result is known to come out the same when it is made."""
        coming = self.forecast.file(path) if path.exists() else None
        columns, digest = columns_read(dict(reader.params.items()), path), self.provenance.digest
        return coming is not None and digest(coming, columns) == digest(path, columns)

    def recipe(self, job: Job) -> Recipe:
        params = json.loads(json.dumps(dict(job.params.items()), default=str))
        inputs, sources = {}, []
        for path in map(Path, job.input):
            digest = self.provenance.digest(path, columns_read(params, path))
            if path.is_relative_to(self.settings.folder):
                inputs[path.relative_to(self.settings.folder).as_posix()] = digest
            else:
                sources.append((path.name, digest))
        device = job.resources.get("device") if "model" in params else None
        return Recipe(
            rule=job.rule.name,
            params=params,
            device=device,
            inputs=inputs,
            sources=sources,
            replies=self._replies(job),
        )

    def _replies(self, job: Job) -> str:
        rewriter = job.params.get("rewriter")
        return self.provenance.digest(Path(rewriter["replies"])) if rewriter else ""

    async def check_output_mtime(self, *_: Any) -> None:
        """Dates decide nothing, so an input from the future is no fault."""

    async def postprocess(self, *arguments: Any, **options: Any) -> None:
        await super().postprocess(*arguments, **options)
        # Snakemake checks its first jobs only when it holds its lock and is about to run them.
        if options.get("check_initial") and not self.workflow.dryrun:
            self.executing = True
            self._follow_moved_weights()
            if self._recorded_stamps() != self.stamps:
                await self._confirm_other_targets()
            self._confirm_current()

    def register_running(self, jobs: Any) -> None:
        """Removes the records of what these jobs will make, so that a killed job leaves none."""
        super().register_running(jobs)
        if not self.executing:
            return
        for job in _members(jobs):
            outputs = list(map(Path, job.output))
            self.started[job] = self.recipe(job), list(map(self.provenance.digest_made, outputs))
            for path in outputs:
                self.provenance.put(path, None)
        self.provenance.save()

    async def finish(self, job: Any, update_checkpoint_dependencies: bool = True) -> bool:
        surprises = [self._record(each) for each in _members([job])] if self.executing else []
        ready = await super().finish(job, update_checkpoint_dependencies)
        if not any(surprises) or self._group:  # a group's jobs are submitted as one
            return ready
        await self.update_needrun()
        self.update_ready()
        self._confirm_current()
        return True

    def _record(self, job: Job) -> bool:
        """Records a finished job. Returns whether the plan may have to change: one of its results
        came out as before, or the plan counted on a forecast of it."""
        recipe, old = self.started.pop(job)
        recipe.replies = self._replies(job)
        if recipe.device == "auto":
            recipe.device = "cuda" if self.workflow.non_local_exec else _local_device()
        outputs = list(map(Path, job.output))
        for path in outputs:
            self.provenance.note(path, recipe, self.stamps)
        self.provenance.save()
        foreseen = self.forecast.tables.keys() & outputs
        return bool(foreseen or set(old).intersection(map(self.provenance.digest_made, outputs)))

    def _confirm_current(self) -> None:
        """Notes that the results which need no job hold under the present settings too, and that
        those whose data or weights have changed no longer do."""
        for job in filterfalse(self.finished, self.jobs):
            holds = not (self.needrun(job) or self.rules_allowed_for_needrun)
            if holds or self.reason(job).params_changed:
                for path in map(Path, job.output):
                    self.provenance.stamp(path, self.stamps, holds)
        self.provenance.save()

    async def _confirm_other_targets(self) -> None:
        """Notes which results outside the targets hold under the present settings, as all would
        otherwise look out of date."""
        for job in await self._makers(self.provenance.results()) - set(self.jobs):
            records = {Path(f): self.provenance.record(Path(f)) for f in job.output}
            holds = not any(self._changes(job, records))
            for path in records:
                self.provenance.stamp(path, self.stamps, holds)

    async def _makers(self, paths: Iterable[Path]) -> KeysView[Job]:
        """The jobs that make these results, or the states that they were made from, in order."""
        jobs: dict[Job, None] = {}
        for path in paths:
            with suppress(MissingRuleException, WorkflowError, KeyError):  # not asked for now
                jobs[job := (await self.file2jobs(str(path)))[0]] = None
                for shard in job.input.get("states") or []:  # which may have been deleted
                    jobs[(await self.file2jobs(shard))[0]] = None
        return jobs.keys()

    def _follow_moved_weights(self) -> None:
        for name, model in self.settings.models.items():
            path = self.settings.folder / f"models/{name}/checkpoint.json"
            with suppress(InputError):  # its job will make it
                made, folder = Checkpoint.load(path), Path(model.source).absolute()
                here = made.moved_to(model.source)
                if made.revision == "local" and folder.is_dir() and made != here:
                    here.save(path)

    async def _adopt(self) -> None:
        """Gives records to the results of 0.1.0. Those that are not shown to be current get one
        that matches no job, so that they still open until they are made again."""
        from answerlens.planning.upgrade import OldRun

        run, old = self.settings.folder, OldRun(self.settings)
        stamps = self._recorded_stamps()
        files = [path for path in sorted(run.rglob("*")) if path.is_file()]
        own = [
            path for path in files if path.relative_to(run).parts[0] not in ("logs", "benchmarks")
        ]
        for job in await self._makers(own):
            outputs, recipe = list(map(Path, job.output)), self.recipe(job)
            if not old.keeps(job.rule.name, dict(job.wildcards.items()), outputs):
                outputs = [path for path in outputs if path.exists()]
                inputs = {name: digest for name, digest in recipe.inputs.items() if digest}
                recipe = Recipe(
                    rule="0.1.0", params=recipe.params, device=None, inputs=inputs, sources=[]
                )
            for path in outputs:
                self.provenance.note(path, recipe, stamps)


def _missing(files: Iterable[Any]) -> list[Any]:
    return [file for file in files if not Path(file).exists()]


def _members(jobs: Iterable[Any]) -> list[Job]:
    """The single jobs among `jobs`, and in the groups that `--groups` makes of them."""
    return [each for job in jobs for each in (job if job.is_group() else [job])]


def _local_device() -> str:
    from answerlens.engine.devices import choose_device

    return choose_device("auto")
