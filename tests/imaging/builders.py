"""Films whose right rendering is known, and every way of saving one.

    location = FORMS[name](film, folder)    # film: 2-D uint8, as it should look

Every form renders as the film itself, except that one without a window is stretched to the full range, and that
LOSSY_FORMS carry compression noise.
"""

import io
import zipfile
from functools import partial
from itertools import count

import imagecodecs
import numpy as np
from PIL import Image
from pydicom import DataElement, Dataset, FileMetaDataset, dcmwrite, uid
from pydicom.encaps import encapsulate
from pydicom.pixels.encoders import RLELosslessEncoder

from cxrviewer.imaging import Location, read_radiograph

FOR_PROCESSING = {"SOPClassUID": uid.DigitalXRayImageStorageForProcessing, "PresentationIntentType": "FOR PROCESSING"}
_instance_numbers = count(1)


def phantom(height=96, width=80, seed=0):
    """A lopsided chest that uses every grey level from 0 to 255, so that any flip, turn or stretch shows."""
    y, x = np.meshgrid(np.linspace(-1, 1, height), np.linspace(-1, 1, width), indexing="ij")

    def blob(cx, cy, rx, ry):
        return np.exp(-((((x - cx) / rx) ** 2 + ((y - cy) / ry) ** 2) ** 2))

    film = blob(0, 0.2, 0.95, 1.4) - 0.6 * blob(-0.4, -0.1, 0.3, 0.6) - 0.6 * blob(0.42, -0.15, 0.28, 0.55)
    film += 0.3 * blob(0.2, 0.3, 0.3, 0.25) + 0.04 * np.sin(20 * y + 4 * x * x)
    film += np.random.default_rng(seed).normal(0, 0.004, film.shape)
    return np.rint(255 * (film - film.min()) / np.ptp(film)).astype(np.uint8)


def deepen(film, bits):
    return np.rint(film * ((2**bits - 1) / 255)).astype(np.uint8 if bits == 8 else np.uint16)


def difference(first, second):
    assert first.shape == second.shape
    return np.abs(first.astype(float) - second).max()


def full_window(bits):
    return {"WindowCenter": 2 ** (bits - 1), "WindowWidth": 2**bits}


def dataset(pixels, bits=None, **attributes):
    """A chest radiograph that holds `pixels` as they are. An attribute given as None is left out."""
    bits = bits or 8 * pixels.itemsize
    usual = {
        "SOPClassUID": uid.DigitalXRayImageStorageForPresentation,
        "SOPInstanceUID": f"2.25.{next(_instance_numbers)}",
        "StudyInstanceUID": "2.25.1000000",
        "SeriesInstanceUID": "2.25.1000001",
        "StudyDate": "20240305",
        "Modality": "DX",
        "PatientName": "Doe^Jane",
        "PatientID": "P-17",
        "BodyPartExamined": "CHEST",
        "ViewPosition": "PA",
        "Rows": pixels.shape[0],
        "Columns": pixels.shape[1],
        "SamplesPerPixel": 3 if pixels.ndim == 3 else 1,
        "PlanarConfiguration": 0 if pixels.ndim == 3 else None,
        "PhotometricInterpretation": "RGB" if pixels.ndim == 3 else "MONOCHROME2",
        "BitsAllocated": 8 * pixels.itemsize,
        "BitsStored": bits,
        "HighBit": bits - 1,
        "PixelRepresentation": int(pixels.dtype.kind == "i"),
    }
    result = Dataset()
    result.add_new("PixelData", "OB" if pixels.itemsize == 1 else "OW", pixels.tobytes())
    for keyword, value in (usual | attributes).items():
        if isinstance(value, DataElement):
            result.add(value)
        elif value is not None:
            setattr(result, keyword, value)
        elif keyword in result:
            del result[keyword]
    return result


def verbatim(**attributes):
    """Attributes with any bytes at all as their value, for a file in implicit VR."""
    return {keyword: DataElement(keyword, "OB", value) for keyword, value in attributes.items()}


