from answerlens.planning.jobs import job
from answerlens.planning.origins import files_read
from answerlens.report.page import write_report
from answerlens.studies import read_settings

with job(snakemake.log[0]):
    settings = read_settings(snakemake.input.settings)
    write_report(settings, files_read(settings))
