"""Patient, study, view and spacing, and the tag browser's rows."""

import subprocess
import sys
from dataclasses import replace
from datetime import date, time
from pathlib import Path

import numpy as np
import pytest
from pydicom import Dataset, uid
from pydicom.data import get_charset_files

from cxrviewer.imaging import Location, Metadata, Spacing, read_radiograph, read_tags
from tests.imaging.builders import dicom, lut, verbatim, write

PIXELS = np.arange(16, dtype=np.uint8).reshape(4, 4)


@pytest.fixture
def describe(read):
    return lambda **attributes: read(dicom(PIXELS, syntax=uid.ImplicitVRLittleEndian, **attributes)).metadata


def test_a_complete_header(describe):
    assert describe(
        SOPInstanceUID="2.25.7",
        PatientName="Doe^Jane^Ann^Dr^Jr",
        IssuerOfPatientID="North",
        PatientBirthDate="19600305",
        PatientSex="F",
        StudyTime="134501.25",
        StudyDescription="Chest, two views",
        AccessionNumber="A9",
        PatientOrientation=["L", "F"],
        InstanceNumber=2,
        ImagerPixelSpacing=[0.2, 0.1],
    ) == Metadata(
        patient_id="P-17",
        id_issuer="North",
        patient_name="Doe, Dr Jane Ann, Jr",
        birth_date=date(1960, 3, 5),
        sex="F",
        age_years=64,
        study_uid="2.25.1000000",
        instance_uid="2.25.7",
        study_date=date(2024, 3, 5),
        study_time=time(13, 45, 1),
        description="Chest, two views",
        accession="A9",
        modality="DX",
        body_part="CHEST",
        view="PA",
        orientation=("L", "F"),
        instance_number=2,
        spacing=Spacing(0.2, 0.1, at_detector=True),
        pixel_aspect=2,
    )


@pytest.mark.parametrize(
    ("file", "name"),
    [
        ("chrH31.dcm", "Yamada, Tarou (山田, 太郎 / やまだ, たろう)"),
        ("chrI2.dcm", "Hong, Gildong (洪, 吉洞 / 홍, 길동)"),
        ("chrX2.dcm", "Wang, XiaoDong (王, 小东)"),
        ("chrGerm.dcm", "Äneas, Rüdiger"),
        ("chrFren.dcm", "Buc, Jérôme"),
    ],
)
def test_names_in_other_scripts(file, name):
    location = Location(Path(get_charset_files(file)[0]))
    assert read_radiograph(location).metadata.patient_name == name


@pytest.mark.parametrize("character_set", ["ISO_IR 144", "ISO_IR 192"])
def test_a_cyrillic_name(describe, character_set):
    assert describe(SpecificCharacterSet=character_set, PatientName="Чехов^Антон").patient_name == "Чехов, Антон"


@pytest.mark.parametrize("character_set", [b"ISO-IR 100", b"ISO_IR 999", b"ISO\0IR 100", b"\xff" * 10, b"rot13     "])
def test_a_faulty_character_set_stops_nothing(read, character_set):
    saved = dicom(PIXELS, SpecificCharacterSet="ISO_IR 100").replace(b"ISO_IR 100", character_set)
    assert read(saved).metadata.view == "PA"


@pytest.mark.parametrize(
    ("keyword", "value", "field", "expected"),
    [
        ("StudyDate", b"1993.02.24", "study_date", date(1993, 2, 24)),
        ("StudyDate", b"1993-02-24", "study_date", date(1993, 2, 24)),
        ("StudyDate", b"00000000", "study_date", None),
        ("StudyDate", b"20230231", "study_date", None),
        ("StudyDate", b"02/03/2004", "study_date", None),
        ("StudyTime", b"17:58:00", "study_time", time(17, 58)),
        ("StudyTime", b"09", "study_time", time(9)),
        ("StudyTime", b"2561", "study_time", None),
        ("PatientAge", b"46", "age_years", 46),
        ("PatientAge", b"006M", "age_years", 0.5),
        ("PatientAge", b"026W", "age_years", pytest.approx(0.5, abs=0.01)),
        ("PatientAge", b"010D", "age_years", pytest.approx(0.027, abs=0.001)),
        ("PatientAge", b"000Y", "age_years", None),
        ("PatientAge", b"412Y", "age_years", None),
        ("PatientBirthDate", b"20060306", "age_years", pytest.approx(17.99, abs=0.009)),
        ("PatientBirthDate", b"20300101", "age_years", None),
        ("PatientName", b"^^^^", "patient_name", ""),
        ("PatientName", b"Doe\n\x07X^Jo", "patient_name", "Doe X, Jo"),
        ("ViewPosition", b"ap", "view", "AP"),
        ("InstanceNumber", b"two ", "instance_number", None),
        ("PatientOrientation", b"L ", "orientation", None),
        ("PatientOrientation", b"?\\F ", "orientation", None),
        ("PixelSpacing", b"0\\0 ", "spacing", None),
        ("PixelSpacing", b"0.2 ", "spacing", None),
        ("PixelSpacing", b"0,2,5\\0,2 ", "spacing", None),
        ("PixelSpacing", b"-1\\-1 ", "spacing", None),
        ("PixelAspectRatio", b"4\\3 ", "pixel_aspect", 4 / 3),
        ("PixelAspectRatio", b"1\\0 ", "pixel_aspect", 1),
    ],
)
def test_odd_values(describe, keyword, value, field, expected):
    assert getattr(describe(**verbatim(**{keyword: value})), field) == expected


