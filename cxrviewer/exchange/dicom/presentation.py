"""A Grayscale Softcopy Presentation State: the marks, over the film as cxrviewer first draws it."""

from fractions import Fraction
from typing import Any

import highdicom as hd
import numpy as np
from pydicom import Dataset
from pydicom.valuerep import DS

from cxrviewer import INTENDED_USE
from cxrviewer.errors import UserError
from cxrviewer.exchange.dicom.common_attributes import new_series
from cxrviewer.exchange.dicom.referenced_film import ReferencedFilm
from cxrviewer.exchange.report import wording
from cxrviewer.exchange.report.content import Report, ReportImage
from cxrviewer.exchange.report.marks import Mark, marks_on
from cxrviewer.imaging import Voi, VoiLut, Window
from cxrviewer.imaging.dicom.attributes import items, number

_LONGEST_TEXT = 1024  # characters in an ST value
_LINE_HEIGHT = 0.03  # of the displayed area
_AMBER, _BLUE = (83.0, 6.0, 73.0), (79.0, -22.0, -32.0)  # CIELab
_AS_RENDERED = Window.between(0, 255)


def build(report: Report, film: ReferencedFilm) -> Dataset:
    if film.reference.SamplesPerPixel != 1:
        raise UserError("A Presentation State needs a grayscale film, and this one is stored in colour.")
    radiograph, caption = film.image.picture.radiograph, wording.caption(report)
    if report.by_reader:
        layer = hd.pr.GraphicLayer("READER", 1, "The reader's marks", hd.color.CIELabColor(*_BLUE))
    else:
        layer = hd.pr.GraphicLayer("MODEL", 1, "The model's regions", hd.color.CIELabColor(*_AMBER))
        caption.append(f"{INTENDED_USE}.")
    # A presentation state overrides the image's own polarity, so MONOCHROME1 must be said again here.
    shape = "INVERSE" if report.identity and radiograph.inverted else "IDENTITY"
    state = hd.pr.GrayscaleSoftcopyPresentationState(
        referenced_images=[film.reference],
        content_label=layer.GraphicLayer,
        content_description=layer.GraphicLayerDescription,
        graphic_layers=[layer],
        graphic_annotations=[_annotation(film, layer, marks_on(report, film.image), caption)],
        voi_lut_transformations=[_voi(radiograph.presets[0] if report.identity else _AS_RENDERED)],
        presentation_lut_transformation=hd.PresentationLUTTransformation(shape),
        **new_series(report, 9003, "Marks", report.images.index(film.image) + 1),
    )
    state.DisplayedAreaSelectionSequence[0].PresentationPixelAspectRatio = aspect_ratio(film.image)
    state.Laterality = ""
    state.update(_modality_transform(film.header))
    return state


def aspect_ratio(image: ReportImage) -> list[int]:
    return list(Fraction(image.metadata.pixel_aspect).limit_denominator(1000).as_integer_ratio())


def _annotation(
    film: ReferencedFilm, layer: hd.pr.GraphicLayer, marks: list[Mark], caption: list[str]
) -> hd.pr.GraphicAnnotation:
    lines = [hd.pr.GraphicObject("POLYLINE", line, "PIXEL") for mark in marks for line in mark.lines]
    texts = [_text(mark.label, units="PIXEL", anchor_point=tuple(map(float, mark.anchor))) for mark in marks]
    for row, words in enumerate(caption, 1):
        box = 0.01, row * _LINE_HEIGHT, 0.99, (row + 1) * _LINE_HEIGHT
        texts.append(_text(words, units="DISPLAY", bounding_box=box, text_justification="LEFT"))
    return hd.pr.GraphicAnnotation([film.reference], layer, graphic_objects=lines or None, text_objects=texts)


def _text(words: str, **place: Any) -> hd.pr.TextObject:
    text = hd.pr.TextObject("-", **place)
    text.UnformattedTextValue = words[:_LONGEST_TEXT]  # highdicom refuses a backslash, which PS3.5 6.2 allows here
    return text


def _voi(voi: Voi) -> hd.pr.SoftcopyVOILUTTransformation:
    if isinstance(voi, VoiLut) and voi.first_value >= 0:
        curve = hd.VOILUT(voi.first_value, np.rint(voi.brightness * 0xFFFF).astype(np.uint16))
        return hd.pr.SoftcopyVOILUTTransformation(voi_luts=[curve])
    window = voi.linear() if isinstance(voi, VoiLut) else voi  # highdicom writes no curve that starts below zero
    return hd.pr.SoftcopyVOILUTTransformation(window.center, window.width, voi_lut_function=window.function)


def _modality_transform(header: Dataset) -> Dataset:
    """The window is in modality values, and a viewer takes the way to them from the presentation state alone."""
    transform = Dataset()
    if tables := items(header, "ModalityLUTSequence"):
        transform.ModalityLUTSequence = tables[:1]
    elif "RescaleSlope" in header or "RescaleIntercept" in header:
        transform.RescaleSlope = DS(number(header, "RescaleSlope") or 1.0, auto_format=True)
        transform.RescaleIntercept = DS(number(header, "RescaleIntercept") or 0.0, auto_format=True)
        transform.RescaleType = "US"
    return transform
