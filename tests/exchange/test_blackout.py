"""No format without identity carries burned-in text or an overlay plane."""

import random
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from cxrviewer.exchange import dicom
from cxrviewer.exchange.report.content import ReportImage
from cxrviewer.exchange.report.pdf import pdf_bytes
from tests.exchange import reports
from tests.exchange.lettering import lettered, recovered
from tests.imaging import builders

SIDE = 1024
pytestmark = pytest.mark.skipif(
    not (shutil.which("tesseract") and shutil.which("pdfimages")), reason="tesseract or poppler-utils is not installed"
)


def pixels_of(report, kind, folder):
    if kind == "pdf":
        subprocess.run(["pdfimages", "-png", "-", folder / "figure"], input=pdf_bytes(report), check=True)
        return np.asarray(Image.open(folder / "figure-000.png").convert("L").resize((SIDE, SIDE)))
    return np.asarray(Image.fromarray(dicom.objects(report, kind)[0].pixel_array[:SIDE]).convert("L"))


@pytest.mark.parametrize("kind", ["pdf", "sc", "copy"])
def test_found_text_added_boxes_and_overlay_planes_stay_out(chest, tmp_path, qapp, kind):
    greys, secrets = lettered(Image.fromarray(chest).resize((SIDE, SIDE)), random.Random(1))
    path = builders.write(
        tmp_path / "a.dcm", builders.dicom(greys, StudyInstanceUID="2.25.1", SeriesInstanceUID="2.25.2")
    )
    picture = reports.image_of(path.path).picture
    picture = replace(picture, radiograph=replace(picture.radiograph, overlay=np.ones((SIDE, SIDE), bool)))
    report = reports.report_of(path.path, signed=False, images=(ReportImage(picture),))
    assert len(recovered(pixels_of(report, kind, tmp_path), secrets)) >= 2
    anonymous = replace(report, identity=False, added_boxes={picture.digest: ((480, 600, 560, 700),)})
    left = pixels_of(anonymous, kind, tmp_path)
    assert not recovered(left, secrets)
    assert left[610:690, 490:550].max() <= 2 and left.mean() == pytest.approx(greys.mean(), abs=15)
