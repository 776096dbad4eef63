"""Requests to the one address that was given. What comes back is untrusted."""

import json
import re
from collections.abc import Callable
from concurrent.futures import wait
from typing import Any, TypeVar

import httpx2

from tokviz import settings
from tokviz.errors import TokvizError
from tokviz.sources.background import in_background
from tokviz.sources.kinds import hub
from tokviz.wording import quote

T = TypeVar("T")

MOST_REQUESTS = 60

_QUICK_SECONDS = 5
_LONGEST_ANSWER = 64_000_000  # bytes. Ollama sends a vocabulary of 262,000 tokens in about 15 MB.
_URL = re.compile(r"https?://\S+|(localhost|[\d.]{7,15}|\[::1]):\d+(/\S*)?", re.IGNORECASE)
_ROUTE = re.compile(
    r"(?<!/)(/v1|/api)?(/(chat|chat/completions|completions?|responses|messages|generate|embed(dings?)?"
    r"|rerank|models|tags|show|version|(de)?tokenize|apply-template|props|health|docs))?$"
)
"""People copy the address from their code. A proxy's own prefix stays."""


class RefusedError(TokvizError):
    """The server is up, and does not take this request."""


class NoRouteError(RefusedError):
    pass


def is_address(source: object) -> bool:
    if not isinstance(source, str) or not _URL.fullmatch(name := source.strip()):
        return False
    return not hub.is_address(name.partition("://")[2])


class Connection:
    def __init__(self, address: str, on_request: Callable[[int], object]) -> None:
        self.url, self.count, self._on_request = _root(address), 0, on_request
        key = settings.read("TOKVIZ_SERVER_KEY")
        if not (key.isascii() and key.isprintable()):
            raise TokvizError("TOKVIZ_SERVER_KEY has an invalid character. Set it again.")
        headers = {"Accept-Encoding": "identity"} | (
            {"Authorization": f"Bearer {key}"} if key else {}
        )
        # The environment could name a proxy, or a file of passwords.
        self._client = httpx2.Client(headers=headers, trust_env=False, follow_redirects=False)

    def close(self) -> None:
        self._client.close()

    def ask(self, route: str, body: dict[str, Any] | None, read: Callable[[Any], T]) -> T:
        """A GET if there is no `body`. `read` takes what is wanted from the answer's JSON."""
        if self.count == MOST_REQUESTS:
            raise RefusedError(f"A check makes at most {MOST_REQUESTS} requests.")
        self.count += 1
        self._on_request(self.count)
        # Only a POST can make a server load its model.
        seconds = settings.SERVER_SECONDS.value
        seconds = min(seconds, _QUICK_SECONDS) if body is None else seconds
        answer = in_background(lambda: self._send(route, body, seconds))
        if not wait([answer], seconds).done:
            raise self._too_slow(route, seconds)
        status, data = answer.result()
        if status != httpx2.codes.OK:
            raise self._failure(route, status, data)
        try:
            return read(json.loads(data))
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            raise RefusedError(
                f"{self.url}{route} answered {_excerpt(data)}, which is not what a model server "
                "sends. Check the address."
            ) from error

    def _send(self, route: str, body: dict[str, Any] | None, seconds: int) -> tuple[int, bytes]:
        method, data = "GET" if body is None else "POST", bytearray()
        try:
            with self._client.stream(
                method, self.url + route, json=body, timeout=seconds
            ) as answer:
                for chunk in answer.iter_raw():
                    data += chunk
                    if len(data) > _LONGEST_ANSWER or self._client.is_closed:
                        raise TokvizError(
                            f"{self.url}{route} answers without end. Check the address."
                        )
                return answer.status_code, bytes(data)
        except httpx2.TimeoutException as error:
            raise self._too_slow(route, seconds) from error
        except httpx2.HTTPError as error:
            raise TokvizError(
                f"{self.url} gave no answer ({quote(str(error), 120)}). Start the server, or check "
                "its address and port."
            ) from error

    def _too_slow(self, route: str, seconds: int) -> TokvizError:
        return TokvizError(
            f"{self.url}{route} did not finish its answer in {seconds} s. Try again when the "
            "server is idle, or for a model that loads slowly, raise "
            f"{settings.SERVER_SECONDS.variable}."
        )

    def _failure(self, route: str, status: int, data: bytes) -> TokvizError:
        if status in (401, 403):
            return TokvizError(f"{self.url} wants a key, or another one. Set TOKVIZ_SERVER_KEY.")
        if status in (429, 502, 503, 504):
            return TokvizError(
                f"{self.url} is loading or busy: it answered {status}, {_excerpt(data)}. Try again "
                "when it is ready."
            )
        if httpx2.codes.is_redirect(status):
            return TokvizError(
                f"{self.url} redirects, and tokviz calls no other address. Give the server's own."
            )
        kind = NoRouteError if status == httpx2.codes.NOT_FOUND else RefusedError
        return kind(f"{self.url}{route} answered {status}, {_excerpt(data)}.")


def _root(address: str) -> str:
    address = address.strip()
    try:
        url = httpx2.URL(address if "://" in address else f"http://{address}")
    except httpx2.InvalidURL as error:
        raise TokvizError(f"This is no valid address ({error}). Check it.") from error
    if url.userinfo or url.query or url.fragment or not url.host or (url.port or 0) > 65535:
        raise TokvizError(
            "Give the server's address alone, such as http://127.0.0.1:8080. A key goes in "
            "TOKVIZ_SERVER_KEY."
        )
    return _ROUTE.sub("", str(url).rstrip("/"))


def _excerpt(data: bytes) -> str:
    text = data[:2000].decode(errors="replace")
    message = re.search(r'"(?:message|error)": ?"((?:[^"\\]|\\.)+)"', text)
    return quote(message[1] if message else text, 160)


def checked(value: Any, kind: type[T]) -> T:
    """For `read`. A text must be one that can be printed."""
    if type(value) is not kind:
        raise TypeError(value)
    if isinstance(value, str):
        value.encode()
    return value


def checked_ids(values: Any) -> list[int]:
    if not all(0 <= checked(token, int) < 2**31 for token in checked(values, list)):
        raise ValueError(values)
    return list(values)
