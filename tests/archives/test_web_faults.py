"""DICOMweb archives that page, redirect, break off or are no archive at all."""

import json
import logging
import threading
from urllib.parse import parse_qs, urlsplit

import pytest

from cxrviewer.errors import UserError
from cxrviewer.exchange.archives.archive import ArchiveUnavailable, Cancellation
from cxrviewer.exchange.archives.credentials import account_of
from cxrviewer.exchange.archives.query import Query, find
from cxrviewer.exchange.archives.settings import Node
from tests.archives.servers import LOOPBACK, archive_of, settings_with
from tests.archives.stand_ins import closed_port, web_stand_in

MULTIPART = {"Content-Type": 'multipart/related; type="application/dicom"; boundary=edge'}
PART = b"--edge\r\nContent-Type: application/dicom\r\n\r\n%b\r\n"


def at(url, **local):
    return settings_with(Node("Archive", url=url), **local)


def studies(numbers):
    rows = [{"0020000D": {"vr": "UI", "Value": [f"1.{number}"]}} for number in numbers]
    return 200, {"Content-Type": "application/dicom+json; charset=utf-8"}, json.dumps(rows).encode()


def test_a_token_comes_from_the_keyring_and_neither_it_nor_a_name_is_logged(secrets, caplog):
    seen = []
    with web_stand_in(lambda request: seen.append(request.headers["Authorization"]) or (500, {}, b"")) as url:
        settings = settings_with(Node("Archive", url=url, auth="bearer"))
        with pytest.raises(UserError, match="holds no token"):
            archive_of(settings).echo()
        secrets[account_of(settings.node())] = "s3cret"
        with caplog.at_level(logging.DEBUG), pytest.raises(UserError, match="HTTP 500") as refusal:
            find(archive_of(settings), Query(name="Zebedee"))
    assert seen == ["Bearer s3cret"]
    assert not any(word in f"{caplog.text} {refusal.value}" for word in ("s3cret", "Zebedee"))


def test_pages_of_the_archives_own_size_are_all_read():
    def answer(request):
        offset = int(parse_qs(urlsplit(request.path).query).get("offset", [0])[0])
        return studies(range(8)[offset : offset + 3])

    with web_stand_in(answer) as url:
        matches = find(archive_of(at(url)), Query())
    assert len(matches.studies) == 8 and matches.complete


def test_an_archive_that_ignores_the_offset_ends_the_search_with_a_remark():
    with web_stand_in(lambda request: studies(range(200))) as url:
        matches = find(archive_of(at(url)), Query())
    assert len(matches.studies) == 200 and "cut short" in matches.remark


def test_a_redirect_is_followed_only_within_the_node(film):
    seen = []
    with (
        web_stand_in(lambda request: seen.append(request) or studies([1])) as elsewhere,
        web_stand_in(lambda request: (307, {"Location": elsewhere}, b"")) as url,
    ):
        with pytest.raises(UserError, match="another address"):
            find(archive_of(at(url)), Query())
        with pytest.raises(UserError, match="another address"):
            list(archive_of(at(url)).store([film]))
    assert not seen
    with web_stand_in(lambda each: studies([1]) if "/new" in each.path else (302, {"Location": "/new"}, b"")) as url:
        assert len(find(archive_of(at(url)), Query()).studies) == 1


@pytest.mark.parametrize("declared", [True, False])
def test_a_reply_that_is_cut_off_keeps_only_whole_films(film, tmp_path, received, declared):
    content = (tmp_path / "film.dcm").read_bytes()
    body = PART % content + (PART % content.replace(b"Zebedee", b"Someone"))[:-5000]
    headers = MULTIPART | ({"Content-Length": len(body) + 6000} if declared else {})
    with web_stand_in(lambda request: (200, headers, body)) as url, pytest.raises(UserError, match=r"dropped.*0 of 1"):
        received.fetch(at(url), "1.2")
    assert {path.read_bytes() for path in received.files()} <= {content}


def test_a_study_that_is_sent_in_part_does_not_count_as_whole(film, tmp_path, received):
    body = PART % (tmp_path / "film.dcm").read_bytes() + b"--edge--\r\n"
    with web_stand_in(lambda request: (206, MULTIPART, body)) as url, pytest.raises(UserError, match="0 of 1"):
        received.fetch(at(url), "1.2")
    assert len(received.files()) == 1


def test_a_login_page_is_neither_an_empty_list_nor_a_receipt(film, received):
    with web_stand_in(lambda request: (200, {"Content-Type": "text/html"}, b"<html>Log in</html>")) as url:
        with pytest.raises(UserError, match="did not answer in DICOMweb"):
            find(archive_of(at(url)), Query())
        with pytest.raises(UserError, match="did not answer in DICOMweb"):
            received.fetch(at(url), "1.2")
        assert "did not confirm" in str(*archive_of(at(url)).store([film]))


def test_an_archive_that_is_down_or_silent_is_worth_another_try_and_can_be_left(over):
    with closed_port() as port, pytest.raises(ArchiveUnavailable, match="cannot be reached"):
        archive_of(at(f"http://{LOOPBACK}:{port}")).echo()
    with web_stand_in(lambda request: over.wait()) as url:
        with pytest.raises(ArchiveUnavailable, match="did not answer for 1 s"):
            archive_of(at(url, timeout=1)).echo()
        cancelled = Cancellation()
        threading.Timer(0.1, cancelled.cancel).start()
        with pytest.raises(UserError, match="Cancelled"):
            archive_of(at(url, timeout=3600), cancelled).echo()
        over.set()
