# Downloads. They run on the submitting host, as compute nodes often have no network.

from answerlens.io import credentials
from answerlens.hub.models import model_files

# An address may hold a password, and Snakemake would copy `config` into every job's script.
config.clear()
if not workflow.remote_exec:
    credentials.hand_over_addresses(
        {
            name: getattr(SETTINGS.sources.get(name), "urls", published["urls"])
            for name, published in inputs.SOURCES.items()
        }
        | {"rewriter": [SUBSPACES and SUBSPACES.augment and SUBSPACES.augment.base_url]}
    )


for source, published in inputs.SOURCES.items():

    rule:
        name:
            f"download_{source}"
        output:
            inputs.downloaded(SETTINGS, source),
        log:
            OUT / f"logs/download_{source}.log",
        benchmark:
            OUT / f"benchmarks/download_{source}.tsv"
        localrule: True
        conda:
            "../../envs/tables.yaml"
        resources:
            source=source,
        params:
            sha256=getattr(SETTINGS.sources.get(source), "sha256", None) or published["sha256"],
            members=published["members"],
        script:
            "../scripts/download_data.py"


rule fetch_model:
    """Records the revision, so that every later job reads the same weights."""
    input:
        lambda wildcards: model_files(Path(SETTINGS.models[wildcards.model].source)),
    output:
        CHECKPOINT,
    log:
        OUT / "logs/fetch_model/{model}.log",
    benchmark:
        OUT / "benchmarks/fetch_model/{model}.tsv"
    localrule: True
    conda:
        "../../envs/tables.yaml"
    resources:
        cache=SETTINGS.model_cache or "",
        source=lambda wildcards: SETTINGS.models[wildcards.model].source,
    params:
        hub=hub_model,
    script:
        "../scripts/fetch_model.py"


rule fetch_lens:
    input:
        # A missing file is left to the check before the run, which says what a lens is.
        lambda wildcards: [
            path
            for name in ("config.json", "params.pt")
            for path in Path(SETTINGS.models[wildcards.model].tuned_lens).glob(name)
        ],
    output:
        OUT / "models/{model}/fetched_lens/config.json",
        OUT / "models/{model}/fetched_lens/params.pt",
    log:
        OUT / "logs/fetch_lens/{model}.log",
    benchmark:
        OUT / "benchmarks/fetch_lens/{model}.tsv"
    localrule: True
    conda:
        "../../envs/tables.yaml"
    resources:
        cache=SETTINGS.model_cache or "",
        address=lambda wildcards: SETTINGS.models[wildcards.model].tuned_lens,
    params:
        hub=hub_lens,
    script:
        "../scripts/fetch_lens.py"
