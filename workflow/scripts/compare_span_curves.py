from answerlens.planning.jobs import job
from answerlens.io.tables import or_note, read_table, write_results
from answerlens.qa.analysis.curves import contrasts, mean_curves
from answerlens.qa.measure.stored import Observed

with job(snakemake.log[0]):
    observed = Observed.load(snakemake.input.observed, "curves")
    given = (read_table(snakemake.input.graded), observed, snakemake.params.seed)
    tables = {
        "span_curves": or_note(mean_curves, *given),
        "span_contrasts": or_note(contrasts, *given),
    }
    write_results(tables, snakemake.output, snakemake.wildcards.model)
