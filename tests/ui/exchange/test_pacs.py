import socket
from contextlib import closing
from dataclasses import replace

import pytest
from pydicom import dcmread

from cxrviewer.exchange.archives.query import Query, find
from cxrviewer.exchange.archives.settings import Settings
from cxrviewer.ui.dialogs.export_dialog import FilmExportDialog
from cxrviewer.ui.pacs.query_dialog import QueryDialog
from cxrviewer.ui.pacs.setup_dialog import NodeDialog, SetUpDialog
from tests import made_up
from tests.exchange import archives
from tests.ui.exchange.dialogs import hear, on_top

PATIENT = {"timeout": 30_000}


def film(folder, number, **attributes):
    return dcmread(made_up.save_film(folder / "film.dcm", number, "Effusion", **attributes))


def test_a_first_query_leads_to_the_set_up_where_a_node_is_entered_echoed_and_saved(window, qtbot, settle):
    window.exchange.query_pacs()
    dialog = on_top(window, SetUpDialog)
    with archives.stand_in() as port:
        dialog.add()
        form = on_top(window, NodeDialog)
        form.name.setText("<b>Main</b>")
        form.accept()
        assert form.isVisible() and "host" in form.status.text()
        form.host.setText(archives.LOOPBACK)
        form.port.setValue(port)
        form.title.setText("ARCHIVE")
        form.accept()
        dialog.echo()
        qtbot.waitUntil(lambda: dialog.status.text() == "<b>Main</b> answers.", **PATIENT)
    assert "pacs" not in window.viewer.preferences.values
    dialog.accept()
    saved = Settings.among(settle(window).viewer.storage.store.preferences())
    assert saved.node().port == port and not saved.receive


@pytest.mark.skipif(not archives.ORTHANC, reason="Orthanc is not installed")
@pytest.mark.parametrize("way", ["get", "move"])
def test_query_retrieve_priors_and_send(window, model, qtbot, settle, tmp_path, way):
    with archives.orthanc(tmp_path) as settings:
        node = replace(settings.node(), retrieve=way)
        films = [film(tmp_path, 7), film(tmp_path, 7, seed=2, StudyInstanceUID="2.25.5", StudyDate="20200101")]
        assert archives.push(films, node.port, node.title) == [0, 0]
        window.viewer.preferences.update(**settings.with_node(node).as_preference())

        window.exchange.query_pacs()
        dialog = on_top(window, QueryDialog)
        dialog.patient_id.setText("P7")
        dialog.search()
        qtbot.waitUntil(lambda: dialog.table.topLevelItemCount() == 2, **PATIENT)
        dialog.table.setCurrentItem(dialog.table.topLevelItem(0))
        dialog.fetch()
        dialog.reject()
        hear(qtbot, window, "Studies retrieved: 1")
        assert settle(window).viewer.selection.shown.analysis.flags[0].label == "Effusion"

        window.exchange.fetch_priors()
        hear(qtbot, window, "now on the worklist: 1")
        assert [prior.metadata.study_uid for prior in settle(window).viewer.selection.priors()] == ["2.25.5"]

        window.exchange.send_results()
        on_top(window, FilmExportDialog).go.click()
        hear(qtbot, window, "Stored in Archive: Structured Report, Secondary Capture, Presentation State.")
        (study,) = find(archives.link_to(settings), Query(modalities=("SR",))).studies
        assert study.study_uid == "2.25.97"

    window.viewer.display.set(hide_identity=True)
    window.exchange.query_pacs()
    assert [dialog.table.topLevelItem(0).text(column) for column in (0, 1)] == ["Hidden", ""]


def test_the_receiver_listens_only_when_turned_on_and_fills_the_worklist(start, model, qtbot, settle, tmp_path):
    window = start()
    settings = archives.settings_for(archives.free_port())

    def push(dataset):
        return archives.push([dataset], settings.port, settings.title, "ARCHIVE")

    window.viewer.preferences.update(**settings.as_preference())
    window.exchange.start()
    assert push(film(tmp_path, 1)) is None
    window.viewer.preferences.update(**replace(settings, receive=True).as_preference())
    window.exchange.start()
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
    with closing(socket.create_server((archives.LOOPBACK, 0))) as silent:
        settings = archives.settings_for(silent.getsockname()[1], local={"timeout": 3600})
        window.viewer.preferences.update(**settings.as_preference())
        window.exchange.query_pacs()
        dialog = on_top(window, QueryDialog)
        dialog.search()
        dialog.stopper.click()
        qtbot.waitUntil(lambda: dialog.status.text() == "Cancelled.", **PATIENT)
        dialog.search()
        window.close()
        assert window.viewer.closed
