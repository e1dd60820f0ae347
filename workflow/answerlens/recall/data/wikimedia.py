"""Requests to Wikimedia as it asks for them: signed, one at a time, paced, and patient."""

import re
import time
from collections.abc import Mapping
from dataclasses import dataclass
from email.utils import mktime_tz, parsedate_tz
from time import sleep
from typing import Any, Self

import httpx
import tenacity

from answerlens.errors import InputError
from answerlens.io.progress import log

REQUESTS_PER_MINUTE = 180  # the limit is 200, over all of its sites, for a client with a contact
ATTEMPTS = 6
FIRST_WAIT = 5  # seconds; doubles with each attempt, where the server names no time
LONGEST_WAIT = 3600  # a server that asks for more is better tried in another run
RESUME = "Run again later: what was fetched is kept."


@dataclass(frozen=True)
class Answer:
    url: str
    status: int
    body: dict[str, Any]  # empty if it was no JSON object
    text: str

    def unexpected(self) -> InputError:
        said = " ".join(self.text.split())[:200]
        fix = (
            "Check that the contact is a working e-mail address or web page."
            if self.status == 403
            else "Check the address, and any proxy on the way."
        )
        return InputError(f"Unexpected answer from {self.url} (HTTP {self.status}: {said}). {fix}")


class _Busy(Exception):
    """A request failed in a way that may pass, and is worth another try."""

    def __init__(self, cause: str, retry_after: float | None = None) -> None:
        super().__init__(cause)
        self.retry_after = retry_after


class Wikimedia:
    def __init__(self, contact: str) -> None:
        contact = contact.strip()
        if not (contact.isascii() and contact.isprintable() and re.search(r".@.|://.", contact)):
            raise InputError(
                f"Wikimedia asks who is fetching, and {contact!r} is no contact. "
                "Give your e-mail address or web page, in ASCII."
            )
        agent = f"answerlens ({contact}) python-httpx/{httpx.__version__}"
        self._client = httpx.Client(
            headers={"User-Agent": agent}, timeout=30, follow_redirects=True
        )
        self._next_turn = time.monotonic()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._client.close()

    def get(self, url: str, params: Mapping[str, str] | None = None) -> Answer:
        """The first answer that is not a passing failure. The caller judges its status."""
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(_Busy),
            wait=_wait,
            stop=tenacity.stop_after_attempt(ATTEMPTS) | tenacity.stop_before_delay(LONGEST_WAIT),
            sleep=sleep,
            before_sleep=_announce,
            reraise=True,
        )
        try:
            return retrying(self._get_once, url, params)
        except _Busy as error:
            raise InputError(f"Could not fetch {url} ({error}). {RESUME}") from None

    def _get_once(self, url: str, params: Mapping[str, str] | None) -> Answer:
        if (early := self._next_turn - time.monotonic()) > 0:
            sleep(early)
        self._next_turn = time.monotonic() + 60 / REQUESTS_PER_MINUTE
        try:
            response = self._client.get(url, params=params)
        except httpx.RequestError as error:
            raise _Busy(f"no answer, check the network: {error}") from None
        answer = Answer(url, response.status_code, _json_object(response), response.text)
        # The Action API reports its errors with status 200.
        refusal = answer.body.get("error")
        code = str(refusal.get("code")) if isinstance(refusal, dict) else ""
        if code in ("maxlag", "ratelimited") or code.startswith("internal_api_error"):
            raise _Busy(code, _retry_after(response))
        if answer.status in (408, 429) or answer.status >= 500:
            raise _Busy(f"HTTP {answer.status}", _retry_after(response))
        return answer


def _json_object(response: httpx.Response) -> dict[str, Any]:
    try:
        body = response.json()
    except ValueError:
        return {}
    return body if isinstance(body, dict) else {}


def _retry_after(response: httpx.Response) -> float | None:
    """The seconds to wait by a response's `Retry-After`, which holds seconds or a date."""
    value = response.headers.get("Retry-After", "").strip()
    if value.isdecimal():
        return float(value)
    date = parsedate_tz(value)
    return max(0.0, mktime_tz(date) - time.time()) if date else None


def _failure(state: tenacity.RetryCallState) -> _Busy:
    failure = state.outcome and state.outcome.exception()
    assert isinstance(failure, _Busy)
    return failure


def _wait(state: tenacity.RetryCallState) -> float:
    return _failure(state).retry_after or FIRST_WAIT * 2 ** (state.attempt_number - 1)


def _announce(state: tenacity.RetryCallState) -> None:
    log.warning("Wikimedia: %s. Trying again in %.0f s.", _failure(state), state.upcoming_sleep)
