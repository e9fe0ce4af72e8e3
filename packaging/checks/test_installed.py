import json
import re
import shlex
import shutil
import subprocess
import sys
from configparser import ConfigParser

import numpy as np
import pytest
from PIL import Image, ImageGrab
from pydicom import dcmread, uid

from cxrviewer import SAMPLE_FILM
from cxrviewer.imaging import Location, read_radiograph
from tests.imaging.builders import ENCODERS, LOSSLESS_SYNTAXES, LOSSY_FORMS
from tests.ui.test_x_server import display, eventually  # noqa: F401

BUNDLE = "opt/cxrviewer/_internal"
# Every transfer syntax, and the pictures that each need a codec of their own.
FILMS = sorted(
    {"12-bit.dcm", *(f"{name}.dcm" for name in LOSSLESS_SYNTAXES), *LOSSY_FORMS - {"jpeg-ybr.dcm"}}
    | {"l.png", "16-bit-alpha.png", "16-bit-lzw.tif", "12-bit-rgb.tif", "l.bmp"}
)


@pytest.fixture(scope="session")
def films(system):
    chest = np.asarray(Image.fromarray(read_radiograph(Location(SAMPLE_FILM)).render()).reduce(3))
    folder = system.home / "films"
    folder.mkdir()
    for name in FILMS:
        (folder / name).write_bytes(ENCODERS[name](chest))
    (system.home / "the negative.dcm").write_bytes(ENCODERS["8-bit.dcm"](255 - chest))
    return [f"films/{name}" for name in FILMS]


@pytest.fixture
def menu_entry(system):
    entry = ConfigParser(interpolation=None)
    entry.read(system.root / "usr/share/applications/cxrviewer.desktop")
    return entry["Desktop Entry"]


def succeeded(finished):
    assert finished.returncode == 0, finished.stderr
    return finished.stdout


def test_the_user_is_ordinary_and_has_neither_python_nor_a_network(system):
    assert int(succeeded(system.run("id", "-u"))) >= 1000
    assert not list(system.root.glob("usr/**/bin/python*"))
    assert succeeded(system.run("cat", "/proc/net/route")).splitlines()[1:] == []


def test_the_films_cover_every_transfer_syntax_for_still_images(system, films):
    covered = {dcmread(system.home / film).file_meta.TransferSyntaxUID for film in films if film.endswith(".dcm")}
    still = {*uid.UncompressedTransferSyntaxes, *uid.RLETransferSyntaxes, *uid.JPEGTransferSyntaxes}
    still |= {*uid.JPEGLSTransferSyntaxes, *uid.JPEG2000TransferSyntaxes}
    assert still - covered == {uid.JPEG2000MC, uid.JPEG2000MCLossless}  # these two are for volumes


def test_every_film_gets_the_probabilities_that_the_source_gives(system, films):
    def probabilities(output):
        lines = [json.loads(line) for line in output.splitlines()]
        assert [line["status"] for line in lines] == ["ok"] * len(films)
        return {
            (line["path"].rpartition("/")[2], label): finding["probability"]
            for line in lines
            for label, finding in line["findings"].items()
        }

    analyze = ["analyze", "--format", "jsonl", "--device", "cpu"]
    frozen = succeeded(system.run("cxrviewer", *analyze, *films))
    source = subprocess.check_output([sys.executable, "-m", "cxrviewer", *analyze, *(system.home / f for f in films)])
    assert probabilities(frozen) == pytest.approx(probabilities(source), abs=1e-4)


def export(system, films, kind):
    succeeded(system.run("cxrviewer", "export", *films, "--as", kind, "--out", kind))
    return list((system.home / kind).iterdir())


def test_every_film_is_exported_as_a_pdf_with_text_and_a_figure(system, films):
    reports = [path.read_bytes() for path in export(system, films, "pdf")]
    assert len(reports) == len(films)
    assert all(b"DejaVuSans" in report and b"/Subtype /Image" in report for report in reports)


@pytest.mark.parametrize(("kind", "name"), [("sr", "SR"), ("sc", "Secondary Capture"), ("gsps", "Presentation State")])
def test_every_dicom_film_is_exported_as_dicom(system, films, kind, name):
    films = [film for film in films if film.endswith(".dcm")]
    classes = [uid.UID(dcmread(path).SOPClassUID).name for path in export(system, films, kind)]
    assert [name in each for each in classes] == [True] * len(films)


def test_a_heic_picture_opens(system, request):
    shutil.copyfile(request.config.rootpath / "tests/imaging/phantom.heic", system.home / "phone.heic")
    succeeded(system.run("cxrviewer", "render", "phone.heic", "--out", "phone.png"))
    assert np.ptp(Image.open(system.home / "phone.png").convert("L")) > 200


def test_the_other_commands_find_their_libraries(system, films):
    assert "default" in succeeded(system.run("cxrviewer", "models"))
    succeeded(system.run("cxrviewer", "render", films[0], "--overlay", "Mass", "--out", "heat.png"))
    assert Image.open(system.home / "heat.png").mode == "RGB"
    assert "CXRVIEWER" in succeeded(system.run("cxrviewer", "pacs", "show")).upper()


def test_the_window_opens_and_takes_a_second_file(system, films, menu_entry, display):  # noqa: F811
    def double_click(path):
        return [path if word == "%F" else word for word in shlex.split(menu_entry["Exec"])]

    def middle(mode="L"):
        return np.asarray(ImageGrab.grab((400, 150, 750, 600), xdisplay=display).convert(mode), float)

    def has_heat():
        return (np.ptp(middle("RGB"), axis=2) > 40).mean() > 0.01

    def is_film(pixels):
        return (pixels > 50).mean() > 0.5 and pixels.std() > 20

    with system.start(*double_click(f"/{BUNDLE}/cxrviewer/resources/sample.dcm"), DISPLAY=display) as window:
        eventually(lambda: is_film(middle()) and has_heat())
        first = middle().ravel()
        succeeded(system.run(*double_click("the negative.dcm"), DISPLAY=display))
        eventually(lambda: is_film(now := middle()) and np.corrcoef(first, now.ravel())[0, 1] < -0.5)
        assert window.poll() is None
    assert not list(system.home.rglob("errors.log"))


def test_dicom_files_lead_to_the_menu_entry_and_it_has_an_icon(system, menu_entry):
    for kind, suffix in zip(menu_entry["MimeType"].rstrip(";").split(";"), ("dcm", "cxrsession"), strict=True):
        assert f"{kind}:*.{suffix}" in (system.root / "usr/share/mime/globs").read_text()
    icons = system.root.glob(f"usr/share/icons/hicolor/*/apps/{menu_entry['Icon']}.*")
    assert {icon.suffix for icon in icons} == {".png", ".svg"}


def test_the_licences_are_there_and_nothing_under_the_gpl_alone(system):
    licensed = {folder.name.lower() for folder in (system.root / BUNDLE / "licences").iterdir()}
    assert {"cxrviewer", "python", "qt", "numpy", "onnxruntime", "imagecodecs", "pydicom", "pynetdicom"} <= licensed
    assert {"dicomweb-client", "keyring", "libheif", "msgspec", "psygnal"} <= licensed
    unwanted = re.compile("readline|gdbm|VirtualKeyboard|WaylandCompositor|Qt6(Quick|Qml)|torch", re.IGNORECASE)
    assert not [path for path in (system.root / BUNDLE).rglob("*") if unwanted.search(path.name)]