def lut(entries, bits, first=0, vr="OW", dtype="<u2", name=None):
    item = Dataset()
    item.add_new("LUTDescriptor", "US", [len(entries) % 2**16, first % 2**16, bits])
    entries = np.rint(entries).astype(dtype)
    item.add_new("LUTData", vr, entries.tobytes() if vr == "OW" else entries.tolist())
    if name:
        item.LUTExplanation = name
    return item


def add_overlay(image, plane, origin=(1, 1), group=0x6000):
    image.add_new((group, 0x10), "US", plane.shape[0])
    image.add_new((group, 0x11), "US", plane.shape[1])
    image.add_new((group, 0x40), "CS", "G")
    image.add_new((group, 0x50), "SS", list(origin))
    image.add_new((group, 0x100), "US", 1)
    image.add_new((group, 0x102), "US", 0)
    image.add_new((group, 0x3000), "OW", np.packbits(plane, bitorder="little").tobytes())
    return image


def compress(pixels, bits, syntax):
    unsigned = pixels.view(f"u{pixels.itemsize}") & (2**bits - 1)
    match syntax:
        case uid.JPEGBaseline8Bit | uid.JPEGExtended12Bit:
            return imagecodecs.jpeg8_encode(unsigned, 98, bitspersample=bits)
        case uid.JPEGLossless | uid.JPEGLosslessSV1:
            predictor = 1 if syntax == uid.JPEGLosslessSV1 else 6
            return imagecodecs.jpeg8_encode(unsigned, lossless=True, predictor=predictor, bitspersample=bits)
        case uid.JPEGLSLossless | uid.JPEGLSNearLossless:
            return imagecodecs.jpegls_encode(unsigned, 0 if syntax == uid.JPEGLSLossless else 2)
        case uid.JPEG2000Lossless:
            return imagecodecs.jpeg2k_encode(pixels, codecformat="j2k", bitspersample=bits, reversible=True)
        case uid.JPEG2000:
            return imagecodecs.jpeg2k_encode(pixels, 55, codecformat="j2k", bitspersample=bits, reversible=False)
        case uid.HTJ2KLossless | uid.HTJ2KLosslessRPCL | uid.HTJ2K:
            return imagecodecs.htj2k_encode(pixels, reversible=True)
    return RLELosslessEncoder.encode(dataset(pixels, bits), encoding_plugin="pydicom")


def encode(image, syntax=uid.ExplicitVRLittleEndian, frame=None, fragments=1, bare=False):
    """The bytes of a DICOM file. `frame` is its compressed image; a `bare` file has no preamble and no file meta."""
    if frame is not None:
        image.add_new("PixelData", "OB", encapsulate([bytes(frame)], fragments))
        image["PixelData"].is_undefined_length = True
    stream = io.BytesIO()
    if bare:
        dcmwrite(stream, image, implicit_vr=syntax.is_implicit_VR, little_endian=syntax.is_little_endian)
    else:
        image.file_meta = FileMetaDataset()
        image.file_meta.TransferSyntaxUID = syntax
        image.file_meta.MediaStorageSOPClassUID = image.file_meta.MediaStorageSOPInstanceUID = "2.25.0"
        dcmwrite(stream, image, enforce_file_format=True)
    return stream.getvalue()


def dicom(pixels, bits=None, syntax=uid.ExplicitVRLittleEndian, bare=False, **attributes):
    """The bytes of a DICOM file that holds `pixels` in any transfer syntax."""
    frame = compress(pixels, bits or 8 * pixels.itemsize, syntax) if syntax.is_compressed else None
    pixels = pixels if syntax.is_little_endian else pixels.byteswap()
    return encode(dataset(pixels, bits, **attributes), syntax, frame, bare=bare)


def picture(pixels, kind, mode=None, **options):
    stream = io.BytesIO()
    image = Image.fromarray(pixels)
    (image.convert(mode) if mode else image).save(stream, kind, **options)
    return stream.getvalue()


