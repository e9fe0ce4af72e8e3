import socket
from contextlib import closing
from datetime import date

import pytest
from msgspec.structs import replace
from pydicom import dcmread

from cxrviewer.exchange.archives.credentials import account_of
from cxrviewer.exchange.archives.query import Query, find
from cxrviewer.exchange.archives.settings import Settings
from cxrviewer.ui.dialogs.export_dialog import ReportExportDialog
from cxrviewer.ui.pacs.node_dialog import NodeDialog
from cxrviewer.ui.pacs.query_dialog import QueryDialog
from cxrviewer.ui.pacs.setup_dialog import SetUpDialog
from tests import made_up
from tests.archives import servers
from tests.archives.stand_ins import stand_in, web_stand_in
from tests.ui.exchange.dialogs import hear, on_top

PATIENT = {"timeout": 30_000}


def film(folder, number, **attributes):
    return dcmread(made_up.save_film(folder / "film.dcm", number, "Effusion", **attributes))


def test_a_first_query_leads_to_the_set_up_where_a_node_is_entered_echoed_and_saved(window, qtbot, settle):
    window.exchange.query_pacs()
    dialog = on_top(window, SetUpDialog)
    with stand_in() as port:
        dialog.add()
        form = on_top(window, NodeDialog)
        form.name.setText("<b>Main</b>")
        form.confirm()
        assert form.isVisible() and "host" in form.status.text()
        form.host.setText(servers.LOOPBACK)
        form.port.setValue(port)
        form.title.setText("ARCHIVE")
        form.confirm()
        dialog.echo()
        qtbot.waitUntil(lambda: dialog.status.text() == "<b>Main</b> answers.", **PATIENT)
    assert "pacs" not in window.viewer.preferences.values
    dialog.confirm()
    qtbot.waitUntil(dialog.isHidden)
    saved = Settings.among(settle(window).viewer.storage.store.preferences())
    assert saved.node().port == port and not saved.receive


def test_a_dicomweb_nodes_token_is_tried_unsaved_and_then_goes_to_the_keyring(window, qtbot, secrets):
    dialog, seen = window.exchange.pacs.set_up(), []
    with web_stand_in(lambda request: seen.append(request.headers["Authorization"]) or (204, {}, b"")) as url:
        dialog.add()
        form = on_top(window, NodeDialog)
        form.name.setText("Web")
        form.protocol.setCurrentText("DICOMweb")
        form.url.setText(url)
        form.login.setCurrentText("Bearer token")
        form.confirm()
        assert "token is empty" in form.status.text() and form.host.isHidden()
        form.secret.setText("s3cret")
        form.confirm()
        dialog.echo()
        qtbot.waitUntil(lambda: dialog.status.text() == "Web answers.", **PATIENT)
    assert seen == ["Bearer s3cret"] and not secrets
    dialog.destination.setCurrentIndex(1)
    dialog.edit()
    form = on_top(window, NodeDialog)
    form.name.setText("Renamed")
    form.confirm()
    dialog.confirm()
    qtbot.waitUntil(dialog.isHidden)
    assert list(secrets.values()) == ["s3cret"] and "s3cret" not in str(window.viewer.preferences.values)
    assert Settings.among(window.viewer.preferences.values).send_on_signing == "Renamed"


