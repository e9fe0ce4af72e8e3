"""The DICOM objects, as other people's software reads them."""

import io
import shutil
import subprocess
from dataclasses import replace
from datetime import date
from functools import reduce
from itertools import pairwise

import highdicom as hd
import numpy as np
import pytest
from PIL import Image
from pydicom import dcmread, uid
from pydicom.sr.codedict import codes

from cxrviewer.analysis import phrases
from cxrviewer.analysis.results import Analysis
from cxrviewer.errors import UserError
from cxrviewer.exchange import dicom
from cxrviewer.exchange.exporting import DICOM_KINDS, export
from cxrviewer.exchange.png import png_bytes
from cxrviewer.imaging import Found, PassedOver, scan
from cxrviewer.review.reads.observation import Observation
from cxrviewer.review.reads.read import Read
from cxrviewer.review.reads.reader_report import ReaderReport
from tests.exchange import reports
from tests.imaging import builders

pytestmark = pytest.mark.usefixtures("qapp")
TEXT_VRS = ("PN", "LO", "SH", "ST", "UT", "DA", "DT")
NOBODY = dict.fromkeys(reports.IDENTITY)
SOURCES = {
    "usual": {"PatientOrientation": ["L", "F"]},
    "missing tags": NOBODY | {"Modality": None, "ImagerPixelSpacing": None},
    "empty tags": dict.fromkeys(reports.IDENTITY, ""),
    "malformed tags": {"syntax": uid.ImplicitVRLittleEndian}
    | builders.verbatim(PatientSex=b"Female", PatientBirthDate=b"unknown ", StudyDate=b"2024.03.05", StudyTime=b"99"),
    "oblong and inverted": {"ImagerPixelSpacing": [0.2, 0.3], "PhotometricInterpretation": "MONOCHROME1"},
}
RENDERINGS = {
    "window": {"WindowCenter": 1500, "WindowWidth": 2000},
    "no window": {"WindowCenter": None, "WindowWidth": None},
    "inverted": {"PhotometricInterpretation": "MONOCHROME1", "WindowCenter": 1500, "WindowWidth": 2000},
    "rescaled": {"RescaleSlope": 2, "RescaleIntercept": -1000, "WindowCenter": 2000, "WindowWidth": 5000},
    "table": {"ModalityLUTSequence": [builders.lut(np.sqrt(np.arange(4096)) * 1023, 16)], **builders.full_window(16)}
    | {"syntax": uid.ImplicitVRLittleEndian},
    "curve": {"VOILUTSequence": [builders.lut(np.linspace(0, 1, 4096) ** 2 * 4095, 12)]},
}


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not installed")


def output_of(*command):
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    return done.stdout + done.stderr


def assert_valid(paths):
    for path in paths:
        verdict = output_of("dciodvfy", path)
        assert any(kind in verdict for kind in ("ComprehensiveSR", "SCImage", "PresentationState", "EncapsulatedPDF"))
        assert "Error" not in verdict, verdict


def exported(report, kind, folder):
    return dcmread(export(report, [kind], folder / "out", overwrite=True)[0])


def texts_of(dataset):
    return [each.value for each in dataset.iterall() if each.keyword in ("TextValue", "UnformattedTextValue")]


@needs("dciodvfy")
@pytest.mark.parametrize("source", SOURCES)
def test_objects_are_valid_and_in_the_films_study(tmp_path, source):
    report = reports.report_of(reports.save_film(tmp_path / "a.dcm", **SOURCES[source]))
    paths = export(report, DICOM_KINDS, tmp_path / "out")
    paths += export(replace(report, read=Read()), DICOM_KINDS, tmp_path / "out")
    assert_valid(paths)
    for each in map(dcmread, paths):
        assert (each.StudyInstanceUID, each.PatientID) == (report.metadata.study_uid, report.metadata.patient_id)
        references = {element.value for element in each.iterall() if element.keyword == "ReferencedSOPInstanceUID"}
        assert references == {report.metadata.instance_uid}
    assert tuple(dcmread(paths[2]).PatientOrientation or ()) == (report.metadata.orientation or ())


@needs("dciodvfy")
@pytest.mark.parametrize("analysis", [None, Analysis("handmade", "Not a chest.")])
def test_objects_without_findings_or_a_read_are_valid(report, tmp_path, analysis):
    paths = export(reports.with_analysis(report, analysis, read=Read()), DICOM_KINDS, tmp_path / "out")
    assert_valid(paths)
    assert not [
        element for element in dcmread(paths[1]).iterall() if element.keyword in ("NumericValue", "GraphicData")
    ]


