"""What kind of object a DICOM file holds, and whether its header promises an image that can be opened."""

from pydicom import Dataset, uid

from cxrviewer.imaging.dicom.attributes import code, integer, text
from cxrviewer.imaging.dicom.header import Header
from cxrviewer.imaging.errors import CUT_SHORT, UnreadableImage
from cxrviewer.imaging.limits import check_file_size, check_image_size, check_single_frame
from cxrviewer.imaging.source import OUR_EXPORT, OUR_NAME

_X_RAY_MODALITIES = {"CR", "DX", "RG", "RF", "MG", "PX", "IO", "DR", "XR"}  # the last two are not standard, but occur
_OTHER_MODALITIES = {"CT", "MR", "US", "NM", "PT", "XA", "SR", "PR", "KO", "SEG", "DOC", "ECG"}
PROJECTION_MODALITIES = _X_RAY_MODALITIES | {"OT", "SC", ""}  # with those that scanned films are filed under
_PROJECTION_CLASS = ("Computed Radiography", "Digital X-Ray", "Digital Mammography", "Digital Intra-Oral")
_UNCOMMITTED_CLASS = ("Secondary Capture", "Multi-frame Grayscale", "Multi-frame True Color", "X-Ray Radiofluoro")


def is_directory(header: Header) -> bool:
    return "DirectoryRecordSequence" in header.dataset


def is_for_processing(dataset: Dataset) -> bool:
    """Whether the pixels are raw detector data, by intent or by SOP class (PS3.3 C.8.11.1.1.1)."""
    sop_class = uid.UID(text(dataset, "SOPClassUID"))
    return "PROCESSING" in code(dataset, "PresentationIntentType") or sop_class.name.endswith("For Processing")


def why_not_a_radiograph(header: Header) -> str | None:
    if reason := _why_not_an_image(header):
        return reason
    if text(header.dataset, "Manufacturer") == OUR_NAME:
        return OUR_EXPORT
    modality, kind = code(header.dataset, "Modality"), _class_name(header)
    if modality in _OTHER_MODALITIES:
        return f"The file is not a radiograph (modality {modality})."
    if modality in _X_RAY_MODALITIES or kind.startswith(_PROJECTION_CLASS):
        return None
    may_be_a_scanned_film = modality in PROJECTION_MODALITIES and (not kind or kind.startswith(_UNCOMMITTED_CLASS))
    return None if may_be_a_scanned_film else "The file is an image, but not a radiograph."


def check_image(header: Header) -> None:
    dataset, element = header.dataset, header.pixel_element
    if reason := _why_not_an_image(header):
        raise UnreadableImage(reason)
    if element is None or element.length == 0:
        raise UnreadableImage("The file has a DICOM header but no pixel data: the image is missing or cut off.")
    check_image_size(integer(dataset, "Columns") or 0, integer(dataset, "Rows") or 0)
    check_single_frame(integer(dataset, "NumberOfFrames") or 1)
    check_file_size(header.bytes_left)
    if not element.is_encapsulated and element.length > header.bytes_left + 1:  # the padding byte may be missing
        raise UnreadableImage(CUT_SHORT)


def _why_not_an_image(header: Header) -> str | None:
    if is_directory(header):
        return "The file is a DICOMDIR: a list of images, not an image."
    kind = _class_name(header)
    if header.pixel_element is None and kind and "Image" not in kind:
        return f"The file holds no image ({kind})."
    if header.pixel_element is None and code(header.dataset, "Modality") not in PROJECTION_MODALITIES:
        return "The file holds no image."
    return None


def _class_name(header: Header) -> str:
    """The standard's name for the SOP class; empty for a private or missing one."""
    sop_class = uid.UID(text(header.dataset, "SOPClassUID") or text(header.file_meta, "MediaStorageSOPClassUID"))
    return sop_class.name.replace(" Storage", "") if sop_class.type == "SOP Class" else ""
