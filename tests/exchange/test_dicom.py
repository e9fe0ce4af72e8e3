"""The DICOM objects, as other people's software reads them."""

import shutil
import subprocess
from dataclasses import replace

import highdicom as hd
import numpy as np
import pytest
from PIL import Image
from pydicom import dcmread, uid
from pydicom.sr.codedict import codes

from cxrviewer.analysis import phrases
from cxrviewer.analysis.results import Analysis
from cxrviewer.errors import UserError
from cxrviewer.exchange.exporting import DICOM_KINDS, export
from cxrviewer.exchange.png import png_bytes
from cxrviewer.imaging import Found, PassedOver, scan
from cxrviewer.review.reads.read import Read
from tests.exchange import reports
from tests.imaging import builders

pytestmark = pytest.mark.usefixtures("qapp")
TEXT_VRS = ("PN", "LO", "SH", "ST", "UT", "DA")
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
        assert any(kind in verdict for kind in ("ComprehensiveSR", "SCImage", "PresentationState"))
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
    assert_valid(paths)
    for each in map(dcmread, paths):
        assert (each.StudyInstanceUID, each.PatientID) == (report.metadata.study_uid, report.metadata.patient_id)
        references = {element.value for element in each.iterall() if element.keyword == "ReferencedSOPInstanceUID"}
        assert references == {report.metadata.instance_uid}
    assert tuple(dcmread(paths[1]).PatientOrientation or ()) == (report.metadata.orientation or ())


@needs("dciodvfy")
@pytest.mark.parametrize("analysis", [None, Analysis("handmade", "Not a chest.")])
def test_objects_without_findings_or_a_read_are_valid(report, tmp_path, analysis):
    paths = export(replace(report, analysis=analysis, read=Read()), DICOM_KINDS, tmp_path / "out")
    assert_valid(paths)
    assert not [
        element for element in dcmread(paths[0]).iterall() if element.keyword in ("NumericValue", "GraphicData")
    ]


@needs("dciodvfy")
@pytest.mark.parametrize("name", ["chest-mono1-no-preamble", "chest-jpeg-baseline.dcm", "jaw-voi-lut.dcm"])
def test_films_from_real_equipment(shared_data, tmp_path, name):
    assert_valid(export(reports.report_of(shared_data / "dicom" / name), DICOM_KINDS, tmp_path))


@needs("dsrdump")
def test_dcmtk_reads_the_report(report, tmp_path):
    dump = output_of("dsrdump", "+Pl", "+Pt", *export(report, ["sr"], tmp_path / "out"))
    assert "TID 1500" in dump and '(60046008,SCT,"Pleural effusion")' in dump and "\nE:" not in dump


def test_the_report_codes_model_and_reader_apart(report, tmp_path):
    document = hd.sr.srread(*export(report, ["sr"], tmp_path / "out"))
    regions = [each for each in document.content.get_planar_roi_measurement_groups() if each.finding_type]
    assert [each.tracking_identifier for each in regions] == [
        "Model: Effusion, flagged (reader: present)",
        "Model: Nodule, flagged (reader: absent)",
        "Model: Atelectasis, possible (unconfirmed)",
    ]
    effusion = regions[0]
    assert effusion.finding_type == codes.SCT.PleuralEffusion
    assert effusion.finding_sites[0].laterality == codes.SCT.Right
    assert effusion.get_measurements(codes.DCM.Probability)[0].value == 62
    assert effusion.roi.value.mean(0) == pytest.approx(report.findings[0].peak, abs=3)
    others = {each.tracking_identifier: each for each in document.content.get_image_measurement_groups()}
    verdicts = others["Reader: verdicts on the study"].get_qualitative_evaluations()
    assert {each.name.meaning: each.value.meaning for each in verdicts if each.name != codes.DCM.ObserverType} == {
        "Pleural effusion": "Present",
        "Nodule": "Absent",
    }
    (length,) = others["Reader: length"].get_measurements()
    assert (length.value, length.unit.value) == (20.9, "mm")
    assert len(others["Model: unlikely findings"].get_measurements()) == 11
    assert "model handmade" in texts_of(document)
    assert (document.PreliminaryFlag, document.VerificationFlag) == ("FINAL", "UNVERIFIED")


@pytest.mark.parametrize("kind", DICOM_KINDS)
def test_forced_and_unsigned_results_say_so(report, tmp_path, kind):
    forced = replace(report, analysis=reports.analysis(declined="Not a chest."), read=report.read.amend())
    dataset = exported(forced, kind, tmp_path)
    assert dataset.SeriesDescription.endswith("(declined film, forced, unsigned)")
    assert kind == "sc" or phrases.FORCED in texts_of(dataset)
    assert dataset.get("PreliminaryFlag") != "FINAL"


