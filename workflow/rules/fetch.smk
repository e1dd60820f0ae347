# Downloads. They run on the submitting host, as compute nodes often have no network.

from answerlens.config.settings import SOURCES
from answerlens.hub.models import model_files

for source, published in SOURCES.items():
    mirror = SETTINGS.sources.get(source)
    RUN.add_service(source, mirror.urls if mirror else published["urls"])

    rule:
        name:
            f"download_{source}"
        output:
            inputs.downloaded(SETTINGS, source),
        localrule: True
        resources:
            source=source,
        params:
            sha256=(mirror and mirror.sha256) or published["sha256"],
            members=published["members"],
        script:
            "../scripts/download_data.py"


rule fetch_model:
    """Records the revision, so that every later job reads the same weights."""
    input:
        lambda wildcards: model_files(Path(SETTINGS.models[wildcards.model].source)),
    output:
        CHECKPOINT,
    localrule: True
    resources:
        cache=SETTINGS.model_cache or "",
        source=lambda wildcards: SETTINGS.models[wildcards.model].source,
    params:
        hub=RUN.hub_model,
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
    localrule: True
    resources:
        cache=SETTINGS.model_cache or "",
        address=lambda wildcards: SETTINGS.models[wildcards.model].tuned_lens,
    params:
        hub=RUN.hub_lens,
    script:
        "../scripts/fetch_lens.py"
