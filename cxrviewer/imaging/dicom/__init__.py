"""DICOM files. Importing this package imports pydicom, so the rest of `imaging` waits until it meets one."""

import logging
import warnings

from cxrviewer.imaging.dicom.description import describe, source_instances
from cxrviewer.imaging.dicom.directory import referenced_files
from cxrviewer.imaging.dicom.header import read_header
from cxrviewer.imaging.dicom.image import read_image
from cxrviewer.imaging.dicom.kinds import check_image, is_directory, why_not_a_radiograph, windows_stored_values
from cxrviewer.imaging.dicom.tags import tag_rows

# pydicom quotes the values that it finds fault with, and those may be names and IDs.
warnings.filterwarnings("ignore", module=r"pydicom\.")
logging.getLogger("pydicom").propagate = False

__all__ = [
    "check_image",
    "describe",
    "is_directory",
    "read_header",
    "read_image",
    "referenced_files",
    "source_instances",
    "tag_rows",
    "why_not_a_radiograph",
    "windows_stored_values",
]
