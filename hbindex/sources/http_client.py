"""An HTTP client with a rate limit, and retries with exponential back-off."""

import os
import threading
import time
from typing import Any

import httpx
import tenacity
from socksio import SOCKSError

from hbindex import __version__
from hbindex.support import limits
from hbindex.support.errors import InputError

_DEFAULT_URLS = {
    "FILES": "https://files.rcsb.org/download",
    "SEARCH": "https://search.rcsb.org/rcsbsearch/v2/query",
    "ALPHAFOLD": "https://alphafold.ebi.ac.uk/api/prediction",
}
_REQUEST_INTERVAL_SECONDS = 0.1
_TIMEOUT_SECONDS = 60
_CONNECT_TIMEOUT_SECONDS = 10
_BACK_OFF = tenacity.wait_exponential(multiplier=0.5)  # 0.5 s before the first retry, then twice as long each time
_MAX_ATTEMPTS = 6
_MAX_CONNECT_ATTEMPTS = 2
_MAX_RETRY_AFTER_SECONDS = 120.0  # caps the server's Retry-After header
_CONNECTION_ERRORS = (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError, httpx.UnsupportedProtocol)
_RETRYABLE_CLIENT_STATUSES = (httpx.codes.REQUEST_TIMEOUT, httpx.codes.TOO_MANY_REQUESTS)


class UnreachableError(InputError):
    """No connection to the server is possible, so further requests to it would fail too."""


def get_base_url(service: str) -> str:
    """Return the URL of ``service`` (FILES, SEARCH or ALPHAFOLD): ``$HBINDEX_{service}_URL``, or the public one."""
    return os.environ.get(f"HBINDEX_{service}_URL", _DEFAULT_URLS[service]).rstrip("/")


class HttpClient:
    """A thread-safe HTTP client. Its rate limit and back-off apply to all threads together."""

    def __init__(self) -> None:
        headers = {"User-Agent": f"hbindex/{__version__}"}
        timeout = httpx.Timeout(_TIMEOUT_SECONDS, connect=_CONNECT_TIMEOUT_SECONDS)
        try:
            self._client = httpx.Client(headers=headers, timeout=timeout, follow_redirects=True)
        except ValueError, OSError, httpx.InvalidURL:  # the original message would show a proxy's password
            raise UnreachableError("cannot use the environment's proxy or SSL_CERT_FILE settings; check them") from None
        self._lock = threading.Lock()
        self._next_request_time = 0.0

    def close(self) -> None:
        self._client.close()

    def fetch_body(self, url: str, json: Any = None) -> bytes | None:
        """GET ``url``, or POST ``json`` to it, and return the response's body: None for 404, and empty for 204.

        Raises ``UnreachableError`` if there is no connection, and ``InputError`` for any other failure.
        """
        retrying = tenacity.Retrying(
            sleep=self._postpone_requests,
            stop=_should_stop_retrying,
            wait=_compute_retry_delay,
            retry=tenacity.retry_if_exception(_is_retryable),
            reraise=True,
        )
        try:
            return retrying(self._send_request, url, json)
        except (*_CONNECTION_ERRORS, httpx.InvalidURL, SOCKSError) as error:
            raise UnreachableError(f"cannot reach {url}: {error}") from None
        except httpx.HTTPStatusError as error:
            raise InputError(f"{url}: HTTP {error.response.status_code}") from None
        except httpx.HTTPError as error:
            raise InputError(f"{url}: {str(error) or type(error).__name__}") from None

    def _send_request(self, url: str, json: Any) -> bytes | None:
        """Make one attempt of ``fetch_body``, after waiting until the rate limit allows it."""
        with self._lock:
            time.sleep(max(0.0, self._next_request_time - time.monotonic()))
            self._next_request_time = time.monotonic() + _REQUEST_INTERVAL_SECONDS
        method = "GET" if json is None else "POST"
        with self._client.stream(method, url, json=json) as response:
            if response.status_code == httpx.codes.NOT_FOUND:
                return None
            response.raise_for_status()
            return _read_body(response)

    def _postpone_requests(self, seconds: float) -> None:
        """Delay the next request of every thread, not only this one, by at least ``seconds``."""
        with self._lock:
            self._next_request_time = max(self._next_request_time, time.monotonic() + seconds)


def _is_retryable(error: BaseException) -> bool:
    """Return whether ``error`` may be transient: a transport error, or the HTTP status 408, 429 or 5xx."""
    if isinstance(error, httpx.HTTPStatusError):
        return error.response.is_server_error or error.response.status_code in _RETRYABLE_CLIENT_STATUSES
    return isinstance(error, httpx.HTTPError)


def _get_last_error(state: tenacity.RetryCallState) -> BaseException | None:
    return state.outcome.exception() if state.outcome else None


def _should_stop_retrying(state: tenacity.RetryCallState) -> bool:
    """Return whether ``state`` has reached the limit on attempts, which is lower after a connection error."""
    is_connection_error = isinstance(_get_last_error(state), _CONNECTION_ERRORS)
    return state.attempt_number >= (_MAX_CONNECT_ATTEMPTS if is_connection_error else _MAX_ATTEMPTS)


def _compute_retry_delay(state: tenacity.RetryCallState) -> float:
    """Return the seconds before the next attempt: the back-off for ``state``, or the server's Retry-After if longer."""
    error = _get_last_error(state)
    retry_after = error.response.headers.get("Retry-After", "") if isinstance(error, httpx.HTTPStatusError) else ""
    requested_seconds = min(float(retry_after), _MAX_RETRY_AFTER_SECONDS) if retry_after.isdecimal() else 0
    return max(_BACK_OFF(state), requested_seconds)


def _read_body(response: httpx.Response) -> bytes:
    """Return the body of the streamed ``response``. Raises ``InputError`` if it exceeds the structure file limit."""
    max_bytes = limits.MAX_STRUCTURE_FILE_BYTES
    body = bytearray()
    for chunk in response.iter_bytes():
        body += chunk
        if len(body) > max_bytes:
            raise InputError(f"{response.url}: larger than the limit of {max_bytes >> 20:,} MiB")
    return bytes(body)
