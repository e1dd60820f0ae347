"""The connection to a rewriter's server: which key it gets, and what its failures mean."""

import base64
import difflib
import os
import re
import threading
from collections.abc import Mapping
from typing import Any, Self
from urllib.parse import parse_qsl, quote, quote_plus, unquote, urlsplit

import openai

from answerlens.errors import InputError
from answerlens.io.credentials import could_name_a_variable
from answerlens.io.progress import log

OPENAI_URL = "https://api.openai.com/v1"
RETRIES = 6  # about 20 s of the client's backoff, or six waits of the length that the server asks
# These refuse one text. Were they fatal, that text would end every run at the same place.
REFUSED_PROMPT = ("content_filter", "content_policy_violation", "invalid_prompt")
# A shorter key is a stand-in such as "anything", which a rewrite may hold as a plain word.
SHORTEST_SECRET = 12


class Stopped(openai.OpenAIError):
    """A request was not sent, as another has failed. The client does not retry its own errors."""


class Chat:
    """A chat model's client, for all threads. Once `stop` is set, it sends not even a retry."""

    def __init__(self, model: str, base_url: str | None, key_variable: str | None) -> None:
        self.model, self.stop = model, threading.Event()
        url = base_url or _default_url()
        self.server = _origin(url)
        self.at_openai = self.server == _origin(OPENAI_URL)
        self.key_variable = key_variable or ("OPENAI_API_KEY" if self.at_openai else None)
        self._key = _read_key(self.key_variable) if self.key_variable else None
        hooks: dict[str, list[Any]] = {
            "request": [self._refuse_once_stopped],
            "response": [_give_up_on_quota],
        }
        # The client would append its paths to a query, and its debug log shows the address.
        parts = urlsplit(url)
        query = dict(parse_qsl(parts.query, keep_blank_values=True))
        login = (unquote(parts.username or ""), unquote(parts.password or ""))
        self._address_secrets = [login[1] or login[0], *query.values()]
        if any(login):
            self._address_secrets.append(base64.b64encode(":".join(login).encode()).decode())
        self._client = openai.OpenAI(
            base_url=self.server + parts.path,
            default_query=query,
            api_key=self._key or "none",  # given no key, the client would take OpenAI's
            max_retries=RETRIES,
            http_client=openai.DefaultHttpxClient(
                event_hooks=hooks, auth=login if any(login) else None
            ),
        )
        if not self.at_openai:
            self._client.organization = self._client.project = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._client.close()

    def ask(self, prompt: str, options: Mapping[str, Any]) -> tuple[str, str | None]:
        """The text of the model's reply to a prompt, and its finish reason."""
        try:
            response = self._client.chat.completions.with_raw_response.create(
                model=self.model,
                messages=[{"role": "user", "content": prompt}],
                extra_body=dict(options),
            ).http_response
        except openai.APIError as error:
            if error.code in REFUSED_PROMPT:
                return "", "content_filter"
            raise self._explain(error) from None
        try:
            choice = response.json()["choices"][0]
            text = choice["message"].get("content") or choice["message"].get("refusal") or ""
            if not isinstance(text, str):
                raise TypeError
        except ValueError, LookupError, TypeError, AttributeError:
            raise InputError(
                f"{self.server} sent no chat completion, but: {self._quote(response.text)} "
                "Check base_url, which usually ends in /v1."
            ) from None
        return self._masked(text, SHORTEST_SECRET), choice.get("finish_reason")

    def check(self) -> None:
        """Raises InputError for a wrong key, server or model, by the free list of models."""
        try:
            client = self._client.with_options(max_retries=1, timeout=30)
            response = client.models.with_raw_response.list().http_response
            served = [str(model["id"]) for model in response.json()["data"]]
        except openai.APIError as error:
            # A server may have no such list, and a restricted key may chat but not read it.
            unlisted = getattr(error, "status_code", None) in (403, 404, 405, 501)
            if not unlisted and "Missing scopes" not in error.message:
                raise self._explain(error) from None
            served = []
        except ValueError, LookupError, TypeError:
            served = []
        model = self.model
        if not served:
            log.warning("%s gives no list of models, so %s is unchecked.", self.server, model)
        elif model not in served:
            nearest = ", ".join(difflib.get_close_matches(model, served, cutoff=0))
            problem = f"{self.server} does not list the model {model}: it is retired or misspelt"
            if self.at_openai:
                raise InputError(f"{problem}. Set the rewriter's model to another: {nearest}.")
            # Other servers answer to aliases that they do not list, or load a model on demand.
            log.warning("%s, unless it is an alias. Nearest: %s.", problem, nearest)

    def _refuse_once_stopped(self, _request: object) -> None:
        if self.stop.is_set():
            raise Stopped

    def _explain(self, error: openai.APIError) -> InputError:
        again = "Run again: no reply that was received is requested twice."
        if not isinstance(error, openai.APIStatusError):
            return InputError(
                f"No answer from {self.server}: {error.message} "
                f"Check base_url, the network, and that the server is running. {again}"
            )
        status, model = error.status_code, self.model
        if status == 401:  # never quoted: servers echo the key here, whole or in part
            if any(self._address_secrets) and not self.key_variable:
                return InputError(f"{self.server} rejected the password or key in base_url.")
            return InputError(
                f"{self.server} rejected the key in {self.key_variable}. Set it to a valid key."
                if self.key_variable
                else f"{self.server} wants a key. Export it, and name the variable in key_variable."
            )
        if _is_out_of_quota(error.response):
            cause, fix = "says that the quota is exhausted", f"Add credit or raise it. {again}"
        elif status in (404, 410) or error.code == "model_not_found":
            cause = f"does not serve the model {model}, which may be retired"
            fix = "Choose another model, or check base_url, which usually ends in /v1."
        elif status == 403:
            cause, fix = "denies access", f"Check that the key may use {model}."
        elif status == 429:
            cause, fix = "keeps limiting the rate", f"Wait, or lower concurrency. {again}"
        elif status >= 500:
            cause, fix = "keeps failing", f"Wait until it is back. {again}"
        else:
            cause, fix = "rejected the request", "Check the rewriter's model and options."
        said = error.body.get("message", error.body) if isinstance(error.body, dict) else error.body
        return InputError(f"{self.server} {cause} (HTTP {status}: {self._quote(str(said))}). {fix}")

    def _quote(self, text: str) -> str:
        """A server's words, shortened, without a secret or a masked form of the key."""
        words = self._masked(text, shortest=1)[:2000].split()
        return " ".join("[key]" if re.search(r"\bsk-|\*{3}", w) else w for w in words)[:300]

    def _masked(self, text: str, shortest: int) -> str:
        for secret in (self._key or "", *self._address_secrets):
            if len(secret) >= shortest:
                for form in (secret, quote(secret, safe=""), quote_plus(secret)):
                    text = text.replace(form, "[key]")
        return text


