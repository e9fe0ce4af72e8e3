"""What is refused on the word of a header, before any memory is taken."""

from cxrviewer.imaging.refusals import UnreadableImage

MAX_PIXELS = 200_000_000
MAX_HEADER_BYTES = 200_000_000
MAX_FILE_BYTES = 2_000_000_000
MAX_UNPACKED_BYTES = 20_000_000_000


def check_image_size(width: int, height: int) -> None:
    if width < 1 or height < 1:
        raise UnreadableImage("The file is damaged: it does not give the size of its image.")
    if width * height > MAX_PIXELS:
        raise UnreadableImage(
            f"The image is {width} x {height} pixels, over the limit of {MAX_PIXELS // 10**6} megapixels."
        )


def check_single_frame(frames: int) -> None:
    if frames > 1:
        raise UnreadableImage(f"The file is a multi-frame image ({frames} frames); only single radiographs open.")


def check_header_size(size: int) -> None:
    if size > MAX_HEADER_BYTES:
        raise UnreadableImage(f"The DICOM header is damaged, or over the limit of {MAX_HEADER_BYTES // 10**6} MB.")


def check_file_size(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise UnreadableImage(f"The file is over the limit of {MAX_FILE_BYTES // 10**9} GB for one image.")


def check_unpacked_size(size: int) -> None:
    if size > MAX_UNPACKED_BYTES:
        raise UnreadableImage(f"The ZIP archive unpacks to more than the limit of {MAX_UNPACKED_BYTES // 10**9} GB.")
