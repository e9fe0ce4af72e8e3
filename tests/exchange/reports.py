"""Reports made by hand, so that no test depends on what a model pack says."""

from dataclasses import replace

import msgspec
import numpy as np
from pydicom import uid

from cxrviewer.analysis.maps.zones import Zone
from cxrviewer.analysis.results import Analysis, Finding
from cxrviewer.analysis.vocabulary import term_for, usual_labels
from cxrviewer.exchange.report.content import Report, ReportImage
from cxrviewer.review.listing import load_studies
from cxrviewer.review.reads.measurements import Measurement, reading
from cxrviewer.review.reads.observation import Observation
from cxrviewer.review.reads.read import Read
from cxrviewer.review.reads.sentences import StudyFacts
from cxrviewer.review.rendered_film import open_picture
from tests.imaging import builders

AWKWARD_NAME = '<b>O\'Neil</b>^=1+1 "Al"=山田^太郎'
AWKWARD_NOTE = '=1+1 <b>bold</b> & "quoted"\n右下肺野に胸水 長谷川 青木 西 \\ end'
IDENTITY = {
    "PatientName": "Zebedee^Quilla",
    "PatientID": "ZQ-4471",
    "PatientBirthDate": "19570412",
    "PatientSex": "F",
    "AccessionNumber": "ACC90210",
    "StudyID": "S5521",
    "StudyDate": "20240305",
    "StudyTime": "101500",
    "ReferringPhysicianName": "Xanthippe^Ulm",
}
TELLTALES = ("Zebedee", "Quilla", "ZQ-4471", "1957", "ACC90210", "S5521", "20240305", "2024-03-05", "Xanthippe")
DRAWINGS = {
    "length": [(0.2, 0.2), (0.4, 0.25)],
    "angle": [(0.6, 0.15), (0.7, 0.3), (0.85, 0.2)],
    "ellipse": [(0.62, 0.35), (0.8, 0.48)],
    "arrow": [(0.3, 0.42), (0.15, 0.36)],
    "ctr": [(0.4, 0.62), (0.784, 0.7), (0.1, 0.88), (0.9, 0.92)],
}


def film(size=(240, 200), **attributes):
    usual = {"SpecificCharacterSet": "ISO_IR 192", "StudyInstanceUID": uid.generate_uid(), **IDENTITY}
    usual |= {"SeriesInstanceUID": uid.generate_uid(), "ImagerPixelSpacing": [0.5, 0.5], **builders.full_window(12)}
    return builders.dataset(builders.deepen(builders.phantom(*size), 12), 12, **usual | attributes)


def save_film(path, size=(240, 200), syntax=uid.ExplicitVRLittleEndian, **attributes):
    image = film(size, **attributes)
    pixels = np.frombuffer(image.PixelData, np.uint16).reshape(size)
    frame = builders.compress(pixels, 12, syntax) if syntax.is_compressed else None
    return builders.write(path, builders.encode(image, syntax, frame)).path


def finding(label, probability, size, cell=(5, 1), zone="right lower"):
    evidence = np.zeros((8, 8), np.uint8)
    evidence[cell] = 255
    peak = int((cell[1] + 0.5) * size[0] / 8), int((cell[0] + 0.5) * size[1] / 8)
    return Finding(term_for(label), probability, 0.15, 0.4, peak, (*peak, 1, 1), Zone(*zone.split()), evidence)


def analysis(size=(200, 240), **changes):
    raised = [
        finding("Effusion", 0.62, size),
        finding("Nodule", 0.45, size, (2, 5), "left upper"),
        finding("Atelectasis", 0.21, size, (5, 6), "left lower"),
    ]
    others = [finding(label, 0.02, size) for label in usual_labels() if label not in [each.label for each in raised]]
    triage = {"normal": 0.1, "lung": 0.8, "heart": 0.1}
    return replace(Analysis("handmade", None, (*raised, *others), triage, ctr=0.53), **changes)


def measurement(picture, kind, text=""):
    size = picture.radiograph.width, picture.radiograph.height
    drawn = Measurement(kind, picture.digest, kind, tuple(map(tuple, (np.array(DRAWINGS[kind]) * size).tolist())), text)
    return replace(drawn, text=reading(drawn, picture.radiograph))


def observation(key, **details):
    return msgspec.structs.replace(Observation.of(key), **details)


def signed_read(picture, note="Compare with the last film.", reader="Dr Reader", others=()):
    """A left effusion where the model says right, no nodule, one mark of each kind, and a length on each other view."""
    drawn = [measurement(picture, kind, "胸水 <i>here</i>") for kind in DRAWINGS]
    drawn += [replace(measurement(other, "length"), id=other.digest) for other in others]

    def write(report):
        report = report.within(StudyFacts(("PA", *["LL"] * len(others)), "Cough."))
        report = report.put(observation("Effusion", side="left", size="small", mark="length")).reject("Nodule")
        return report.write("impression", f"{report.section('impression')}\n{note}")

    films = {each.digest: each is picture for each in (picture, *others)}
    return Read(measurements=tuple(drawn)).edit_report(write).record("signed", reader, None, films)


def amended(read, words="Also a rib fracture.", reader="Dr Second"):
    amending = read.amend().edit_report(lambda report: report.write("addendum", words))
    return amending.record("signed", reader, None, read.history[-1].films)


def image_of(path):
    (study,), _ = load_studies([path])
    picture = open_picture(study.films[0], for_screen=False)
    return ReportImage(picture, analysis((picture.radiograph.width, picture.radiograph.height)))


def report_of(path, signed=True, **changes):
    image = image_of(path)
    return replace(Report((image,), signed_read(image.picture) if signed else Read()), **changes)


def with_analysis(report, answer, **changes):
    return replace(report, images=(ReportImage(report.images[0].picture, answer),), **changes)


def two_views(folder):
    """A signed study of a PA and a lateral film."""
    shared = {"StudyInstanceUID": uid.generate_uid()}
    front = image_of(save_film(folder / "front.dcm", ViewPosition="PA", **shared))
    side = image_of(save_film(folder / "side.dcm", (260, 180), ViewPosition="LL", **shared)).picture
    return Report((front, ReportImage(side)), signed_read(front.picture, others=[side]))
