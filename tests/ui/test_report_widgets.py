import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from cxrviewer.analysis.maps.zones import Zone
from cxrviewer.review.reads.observation import Observation
from cxrviewer.review.reads.reader_report import ReaderReport
from cxrviewer.review.reads.templates import Phrasebook, ReportingSettings, ReportTemplate
from cxrviewer.ui.dialogs.finding_dialog import FindingDialog
from cxrviewer.ui.dialogs.reporting_dialogs import ReportingDialog, TemplateChooser
from cxrviewer.ui.panels.report_editor import ReportEditor
from tests import made_up

FLAG = Observation.from_flag(made_up.finding("Nodule", 0.9))
MARKED = Observation.unnamed().tied_to("m", Zone("left", "upper"))


@pytest.fixture
def parent(qtbot):
    qtbot.addWidget(widget := QWidget())
    return widget


@pytest.mark.parametrize(
    ("start", "keys", "sentence"),
    [
        (Observation.unnamed(), "sm r eff", "Small right pleural effusion."),
        (Observation.unnamed(), "", None),
        (FLAG, "", "Right lower zone nodule."),
        (FLAG, "l 8mm", "8 mm left lower zone nodule."),
        (FLAG, "mass", "Right lower zone mass."),
        (MARKED, "cav", "Left upper zone cavity."),
        (MARKED, "eff", "Left pleural effusion."),
        (MARKED, "ett", "Endotracheal tube."),
        (Observation.free_text("Azygos fissure"), "prob", "Probable Azygos fissure."),
    ],
)
def test_a_finding_is_made_by_key(qtbot, parent, start, keys, sentence):
    made = []
    dialog = FindingDialog(parent, start, {"m": "Length 14 mm"}, made.append)
    dialog.open()
    qtbot.keyClicks(dialog.search, keys)
    qtbot.keyClick(dialog.search, Qt.Key.Key_Return)
    assert [(each.sentence(), each.id, each.mark) for each in made] == [(sentence, start.id, start.mark)] * bool(
        sentence
    )


def test_arrows_choose_among_suggestions_and_fields_change_the_choice(qtbot, parent):
    dialog = FindingDialog(parent, Observation.unnamed(), {}, print)
    qtbot.keyClicks(dialog.search, "ett")
    qtbot.keyClick(dialog.search, Qt.Key.Key_Down)
    dialog.fields["change"].setCurrentText("new")
    assert dialog.sentence.text() == "Endotracheal tube in a satisfactory position, new since the prior."


def test_the_editor_expands_macros_and_keeps_signed_sections(qtbot):
    qtbot.addWidget(editor := ReportEditor(lambda: Phrasebook(macros={"ct": "CT is advised."})))
    typed = {}
    editor.typed.connect(typed.__setitem__)
    report = ReaderReport().put(FLAG)
    editor.show_report(report, editable=True)
    assert not typed
    qtbot.keyClicks(editor.fields["impression"], " .ct ")
    assert typed == {"impression": "Right lower zone nodule. CT is advised. "}
    editor.show_report(report.amending(), editable=True)
    assert [name for name, field in editor.fields.items() if not field.isReadOnly()] == ["addendum"]


def test_templates_macros_and_the_letterhead_are_saved_for_one_reader(qtbot, parent):
    saved, used = [], []
    others = ReportingSettings().with_phrasebook("B", Phrasebook(macros={"x": "y"}))
    dialog = ReportingDialog(parent, others, "A", saved.append)
    for name in ("Wrong", "ICU"):
        dialog.add_template()
        qtbot.keyClicks(dialog.name, name)
    dialog.sections["technique"].setPlainText("Supine.")
    dialog.names.setCurrentRow(0)
    dialog.delete_template()
    dialog.letterhead.setPlainText("St Anne's")
    dialog.macros.setPlainText("ct CT is advised.")
    dialog.save()
    assert not saved and "ct CT is advised." in dialog.problem.text()
    dialog.macros.setPlainText(".ct = CT = advised.\n")
    dialog.save()
    book = Phrasebook((ReportTemplate("ICU", {"technique": "Supine."}),), {"ct": "CT = advised."})
    assert saved == [ReportingSettings("St Anne's", others.phrasebooks | {"A": book})]
    chooser = TemplateChooser(parent, book, used.append)
    chooser.open()
    qtbot.keyClick(chooser.names, Qt.Key.Key_Return)
    assert used == [book.templates[0]]
