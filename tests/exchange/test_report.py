"""The PDF, the text and the marks."""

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

from cxrviewer.analysis import phrases
from cxrviewer.analysis.results import Analysis
from cxrviewer.errors import UserError
from cxrviewer.exchange import exporting
from cxrviewer.exchange.report.figure import MODEL_COLOURS, figure, to_picture
from cxrviewer.exchange.report.marks import marks_on
from cxrviewer.exchange.report.pdf import pdf_bytes
from cxrviewer.exchange.report.plain_text import report_text
from cxrviewer.review.reads.read import Read
from tests.exchange import reports

needs_poppler = pytest.mark.skipif(not shutil.which("pdftotext"), reason="poppler-utils is not installed")


def pages_of(report):
    text = subprocess.run(["pdftotext", "-raw", "-", "-"], input=pdf_bytes(report), capture_output=True, check=True)
    return [" ".join(page.split()) for page in text.stdout.decode().split("\f")[:-1]]


def pdf_words(report):
    return " ".join(pages_of(report))


def text_words(report):
    return " ".join(report_text(report).split())


each_format = pytest.mark.parametrize("words_of", [pytest.param(pdf_words, marks=needs_poppler), text_words])


@each_format
def test_a_signed_report_is_the_readers_alone_and_covers_every_view(tmp_path, qapp, words_of):
    report = reports.two_views(tmp_path)
    words = words_of(report)
    assert "Zebedee, Quilla" in words and "ZQ-4471" in words and "Signed by Dr Reader on 20" in words
    for name, text in report.read.report.text.items():
        assert f"{name.upper()} {' '.join(text.split())}" in words
    assert "Pleural effusion: 20.9 mm at detector (PA view)" in words and "19.1 mm at detector (Lateral view)" in words
    assert not [word for word in ("odel", "%", "odule", "telectasis", "right", "UNSIGNED") if word in words]
    assert "20.9 mm at detector (on an image that is not shown)" in words_of(replace(report, images=report.images[1:]))


@needs_poppler
def test_the_appendix_has_a_page_of_its_own_with_the_flags_only(report):
    signed, appendix = pages_of(replace(report, appendix=True, letterhead="St <b>Elsewhere\n1 High Street"))
    assert signed.startswith("St <b>Elsewhere 1 High Street") and "odel" not in signed
    assert "not part of the reader's report" in appendix and "Zebedee" in appendix
    assert "Model: Effusion 62%" in appendix and "45% flagged left upper rejected by the reader" in appendix
    assert not [word for word in ("Model: Nodule", "Atelectasis", "Signed by", "Elsewhere") if word in appendix]


@each_format
def test_addenda_come_first_each_over_its_own_signature(report, words_of):
    read = reports.amended(reports.amended(report.read), "Not a fracture after all.", "Dr Third")
    words = words_of(replace(report, read=read))
    order = ["has been amended", "after all. Signed by Dr Third", "fracture. Signed by Dr Second", "by Dr Reader"]
    assert sorted(order, key=words.index) == order
    amending = words_of(replace(report, read=read.amend()))
    assert "UNSIGNED, the read is being amended" in amending and "Signed by" not in amending


@each_format
def test_an_image_that_was_not_there_at_signing_never_exports_as_signed(report, tmp_path, words_of):
    late = reports.image_of(reports.save_film(tmp_path / "late.dcm", (250, 200)))
    for images in ((late,), (*report.images, late)):
        words = words_of(replace(report, images=images))
        assert "UNSIGNED" in words and "Signed by" not in words and "last film" not in words


@needs_poppler
def test_text_stays_text_in_the_pdf(tmp_path, qapp):
    report = reports.report_of(reports.save_film(tmp_path / "a.dcm", PatientName=reports.AWKWARD_NAME))
    read = reports.signed_read(report.images[0].picture, reports.AWKWARD_NOTE, "<i>Dr</i>")
    (page,) = pages_of(replace(report, read=read))
    assert "<b>O'Neil</b>" in page and '=1+1 <b>bold</b> & "quoted"' in page and "<i>Dr</i>" in page
    if QFontDatabase.families(QFontDatabase.WritingSystem.Japanese):
        assert "右下肺野に胸水 長谷川 青木 西" in page and "山田" in page


