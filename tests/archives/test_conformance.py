"""docs/conformance.md against what goes over the wire."""

import re
from contextlib import closing
from pathlib import Path

from pydicom import Dataset, uid
from pynetdicom import AE, ALL_TRANSFER_SYNTAXES, build_context

from cxrviewer.exchange.archives.dimse.receiver import Receiver
from cxrviewer.exchange.archives.query import MOST_MATCHES, Query, find
from cxrviewer.exchange.archives.send import send
from cxrviewer.exchange.archives.settings import Settings
from cxrviewer.exchange.archives.web.web_archive import AS_STORED
from cxrviewer.exchange.exporting import DICOM_KINDS
from tests.archives.servers import LOOPBACK, archive_of, free_port, settings_for
from tests.archives.stand_ins import PENDING, stand_in

STATEMENT = (Path(__file__).parents[2] / "docs" / "conformance.md").read_text(encoding="utf-8")


def table(heading):
    section = STATEMENT.partition(f"## {heading}\n")[2].partition("\n## ")[0]
    return [row.split(" | ") for row in re.findall(r"^\| (.*) \|$", section, re.MULTILINE)[1:]]


def uids(heading, column=None):
    return [row[1] for row in table(heading) if column is None or row[column] == "yes"]


def test_what_a_c_get_proposes_and_the_defaults(film, received):
    callers = []
    with stand_in(get=lambda event: callers.append(event.assoc.requestor) or iter([1, (PENDING, film)])) as port:
        settings = settings_for(port)
        received.fetch(settings, "1.2")
    service, *storage = callers[0].requested_contexts
    assert service.abstract_syntax in uids("Services", 2)
    assert service.transfer_syntax == uids("Transfer syntaxes")[:2]
    assert {each.abstract_syntax for each in storage} == set(uids("Storage classes", 2))
    for_films = [each.transfer_syntax for each in storage if each.abstract_syntax == film.SOPClassUID]
    assert for_films == [[syntax] for syntax in uids("Transfer syntaxes")]
    usual = Settings()
    defaults = usual.title, usual.port, usual.timeout, settings.node().connections, callers[0].maximum_length
    assert [row[1] for row in table("Associations")] == list(map(str, (*defaults, MOST_MATCHES)))
    assert f"`{AS_STORED}`" in table("DICOMweb")[1]


def test_what_is_sent(report):
    stored = set()
    with stand_in(store=lambda event: stored.add(event.dataset.SOPClassUID) or 0) as port:
        send(archive_of(settings_for(port)), report, list(DICOM_KINDS))
    assert stored == set(uids("Storage classes", 3))


def test_what_the_receiver_accepts(received):
    settings = settings_for(free_port())
    proposed = [build_context(uid.CTImageStorage, syntax) for syntax in ALL_TRANSFER_SYNTAXES]
    proposed += [build_context(each) for each in uids("Services")]
    with closing(Receiver(settings, received.inbox)):
        association = AE("ARCHIVE").associate(LOOPBACK, settings.port, proposed, settings.title)
        accepted = [(each.abstract_syntax, *each.transfer_syntax) for each in association.accepted_contexts]
        association.release()
    assert {syntax for kind, syntax in accepted if kind == uid.CTImageStorage} == set(uids("Transfer syntaxes"))
    assert [kind for kind, _ in accepted if kind != uid.CTImageStorage] == uids("Services", 3)


def test_the_keys_of_a_query():
    keys, study = set(), Dataset()
    study.StudyInstanceUID = "1.2"

    def answer(event):
        level = event.identifier.QueryRetrieveLevel
        keys.update((level, each.keyword) for each in event.identifier if each.keyword != "QueryRetrieveLevel")
        yield PENDING, study

    with stand_in(find=answer) as port:
        find(archive_of(settings_for(port)), Query(modalities=("DX",)))
    assert keys == {(level, key) for level, key, _ in table("Query keys")}
