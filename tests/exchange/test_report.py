"""The PDF, the text draft and the marks."""

import os
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PySide6.QtGui import QColor, QFontDatabase

from cxrviewer import INTENDED_USE
from cxrviewer.analysis import phrases
from cxrviewer.analysis.results import Analysis
from cxrviewer.errors import UserError
from cxrviewer.exchange import exporting
from cxrviewer.exchange.report.draft import draft
from cxrviewer.exchange.report.figure import MODEL_COLOURS, figure, to_picture
from cxrviewer.exchange.report.marks import model_marks, reader_marks
from cxrviewer.exchange.report.pdf import pdf_bytes
from cxrviewer.review.reads.read import Read
from tests.exchange import reports

needs_poppler = pytest.mark.skipif(not shutil.which("pdftotext"), reason="poppler-utils is not installed")


def pages_of(report):
    text = subprocess.run(["pdftotext", "-raw", "-", "-"], input=pdf_bytes(report), capture_output=True, check=True)
    return [" ".join(page.split()) for page in text.stdout.decode().split("\f")[:-1]]


@needs_poppler
def test_the_pdf_is_one_page_with_reader_and_model_apart(report):
    (page,) = pages_of(report)
    heading, reader, model = page.replace("Model's second", "Reader Signed").split("Reader Signed")
    assert "Zebedee, Quilla" in heading and "ZQ-4471" in heading
    assert "Present: Effusion Absent: Nodule" in reader and "CTR 0.48" in reader and "last film" in reader
    assert "Atelectasis" not in reader and "62%" not in reader
    assert "Model handmade" in model and "21% possible left lower unconfirmed" in model and INTENDED_USE in model


@needs_poppler
def test_text_stays_text_in_the_pdf(tmp_path, qapp):
    report = reports.report_of(reports.save_film(tmp_path / "a.dcm", PatientName=reports.AWKWARD_NAME))
    (page,) = pages_of(replace(report, read=reports.signed_read(report.picture, reports.AWKWARD_NOTE, "<i>Dr</i>")))
    assert "<b>O'Neil</b>" in page and '=1+1 <b>bold</b> & "quoted"' in page and "<i>Dr</i>" in page
    if QFontDatabase.families(QFontDatabase.WritingSystem.Japanese):
        assert "右下肺野に胸水 長谷川 青木 西" in page and "山田" in page


@needs_poppler
def test_a_long_note_is_never_cut_and_every_page_says_whose_it_is(report):
    words = [f"w{number}x" for number in range(900)]
    pages = pages_of(replace(report, read=Read(note=" ".join(words))))
    assert len(pages) > 1 and all("Zebedee" in page and INTENDED_USE in page for page in pages)
    assert set(words) <= set(" ".join(pages).split())


@needs_poppler
def test_a_pdf_without_identity(report):
    (page,) = pages_of(replace(report, identity=False))
    assert not [word for word in reports.TELLTALES if word in page]
    assert "burned into the film" in page


@needs_poppler
@pytest.mark.parametrize("words_of", [lambda report: pages_of(report)[0], draft])
def test_qualifications_travel_with_the_result(report, words_of):
    assert "UNSIGNED" not in words_of(report)
    assert "UNSIGNED, the read is being amended" in words_of(replace(report, read=report.read.amend()))
    forced = words_of(replace(report, analysis=reports.analysis(declined="Not a chest.", ap=True)))
    assert "Not a chest." in forced and phrases.FORCED in forced and forced.count(phrases.AP_CAVEAT) == 2
    assert "A child's." in words_of(replace(report, analysis=reports.analysis(notices=("A child's.",))))
    unflagged = reports.analysis(findings=report.findings[2:])
    assert "does not mean normal" in words_of(replace(report, analysis=unflagged))
    for analysis in (None, Analysis("handmade", "Not a chest.")):
        assert "%" not in words_of(replace(report, analysis=analysis))


def test_a_pdf_needs_no_display(report, tmp_path):
    environment = {name: value for name, value in os.environ.items() if "DISPLAY" not in name and "QT_" not in name}
    command = ["export", report.picture.radiograph.location.path, "--as", "pdf", "--force", "--out", tmp_path / "out"]
    subprocess.run([sys.executable, "-m", "cxrviewer", *command], env=environment, check=True)
    (path,) = (tmp_path / "out").iterdir()
    assert path.read_bytes().startswith(b"%PDF")


def test_the_draft_states_only_what_the_reader_confirmed(report):
    read = Read({"Effusion": True, "Mass": True, "Nodule": False}, "", (reports.measurement(report.picture, "ctr"),))
    reader, model = draft(replace(report, read=read)).split("\n\n")
    # The model found no mass, so where its map peaks is no place to put the reader's.
    assert reader.startswith("Right lower zone effusion. Mass. No nodule. CTR 0.48.\n")
    assert "not confirmed by a reader: left lower zone atelectasis (possible, 21%)." in model
    assert draft(replace(report, read=Read())).startswith("UNSIGNED, not reviewed by a reader.\n\nModel handmade")


def test_only_this_films_measurements_are_exported(report):
    elsewhere = replace(reports.measurement(report.picture, "length"), film="another film")
    report = replace(report, read=Read(measurements=(elsewhere,)))
    assert not reader_marks(report) and "Length" not in draft(report)


def test_the_figure_has_square_pixels_and_its_contour_where_the_finding_is(tmp_path, qapp):
    report = reports.report_of(reports.save_film(tmp_path / "a.dcm", ImagerPixelSpacing=[0.25, 0.6]), signed=False)
    picture = np.asarray(to_picture(figure(report, 1200)))
    assert picture.shape == (600, 1200, 3)
    effusion = model_marks(report)[0].lines[0] / report.size * (1200, 600)
    drawn = np.argwhere((picture == QColor(MODEL_COLOURS[0]).getRgb()[:3]).all(axis=-1))
    assert drawn[:, 0].max() == pytest.approx(effusion[:, 1].max(), abs=4)
    assert effusion.mean(0) == pytest.approx((1.5 * 150, 5.5 * 75), abs=12)


def test_nothing_is_overwritten_or_begun_without_leave(report, tmp_path):
    (text,) = exporting.export(report, ["text"], tmp_path / "out")
    text.write_text("edited")
    with pytest.raises(exporting.AlreadyThere):
        exporting.export(report, ["pdf", "text"], text.parent)
    assert list(text.parent.iterdir()) == [text] and text.read_text() == "edited"
    exporting.export(report, ["text"], text.parent, overwrite=True)
    assert "Zebedee" in text.read_text()
    with pytest.raises(UserError, match="cannot be used"):
        exporting.export(report, ["text"], text)


@given(name=st.text())
def test_a_name_never_leads_out_of_the_folder(tmp_path_factory, name):
    folder = tmp_path_factory.getbasetemp() / "tables"
    (path,) = exporting.export_session(name, [], True, folder, overwrite=True)
    assert path.resolve().parent == folder.resolve() and not path.name.startswith((".", "-"))
