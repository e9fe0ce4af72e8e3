"""What kind of object a DICOM file holds, and whether its header promises an image that can be opened."""

from pydicom import Dataset, uid

from cxrviewer.imaging.dicom.attributes import code, integer, text
from cxrviewer.imaging.dicom.header import Header, sop_class
from cxrviewer.imaging.dicom.layout import Layout
from cxrviewer.imaging.limits import check_file_size, check_image_size, check_single_frame
from cxrviewer.imaging.refusals import CUT_SHORT, UnreadableImage
from cxrviewer.imaging.source import OUR_EXPORT, OUR_NAME

_X_RAY_MODALITIES = {"CR", "DX", "RG", "RF", "MG", "PX", "IO", "DR", "XR"}  # the last two are not standard, but occur
_OTHER_MODALITIES = {"CT", "MR", "US", "NM", "PT", "XA", "SR", "PR", "KO", "SEG", "DOC", "ECG"}
PROJECTION_MODALITIES = _X_RAY_MODALITIES | {"OT", "SC", ""}  # with those that scanned films are filed under
_PROJECTION_CLASS = ("Computed Radiography", "Digital X-Ray", "Digital Mammography", "Digital Intra-Oral")
_UNCOMMITTED_CLASS = ("Secondary Capture", "Multi-frame Grayscale", "Multi-frame True Color", "X-Ray Radiofluoro")
_RETIRED_BIPLANE = "1.2.840.10008.5.1.4.1.1.12.3"
_FLUOROSCOPY_CLASSES = (uid.XRayAngiographicImageStorage, uid.XRayRadiofluoroscopicImageStorage, _RETIRED_BIPLANE)


def is_directory(header: Header) -> bool:
    return "DirectoryRecordSequence" in header.dataset


def is_for_processing(dataset: Dataset) -> bool:
    """Whether the pixels are raw detector data, by intent or by SOP class (PS3.3 C.8.11.1.1.1)."""
    kind = uid.UID(text(dataset, "SOPClassUID")).name
    return "PROCESSING" in code(dataset, "PresentationIntentType") or kind.endswith("For Processing")


def windows_stored_values(dataset: Dataset) -> bool:
    """In XA and XRF objects the Modality LUT leads back to X-ray intensity, and is not for display (PS3.3 C.8.7.1)."""
    return text(dataset, "SOPClassUID") in _FLUOROSCOPY_CLASSES


def why_not_a_radiograph(header: Header) -> str | None:
    """The reason for which a scan passes this file over, if it does."""
    if reason := _why_not_an_image(header):
        return reason
    if text(header.dataset, "Manufacturer") == OUR_NAME:
        return OUR_EXPORT
    if "THUMBNAIL" in code(header.dataset, "ImageType"):
        return "The image is a thumbnail."
    modality, kind = code(header.dataset, "Modality"), _class_name(header)
    if modality in _OTHER_MODALITIES:
        return f"The file is not a radiograph (modality {modality})."
    if modality in _X_RAY_MODALITIES or kind.startswith(_PROJECTION_CLASS):
        return None
    may_be_a_scanned_film = modality in PROJECTION_MODALITIES and (not kind or kind.startswith(_UNCOMMITTED_CLASS))
    return None if may_be_a_scanned_film else "The file is an image, but not a radiograph."


def check_image(header: Header) -> None:
    """Refuse what the header alone shows cannot be opened."""
    dataset, element = header.dataset, header.pixel_element
    if reason := _why_not_an_image(header):
        raise UnreadableImage(reason)
    if element is None or (element.length == 0 and header.bytes_left != Layout.of(dataset).byte_count):
        raise UnreadableImage("The file has a DICOM header but no pixel data: the image is missing or cut off.")
    columns, rows = integer(dataset, "Columns") or 0, integer(dataset, "Rows") or 0
    if (columns and rows) or not element.has_undefined_length:  # a compressed image knows its own size
        check_image_size(columns, rows)
    check_single_frame(integer(dataset, "NumberOfFrames") or 1)
    check_file_size(header.bytes_left)
    is_overstated = not element.has_undefined_length and element.length > header.bytes_left
    if is_overstated and Layout.of(dataset).byte_count > header.bytes_left:  # only missing pixels matter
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
    kind = sop_class(header)
    return kind.name.replace(" Storage", "") if kind.type == "SOP Class" else ""
