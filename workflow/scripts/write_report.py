from answerlens.planning.jobs import job
from answerlens.report.page import write_report
from answerlens.studies import read_settings

with job(snakemake.log[0]):
    write_report(read_settings(snakemake.input.settings))
