"""Folders, archives and DICOMDIRs: what is listed, what is passed over, and what belongs together."""

import os
import shutil
import zipfile
from pathlib import Path

import pytest
from pydicom import Dataset, uid

from cxrviewer.imaging import Failed, Found, Location, PassedOver, read_radiograph, scan
from tests.imaging.builders import FOR_PROCESSING, dataset, dicom, difference, encode, picture, write, write_zip

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs links and pipes")


def outcomes(*paths):
    return [(outcome.location.name, type(outcome)) for outcome in scan(paths)]


def fill(folder, files):
    for name, data in files.items():
        write(folder / name, data)
    return folder


def dicomdir(*file_ids):
    directory = Dataset()
    directory.DirectoryRecordSequence = [Dataset() for _ in range(len(file_ids) + 1)]
    for record, file_id in zip(directory.DirectoryRecordSequence[1:], file_ids, strict=True):
        record.ReferencedFileID = file_id.split("/")
    return encode(directory)


@pytest.fixture
def mixed(film):
    """File name -> (bytes, outcome), in name order."""
    return {
        ".hidden.dcm": (dicom(film), PassedOver),
        "DICOMDIR": (dicomdir("a/IM1"), PassedOver),
        "a/IM1": (dicom(film), Found),
        "a/b/film.txt": (dicom(film, Modality="CR", SOPClassUID=uid.ComputedRadiographyImageStorage), Found),
        "ct.dcm": (dicom(film, Modality="CT", SOPClassUID=uid.CTImageStorage), PassedOver),
        "ct-capture.dcm": (dicom(film, Modality="CT", SOPClassUID=uid.SecondaryCaptureImageStorage), PassedOver),
        "ct-mislabelled.dcm": (dicom(film, Modality="CT"), PassedOver),
        "cut.dcm": (dicom(film)[:-100], Failed),
        "empty.png": (b"", Failed),
        "frames.dcm": (dicom(film, Rows=48, NumberOfFrames=2), Failed),
        "header-only": (dicom(film, PixelData=None), Failed),
        "microscope.dcm": (dicom(film, Modality="GM", SOPClassUID=uid.VLMicroscopicImageStorage), PassedOver),
        "notes.txt": (b"Dear colleague", PassedOver),
        "photo.png": (picture(film, "PNG"), Found),
        "pr.dcm": (
            dicom(film, PixelData=None, Modality="PR", SOPClassUID=uid.GrayscaleSoftcopyPresentationStateStorage),
            PassedOver,
        ),
        "scan.dcm": (dicom(film, Modality="OT", SOPClassUID=uid.SecondaryCaptureImageStorage), Found),
        "sr.dcm": (dicom(film, PixelData=None, Modality="SR", SOPClassUID=uid.BasicTextSRStorage), PassedOver),
        "untyped": (dicom(film, Modality=None, SOPClassUID=None), Found),
    }


@pytest.mark.parametrize("zipped", [False, True])
def test_a_mixed_folder_or_archive(mixed, tmp_path, zipped):
    files = {name: data for name, (data, _) in reversed(mixed.items())}
    root = write_zip(tmp_path / "a.zip", files) if zipped else fill(tmp_path, files)
    assert outcomes(root) == [(Path(name).name, mixed[name][1]) for name in sorted(mixed)]
    assert not zipped or list(tmp_path.iterdir()) == [root]


def test_what_the_user_names_is_opened_or_explained(mixed, film, tmp_path):
    fill(tmp_path, {name: data for name, (data, _) in mixed.items()})
    named = {"sr.dcm": Failed, "ct.dcm": Found, "notes.txt": Failed, ".hidden.dcm": Found, "gone": Failed}
    assert outcomes(*(tmp_path / name for name in named)) == list(named.items())
    assert difference(read_radiograph(Location(tmp_path / "ct.dcm")).render(), film) == 0


def test_nothing_in_nothing(tmp_path):
    assert outcomes(tmp_path) == outcomes(write_zip(tmp_path / "a.zip", {})) == []


def test_rows_stream(film, tmp_path):
    rows = scan([fill(tmp_path, {"a": dicom(film), "b/c": dicom(film)})])
    assert next(rows).location.name == "a"
    write(tmp_path / "b" / "d", dicom(film))
    assert [row.location.name for row in rows] == ["c", "d"]


