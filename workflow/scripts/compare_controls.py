from pathlib import Path

from answerlens.io.tables import read_table, write_results
from answerlens.planning.jobs import job
from answerlens.subspaces.analysis.controls import control_tables, reads_passages, wording_cosines
from answerlens.subspaces.measure.cosines import read_cosines

with job(snakemake.log[0]):
    answers = read_table(snakemake.input.answers)
    questions = read_cosines(answers, snakemake.input.cosines)
    controls = {"wording": wording_cosines(answers)} if snakemake.params.wording else {}
    for path in snakemake.input.controls:
        controls[Path(path).parent.name] = read_cosines(answers, path)
    tables = control_tables(questions, controls, snakemake.params.seed, reads_passages(answers))
    write_results(tables, snakemake.output, snakemake.wildcards.model)