@needs("dciodvfy")
@pytest.mark.parametrize("name", ["chest-mono1-no-preamble", "chest-jpeg-baseline.dcm", "jaw-voi-lut.dcm"])
def test_films_from_real_equipment(shared_data, tmp_path, name):
    assert_valid(export(reports.report_of(shared_data / "dicom" / name), DICOM_KINDS, tmp_path))


@needs("dsrdump")
def test_dcmtk_reads_the_report(report, tmp_path):
    dump = output_of("dsrdump", "+Pl", "+Pt", *export(report, ["sr"], tmp_path / "out"))
    assert "TID 1500" in dump and '(60046008,SCT,"Pleural effusion")' in dump and "\nE:" not in dump


def groups_of(document):
    content = document.content
    groups = [*content.get_planar_roi_measurement_groups(), *content.get_image_measurement_groups()]
    return {each.tracking_identifier: each for each in groups}


def sr_of(report):
    return [hd.sr.srread(io.BytesIO(dicom.encoded(each))) for each in dicom.objects(report, "sr")]


@needs("dciodvfy")
def test_a_signed_report_holds_the_readers_words_for_every_view_and_nothing_of_the_models(tmp_path):
    report = replace(reports.two_views(tmp_path), letterhead="St Elsewhere\n1 High Street")
    (document,) = sr_of(report)
    assert (document.PreliminaryFlag, document.VerificationFlag) == ("FINAL", "VERIFIED")
    verifier = document.VerifyingObserverSequence[0]
    assert (verifier.VerifyingObserverName, verifier.VerifyingOrganization) == ("Dr Reader^", "St Elsewhere")
    assert set(filter(None, report.read.report.text.values())) <= set(texts_of(document))
    assert not [text for text in texts_of(document) if "odel" in text or "odule" in text]
    effusion = groups_of(document)["Reader: pleural effusion"]
    assert effusion.finding_type == codes.SCT.PleuralEffusion
    assert codes.SCT.Left in [each.value for each in effusion.get_qualitative_evaluations()]
    lengths = [
        (
            length.value,
            length.unit.value,
            length.referenced_coordinates[0].ContentSequence[0].referenced_sop_instance_uid,
        )
        for group in document.content.get_image_measurement_groups()
        for length in group.get_measurements(codes.SCT.Length)
    ]
    front, side = (image.metadata.instance_uid for image in report.images)
    assert lengths == [(20.9, "mm", front), (19.1, "mm", side)]
    paths = export(replace(report, appendix=True), DICOM_KINDS, tmp_path / "out")
    assert len({dcmread(path).SOPInstanceUID for path in paths}) == len(paths) == 2 + 2 + 3 + 3
    assert_valid(paths + export(replace(report, images=report.images[1:]), ["sr"], tmp_path / "lateral"))


def test_only_what_the_reader_saw_is_coded_as_a_finding(report):
    stated = [
        reports.observation("Nodule", side="right", zone="upper zone", certainty="probable"),
        reports.observation("Pneumothorax", certainty="absent"),
        reports.observation("Edema", change="resolved"),
        Observation.free_text("odd shadow"),
    ]
    read = Read().edit_report(lambda own: reduce(ReaderReport.put, stated, own))
    (document,) = sr_of(replace(report, read=read))
    (nodule,) = [each for each in groups_of(document).values() if each.finding_type]
    assert (nodule.finding_type, nodule.finding_sites[0].value) == (codes.SCT.Nodule, codes.SCT.UpperZoneOfLung)
    assert (document.PreliminaryFlag, document.VerificationFlag) == ("PRELIMINARY", "UNVERIFIED")


def test_a_film_without_a_read_has_the_models_report(report):
    (document,) = sr_of(replace(report, read=Read()))
    groups = groups_of(document)
    effusion = groups["Model: Effusion, flagged (unconfirmed)"]
    assert effusion.finding_type == codes.SCT.PleuralEffusion
    assert effusion.finding_sites[0].laterality == codes.SCT.Right
    assert effusion.get_measurements(codes.DCM.Probability)[0].value == 62
    assert effusion.roi.value.mean(0) == pytest.approx(report.images[0].findings[0].peak, abs=3)
    assert len(groups["Model: unlikely findings"].get_measurements()) == len(report.images[0].findings) - 3
    assert "model handmade" in texts_of(document) and document.VerificationFlag == "UNVERIFIED"


def test_the_appendix_is_an_unsigned_object_with_flags_only(report):
    signed, appendix = sr_of(replace(report, appendix=True))
    assert signed.SOPInstanceUID == sr_of(report)[0].SOPInstanceUID and appendix.VerificationFlag == "UNVERIFIED"
    assert {name: hasattr(group, "roi") for name, group in groups_of(appendix).items() if group.finding_type} == {
        "Model: Effusion, flagged (also seen by the reader)": True,
        "Model: Nodule, flagged (rejected by the reader)": False,
    }


