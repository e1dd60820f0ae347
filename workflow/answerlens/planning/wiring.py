"""The run as the rule files see it: its settings, and the paths and params that rules share."""

import gc
import re
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar

from snakemake.exceptions import WorkflowError
from snakemake.io import temp
from snakemake.logging import logger

from answerlens.errors import InputError
from answerlens.io import credentials
from answerlens.io.files import read_text
from answerlens.io.shipped import ROOT
from answerlens.planning.reruns import plan_by_provenance
from answerlens.studies import load_settings, require_own_files, studies_in

RECAP = {"recap": True}  # marks the last messages, for which the command has its own


@contextmanager
def explained() -> Iterator[None]:
    """Makes an InputError one of Snakemake's own, which it shows with no traceback."""
    try:
        yield
    except InputError as error:
        raise WorkflowError(str(error)) from None


def one_of(names: Iterable[str]) -> str:
    """A wildcard's constraint that matches just these names."""
    return "|".join(map(re.escape, names)) or "(?!)"


class Wiring:
    """Made once, before the rules, from the Snakefile's `workflow` and `config`."""

    latest: ClassVar[Wiring]  # for the command, in whose process Snakemake runs

    def __init__(self, workflow: Any, config: dict[str, Any]) -> None:
        Wiring.latest = self
        gc.freeze()  # searching all that Snakemake has imported would take a quarter of a dry run
        files = ", ".join(map(str, workflow.overwrite_configfiles or ["config/config.yaml"]))
        with explained():
            self.settings = load_settings(config, files)
            require_own_files(self.settings)
        config.clear()  # an address may hold a password, and Snakemake copies this into every job
        self.workflow, self.folder, self.started = workflow, self.settings.folder, time.time()
        self.studies = studies_in(self.settings)
        self.key_variables = list(credentials.KEY_VARIABLES)
        self._addresses: dict[str, Sequence[str | None]] = {}
        plan_by_provenance(workflow, self.settings)

    def add_service(
        self, name: str, addresses: Sequence[str | None], key_variable: str | None = None
    ) -> None:
        """Lets local jobs get a server's addresses from `addresses_of(name)`, and keeps these and
        its key from a cluster."""
        self._addresses[name] = addresses
        self.key_variables += filter(None, [key_variable])
        if not self.workflow.remote_exec:
            credentials.hand_over_addresses(self._addresses)

    def add_logs_benchmarks_and_environments(self) -> None:
        """Completes every rule that has an output. Unless it names its own, its log is
        `logs/RULE/WILDCARD/….log`, and its benchmark has the same path under `benchmarks/`. Its
        script runs in `envs/models.yaml` if it asks for a device, or else in `envs/tables.yaml`."""
        logs = self.folder / "logs"
        for rule in filter(lambda rule: rule.output, self.workflow.rules):
            rule.log_modifier = rule.benchmark_modifier = rule.output_modifier
            if not rule.log:
                wildcards = [f"{{{name}" for name in rule.wildcard_names]
                parts = [f"{each}}}" for each in sorted(wildcards, key=rule.output[0].index)]
                path = f"{logs.joinpath(rule.name, *parts)}.log"
                for name, pattern in self.workflow.wildcard_constraints.items():
                    if pattern.endswith("/"):  # an optional folder, which brings its own slash
                        path = path.replace(f"{{{name}}}/", f"{{{name}}}")
                rule.set_log(path)
            name = rule.log[0].removeprefix(str(logs)).removesuffix(".log")
            rule.benchmark = f"{self.folder}/benchmarks{name}.tsv"
            if rule.is_script and not rule.conda_env:
                environment = "models" if "device" in rule.resources else "tables"
                rule.conda_env = str(ROOT / f"envs/{environment}.yaml")

    def add_method_versions(self) -> None:
        """Gives each script's rule in a study's rule files the param `method`, if it has none."""
        for name, study in self.studies.items():
            for rule in self.workflow.rules:
                own = rule.is_script and Path(rule.snakefile).name.startswith(name)
                if own and not hasattr(rule.params, "method"):
                    rule.set_params(method=study.methods.get(rule.name, 1))

    def study_target(self, study: str) -> Callable[[Any], list[Path]]:
        """The input of the rule that bears a study's name."""

        def results(_wildcards: Any) -> list[Path]:
            if study not in self.studies:
                raise WorkflowError(f"The configuration has no `{study}` section.")
            return self.studies[study].results()

        return results

    def states(self, path: Path) -> str:
        """An output of hidden states, which is temporary unless the run keeps them."""
        return str(path) if self.settings.keep_states else temp(str(path))

    def shards(self, study: str, pattern: str) -> list[Path]:
        """A path inside a study's folder, once for each value of its `{shard}`."""
        numbers = map(str, range(self.studies[study].own.shards))
        return [self.folder / study / pattern.replace("{shard}", number) for number in numbers]

    def lens_files(self, wildcards: Any) -> list[Path]:
        """The files of a model's tuned lens inside the run, if it has one."""
        folder = self.settings.models[wildcards.model].lens_folder
        names = ("config.json", "params.pt") if folder else ()
        return [self.folder / f"models/{wildcards.model}/{folder}/{name}" for name in names]

    def hub_model(self, wildcards: Any) -> dict[str, Any] | None:
        """A model's place on the hub. A folder has none, as only its content decides a result."""
        own = self.settings.models[wildcards.model]
        return None if Path(own.source).is_dir() else own.model_dump(include={"source", "revision"})

    def hub_lens(self, wildcards: Any) -> str | None:
        """A lens's place on the hub. A folder has none, as only its content decides a result."""
        address = str(self.settings.models[wildcards.model].tuned_lens)
        return address if "://" in address else None

    def model_options(self, study: str | None = None) -> Callable[[Any], dict[str, Any]]:
        """The param `model` of a rule that loads one."""
        return lambda wildcards: self.settings.loading(wildcards.model, study)

    def point_to_results(self) -> None:
        page = self.folder / "report.html"
        fresh = page.exists() and page.stat().st_mtime >= self.started
        logger.info(f"Open {page}" if fresh else f"The results are in {self.folder}", extra=RECAP)

    def repeat_errors(self) -> None:
        """Shows what failed jobs said once more, after Snakemake's own account of them."""
        for path in sorted(self.folder.glob("logs/**/*.log")):
            text = read_text(path) if path.stat().st_mtime >= self.started else ""
            if error := re.search(r" (Error: .*?)(\nTraceback|$)", text, re.S):
                logger.error(f"{error[1]}\n(from {path})", extra=RECAP)
