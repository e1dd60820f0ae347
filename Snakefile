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
include: "workflow/rules/resources.smk"
include: "workflow/rules/fetch.smk"
include: "workflow/rules/data.smk"
include: "workflow/rules/results.smk"


if SUBSPACES:

    include: "workflow/rules/subspaces_rewrites.smk"
    include: "workflow/rules/subspaces_states.smk"
    include: "workflow/rules/subspaces_tables.smk"


if RECALL:

    include: "workflow/rules/recall_answers.smk"
    include: "workflow/rules/recall_lenses.smk"
    include: "workflow/rules/recall_popularity.smk"
    include: "workflow/rules/recall_tables.smk"
    include: "workflow/rules/recall_detection.smk"


onstart:
    check_before_spending()


onsuccess:
    point_to_results()


onerror:
    repeat_errors()


rule all:
    default_target: True
    input:
        results("subspaces"),
        results("recall"),
        rules.write_report.output,


rule subspaces:
    input:
        lambda _: results("subspaces", required=True),


rule recall:
    input:
        lambda _: results("recall", required=True),