def test_the_indication_is_the_first_reason_stated(describe):
    request = Dataset()
    request.ReasonForTheRequestedProcedure = "Cough"
    assert describe(AdditionalPatientHistory="Smoker").indication == "Smoker"
    assert describe(AdditionalPatientHistory="Smoker", RequestAttributesSequence=[request]).indication == "Cough"


def test_a_lateral_view_is_told_from_a_frontal_one(describe):
    assert [describe(ViewPosition=view).is_lateral for view in ("ll", "LAT", "PA", None)] == [True, True, False, False]


def test_the_view_may_be_coded(describe):
    item = Dataset()
    item.CodeMeaning = "antero-posterior"
    assert describe(ViewPosition=None, ViewCodeSequence=[item]).view == "AP"


@pytest.mark.parametrize(
    ("attributes", "spacing"),
    [
        ({}, None),
        ({"ImagerPixelSpacing": [0.2, 0.2]}, Spacing(0.2, 0.2, True)),
        ({"ImagerPixelSpacing": [0.2, 0.2], "PixelSpacing": [0.18, 0.18]}, Spacing(0.18, 0.18, False)),
        ({"ImagerPixelSpacing": [0.2, 0.2], "PixelSpacing": [0.2, 0.2]}, Spacing(0.2, 0.2, True)),
        ({"ImagerPixelSpacing": [0.2, 0.2], "PixelSpacing": [0, 0]}, Spacing(0.2, 0.2, True)),
        ({"PixelSpacing": [0.2, 0.2]}, Spacing(0.2, 0.2, True)),
        ({"PixelSpacing": [0.2, 0.2], "PixelSpacingCalibrationType": "FIDUCIAL"}, Spacing(0.2, 0.2, False)),
        ({"PixelSpacing": [0.7, 0.7], "Modality": "CT"}, Spacing(0.7, 0.7, False)),
    ],
)
def test_spacing_is_calibrated_only_where_the_file_shows_it(describe, attributes, spacing):
    assert describe(**attributes).spacing == spacing


JANE = Metadata(patient_id="17", patient_name="Doe, Jane", birth_date=date(1960, 1, 1), sex="F")


@pytest.mark.parametrize(
    "other",
    [{"patient_id": "18"}, {"patient_name": "Roe, Jane"}, {"birth_date": None}, {"sex": "M"}, {"id_issuer": "South"}],
)
def test_any_difference_makes_another_patient(other):
    assert replace(JANE, **other).patient_key not in (JANE.patient_key, None)


def test_one_patient_across_studies():
    assert replace(JANE, patient_name="DOE, JANE", study_uid="2.25.9").patient_key == JANE.patient_key is not None


@pytest.mark.parametrize("patient_id", ["", "0", "0000", "ANONYMOUS", "Anonymized", "unknown", "N/A", "NO ID", "xxx"])
def test_a_placeholder_id_identifies_nobody(patient_id):
    assert replace(JANE, patient_id=patient_id).patient_key is None


def test_a_counting_id_needs_a_real_name():
    assert Metadata(patient_id="12345", patient_name="Anonymous").patient_key is None
    assert Metadata(patient_id="12345", patient_name="Doe, Jane").patient_key is not None


def test_tag_rows_are_nested_and_short(tmp_path):
    attributes = {"VOILUTSequence": [lut(np.arange(256), 8, name="SOFT")], "ImageComments": "long\n" * 500}
    saved = dicom(PIXELS, None, uid.ImplicitVRLittleEndian, **attributes, **verbatim(ExposureInmAs=b"xx"))
    rows = read_tags(write(tmp_path / "a.dcm", saved))
    assert (0, "(0002,0010)", "Transfer Syntax UID", "Implicit VR Little Endian") in rows
    assert (0, "(0010,0010)", "Patient's Name", "Doe^Jane") in rows
    assert (2, "(0028,3003)", "LUT Explanation", "SOFT") in rows
    assert (0, "(0018,9332)", "", "(unreadable)") in rows
    assert rows[-1] == (0, "(7FE0,0010)", "Pixel Data", "16 bytes")
    assert all(len(row.value) <= 201 and "\n" not in row.value for row in rows)


def test_a_faulty_header_prints_and_logs_nothing(tmp_path):
    faults = verbatim(PatientID=b"SECRET" * 20, StudyInstanceUID=b"SECRET", InstanceNumber=b"SECRET")
    write(tmp_path / "a.dcm", dicom(PIXELS, None, uid.ImplicitVRLittleEndian, SpecificCharacterSet="SECRET", **faults))
    script = """
import logging, pathlib, sys
logging.basicConfig(level=logging.DEBUG)
from cxrviewer.imaging import read_radiograph, read_tags, scan
[found] = scan([pathlib.Path(sys.argv[1])])
read_radiograph(found.location), read_tags(found.location)
"""
    result = subprocess.run([sys.executable, "-c", script, tmp_path], capture_output=True, text=True)
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")


@pytest.mark.parametrize("name", ["=1+1", "<b>A</b>", 'O\'Neil "B"'])
def test_a_name_stays_exactly_its_text(describe, name):
    assert describe(PatientName=name).patient_name == name
