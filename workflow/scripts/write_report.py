from answerlens.planning.jobs import job
from answerlens.config.settings import read_settings
from answerlens.report.assembly import write_report

with job(snakemake.log[0]):
    write_report(read_settings(snakemake.input.settings), snakemake.input.measured)
