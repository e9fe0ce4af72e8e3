"""HTTP to one node and nowhere else, with our TLS settings and its credentials."""

import base64
import logging
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from typing import Any
from urllib.parse import urljoin, urlsplit

import requests
from requests.adapters import HTTPAdapter

from cxrviewer.errors import UserError
from cxrviewer.exchange.archives.archive import ArchiveUnavailable
from cxrviewer.exchange.archives.settings import Node, Settings
from cxrviewer.exchange.archives.tls import tls_context, tls_failure

# Both log each URL, and a search's URL names the patient.
for _library in ("dicomweb_client", "urllib3"):
    logging.getLogger(_library).setLevel(logging.CRITICAL)

_TRY_LATER = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)
_SAME_METHOD = (HTTPStatus.TEMPORARY_REDIRECT, HTTPStatus.PERMANENT_REDIRECT)


class RequestRefused(UserError):
    """The archive turned down one request, and may still serve others."""

    def __init__(self, message: str, may_pass: bool) -> None:
        super().__init__(message)
        self.may_pass = may_pass


class _TlsAdapter(HTTPAdapter):
    def __init__(self, context: ssl.SSLContext) -> None:
        self._context = context
        super().__init__()

    def init_poolmanager(self, *arguments: Any, **options: Any) -> None:
        super().init_poolmanager(*arguments, ssl_context=self._context, **options)

    def cert_verify(self, *arguments: Any, **options: Any) -> None:
        """The context verifies. requests would add its own bundle of public authorities to the one that was named."""


class NodeSession(requests.Session):
    """For one thread at a time."""

    def __init__(self, settings: Settings, node: Node, secret: str) -> None:
        super().__init__()
        self._node = node
        self.trust_env = False  # no proxy or .netrc that the user did not set up here
        self.headers.update({"Accept": "application/dicom+json", "Accept-Encoding": "identity"})
        if node.auth == "basic":
            self.headers["Authorization"] = f"Basic {base64.b64encode(f'{node.user}:{secret}'.encode()).decode()}"
        elif node.auth == "bearer":
            self.headers["Authorization"] = f"Bearer {secret}"
        if node.url.startswith("https"):
            self.mount("https://", _TlsAdapter(tls_context(settings)))

    def send(self, request: requests.PreparedRequest, **options: Any) -> requests.Response:
        self.close()  # connect afresh: an archive may drop an idle connection just as it is used again, as Orthanc does
        request.headers.pop("Host", None)  # dicomweb-client's leaves out the port
        # Not every archive decodes a query, so only what must be is escaped.
        address, mark, query = str(request.url).partition("?")
        request.url = address + mark + query.replace("%2A", "*").replace("+", "%20")
        response = super().send(request, **options)
        media_type = response.headers.get("Content-Type", "")
        if not media_type.lower().startswith("multipart"):  # dicomweb-client knows no type that has a charset
            response.headers["Content-Type"] = media_type.partition(";")[0].strip().lower()
        return response

    def get_redirect_target(self, response: requests.Response) -> str | None:
        if (target := super().get_redirect_target(response)) is None:
            return None
        if urlsplit(urljoin(response.url, target))[:2] != urlsplit(response.url)[:2]:
            raise UserError(f"{self._node.name} redirects to another address, which is not followed. Check its URL.")
        if response.request.method != "GET" and response.status_code not in _SAME_METHOD:
            raise UserError(f"{self._node.name} redirects what is sent to it. Check its URL.")
        return target


@contextmanager
def http_errors(settings: Settings, node: Node, what: str) -> Iterator[None]:
    """Turns the libraries' errors, whose text holds the URL and so the patient, into ours."""
    try:
        yield
    except requests.HTTPError as error:
        assert error.response is not None
        raise _refusal(node, what, error.response.status_code) from None
    except (requests.ConnectionError, requests.Timeout, requests.exceptions.ChunkedEncodingError) as error:
        raise _connection_failure(settings, node, error) from None
    except requests.RequestException, ValueError, KeyError, TypeError, AttributeError, SyntaxError:
        raise UserError(f"{node.name} did not answer in DICOMweb. Check its URL.") from None


def _refusal(node: Node, what: str, status: int) -> UserError:
    if status in (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN):
        return UserError(f"{node.name} did not let this user in (HTTP {status}). Check the password or token.")
    if status == HTTPStatus.NOT_FOUND:
        return RequestRefused(f"{node.name} has no such study or service (HTTP 404).", may_pass=False)
    may_pass = status >= HTTPStatus.INTERNAL_SERVER_ERROR or status in _TRY_LATER
    return RequestRefused(f"{node.name} refused or failed {what} (HTTP {status}).", may_pass)


def _connection_failure(settings: Settings, node: Node, error: BaseException) -> UserError:
    cause: BaseException | None = error
    while cause:
        if isinstance(cause, ssl.SSLError) and not isinstance(cause, ssl.SSLEOFError):
            return UserError(tls_failure(node.name, cause))
        if isinstance(cause, TimeoutError):
            return ArchiveUnavailable(f"{node.name} did not answer for {settings.timeout} s.")
        if isinstance(cause, ConnectionResetError | requests.exceptions.ChunkedEncodingError):
            return ArchiveUnavailable(f"{node.name} dropped the connection.")
        cause = cause.__cause__ or cause.__context__
    return ArchiveUnavailable(f"{node.name} cannot be reached at {node.url}.")