def _default_url() -> str:
    # To follow the variable would send the data where the configuration does not say. To ignore it
    # would send OpenAI the data and a key that were meant for another server.
    if os.environ.get("OPENAI_BASE_URL", "").rstrip("/") not in ("", OPENAI_URL):
        raise InputError(
            "OPENAI_BASE_URL is set, but only the configuration chooses the rewriter's server. "
            f"Set base_url to the one that you mean ({OPENAI_URL} for OpenAI), or unset it."
        )
    return OPENAI_URL


def _origin(url: str) -> str:
    """Scheme, host and port: what decides who gets a key, and is safe to show."""
    try:
        parts = urlsplit(url)
        # After a password with a bare / ? or #, a part of it would pass for the host and port.
        whole = "@" not in parts.path + parts.fragment and "@" not in parts.query.partition("=")[0]
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and whole:
            return f"{parts.scheme}://{parts.netloc.rpartition('@')[2].lower()}"
    except ValueError:
        pass
    raise InputError(
        "The rewriter's base_url must be an address like http://localhost:8000/v1. In a password, "
        "write / ? # and @ as %2F %3F %23 and %40."
    )


def _read_key(variable: str) -> str:
    if not could_name_a_variable(variable):
        # Not shown, since it is most likely the key itself.
        raise InputError("key_variable must be the name of an environment variable, not a key.")
    key = os.environ.get(variable, "").strip()
    if not key:
        raise InputError(f"The rewriter needs a key, and {variable} is not set. Export it.")
    if not re.fullmatch(r"[!-~]+", key):
        raise InputError(f"{variable} holds a space or a character that no key has. Set it again.")
    return key


def _is_out_of_quota(response: Any) -> bool:
    status = response.status_code
    return status == 402 or (status == 429 and b"insufficient_quota" in response.read())


def _give_up_on_quota(response: Any) -> None:
    # An empty account has the status of a rate limit, which the client would go on retrying.
    if _is_out_of_quota(response):
        response.headers["x-should-retry"] = "false"
