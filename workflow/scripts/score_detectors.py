from pathlib import Path

from answerlens.planning.jobs import job
from answerlens.io.tables import read_table, write_results
from answerlens.io.vocabulary import Vocabulary
from answerlens.recall.detection.baselines import Observed
from answerlens.recall.detection.scoring import run_trials, trial_tables
from answerlens.recall.detection.shipping import ship
from answerlens.recall.measure.measurements import Measurements

with job(snakemake.log[0]):
    observed = Observed(
        read_table(snakemake.input.answers),
        Measurements.load(snakemake.input.curves),
        Measurements.load(snakemake.input.vectors),
        Vocabulary.load(snakemake.input.vocabulary),
    )
    queries, seed = snakemake.params.queries, snakemake.params.seed
    trials = run_trials(observed, queries, seed)
    tables = trial_tables(trials, queries, seed)
    if queries == "all":
        tables |= ship(
            observed, trials["label_free"], Path(snakemake.output.detector[0]).parent, seed
        )
    write_results(tables, snakemake.output.tables, snakemake.wildcards.model)
