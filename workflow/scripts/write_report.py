from answerlens.jobs import job
from answerlens.report.assembly import write_report
from answerlens.settings import read_settings

with job(snakemake.log[0]):
    write_report(read_settings(snakemake.input.settings), snakemake.input.measured)
