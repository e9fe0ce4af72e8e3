"""Reports made by hand, so that no test depends on what a model pack says."""

from dataclasses import replace

import numpy as np
from pydicom import uid

from cxrviewer.analysis.maps.zones import Zone
from cxrviewer.analysis.results import Analysis, Finding
from cxrviewer.analysis.vocabulary import term_for, usual_labels
from cxrviewer.exchange.report.content import Report
from cxrviewer.review.listing import list_films
from cxrviewer.review.reads.measurements import Measurement, reading
from cxrviewer.review.reads.read import Read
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


def signed_read(picture, note="Compare with the last film.", reader="Dr Reader"):
    drawn = tuple(measurement(picture, kind, "胸水 <i>here</i>") for kind in DRAWINGS)
    return Read({"Effusion": True, "Nodule": False}, note, drawn).record("signed", reader, None)


def report_of(path, signed=True, **changes):
    ((_, listed),) = list_films([path])
    picture = open_picture(listed, for_screen=False)
    opinion = analysis((picture.radiograph.width, picture.radiograph.height))
    return replace(Report(picture, opinion, signed_read(picture) if signed else Read()), **changes)
