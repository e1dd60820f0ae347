"""What the hub client's failures mean, and what to do about each."""

from collections.abc import Iterator
from contextlib import contextmanager

from huggingface_hub import constants as hf_constants
from huggingface_hub import errors as hf_errors

from answerlens.errors import InputError


@contextmanager
def explained(name: str, revision: str | None) -> Iterator[None]:
    """Turns the hub client's failures into one line each."""
    try:
        yield
    except Exception as error:
        if (reason := _reason(error, name, revision)) is None:
            raise
        raise InputError(f"{name}: {reason}") from None


def _reason(error: BaseException, name: str, revision: str | None) -> str | None:
    if isinstance(error, hf_errors.LocalEntryNotFoundError) and error.__cause__:
        error = error.__cause__  # "not in the cache" hides why the hub did not serve it
    status = getattr(getattr(error, "response", None), "status_code", None)
    if isinstance(error, hf_errors.GatedRepoError):
        page = "its page" if "://" in name else f"https://huggingface.co/{name}"
        return (
            f"the repository is gated. Accept its licence at {page}, then set HF_TOKEN to a "
            "token of that account, or run `hf auth login`."
        )
    if isinstance(error, hf_errors.HFValidationError):
        return "not a valid name on the hub. Check its spelling."
    if isinstance(error, hf_errors.EntryNotFoundError) and status == 404:
        return "the repository has no such files. Check the path."
    # Mirrors answer a plain 404 where the hub itself says what it did not find.
    unknown = isinstance(error, hf_errors.RepositoryNotFoundError)
    if revision and status == 404 and not unknown:
        return f"the hub has no revision {revision!r} of it. Name a branch, a tag or a commit."
    if unknown or status in (401, 403, 404):
        return (
            f"no such folder, and the hub does not know it or withholds it (HTTP {status}). "
            "Check the spelling. For a private repository, set HF_TOKEN."
        )
    if hf_constants.HF_HUB_OFFLINE:
        return "not in the cache, and HF_HUB_OFFLINE is set. Unset it, or name a local folder."
    # The HTTP library under the client, and so its exceptions, differs between releases.
    if isinstance(error, OSError) or type(error).__module__.startswith("httpx"):
        if isinstance(error, OSError) and error.strerror and not isinstance(error, ConnectionError):
            return f"cannot be stored: {error.strerror}. Check the cache's folder and its disk."
        return (
            f"cannot reach {hf_constants.ENDPOINT} ({status or type(error).__name__}). "
            "Check the network and run again, or name a local folder."
        )
    return None