@needs_poppler
def test_a_long_report_is_never_cut_and_every_page_says_whose_it_is(report):
    words = [f"w{number}x" for number in range(900)]
    pages = pages_of(replace(report, read=reports.signed_read(report.images[0].picture, " ".join(words))))
    assert len(pages) > 1 and all("Zebedee" in page and f"of {len(pages)}." in page for page in pages)
    assert set(words) <= set(" ".join(pages).split())


@each_format
def test_without_identity_typed_names_and_dates_go_too(report, words_of):
    read = reports.signed_read(report.images[0].picture, "Quilla Zebedee (ZQ-4471, ACC90210) came on 2024-03-05.")
    read = replace(read, measurements=(reports.measurement(report.images[0].picture, "arrow", "Quilla's rib"),))
    words = words_of(replace(report, read=read, identity=False, letterhead="St Elsewhere"))
    assert "[name] ([ID], [ID]) came on [date]." in words and "[name]'s rib" in words
    assert not [word for word in (*reports.TELLTALES, "Elsewhere", "Dr Reader") if word in words]


@each_format
def test_a_film_without_a_read_is_the_models_and_its_qualifications_travel_with_it(report, words_of):
    def words_for(analysis):
        return words_of(reports.with_analysis(report, analysis, read=Read()))

    usual = words_for(reports.analysis())
    assert "not reviewed by a reader" in usual and "Model handmade" in usual and "Atelectasis" in usual
    forced = words_for(reports.analysis(declined="Not a chest.", ap=True))
    assert "Not a chest." in forced and phrases.FORCED in forced and phrases.AP_CAVEAT in forced
    assert "A child's." in words_for(reports.analysis(notices=("A child's.",)))
    assert "does not mean normal" in words_for(reports.analysis(findings=report.images[0].findings[2:]))
    for analysis in (None, Analysis("handmade", "Not a chest.")):
        assert "%" not in words_for(analysis)


@pytest.mark.parametrize("months", [1, 7, 14, 23])
def test_an_age_in_months_is_the_one_that_the_file_states(tmp_path, months):
    report = reports.report_of(reports.save_film(tmp_path / "a.dcm", (32, 32), PatientAge=f"{months:03}M"), False)
    assert f", {months} month" in report_text(report)


def test_a_files_name_says_whose_and_what_it_is(report):
    reads = {"report-": report.read, "report-amended-1-": reports.amended(report.read), "model-": Read()}
    for what, read in (reads | {"unsigned-": report.read.amend()}).items():
        stem = exporting.stem_of(replace(report, read=read))
        assert stem[:-8] == f"Zebedee-Quilla_ZQ-4471_2024-03-05_{what}"


def test_a_pdf_needs_no_display(report, tmp_path):
    environment = {name: value for name, value in os.environ.items() if "DISPLAY" not in name and "QT_" not in name}
    command = [
        "export",
        report.images[0].picture.radiograph.location.path,
        "--as",
        "pdf",
        "--force",
        "--out",
        tmp_path / "out",
    ]
    subprocess.run([sys.executable, "-m", "cxrviewer", *command], env=environment, check=True)
    (path,) = (tmp_path / "out").iterdir()
    assert path.read_bytes().startswith(b"%PDF")


def test_the_figure_has_square_pixels_and_its_contour_where_the_finding_is(tmp_path, qapp):
    report = reports.report_of(reports.save_film(tmp_path / "a.dcm", ImagerPixelSpacing=[0.25, 0.6]), signed=False)
    (image,) = report.images
    picture = np.asarray(to_picture(figure(report, image, 1200)))
    assert picture.shape == (600, 1200, 3)
    effusion = marks_on(report, image)[0].lines[0] / image.size * (1200, 600)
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
