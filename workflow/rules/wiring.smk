# The names that every rule file may use.

from answerlens.config import inputs
from answerlens.planning.compute import Compute
from answerlens.planning.wiring import Wiring, explained, one_of
from answerlens.studies import STUDIES

RUN = Wiring(workflow, config)
SETTINGS, OUT = RUN.settings, RUN.settings.folder
CHECKPOINT = OUT / "models/{model}/checkpoint.json"
COMPUTE = Compute(workflow, SETTINGS)
MODEL_THREADS, model_job = COMPUTE.model_threads, COMPUTE.model_resources


wildcard_constraints:
    study=one_of(RUN.studies),
    model=one_of(SETTINGS.models),
    shard=r"\d+",