@pytest.mark.parametrize("kind", DICOM_KINDS)
def test_forced_and_unsigned_results_say_so(report, tmp_path, kind):
    forced = reports.with_analysis(report, reports.analysis(declined="Not a chest."), read=Read())
    dataset = exported(forced, kind, tmp_path)
    assert dataset.SeriesDescription.endswith("(model, declined film, forced, unsigned)")
    assert kind in ("sc", "epdf") or phrases.FORCED in texts_of(dataset)
    amending = exported(replace(report, read=report.read.amend()), kind, tmp_path)
    assert amending.SeriesDescription.endswith("(reader, unsigned)") and amending.get("VerificationFlag") != "VERIFIED"


@pytest.mark.parametrize("kind", DICOM_KINDS)
def test_uids_come_from_the_content(report, kind):
    def uids(report):
        (made,) = dicom.objects(report, kind)
        return [element.value for element in made.iterall() if element.VR == "UI"], made.SOPInstanceUID

    reopened = reports.report_of(report.images[0].picture.radiograph.location.path)
    assert uids(report) == uids(replace(reopened, read=Read.from_json(report.read.to_json())))
    unread = replace(report, read=Read())
    others = [replace(report, read=read) for read in (reports.amended(report.read), report.read.amend())]
    others += [replace(report, identity=False), reports.with_analysis(unread, reports.analysis(model="another"))]
    assert len({uids(each)[1] for each in (report, unread, *others)}) == 6


@needs("dciodvfy")
@pytest.mark.parametrize("kind", ["sr", "epdf"])
def test_an_amended_report_names_its_predecessor(report, tmp_path, kind):
    second = reports.amended(report.read)
    reads = report.read, second, reports.amended(second, "And a third look.")
    paths = [export(replace(report, read=read), [kind], tmp_path)[0] for read in reads]
    assert_valid(paths)
    documents = list(map(dcmread, paths))
    assert "PredecessorDocumentsSequence" not in documents[0]
    for earlier, later in pairwise(documents):
        series = later.PredecessorDocumentsSequence[0].ReferencedSeriesSequence[0]
        assert series.SeriesInstanceUID == earlier.SeriesInstanceUID
        assert series.ReferencedSOPSequence[0].ReferencedSOPInstanceUID == earlier.SOPInstanceUID


def test_the_encapsulated_pdf_is_the_pdf(report):
    (document,) = dicom.objects(report, "epdf")
    content = document.EncapsulatedDocument[: document.EncapsulatedDocumentLength]
    assert content.startswith(b"%PDF") and content.rstrip().endswith(b"%%EOF")
    assert document.VerificationFlag == "VERIFIED"


@pytest.mark.parametrize("identity", [True, False])
def test_a_lossy_source_stays_marked_as_lossy(report, tmp_path, identity):
    stated = reports.save_film(tmp_path / "a.dcm", LossyImageCompression="01", LossyImageCompressionRatio=8)
    lossy = reports.report_of(stated, identity=identity)
    for image in dicom.objects(lossy, "sc" if identity else "copy"):
        assert (image.LossyImageCompression, image.LossyImageCompressionRatio) == ("01", 8)
    assert "LossyImageCompression" not in dicom.objects(report, "sc")[0]


@needs("dciodvfy")
@pytest.mark.parametrize("characters", ["ISO_IR 192", ["", "ISO 2022 IR 87"]])
def test_text_stays_text(tmp_path, characters):
    path = reports.save_film(tmp_path / "a.dcm", PatientName=reports.AWKWARD_NAME, SpecificCharacterSet=characters)
    report = reports.report_of(path)
    read = reports.signed_read(report.images[0].picture, reports.AWKWARD_NOTE, "=1+1 \\ 医師")
    paths = export(replace(report, read=read), DICOM_KINDS, tmp_path / "out")
    _, document, _, state = objects = list(map(dcmread, paths))
    assert {str(each.PatientName) for each in objects} == {reports.AWKWARD_NAME}
    assert reports.AWKWARD_NOTE in " ".join(texts_of(document)) and "胸水 <i>here</i>" in texts_of(state)
    assert any("Signed by =1+1 \\ 医師" in text for text in texts_of(state))
    assert_valid(paths)


