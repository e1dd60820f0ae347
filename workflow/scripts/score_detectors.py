from pathlib import Path

from answerlens.planning.jobs import job
from answerlens.io.measurements import Measurements
from answerlens.io.tables import read_table, write_results
from answerlens.io.vocabulary import Vocabulary
from answerlens.recall.detection.baselines import Observed
from answerlens.recall.detection.tables import detection_tables

with job(snakemake.log[0]):
    observed = Observed(
        read_table(snakemake.input.answers),
        Measurements.load(snakemake.input.curves),
        Measurements.load(snakemake.input.vectors),
        Vocabulary.load(snakemake.input.vocabulary),
    )
    detector = next((Path(path).parent for path in snakemake.output.detector), None)
    tables = detection_tables(observed, snakemake.params.queries, snakemake.params.seed, detector)
    write_results(tables, snakemake.output.tables, snakemake.wildcards.model)