@needs("dciodvfy")
@pytest.mark.parametrize("characters", ["ISO_IR 192", ["", "ISO 2022 IR 87"]])
def test_text_stays_text(tmp_path, characters):
    path = reports.save_film(tmp_path / "a.dcm", PatientName=reports.AWKWARD_NAME, SpecificCharacterSet=characters)
    report = reports.report_of(path)
    report = replace(report, read=reports.signed_read(report.picture, reports.AWKWARD_NOTE, "=1+1 \\ 医師"))
    paths = export(report, DICOM_KINDS, tmp_path / "out")
    document, _, state = objects = list(map(dcmread, paths))
    assert {str(each.PatientName) for each in objects} == {reports.AWKWARD_NAME}
    assert reports.AWKWARD_NOTE in texts_of(document) and "Arrow: 胸水 <i>here</i>" in texts_of(state)
    assert any("Signed by =1+1 \\ 医師" in text for text in texts_of(state))
    assert_valid(paths)


@needs("dciodvfy")
def test_without_identity_the_objects_form_a_study_of_their_own(report, tmp_path):
    anonymous, out = replace(report, identity=False), tmp_path / "out"
    paths = [path for kind in DICOM_KINDS for path in export(anonymous, [kind], out)]
    assert_valid(paths)
    for path in paths:
        header = dcmread(path, stop_before_pixels=True)
        words = path.name + " ".join(str(each.value) for each in header.iterall() if each.VR in TEXT_VRS)
        assert not [word for word in reports.TELLTALES if word in words]
        assert report.metadata.study_uid.encode() not in path.read_bytes()
    _, copy, _, state = objects = list(map(dcmread, paths))
    assert len({each.StudyInstanceUID for each in objects}) == 1
    assert state.ReferencedSeriesSequence[0].ReferencedImageSequence[0].ReferencedSOPInstanceUID == copy.SOPInstanceUID
    assert (copy.pixel_array == report.picture.rendering).all()


@needs("dcmp2pgm")
@pytest.mark.parametrize("rendering", RENDERINGS)
def test_the_presentation_state_draws_the_film_as_we_do(tmp_path, rendering):
    film = reports.save_film(tmp_path / "a.dcm", **RENDERINGS[rendering])
    report = reports.report_of(film)
    subprocess.run(["dcmp2pgm", "-p", *export(report, ["gsps"], tmp_path), film, tmp_path / "a.pgm"], check=True)
    assert builders.difference(np.asarray(Image.open(tmp_path / "a.pgm")), report.picture.rendering) <= 2


def test_the_presentation_state_has_a_layer_each_in_film_pixels(tmp_path):
    report = reports.report_of(reports.save_film(tmp_path / "a.dcm", ImagerPixelSpacing=[0.2, 0.3]))
    state = exported(report, "gsps", tmp_path)
    model, reader = state.GraphicAnnotationSequence
    assert (model.GraphicLayer, len(model.GraphicObjectSequence), reader.GraphicLayer) == ("MODEL", 2, "READER")
    assert reader.GraphicObjectSequence[0].GraphicData == [40, 48, 80, 60]
    assert state.DisplayedAreaSelectionSequence[0].PresentationPixelAspectRatio == [2, 3]


def test_the_capture_is_hot_at_the_leading_flag(report, tmp_path):
    pixels = exported(replace(report, read=Read()), "sc", tmp_path).pixel_array.astype(int)
    x, y = np.array(report.findings[0].peak) * 1024 // 240
    assert pixels[y, x, 0] - pixels[y, x, 2] > 50 and np.ptp(pixels[y, -x]) == 0


def test_films_that_cannot_have_an_object_say_what_is_needed(report, tmp_path):
    png = builders.write(tmp_path / "a.png", builders.picture(builders.phantom(), "PNG")).path
    colour = builders.write(tmp_path / "c.dcm", builders.dicom(np.dstack([builders.phantom()] * 3))).path
    unfiled = reports.save_film(tmp_path / "u.dcm", StudyInstanceUID=None)
    for path, need in {png: "needs a DICOM film", colour: "grayscale", unfiled: "no StudyInstanceUID"}.items():
        with pytest.raises(UserError, match=need):
            export(reports.report_of(path), ["pdf", "gsps"], tmp_path / "out")
    reports.save_film(report.picture.radiograph.location.path, PatientID="someone else")
    with pytest.raises(UserError, match="has changed"):
        export(report, ["sr"], tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_our_exports_are_not_films_unless_named(report, tmp_path):
    capture, *_ = export(report, ["sc", "sr", "gsps", "pdf"], tmp_path)
    export(replace(report, identity=False), ["gsps"], tmp_path)
    view = builders.write(tmp_path / "view.png", png_bytes(Image.fromarray(report.picture.rendering))).path
    outcomes = {each.location.path: each for each in scan([tmp_path])}
    assert [path.name for path, each in outcomes.items() if not isinstance(each, PassedOver)] == ["Zebedee.dcm"]
    assert "export from cxrviewer" in outcomes[capture].reason == outcomes[view].reason
    assert [type(each) for each in scan([capture, view])] == [Found, Found]
