"""Pictures: PNG, JPEG, TIFF, WebP, AVIF, HEIC and BMP files."""

import io
import logging
import warnings
from typing import Any, BinaryIO

import imagecodecs
import numpy as np
from PIL import Image

from cxrviewer.imaging.codestream import decode_whole_jpeg, parse_codestream
from cxrviewer.imaging.grayscale import Samples, StoredImage, luma
from cxrviewer.imaging.limits import MAX_PIXELS, check_file_size, check_image_size, check_single_frame
from cxrviewer.imaging.metadata import Metadata
from cxrviewer.imaging.refusals import DAMAGED_PIXELS, UNKNOWN_POLARITY, UnreadableImage, explained
from cxrviewer.imaging.source import Format, Source

Image.MAX_IMAGE_PIXELS = MAX_PIXELS  # Pillow's own limit is lower than ours
warnings.filterwarnings("ignore", module=r"PIL\.")
for library in ("imagecodecs", "PIL"):
    logging.getLogger(library).addHandler(logging.NullHandler())  # or their complaints go to the terminal

_ORIENTATION, _SUBFILE_TYPE, _BITS_PER_SAMPLE, _PHOTOMETRIC, _PLANAR_CONFIGURATION = 274, 254, 258, 262, 284
_WHITE_IS_ZERO, _SEPARATE_PLANES, _THUMBNAIL_FLAG = 0, 2, 0x1
# EXIF orientation: whether to transpose, then the direction of the rows and of the columns.
_UPRIGHT = {
    2: (False, 1, -1),
    3: (False, -1, -1),
    4: (False, -1, 1),
    5: (True, 1, 1),
    6: (True, 1, -1),
    7: (True, -1, -1),
    8: (True, -1, 1),
}


def check_picture(source: Source) -> Any:
    """Read the header alone, and refuse what could not be opened. Returns Pillow's image, not yet decoded."""
    check_file_size(source.size)
    with explained(f"The {source.format.name} file is damaged, or of a kind that is not supported."):
        try:
            image = _open(source.format, source.stream)
        except Image.DecompressionBombError:  # Pillow's JPEG reader stops before it gives the size
            raise UnreadableImage(f"The image is over the limit of {MAX_PIXELS // 10**6} megapixels.") from None
        check_image_size(*image.size)
        check_single_frame(_tiff_pages(image) if source.format is Format.TIFF else getattr(image, "n_frames", 1))
    return image


def read_picture(source: Source) -> StoredImage:
    """Decode a picture to upright gray samples, at its full depth."""
    image = check_picture(source)
    source.stream.seek(0)
    data = source.stream.read()
    with explained(DAMAGED_PIXELS):
        if source.format is Format.PNG:
            # Pillow would cut 16-bit colour to 8 bits, and does not verify the image data's checksums.
            samples = imagecodecs.png_decode(data)
        elif source.format is Format.JPEG:
            samples = decode_whole_jpeg(parse_codestream(data), _decode_jpeg)
        elif source.format is Format.TIFF:
            samples = _decode_tiff(data)
        else:
            samples = _gray_samples(image)
    if source.format is not Format.TIFF:
        samples = _upright(samples, image)
    channels = samples.shape[2] if samples.ndim == 3 else 1
    is_8_bit = samples.dtype == np.uint8
    return StoredImage(
        samples=luma(samples) if channels >= 3 else samples[..., 0] if channels == 2 else samples,
        metadata=Metadata(),
        blank=samples[..., -1] == 0 if channels in (2, 4) else None,
        # Pillow has already inverted an 8-bit TIFF, but no deeper one.
        inverted=source.format is Format.TIFF and not is_8_bit and image.tag_v2.get(_PHOTOMETRIC) == _WHITE_IS_ZERO,
        display_ready=is_8_bit,
    )


def _open(kind: Format, stream: BinaryIO) -> Any:
    """Image.open would import plugins that are not needed, and refuse a large image without naming our limit."""
    match kind:
        case Format.PNG:
            from PIL.PngImagePlugin import PngImageFile

            return PngImageFile(stream)
        case Format.JPEG:
            from PIL.JpegImagePlugin import JpegImageFile

            return JpegImageFile(stream)
        case Format.WEBP:
            from PIL.WebPImagePlugin import WebPImageFile

            return WebPImageFile(stream)
        case Format.AVIF:
            from PIL.AvifImagePlugin import AvifImageFile

            return AvifImageFile(stream)
        case Format.HEIC:
            from pi_heif.as_plugin import HeifImageFile  # type: ignore[import-untyped]

            return HeifImageFile(stream)
        case Format.BMP:
            from PIL.BmpImagePlugin import BmpImageFile

            return BmpImageFile(stream)
    from PIL.TiffImagePlugin import TiffImageFile

    return TiffImageFile(stream)


def _tiff_pages(image: Any) -> int:
    pages = 1
    for page in range(1, image.n_frames):
        image.seek(page)
        pages += not image.tag_v2.get(_SUBFILE_TYPE, 0) & _THUMBNAIL_FLAG
    image.seek(0)
    return pages


def _gray_samples(image: Image.Image) -> Samples:
    if image.mode.startswith("I;16"):
        return np.asarray(image)
    return np.asarray(image.convert("LA" if image.has_transparency_data else "L"))


def _decode_jpeg(data: bytes) -> Samples:
    return np.asarray(_open(Format.JPEG, io.BytesIO(data)).convert("L"))


def _decode_tiff(data: bytes) -> Samples:
    """Upright samples: Pillow turns a TIFF as it decodes it."""
    image = _open(Format.TIFF, io.BytesIO(data))
    if _PHOTOMETRIC not in image.tag_v2:  # Pillow would take it for a negative
        raise UnreadableImage(UNKNOWN_POLARITY)
    if image.mode.startswith(("I", "F")):
        samples = np.asarray(image)
        return samples.astype(samples.dtype.newbyteorder("="), copy=False)
    if max(image.tag_v2.get(_BITS_PER_SAMPLE, (1,))) <= 8:
        return _gray_samples(image)
    samples = imagecodecs.tiff_decode(data)  # 16-bit colour, which Pillow would cut to 8 bits
    in_planes = image.tag_v2.get(_PLANAR_CONFIGURATION) == _SEPARATE_PLANES
    return _upright(np.moveaxis(samples, 0, -1) if in_planes else samples, image)


def _upright(samples: Samples, image: Image.Image) -> Samples:
    try:
        # The base class reads what the header gave; the PNG class would decode the image to look for more.
        transpose, row_step, column_step = _UPRIGHT[Image.Image.getexif(image)[_ORIENTATION]]
    except Exception:  # no orientation, or a broken EXIF block around a sound image
        return samples
    return (samples.swapaxes(0, 1) if transpose else samples)[::row_step, ::column_step]