def exif(orientation):
    block = Image.Exif()
    block[274] = orientation
    return block


def write(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    return Location(path)


def write_zip(path, members, compression=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", compression) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return path


def read_bytes(folder, data):
    return read_radiograph(write(folder / "film", data))


def _windowed(film, bits=12, **options):
    return dicom(deepen(film, bits), bits, **full_window(bits), **options)


def _negative(film, **attributes):
    return _windowed(255 - film, **{"PhotometricInterpretation": "MONOCHROME1"} | attributes)


def _signed(film, syntax=uid.ExplicitVRLittleEndian):
    return dicom(deepen(film, 12).astype(np.int16) - 2048, 12, syntax, WindowCenter=0, WindowWidth=4096)


def _rescaled(film, slope):
    stored = deepen(film if slope > 0 else 255 - film, 12)
    window = {"WindowCenter": 2047.5 * slope - 1000, "WindowWidth": 4095 * abs(slope), "VOILUTFunction": "LINEAR_EXACT"}
    return dicom(stored, 12, RescaleSlope=slope, RescaleIntercept=-1000, **window)


def _squared(film):
    """Stored values that look right only through _ROOT_CURVE."""
    return np.rint((1 + film / 255) ** 2 * 1000).astype(np.uint16)


_ROOT_CURVE = np.sqrt(np.arange(1000, 4001) / 1000) - 1


def _curved(film, bits, syntax=uid.ExplicitVRLittleEndian, **options):
    curve = lut(_ROOT_CURVE * (2**bits - 1), bits, 1000, **options)
    return dicom(_squared(film), 12, syntax, VOILUTSequence=[curve])


def _modality_curved(film):
    return dicom(_squared(film), 12, ModalityLUTSequence=[lut(_ROOT_CURVE * 65535, 16, 1000)], **full_window(16))


def _three(gray):
    return np.dstack([gray] * 3)


def _ybr(film):
    return np.dstack([film, np.full_like(film, 128), np.full_like(film, 128)])


def _planar(film):
    return _windowed(_three(film), 8, PlanarConfiguration=1, **verbatim(PixelData=film.tobytes() * 3))


def _palette(film):
    order = np.random.default_rng(0).permutation(256)
    tables = {}
    for colour in ("Red", "Green", "Blue"):
        prefix = f"{colour}PaletteColorLookupTable"
        tables[f"{prefix}Descriptor"] = DataElement(f"{prefix}Descriptor", "US", [256, 0, 16])
        tables[f"{prefix}Data"] = (np.argsort(order) * 257).astype("<u2").tobytes()
    return dicom(order[film].astype(np.uint8), PhotometricInterpretation="PALETTE COLOR", **tables)


def _palette_png(film):
    image, stream = Image.fromarray(255 - film).convert("P"), io.BytesIO()
    image.putpalette(np.repeat(np.arange(255, -1, -1), 3).tolist())
    image.save(stream, "PNG")
    return stream.getvalue()


def _stray_bits(film):
    stray = np.random.default_rng(0).integers(0, 16, film.shape, np.uint16) << 12
    return dicom(deepen(film, 12) | stray, 12, **full_window(12))


LOSSLESS_SYNTAXES = {
    "implicit": uid.ImplicitVRLittleEndian,
    "big-endian": uid.ExplicitVRBigEndian,
    "deflated": uid.DeflatedExplicitVRLittleEndian,
    "rle": uid.RLELossless,
    "jpeg-lossless": uid.JPEGLossless,
    "jpeg-lossless-sv1": uid.JPEGLosslessSV1,
    "jpeg-ls": uid.JPEGLSLossless,
    "jpeg-2000": uid.JPEG2000Lossless,
    "htj2k-lossless": uid.HTJ2KLossless,
    "htj2k-rpcl": uid.HTJ2KLosslessRPCL,
    "htj2k": uid.HTJ2K,
}
_SIGNED_AND_COLOUR = ("implicit", "rle", "jpeg-lossless-sv1", "jpeg-ls", "jpeg-2000", "htj2k-lossless")

# File name -> (film -> the file's bytes).
_LOSSY_ENCODERS = {
    "jpeg-baseline.dcm": partial(_windowed, bits=8, syntax=uid.JPEGBaseline8Bit),
    "jpeg-12-bit.dcm": partial(_windowed, syntax=uid.JPEGExtended12Bit),
    "jpeg-ybr.dcm": lambda film: _windowed(
        _three(film), 8, syntax=uid.JPEGBaseline8Bit, PhotometricInterpretation="YBR_FULL_422"
    ),
    "jpeg-ls-near-lossless.dcm": partial(_windowed, syntax=uid.JPEGLSNearLossless),
    "jpeg-2000-lossy.dcm": partial(_windowed, syntax=uid.JPEG2000),
    "gray.jpg": lambda film: picture(film, "JPEG", quality=98),
    "rgb.jpg": lambda film: picture(film, "JPEG", "RGB", quality=98),
    "cmyk.jpg": lambda film: picture(film, "JPEG", "CMYK", quality=98),
    "progressive.jpg": lambda film: picture(film, "JPEG", quality=98, progressive=True),
    "lossy.webp": partial(picture, kind="WEBP", quality=100),
    "gray.avif": partial(picture, kind="AVIF", quality=100, speed=10),
    "rgb.avif": partial(picture, kind="AVIF", mode="RGB", quality=100, speed=10),
    "exif-turned.avif": lambda film: picture(np.rot90(film), "AVIF", quality=100, speed=10, exif=exif(6)),
    "exif-turned.jpg": lambda film: picture(np.rot90(film), "JPEG", quality=98, exif=exif(6)),
}
ENCODERS = {
    **{f"{bits}-bit.dcm": partial(_windowed, bits=bits) for bits in (8, 10, 12, 14, 16)},
    **{f"{name}.dcm": partial(_windowed, syntax=syntax) for name, syntax in LOSSLESS_SYNTAXES.items()},
    **{f"signed-{name}.dcm": partial(_signed, syntax=LOSSLESS_SYNTAXES[name]) for name in _SIGNED_AND_COLOUR},
    **{
        f"rgb-{name}.dcm": lambda film, name=name: dicom(_three(film), syntax=LOSSLESS_SYNTAXES[name])
        for name in _SIGNED_AND_COLOUR
    },
    **{f"voi-lut-{bits}-bit.dcm": partial(_curved, bits=bits) for bits in (8, 10, 12, 14, 16)},
    "voi-lut-packed-bytes.dcm": partial(_curved, bits=8, dtype="u1"),
    "voi-lut-as-us.dcm": partial(_curved, bits=12, vr="US"),
    "voi-lut-implicit.dcm": partial(_curved, bits=12, syntax=uid.ImplicitVRLittleEndian),
    "voi-lut-65536.dcm": lambda film: dicom(deepen(film, 16), VOILUTSequence=[lut(np.arange(65536), 16)]),
    "voi-lut-falling.dcm": lambda film: dicom(255 - film, VOILUTSequence=[lut(np.arange(255, -1, -1) * 257, 16)]),
    "modality-lut.dcm": _modality_curved,
    "rescaled.dcm": partial(_rescaled, slope=0.25),
    "negative-slope.dcm": partial(_rescaled, slope=-2),
    "monochrome1.dcm": _negative,
    "monochrome1-inverse.dcm": partial(_negative, PresentationLUTShape="INVERSE"),
    "monochrome1-identity.dcm": partial(_negative, PresentationLUTShape="IDENTITY"),
    "monochrome2-inverse.dcm": partial(
        _negative, PhotometricInterpretation="MONOCHROME2", PresentationLUTShape="INVERSE"
    ),
    "monochrome1-no-window.dcm": lambda film: dicom(
        4095 - deepen(film, 12), 12, PhotometricInterpretation="MONOCHROME1"
    ),
    "no-window.dcm": lambda film: dicom(deepen(film, 12) + 3000),
    "stray-bits.dcm": _stray_bits,
    "high-bit-15.dcm": lambda film: dicom(deepen(film, 12) << 4, 12, HighBit=15, **full_window(12)),
    "32-bit.dcm": lambda film: dicom(film.astype(np.uint32) * 70001),
    "float.dcm": lambda film: dicom(
        film.astype("f4"), PixelData=None, FloatPixelData=(film / 255).astype("<f4").tobytes()
    ),
    "bare-implicit": partial(_windowed, syntax=uid.ImplicitVRLittleEndian, bare=True),
    "bare-explicit": partial(_windowed, bare=True),
    "bare-big-endian": partial(_windowed, syntax=uid.ExplicitVRBigEndian, bare=True),
    "no-preamble": lambda film: _windowed(film)[132:],
    "dicom-named.png": _windowed,
    "rgb-planar.dcm": _planar,
    "rgb-16-bit.dcm": lambda film: dicom(_three(deepen(film, 16))),
    "ybr.dcm": lambda film: dicom(_ybr(film), PhotometricInterpretation="YBR_FULL"),
    "palette.dcm": _palette,
    **{f"{mode.lower()}.png": partial(picture, kind="PNG", mode=mode) for mode in ("L", "LA", "RGB", "RGBA")},
    **{f"{mode.lower()}.tif": partial(picture, kind="TIFF", mode=mode) for mode in ("L", "RGB", "RGBA", "P")},
    **{f"{bits}-bit.png": lambda film, bits=bits: picture(deepen(film, bits), "PNG") for bits in (10, 12, 16)},
    **{f"{mode.lower()}.bmp": partial(picture, kind="BMP", mode=mode) for mode in ("L", "RGB", "RGBA", "P")},
    "lossless.webp": partial(picture, kind="WEBP", lossless=True),
    "webp-named.png": partial(picture, kind="WEBP", mode="RGBA", lossless=True),
    "exif-turned.webp": lambda film: picture(np.rot90(film), "WEBP", lossless=True, exif=exif(6)),
    "palette.png": _palette_png,
    "12-bit-rgb.png": lambda film: imagecodecs.png_encode(_three(deepen(film, 12))),
    "16-bit-alpha.png": lambda film: imagecodecs.png_encode(deepen(np.dstack([film, film | 255]), 16)),
    "12-bit.tif": lambda film: picture(deepen(film, 12), "TIFF"),
    "16-bit-lzw.tif": lambda film: picture(deepen(film, 16), "TIFF", compression="tiff_lzw"),
    "16-bit-big-endian.tif": lambda film: picture(deepen(film, 16).astype(">u2"), "TIFF"),
    "12-bit-rgb.tif": lambda film: imagecodecs.tiff_encode(_three(deepen(film, 12)), photometric="rgb"),
    "white-is-zero.tif": lambda film: imagecodecs.tiff_encode(255 - film, photometric="miniswhite"),
    "16-bit-white-is-zero.tif": lambda film: imagecodecs.tiff_encode(~deepen(film, 16), photometric="miniswhite"),
    "float.tif": lambda film: picture((film / 255).astype("f4"), "TIFF"),
    **_LOSSY_ENCODERS,
}


def _save(name, film, folder):
    return write(folder / name, ENCODERS[name](film))


def _save_zipped(name, film, folder):
    return Location(write_zip(folder / f"{name}.zip", {f"study/{name}": ENCODERS[name](film)}), f"study/{name}")


FORMS = {name: partial(_save, name) for name in ENCODERS} | {
    f"{name}.zip": partial(_save_zipped, name) for name in ("12-bit.dcm", "jpeg-ls.dcm", "l.png", "16-bit-lzw.tif")
}
LOSSY_FORMS = frozenset(_LOSSY_ENCODERS)
