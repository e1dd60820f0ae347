# The settings, and the paths and resources that several rules share.

import re
import time
from contextlib import contextmanager
from functools import cache

from snakemake.exceptions import WorkflowError

from answerlens.report import catalogue
from answerlens.config import inputs
from answerlens.errors import InputError
from answerlens.planning import reruns
from answerlens.recall.data.relations import read_aliases
from answerlens.config.settings import NAME, load_settings
from answerlens.io.shipped import SAMPLE_REPLIES


@contextmanager
def explained():
    try:
        yield
    except InputError as error:
        raise WorkflowError(str(error)) from None


with explained():
    CONFIG_FILES = [str(path) for path in workflow.overwrite_configfiles or []]
    SETTINGS = load_settings(config, ", ".join(CONFIG_FILES) or "config/config.yaml")
    SUBSPACES, RECALL = SETTINGS.subspaces, SETTINGS.recall
    inputs.require_own_files(SETTINGS)
    ALIASES = RECALL and read_aliases(RECALL.aliases)

OUT = SETTINGS.folder
CHECKPOINT = OUT / "models/{model}/checkpoint.json"
STARTED = time.time()
reruns.plan_by_provenance(workflow, SETTINGS)


def one_of(names):
    return "|".join(map(re.escape, names)) or "(?!)"


wildcard_constraints:
    study=one_of(catalogue.FIGURES),
    model=one_of(SETTINGS.models),
    shard=r"\d+",
    # Empty for the model itself. A control's files have the same names, in a folder of its own.
    control="|controls/random_weights/|controls/no_passage/",


def results(study, required=False):
    if required and not SETTINGS.models_of(study):
        raise WorkflowError(f"The configuration has no `{study}` section.")
    return [OUT / path for path in catalogue.results_of(SETTINGS, study)]


def data_files(names):
    return inputs.data_files(SETTINGS, names)


def states(path):
    return str(path) if SETTINGS.keep_states else temp(str(path))


def shards(study, folder, suffix):
    numbers = range(getattr(SETTINGS, study).shards)
    return [OUT / study / folder / f"{number}.{suffix}" for number in numbers]


def hub_model(wildcards):
    """None for a folder: its content makes a result, and its place does not."""
    own = SETTINGS.models[wildcards.model]
    return None if Path(own.source).is_dir() else own.model_dump(include={"source", "revision"})


def hub_lens(wildcards):
    address = SETTINGS.models[wildcards.model].tuned_lens
    return address if "://" in address else None


def model_options(study=None):
    return lambda wildcards: SETTINGS.loading(wildcards.model, study)


@cache
def device_of(model):
    return reruns.device_so_far(SETTINGS, model)


def lens_files(wildcards):
    folder = SETTINGS.models[wildcards.model].lens_folder
    names = ("config.json", "params.pt") if folder else ()
    return [OUT / "models" / wildcards.model / folder / name for name in names]


def point_to_results():
    page = OUT / "report.html"
    fresh = page.exists() and page.stat().st_mtime >= STARTED
    logger.info(f"Open {page}" if fresh else f"The results are in {OUT}")


def repeat_errors():
    from answerlens.planning.jobs import errors_since

    for error in errors_since(OUT / "logs", STARTED):
        logger.error(error)
