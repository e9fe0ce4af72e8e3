"""An archive behind QIDO-RS, WADO-RS and STOW-RS."""

import re
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, wait
from contextlib import contextmanager
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import partial
from http import HTTPStatus
from urllib.parse import quote

import requests
from dicomweb_client import DICOMwebClient
from pydicom import Dataset
from pydicom.datadict import tag_for_keyword

from cxrviewer.errors import UserError
from cxrviewer.exchange.archives.archive import CANCELLED, ArchiveUnavailable, Search, SearchReply
from cxrviewer.exchange.archives.credentials import secret_of
from cxrviewer.exchange.archives.inbox import ReceivedObject
from cxrviewer.exchange.archives.retrieval import Request, Retrieval, request_each
from cxrviewer.exchange.archives.settings import Node, Settings
from cxrviewer.exchange.archives.web.http_session import NodeSession, RequestRefused, http_errors
from cxrviewer.imaging import UnreadableImage
from cxrviewer.imaging.dicom.attributes import items, text

PAGE_SIZE = 200
AS_STORED = 'multipart/related; type="application/dicom"; transfer-syntax=*'
_WATCH_SECONDS = 0.05
_ESCAPED = re.compile(r"[^\w.*~-]+", re.ASCII)


class _FileClient(DICOMwebClient):
    def study_files(self, study: str, check_cancelled: Callable[[], object]) -> Iterator[bytes]:
        """Each object's bytes as they came. `iter_study` would parse them, and take a cut-off one for whole."""
        url = f"{self.base_url}/studies/{quote(study)}"
        with self._http_get(url, headers={"Accept": AS_STORED}, stream=True) as response:
            if response.status_code == HTTPStatus.NO_CONTENT:
                return
            chunks = response.iter_content(self._chunk_size)

            def checked_chunks(chunk_size: int) -> Iterator[bytes]:
                end = b""
                for chunk in chunks:
                    check_cancelled()
                    end = (end + chunk[-256:])[-256:]
                    yield chunk
                if not (end.rstrip().endswith(b"--") and end.rstrip().rpartition(b"\r\n")[2].startswith(b"--")):
                    raise requests.exceptions.ChunkedEncodingError

            response.iter_content = checked_chunks  # type: ignore[method-assign, assignment]
            yield from map(bytes, self._decode_multipart_message(response, stream=True))
            if response.status_code == HTTPStatus.PARTIAL_CONTENT:
                raise requests.HTTPError(response=response)


