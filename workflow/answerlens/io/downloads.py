"""Data sets fetched from the first mirror that serves the right bytes."""

import shutil
import tempfile
import zipfile
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

import pooch
import requests

from answerlens.errors import InputError
from answerlens.io.credentials import public_address
from answerlens.io.files import writing
from answerlens.io.progress import log

RETRIES = 2  # for each address

pooch.get_logger().disabled = True  # it would print each address whole


def download(
    urls: Sequence[str], sha256: str, members: Sequence[str], outputs: Sequence[str | Path]
) -> None:
    """Writes the file to `outputs[0]`, or each of the zip's `members` to its output; or nothing."""
    if len(outputs) != max(len(members), 1):
        raise ValueError(f"{len(outputs)} outputs for {len(members)} members")
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        file = _fetch(urls, sha256, folder, Path(outputs[0]))
        partials = [stack.enter_context(writing(output)) for output in outputs]
        if not members:
            shutil.copyfile(file, partials[0])
            return
        try:
            with zipfile.ZipFile(file) as archive:
                for member, partial in zip(members, partials, strict=True):
                    partial.write_bytes(archive.read(member))
        except zipfile.BadZipFile, KeyError:
            raise InputError(
                f"{' or '.join(map(public_address, urls))}: not a zip that holds "
                f"{', '.join(members)}. Under `sources`, name a copy that is laid out like the "
                "published file."
            ) from None


def _fetch(urls: Sequence[str], sha256: str, folder: str, output: Path) -> str:
    failures = []
    for url in urls:
        shown = public_address(url)
        log.info("Downloading %s", shown)
        source = pooch.Pooch(
            Path(folder),
            base_url="",
            registry={output.name: f"sha256:{sha256}"},
            urls={output.name: url},
            retry_if_failed=RETRIES,
        )
        try:
            return source.fetch(output.name)
        except (ValueError, requests.RequestException) as error:
            failures.append(f"  {shown}: {_cause(error)}")
    advice = "Run again later, name a mirror under `sources`, or put your own copy at that path."
    raise InputError("\n".join([f"{output} could not be downloaded.", *failures, advice]))


def _cause(error: Exception) -> str:
    if isinstance(error, requests.HTTPError) and error.response is not None:
        return f"HTTP {error.response.status_code} {error.response.reason}"
    if isinstance(error, requests.exceptions.ChunkedEncodingError):
        return "the download was cut short"
    if isinstance(error, requests.ConnectionError | requests.Timeout):
        return f"no connection ({type(error).__name__})"
    if "SHA256" in str(error):
        return str(error).partition(". ")[0]  # pooch's first sentence holds both hashes
    return "not a usable address: check its URL protocol and host"  # the error would quote it
