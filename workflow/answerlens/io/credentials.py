"""Keeping keys, and the passwords and tokens that addresses hold, out of all that is shown or kept.

Snakemake prints a rule's params and resources, and copies its configuration into each job's script.
So addresses reach jobs as keys do: through the environment.
"""

import json
import logging
import os
import re
from collections.abc import Iterable, Mapping, Sequence

ADDRESSES_VARIABLE = "ANSWERLENS_ADDRESSES"
KEY_VARIABLES = ("OPENAI_API_KEY", "HF_TOKEN", ADDRESSES_VARIABLE)


def public_address(address: str) -> str:
    """An address without its user, password and query, however badly it is formed."""
    rest = re.sub(r"^\w+://", "", address)
    scheme = address.removesuffix(rest)
    place, *query = re.split("[?#]", rest, maxsplit=1)
    if "@" in "".join(query):  # the mark may have been part of a password
        return f"{scheme}…"
    # On the hub, an @ after the first slash starts a revision.
    user = r"^[^/]*@" if scheme == "hf://" else r"(?s)^.*@"
    return scheme + re.sub(user, "", place) + "?…" * len(query)


def without_secrets(text: str) -> str:
    """A text with each of its addresses in its public form."""
    return re.sub(r"\b\w{1,16}://\S*[^\s.,:;)'\"`]", lambda found: public_address(found[0]), text)


def mask_logs() -> None:
    """Takes the secrets out of every library's log lines, as they quote addresses whole."""

    class MaskedRecord(logging.LogRecord):
        def getMessage(self) -> str:
            return without_secrets(super().getMessage())

    logging.setLogRecordFactory(MaskedRecord)


def could_name_a_variable(text: str) -> bool:
    """Whether a text could be an environment variable's name, and is no key put in its place."""
    return bool(re.fullmatch(r"[A-Z0-9_]+|\w{1,20}", text)) or text in os.environ


def hand_over_addresses(addresses: Mapping[str, Sequence[str | None]]) -> None:
    """Passes lists of addresses, by their service's name, to the jobs that this process starts."""
    os.environ[ADDRESSES_VARIABLE] = json.dumps(addresses)


def addresses_of(name: str) -> list[str]:
    """A service's addresses in a job, as `hand_over_addresses` passed them on."""
    return list(json.loads(os.environ[ADDRESSES_VARIABLE])[name])


def keep_from_cluster(variables: Iterable[str]) -> None:
    """Hides variables from cluster jobs, whose environment Slurm stores and its plugin logs."""
    # This leaves `os.environ` whole. Snakemake gives that to local jobs, while sbatch inherits.
    for name in variables:
        os.unsetenv(name)