@pytest.mark.skipif(not Path("/proc/self/io").exists(), reason="counts the bytes read as Linux reports them")
def test_only_headers_are_read(film, tmp_path):
    def bytes_read():
        return int(Path("/proc/self/io").read_text().split()[1])

    large = film.repeat(20, 0).repeat(20, 1)
    fill(tmp_path, {"a.dcm": dicom(large), "b.tif": picture(large, "TIFF")})
    write_zip(tmp_path / "c.zip", {"c.dcm": dicom(large)}, zipfile.ZIP_STORED)
    outcomes(tmp_path)  # imports read files too
    before = bytes_read()
    assert outcomes(tmp_path) == [("a.dcm", Found), ("b.tif", Found), ("c.dcm", Found)]
    assert bytes_read() - before < large.nbytes / 5


def test_archives_in_a_folder(film, tmp_path):
    png = picture(film, "PNG")
    inner = write_zip(tmp_path / "letter.docx", {"logo.png": png}).read_bytes()
    write_zip(tmp_path / "films.zip", {"../up.png": png, "__MACOSX/up.png": b"", "inner.zip": inner})
    write(tmp_path / "half.zip", inner[:200])
    assert [(str(row.location).removeprefix(str(tmp_path))[1:], type(row)) for row in scan([tmp_path])] == [
        ("films.zip/../up.png", Found),
        ("films.zip/__MACOSX/up.png", PassedOver),
        ("films.zip/inner.zip", Failed),
        ("half.zip", Failed),
        ("letter.docx", PassedOver),
    ]


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_members_that_cannot_be_read_safely(film, tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        for name in ("locked", "odd", "twice", "twice"):
            archive.writestr(name, dicom(film))
        archive.getinfo("locked").flag_bits |= 1
        archive.getinfo("odd").compress_type = 9
    for row, cause in zip(scan([tmp_path / "a.zip"]), ["password", "compression", "2 files"], strict=True):
        assert isinstance(row, Failed) and cause in row.reason


def test_a_dicomdir_leads_to_its_files(film, tmp_path):
    ct = dicom(film, Modality="CT", SOPClassUID=uid.CTImageStorage)
    listing = dicomdir("A/IM1", "A/IM2", "A/IM3", "CD/IM4")
    fill(tmp_path, {"DICOMDIR": listing, "A/IM1": dicom(film), "A/IM2": ct, "cd/im4": dicom(film), "A/X": dicom(film)})
    found = [(name.upper(), kind) for name, kind in outcomes(tmp_path / "DICOMDIR")]
    assert found == [("IM1", Found), ("IM2", PassedOver), ("IM3", Failed), ("IM4", Found)]


@pytest.mark.parametrize("file_id", ["../IM1", "/IM1", "C:/IM1"])
def test_a_dicomdir_cannot_lead_out_of_its_folder(film, tmp_path, file_id):
    fill(tmp_path, {"cd/DICOMDIR": dicomdir(file_id), "IM1": dicom(film)})
    assert outcomes(tmp_path / "cd" / "DICOMDIR") == [("DICOMDIR", Failed)]


def test_a_real_dicomdir(sample):
    kinds = [kind for _, kind in outcomes(sample("DICOMDIR"))]
    assert (kinds.count(Found), kinds.count(PassedOver), len(kinds)) == (3, 28, 31)


@posix_only
def test_link_loops_and_pipes(film, tmp_path):
    write(tmp_path / "a" / "film.png", picture(film, "PNG"))
    (tmp_path / "a" / "loop").symlink_to(tmp_path)
    (tmp_path / "a" / "self").symlink_to("self")
    os.mkfifo(tmp_path / "pipe.dcm")
    assert outcomes(tmp_path) == [("film.png", Found), ("loop", PassedOver), ("self", Failed), ("pipe.dcm", PassedOver)]
    assert outcomes(tmp_path / "pipe.dcm") == [("pipe.dcm", Failed)]


def test_a_second_copy_appears_once(film, tmp_path):
    same = {"SOPInstanceUID": "2.25.5"}
    fill(tmp_path, {"a": dicom(film, **same), "c": dicom(film, syntax=uid.JPEGLSLossless, **same)})
    shutil.copy(tmp_path / "a", tmp_path / "b")
    write_zip(tmp_path / "d.zip", {"d": dicom(film, **same)})
    assert outcomes(tmp_path) == [("a", Found), ("b", PassedOver), ("c", PassedOver), ("d", PassedOver)]
    assert [kind for _, kind in outcomes(tmp_path / "b", tmp_path, tmp_path / "b")].count(Found) == 1
    assert outcomes(tmp_path / "a", tmp_path / "b") == [("a", Found), ("b", Found)]


def test_a_reused_uid_hides_no_image(film, tmp_path):
    same = {"SOPInstanceUID": "2.25.5"}
    files = {
        "a-damaged": encode(dataset(film, **same), uid.JPEGLSLossless, b"nonsense"),
        "b": dicom(film, **same),
        "c-other-film": dicom(film[::-1], **same),
        "d-other-patient": dicom(film, PatientID="P-18", **same),
        "e-no-uid": dicom(film, SOPInstanceUID=None),
        "f-no-uid": dicom(film, SOPInstanceUID=None),
    }
    assert outcomes(fill(tmp_path, files)) == [(name, Found) for name in files]


def found_names(*paths):
    return [name for name, kind in outcomes(*paths) if kind is Found]


@pytest.mark.parametrize("zipped", [False, True])
@pytest.mark.parametrize(
    "layout",
    [
        ["DICOM/ST1/IM1", "IHE_PDI/IMAGES/1.JPG", "IHE_PDI/THUMBS/1.JPG", "INDEX.HTM", "VIEWER/splash.png"],
        ["pat1/IM1", "autorun.inf", "logo.bmp", "app/skin/open.png"],
        ["DICOMDIR", "PAT1/IM1", "JPEG/1.jpg"],
        ["DICOM/IM1", "Start.exe", "art/a.png"],
    ],
)
def test_a_patients_disc_lists_its_radiographs_alone(film, tmp_path, layout, zipped):
    def content(name):
        return dicom(film) if name.endswith("IM1") else picture(film, "PNG") if name[-1] in "Ggp" else b"text"

    files = {f"cd/{name}": content(name) for name in layout} | {"cd/broken.png": b"", "own.jpg": picture(film, "JPEG")}
    root = write_zip(tmp_path / "a.zip", files) if zipped else fill(tmp_path, files)
    assert [row for row in outcomes(root) if row[1] is not PassedOver] == [("IM1", Found), ("own.jpg", Found)]
    assert len(outcomes(root)) == len(files)


def test_pictures_are_listed_from_a_disc_without_dicom_and_from_a_plain_folder(film, tmp_path):
    jpeg = picture(film, "JPEG")
    fill(tmp_path, {"cd/autorun.inf": b"", "cd/IHE_PDI/a.jpg": jpeg})
    fill(tmp_path, {"mine/dicom/IM1": dicom(film), "mine/jpg/b.jpg": jpeg, "web/index.html": b"", "web/c.jpg": jpeg})
    assert found_names(tmp_path) == ["a.jpg", "IM1", "b.jpg", "c.jpg"]


def test_raw_data_gives_way_to_its_finished_twin(film, tmp_path):
    def source(instance):
        item = Dataset()
        item.ReferencedSOPInstanceUID = instance
        return {"SourceImageSequence": [item]}

    files = {
        "a-raw": dicom(film, **FOR_PROCESSING),
        "b-raw-lateral": dicom(film, ViewPosition="LL", **FOR_PROCESSING),
        "c-raw-of-another": dicom(film, PatientID="P-18", **FOR_PROCESSING),
        "d-finished": dicom(film),
        "e-raw": dicom(film, ViewPosition="AP", SOPInstanceUID="2.25.71", **FOR_PROCESSING),
        "f-raw-repeat": dicom(film, ViewPosition="AP", **FOR_PROCESSING),
        "g-finished": dicom(film, ViewPosition="AP", **source("2.25.71")),
    }
    listed = sorted(found_names(fill(tmp_path, files)))
    assert listed == ["b-raw-lateral", "c-raw-of-another", "d-finished", "f-raw-repeat", "g-finished"]
    assert found_names(tmp_path / "a-raw", tmp_path / "d-finished") == ["a-raw", "d-finished"]
