import sys
from pathlib import Path

from snakemake.utils import min_version

min_version("9.27")

# Jobs inherit this path, so no environment needs the package installed.
sys.path.insert(0, str(Path(workflow.basedir, "workflow")))


# A file given with --configfile stands alone, or private data would inherit the papers' calls to
# OpenAI and Wikimedia.
if not workflow.overwrite_configfiles:

    configfile: Path(workflow.basedir, "config/config.yaml")


include: "workflow/rules/wiring.smk"
include: "workflow/rules/fetch.smk"
include: "workflow/rules/results.smk"


rule all:
    default_target: True
    input:
        [study.results() for study in RUN.studies.values()],
        rules.write_report.output,


for study in STUDIES:
    if study in RUN.studies:

        include: f"workflow/rules/{study}.smk"

    rule:
        name:
            study
        input:
            RUN.study_target(study),


RUN.add_method_versions()
RUN.add_logs_benchmarks_and_environments()


onstart:
    COMPUTE.check_before_spending(RUN.key_variables)


onsuccess:
    RUN.point_to_results()


onerror:
    RUN.repeat_errors()