@dataclass
class WebArchive:
    """The `Archive` of a node that has a URL."""

    settings: Settings
    node: Node
    cancelled: threading.Event
    secret: str | None

    def echo(self) -> None:
        """DICOMweb has no echo, so this searches for a study that cannot exist."""
        with self.searching() as search:
            search({"StudyInstanceUID": "2.25.0"}, 1)

    @contextmanager
    def searching(self) -> Iterator[Search]:
        def search(keys: Mapping[str, str], most: int) -> SearchReply:
            try:
                return self._call("the query", partial(self._search_despite_escapes, client, keys, most))
            except RequestRefused:
                if "SeriesInstanceUID" in keys:
                    return SearchReply([], complete=False)
                raise

        with self._client() as client:
            yield search

    def fetch(self, retrieval: Retrieval) -> None:
        def download(client: _FileClient, study: str) -> None:
            for content in client.study_files(study, self._check_cancelled):
                retrieval.keep(ReceivedObject.parse(content))

        def request(client: _FileClient, study: str) -> None:
            try:
                self._call("the retrieval", partial(download, client, study))
            except (RequestRefused, UnreadableImage) as error:
                retrieval.finish(study, str(error))
            else:
                retrieval.finish(study, None if retrieval.arrived[study] else f"{self.node.name} has no such study.")

        @contextmanager
        def connect() -> Iterator[Request]:
            with self._client() as client:
                yield partial(request, client)

        request_each(retrieval.studies, connect, self.node.connections)

    def store(self, objects: Sequence[Dataset]) -> Iterator[UserError | None]:
        with self._client() as client:
            for dataset in objects:
                try:
                    receipt = self._call("to store it", partial(client.store_instances, [dataset]))
                except RequestRefused as error:
                    yield ArchiveUnavailable(str(error)) if error.may_pass else error
                    continue
                # A proxy's login page comes with status 200 too.
                stored = [text(each, "ReferencedSOPInstanceUID") for each in items(receipt, "ReferencedSOPSequence")]
                yield None if dataset.SOPInstanceUID in stored else UserError(f"{self.node.name} did not confirm it.")

    @contextmanager
    def _client(self) -> Iterator[_FileClient]:
        if self.secret is None:
            self.secret = self._call("", partial(secret_of, self.node))
        with NodeSession(self.settings, self.node, self.secret) as session:
            client = _FileClient(self.node.url.rstrip("/"), session, permissive_uid=True, timeout=self.settings.timeout)
            client.set_http_retry_params(retry=False)
            yield client

    def _search_despite_escapes(self, client: _FileClient, keys: Mapping[str, str], most: int) -> SearchReply:
        """Debian's Orthanc 1.10 matches no value that a URL must escape. Wildcards then stand in for those letters."""
        answers = self._search(client, keys, most)
        wider = {keyword: _ESCAPED.sub("*", value) for keyword, value in keys.items() if _ESCAPED.search(value)}
        if answers.matches or not any(value.strip("*") for value in wider.values()):
            return answers
        matches, complete = self._search(client, {**keys, **wider}, most)
        patterns = {keyword: keys[keyword].casefold().replace("[", "[[]") for keyword in wider}

        def fits(match: Dataset) -> bool:
            return all(fnmatchcase(str(match.get(key, "")).casefold(), pattern) for key, pattern in patterns.items())

        return SearchReply(list(filter(fits, matches)), complete)

    def _search(self, client: _FileClient, keys: Mapping[str, str], most: int) -> SearchReply:
        """Archives cap a page at sizes of their own, and not all say so: only an empty page is surely the last."""
        filters = {keyword: value for keyword, value in keys.items() if value}
        tags = [f"{tag_for_keyword(keyword):08X}" for keyword in keys]
        is_series = "SeriesInstanceUID" in keys
        ask = (
            partial(client.search_for_series, filters.pop("StudyInstanceUID"))
            if is_series
            else client.search_for_studies
        )
        matches: dict[str, Dataset] = {}
        offset = 0
        while len(matches) < most:
            self._check_cancelled()
            page = ask(limit=PAGE_SIZE, offset=offset or None, fields=tags, search_filters=filters)
            rows = [{tag: row[tag] for tag in tags if tag in row} for row in page]
            new = {repr(row): Dataset.from_json(row) for row in rows if repr(row) not in matches}
            if not all(rows):
                raise ValueError("JSON, but not DICOM")
            matches |= new
            offset += len(page)
            if is_series or not new:  # a page that only repeats shows that the archive ignores the offset
                return SearchReply(list(matches.values()), len(page) != PAGE_SIZE)
        return SearchReply(list(matches.values())[:most], complete=False)

    def _check_cancelled(self) -> None:
        if self.cancelled.is_set():
            raise ArchiveUnavailable(CANCELLED)

    def _call[Answer](self, what: str, work: Callable[[], Answer]) -> Answer:
        """requests cannot be interrupted, so it runs on a thread that is left to end by itself on a cancel."""
        outcome: Future[Answer] = Future()

        def run() -> None:
            try:
                with http_errors(self.settings, self.node, what):
                    outcome.set_result(work())
            except Exception as error:
                outcome.set_exception(error)

        self._check_cancelled()
        threading.Thread(target=run, daemon=True).start()
        while not wait([outcome], _WATCH_SECONDS).done:
            self._check_cancelled()
        return outcome.result()
