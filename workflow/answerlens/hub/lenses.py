"""A trained lens's two files."""

import re
from collections.abc import Collection
from pathlib import Path

import huggingface_hub as hf

from answerlens.errors import InputError
from answerlens.hub.failures import explained

LENS_FILES = ("config.json", "params.pt")
LENS_ADDRESS = re.compile(
    r"hf://(?P<space>spaces/)?+(?P<repo>[^/@]+/[^/@]+)(@(?P<revision>[^/]+))?(?P<path>/.*)?"
)


def check_lens(address: str, cache: str | None) -> None:
    """Raises what `fetch_lens` would, and fetches only the lens's small file."""
    fetch_lens(address, cache, LENS_FILES[:1] if "://" in address else LENS_FILES)


def fetch_lens(address: str, cache: str | None = None, names: Collection[str] = LENS_FILES) -> Path:
    """The folder of a tuned lens, given as one or as `hf://[spaces/]owner/name[@revision]/path`."""
    if "://" not in address:
        folder = Path(address).expanduser().absolute()
        for name in names:
            if not (folder / name).is_file():
                raise InputError(
                    f"{address}: no {name} there. A tuned lens is a folder or an hf:// address "
                    f"with {' and '.join(LENS_FILES)}."
                )
        return folder
    parts = LENS_ADDRESS.fullmatch(address)
    if parts is None:
        raise InputError(
            f"{address}: not a lens's address. Write hf://[spaces/]owner/name[@revision]/path."
        )
    with explained(address, parts["revision"]):
        for name in names:
            file = hf.hf_hub_download(
                parts["repo"],
                f"{(parts['path'] or '').rstrip('/')}/{name}".lstrip("/"),
                repo_type="space" if parts["space"] else "model",
                revision=parts["revision"],
                cache_dir=cache,
            )
    return Path(file).parent.absolute()