@needs("dciodvfy")
def test_without_identity_a_studys_objects_form_one_new_study_and_say_so(tmp_path):
    report, out = reports.two_views(tmp_path), tmp_path / "out"
    read = reports.amended(report.read, "Quilla ZEBEDEE, zq4471, born 12 April 1957, was told on 5/3/2024.")
    anonymous = replace(report, read=read, identity=False, letterhead="St Elsewhere")
    paths = [path for kind in DICOM_KINDS for path in export(anonymous, [kind], out)]
    assert_valid(paths)
    secrets = (*reports.TELLTALES, "zq4471", "2024", "Elsewhere", "Dr Reader", "Dr Second", f"{date.today():%Y%m%d}")
    objects = list(map(dcmread, paths))
    for path, each in zip(paths, objects, strict=True):
        words = " ".join(str(element.value) for element in each.iterall() if element.VR in TEXT_VRS)
        assert not [word for word in secrets if word.casefold() in words.replace(each.PatientID, "").casefold()]
        assert report.metadata.study_uid.encode() not in path.read_bytes() and "Zebedee" not in path.name
        assert each.PatientIdentityRemoved == "YES" and each.DeidentificationMethodCodeSequence
        assert each.get("BurnedInAnnotation") == (None if each.Modality in ("SR", "PR") else "NO")
    assert len({(each.StudyInstanceUID, each.PatientID) for each in objects}) == 1
    copies = {each.SOPInstanceUID for each in objects if each.SeriesDescription == "Film without identity"}
    states = [each.ReferencedSeriesSequence[0] for each in objects if each.Modality == "PR"]
    assert len(copies) == 2 and {each.ReferencedImageSequence[0].ReferencedSOPInstanceUID for each in states} == copies


@needs("dcmp2pgm")
@pytest.mark.parametrize("rendering", RENDERINGS)
def test_the_presentation_state_draws_the_film_as_we_do(tmp_path, rendering):
    film = reports.save_film(tmp_path / "a.dcm", **RENDERINGS[rendering])
    report = reports.report_of(film)
    subprocess.run(["dcmp2pgm", "-p", *export(report, ["gsps"], tmp_path), film, tmp_path / "a.pgm"], check=True)
    assert builders.difference(np.asarray(Image.open(tmp_path / "a.pgm")), report.images[0].picture.rendering) <= 2


def test_each_author_has_a_presentation_state_in_film_pixels(tmp_path):
    report = reports.report_of(reports.save_film(tmp_path / "a.dcm", ImagerPixelSpacing=[0.2, 0.3]), appendix=True)
    states = dicom.objects(report, "gsps")
    (reader,), (model,) = (each.GraphicAnnotationSequence for each in states)
    assert (reader.GraphicLayer, model.GraphicLayer, len(model.GraphicObjectSequence)) == ("READER", "MODEL", 1)
    assert reader.GraphicObjectSequence[0].GraphicData == [40, 48, 80, 60]
    assert states[0].DisplayedAreaSelectionSequence[0].PresentationPixelAspectRatio == [2, 3]


def test_the_capture_is_hot_at_the_leading_flag(report, tmp_path):
    pixels = exported(replace(report, read=Read()), "sc", tmp_path).pixel_array.astype(int)
    x, y = np.array(report.images[0].findings[0].peak) * 1024 // 240
    assert pixels[y, x, 0] - pixels[y, x, 2] > 50 and np.ptp(pixels[y, -x]) == 0


def test_films_that_cannot_have_an_object_say_what_is_needed(report, tmp_path):
    png = builders.write(tmp_path / "a.png", builders.picture(builders.phantom(), "PNG")).path
    colour = builders.write(tmp_path / "c.dcm", builders.dicom(np.dstack([builders.phantom()] * 3))).path
    unfiled = reports.save_film(tmp_path / "u.dcm", StudyInstanceUID=None)
    for path, need in {png: "needs a DICOM film", colour: "grayscale", unfiled: "no StudyInstanceUID"}.items():
        with pytest.raises(UserError, match=need):
            export(reports.report_of(path), ["pdf", "gsps"], tmp_path / "out")
    reports.save_film(report.images[0].picture.radiograph.location.path, PatientID="someone else")
    with pytest.raises(UserError, match="has changed"):
        export(report, ["sr"], tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_our_exports_are_not_films_unless_named(report, tmp_path):
    capture, *_ = export(report, ["sc", "sr", "gsps", "pdf"], tmp_path)
    export(replace(report, identity=False), ["gsps"], tmp_path)
    view = builders.write(tmp_path / "view.png", png_bytes(Image.fromarray(report.images[0].picture.rendering))).path
    outcomes = {each.location.path: each for each in scan([tmp_path])}
    assert [path.name for path, each in outcomes.items() if not isinstance(each, PassedOver)] == ["Zebedee.dcm"]
    assert "export from cxrviewer" in outcomes[capture].reason == outcomes[view].reason
    assert [type(each) for each in scan([capture, view])] == [Found, Found]