@pytest.mark.skipif(not servers.HAS_ORTHANC, reason="Orthanc is not installed")
@pytest.mark.parametrize("way", ["move", "web"])
def test_query_retrieve_priors_and_send(window, model, qtbot, settle, tmp_path, secrets, way):
    with servers.orthanc(tmp_path) as ways:
        settings, node = ways[way], ways["get"].node()
        secrets[account_of(settings.node())] = servers.PASSWORD
        today = {"StudyDate": f"{date.today():%Y%m%d}"}
        films = [film(tmp_path, 7, **today), film(tmp_path, 7, seed=2, StudyInstanceUID="2.25.5", StudyDate="20200101")]
        assert servers.push(films, node.port, node.title) == [0, 0]
        window.viewer.preferences.update(**settings.as_preference())

        window.exchange.query_pacs()
        dialog = on_top(window, QueryDialog)
        dialog.lists["today"].click()
        qtbot.waitUntil(lambda: dialog.status.text() == "Studies found: 1.", **PATIENT)
        dialog.patient_id.setText("P7")
        dialog.search()
        qtbot.waitUntil(lambda: dialog.table.topLevelItemCount() == 2, **PATIENT)
        dialog.table.setCurrentItem(dialog.table.topLevelItem(0))
        dialog.fetch()
        dialog.reject()
        qtbot.waitUntil(lambda: "Studies retrieved: 1" in dialog.status.text(), **PATIENT)
        assert settle(window).viewer.selection.shown.analysis.flags[0].label == "Effusion"

        # The prior is fetched ahead, and is no work.
        qtbot.waitUntil(lambda: bool(window.viewer.selection.priors()), **PATIENT)
        assert len(settle(window).viewer.worklist.rows) == 1
        window.exchange.fetch_priors()
        hear(qtbot, window, "Earlier studies fetched: 1")
        assert [prior.metadata.study_uid for prior in settle(window).viewer.selection.priors()] == ["2.25.5"]

        window.exchange.send_results()
        on_top(window, ReportExportDialog).go.click()
        hear(qtbot, window, "Stored in Archive: ")
        (study,) = find(servers.archive_of(settings), Query(modalities=("SR",))).studies
        assert study.study_uid == "2.25.97"

    window.viewer.display.set(hide_identity=True)
    window.exchange.query_pacs()
    assert [dialog.table.topLevelItem(0).text(column) for column in (0, 1)] == ["Hidden", ""]


def test_the_receiver_listens_only_when_turned_on_and_fills_the_worklist(start, model, qtbot, settle, tmp_path):
    window = start()
    settings = servers.settings_for(servers.free_port())

    def push(dataset):
        return servers.push([dataset], settings.port, settings.title, "ARCHIVE")

    window.viewer.preferences.update(**settings.as_preference())
    window.exchange.pacs.start()
    assert push(film(tmp_path, 1)) is None
    window.viewer.preferences.update(**replace(settings, receive=True).as_preference())
    window.exchange.pacs.start()
    qtbot.waitUntil(lambda: push(film(tmp_path, 1)) == [0], **PATIENT)
    qtbot.waitUntil(lambda: window.viewer.selection.study is not None, **PATIENT)
    assert push(film(tmp_path, 2, Modality="CT")) == push(film(tmp_path, 3)) == [0]
    qtbot.waitUntil(lambda: len(window.viewer.index.studies) == 2, **PATIENT)
    viewer = settle(window).viewer
    assert [study.metadata.patient_id for study in viewer.index.studies.values()] == ["P1", "P3"]
    assert viewer.selection.study.metadata.patient_id == "P1"
    assert viewer.selection.shown.film.location.path.is_relative_to(
        viewer.storage.store.inbox(viewer.sessions.current.id)
    )
    window.close()
    assert push(film(tmp_path, 1)) is None
    restarted = start()
    qtbot.waitUntil(lambda: len(restarted.viewer.index.studies) == 2, **PATIENT)


def test_a_silent_node_holds_up_neither_the_dialog_nor_quitting(window, qtbot):
    with closing(socket.create_server((servers.LOOPBACK, 0))) as silent:
        settings = servers.settings_for(silent.getsockname()[1], local={"timeout": 3600})
        window.viewer.preferences.update(**settings.as_preference())
        window.exchange.query_pacs()
        dialog = on_top(window, QueryDialog)
        dialog.search()
        dialog.stop_button.click()
        qtbot.waitUntil(lambda: dialog.status.text() == "Cancelled.", **PATIENT)
        dialog.search()
        window.close()
        assert window.viewer.closed
