"""HTTP calls to Prolific, with each failure sorted by whether it may have taken effect."""

import json
import logging
from collections.abc import Iterator, Mapping
from functools import cache
from itertools import count
from typing import TYPE_CHECKING, TypeVar

from pydantic import BaseModel, ValidationError

from surveys.recruiters import calls
from surveys.recruiters.calls import Missing, OutcomeUnknown, Refused, Throttled, Unavailable
from surveys.recruiters.prolific.replies import Page

if TYPE_CHECKING:
    import httpx

Reply = TypeVar("Reply", bound=BaseModel)

PAGE_SIZE = 100
#: A rater is waiting for this answer, and a sync can give it later.
HURRIED_TIMEOUT_SECONDS = 4


class Client:
    def __init__(self, endpoint: str, token: str) -> None:
        self._endpoint, self._token = endpoint, token

    def get(self, path: str, shape: type[Reply], **query: str | int) -> Reply:
        return calls.patiently(
            lambda: read_reply(self._send("GET", path, query=query), shape), reads=True
        )

    def get_once(self, path: str, shape: type[Reply]) -> Reply:
        return read_reply(self._send("GET", path, timeout=HURRIED_TIMEOUT_SECONDS), shape)

    def get_all(self, path: str, shape: type[Reply], **query: str) -> Iterator[Reply]:
        """Stop at the first page with no next link: the page after it is a 404."""
        for number in count(1):
            page = self.get(path, Page, page=number, page_size=PAGE_SIZE, **query)
            yield from (_validated(row, shape) for row in page.results)
            if not page.has_next:
                return

    def write(
        self, method: str, path: str, body: Mapping[str, object], *, harmless: bool = False
    ) -> "httpx.Response":
        """Prolific has no idempotency keys, so only a `harmless` call is repeated when in doubt."""
        return calls.patiently(lambda: self._send(method, path, body=body), reads=harmless)

    def post(
        self, path: str, body: Mapping[str, object], shape: type[Reply], *, harmless: bool = False
    ) -> Reply:
        return read_reply(self.write("POST", path, body, harmless=harmless), shape)

    def _send(
        self,
        method: str,
        path: str,
        *,
        query: Mapping[str, str | int] | None = None,
        body: Mapping[str, object] | None = None,
        timeout: float = calls.TIMEOUT_SECONDS,
    ) -> "httpx.Response":
        import httpx

        try:
            response = _connections(self._endpoint).request(
                method,
                self._endpoint + path,
                params=query or None,
                json=body,
                headers={"Authorization": f"Token {self._token}"},
                timeout=timeout,
            )
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout) as error:
            raise Unavailable(f"Prolific could not be reached ({type(error).__name__}).") from None
        except httpx.HTTPError as error:
            raise OutcomeUnknown(f"Prolific's reply was lost ({type(error).__name__}).") from None
        if response.is_success:
            return response
        raise self._failure(response)

    def _failure(self, response: "httpx.Response") -> calls.PlatformError:
        status = response.status_code
        text = calls.without(f"Prolific answered {status}: {_explanation(response)}", self._token)
        if status == 429:
            wait = response.headers.get("Retry-After", "")
            return Throttled(text, wait_seconds=int(wait) if wait.isdecimal() else 0)
        if status == 401:
            return Unavailable(f"{text} Check PROLIFIC_API_TOKEN.")
        if status == 404:
            return Missing(text)
        return Refused(text) if response.is_client_error and status != 408 else OutcomeUnknown(text)


def _explanation(response: "httpx.Response") -> str:
    """`detail` may be text, or an object that names the fields at fault."""
    try:
        error = response.json()["error"]
        title, detail = error.get("title", ""), error.get("detail", "")
    except (ValueError, KeyError, TypeError, AttributeError):
        return response.reason_phrase
    return f"{title} {detail if isinstance(detail, str) else json.dumps(detail)}".strip()


def read_reply(response: "httpx.Response", shape: type[Reply]) -> Reply:
    try:
        document = response.json()
    except ValueError:
        raise OutcomeUnknown("Prolific's reply was not JSON.") from None
    return _validated(document, shape)


def _validated(document: object, shape: type[Reply]) -> Reply:
    try:
        return shape.model_validate(document)
    except ValidationError as error:
        field = ".".join(map(str, error.errors()[0]["loc"]))
        raise OutcomeUnknown(f"Prolific's reply has an unexpected {field or 'shape'}.") from None


@cache
def _connections(endpoint: str) -> "httpx.Client":
    import httpx

    # Their own logs hold addresses, and so participants' ids.
    for name in ("httpx", "httpcore"):
        logging.getLogger(name).setLevel(logging.WARNING)
    return httpx.Client(trust_env=not calls.is_loopback(endpoint))
