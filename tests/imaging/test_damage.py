"""A damaged file is refused with its cause. It never crashes, hangs, or comes out black or half drawn."""

import struct
import subprocess
import sys
import zipfile
import zlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydicom import uid

from cxrviewer.imaging import Location, UnreadableImage, read_radiograph, read_tags
from tests.imaging.builders import (
    ENCODERS,
    add_overlay,
    compress,
    dataset,
    deepen,
    dicom,
    difference,
    encode,
    full_window,
    lut,
    picture,
    verbatim,
    write,
    write_zip,
)

CONTAINERS = [
    *(f"{name}.dcm" for name in ("12-bit", "implicit", "big-endian", "deflated", "rle", "voi-lut-12-bit", "palette")),
    *(f"jpeg-{name}.dcm" for name in ("baseline", "12-bit", "lossless-sv1", "ls", "2000")),
    *(
        "htj2k.dcm",
        "bare-implicit",
        "l.png",
        "12-bit-rgb.png",
        "gray.jpg",
        "progressive.jpg",
        "l.tif",
        "12-bit-rgb.tif",
        "lossy.webp",
        "gray.avif",
        "rgb.bmp",
    ),
]
COMPRESSED = [uid.JPEGBaseline8Bit, uid.JPEGLosslessSV1, uid.JPEGLSLossless, uid.JPEG2000Lossless, uid.HTJ2KLossless]


@pytest.fixture(scope="module")
def sound(film):
    return {name: bytes(ENCODERS[name](film)) for name in CONTAINERS}


@pytest.mark.parametrize("name", CONTAINERS)
@pytest.mark.parametrize("kept", [0.02, 0.5, 0.95])
def test_a_truncated_file_is_refused(read, sound, name, kept):
    with pytest.raises(UnreadableImage, match=r"cut short|cut off|damaged|not a DICOM"):
        read(sound[name][: int(kept * len(sound[name]))])


@pytest.mark.parametrize("name", ["jpeg-baseline.dcm", "jpeg-lossless-sv1.dcm", "jpeg-2000.dcm", "gray.jpg", "l.png"])
def test_a_compressed_file_that_ends_in_zeros_is_refused(read, sound, name):
    with pytest.raises(UnreadableImage, match="cut short"):
        read(sound[name][:-1000] + bytes(1000))


@pytest.mark.parametrize("syntax", [*COMPRESSED, uid.RLELossless], ids=lambda syntax: syntax.keyword)
@pytest.mark.parametrize("ending", [b"", b"\xff\xd9"])
def test_half_a_stream_in_a_whole_file_is_refused(read, film, syntax, ending):
    frame = bytes(compress(film, 8, syntax))
    with pytest.raises(UnreadableImage, match="cut short"):
        read(encode(dataset(film), syntax, frame[: len(frame) // 2] + ending))


def test_a_jpeg_that_lost_its_middle_is_refused(read, sound):
    with pytest.raises(UnreadableImage, match="cut short"):
        read(sound["gray.jpg"][:1000] + sound["gray.jpg"][-200:])


def test_a_jpeg_that_really_ends_in_mid_grey_opens(read, film):
    bordered = np.pad(film, 16, constant_values=128)
    assert difference(read(picture(bordered, "JPEG", quality=98)).render(), bordered) <= 4
    assert difference(read(dicom(bordered, syntax=uid.JPEGLosslessSV1)).render(), bordered) == 0


@pytest.mark.parametrize(
    ("attributes", "cause"),
    [
        ({"PixelData": None}, "no pixel data"),
        (verbatim(PixelData=b""), "no pixel data"),
        (verbatim(PixelData=bytes(96 * 80)), "blank"),
        ({"Rows": 97}, "cut short"),
        ({"Columns": 78}, "does not match"),
        ({"Rows": 48}, "does not match"),
        ({"Rows": 0}, "size"),
        ({"Columns": None}, "size"),
        ({"BitsAllocated": 7, "BitsStored": None}, "not supported"),
        ({"Rows": 48, "NumberOfFrames": 2}, r"multi-frame image \(2 frames\)"),
        ({"PhotometricInterpretation": None}, "positive or a negative"),
        ({"PhotometricInterpretation": "PALETTE COLOR"}, "palette"),
        ({"PixelData": None, "SOPClassUID": uid.BasicTextSRStorage}, r"no image \(Basic Text SR\)"),
    ],
)
def test_the_refusal_names_the_cause(read, film, attributes, cause):
    with pytest.raises(UnreadableImage, match=cause):
        read(dicom(film, **attributes))


@pytest.mark.parametrize(
    ("data", "cause"),
    [(b"", "empty"), (b"Dear colleague", "not a DICOM"), (bytes(128) + b"DICM" + bytes(10**6), "damaged")],
    ids=["empty", "text", "zeros"],
)
def test_a_file_that_is_no_image(read, data, cause):
    with pytest.raises(UnreadableImage, match=cause):
        read(data)


def test_an_unsupported_compression_is_named(read, film):
    with pytest.raises(UnreadableImage, match="MPEG2"):
        read(encode(dataset(film), uid.MPEG2MPML, b"video "))


def test_what_is_missing_or_no_file(tmp_path):
    archive = write_zip(tmp_path / "a.zip", {"a": b""})
    for location, cause in [
        (Location(tmp_path / "gone.dcm"), "does not exist"),
        (Location(tmp_path), "not an ordinary file"),
        (Location(archive), "ZIP archive, not an image"),
        (Location(archive, "b"), "no longer holds"),
    ]:
        with pytest.raises(UnreadableImage, match=cause) as refusal:
            read_radiograph(location)
        assert tmp_path.name not in str(refusal.value)


def test_a_changed_byte_is_caught_where_there_is_a_checksum(read, sound, tmp_path):
    archive = write_zip(tmp_path / "a.zip", {"a.dcm": sound["12-bit.dcm"]}, zipfile.ZIP_STORED)
    archive.write_bytes(_changed(archive.read_bytes(), [(9000, 0x55)]))
    with pytest.raises(UnreadableImage, match="ZIP archive is damaged"):
        read_radiograph(Location(archive, "a.dcm"))
    with pytest.raises(UnreadableImage, match="damaged"):
        read(_changed(sound["l.png"], [(2000, 0x55)]))


def _changed(data, changes):
    data = bytearray(data)
    for position, bits in changes:
        data[position % len(data)] ^= bits
    return bytes(data)


OPTIONAL = """PatientName PatientID PatientBirthDate PatientAge StudyDate StudyTime Modality ViewPosition
ViewCodeSequence PatientOrientation InstanceNumber PixelSpacing ImagerPixelSpacing PixelAspectRatio RescaleSlope
RescaleIntercept WindowCenter WindowWidth WindowCenterWidthExplanation VOILUTFunction VOILUTSequence ModalityLUTSequence
PresentationLUTShape PixelPaddingValue PixelPaddingRangeLimit ShutterLeftVerticalEdge ShutterLowerHorizontalEdge
CenterOfCircularShutter RadiusOfCircularShutter VerticesOfThePolygonalShutter ShutterOverlayGroup"""
NUMBERS = st.lists(st.integers(-300, 5000) | st.integers() | st.floats(), min_size=1, max_size=8)
VALUES = st.binary(max_size=12) | NUMBERS.map(lambda numbers: "\\".join(map(str, numbers)).encode())


@settings(max_examples=200)
@given(
    faults=st.dictionaries(st.sampled_from(OPTIONAL.split()), VALUES, min_size=1, max_size=8),
    inner=st.dictionaries(
        st.sampled_from([0x60000010, 0x60000050, 0x60003000, 0x283002, 0x283006]), VALUES, max_size=2
    ),
)
def test_fuzzed_optional_attributes_never_stop_a_film_or_blacken_it(read, film, faults, inner):
    curve = lut(np.arange(4096), 12)
    usual = {"ShutterShape": ["RECTANGULAR", "CIRCULAR", "POLYGONAL"], "VOILUTSequence": [curve], **full_window(12)}
    image = add_overlay(dataset(deepen(film, 12), 12, **usual | verbatim(**faults)), film > 128)
    for tag, value in inner.items():
        (image if tag >> 16 == 0x6000 else curve).add_new(tag, "OB", value)
    with np.errstate(all="raise", under="ignore"):
        radiograph = read(encode(image, uid.ImplicitVRLittleEndian))
        assert radiograph.render().any() and all(radiograph.table(voi).size for voi in radiograph.presets)
    assert read_tags(radiograph.location)


def _png_claiming(film, side):
    data = picture(film, "PNG")
    chunk = b"IHDR" + struct.pack(">II", side, side) + data[24:29]
    return data[:12] + chunk + struct.pack(">I", zlib.crc32(chunk)) + data[33:]


def _jpeg_claiming(film, side):
    data = picture(film, "JPEG")
    size = data.index(b"\xff\xc0") + 5
    return data[:size] + struct.pack(">HH", side, side) + data[size + 4 :]


def _deflated_zeros(film, megabytes, tag=(0x7FE0, 0x10)):
    """A header that claims 900 megapixels, and ends in an element that inflates to `megabytes`."""
    saved = dicom(film, syntax=uid.DeflatedExplicitVRLittleEndian, Rows=30000, Columns=30000, PixelData=None)
    start = 144 + struct.unpack_from("<I", saved, 140)[0]
    header = zlib.decompress(saved[start:], -15) + struct.pack("<HH2sxxI", *tag, b"OB", megabytes * 10**6)

    def block(data):
        deflater = zlib.compressobj(wbits=-15)
        return deflater.compress(data) + deflater.flush(zlib.Z_FULL_FLUSH)

    return saved[:start] + block(header) + block(bytes(10**6)) * megabytes


@pytest.mark.skipif(sys.platform != "linux", reason="the memory cap needs Linux")
def test_limits_are_refused_by_name_under_a_memory_cap(film, tmp_path):
    with zipfile.ZipFile(tmp_path / "huge.zip", "w") as archive:
        for name in "abc":
            archive.writestr(name, dicom(film))
            archive.getinfo(name).file_size = 7 * 10**9
    too_long = dicom(film, syntax=uid.ImplicitVRLittleEndian).replace(b"\x08\0\0\0Doe^Jane", b"\0\0\0\xf0Doe^Jane")
    files = {
        "200 megapixels": [
            dicom(film, Rows=15000, Columns=15000),
            dicom(film, syntax=uid.JPEG2000Lossless, Rows=65535, Columns=65535),
            _deflated_zeros(film, 900),
            _png_claiming(film, 15000),
            _png_claiming(film, 10**6),
            _jpeg_claiming(film, 60000),
        ],
        "200 MB": [_deflated_zeros(film, 900, tag=(0x0029, 0x1010))],
        "does not match": [encode(dataset(film), uid.JPEGBaseline8Bit, _jpeg_claiming(film, 60000))],
        "cut short": [too_long, dicom(film, Rows=14000, Columns=14000)],
        "free memory": [_png_claiming(deepen(film, 16), 14000)],
    }
    cases = [(cause, data) for cause, group in files.items() for data in group]
    paths = [write(tmp_path / str(number), data).path for number, (_, data) in enumerate(cases)]
    script = """
import pathlib, resource, sys
from cxrviewer.imaging import Location, UnreadableImage, dicom, picture, read_radiograph, scan
in_use = int(pathlib.Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (in_use + 100 * 2**20,) * 2)
*files, archive = map(pathlib.Path, sys.argv[1:])
for location in [*map(Location, files), Location(archive, "a")]:
    try:
        print(read_radiograph(location).width)
    except UnreadableImage as refusal:
        print(refusal)
print(*scan([archive]))
"""
    command = [sys.executable, "-c", script, *paths, tmp_path / "huge.zip"]
    answers = subprocess.check_output(command, text=True, timeout=120).splitlines()
    for cause, answer in zip([*(cause for cause, _ in cases), "20 GB", "20 GB"], answers, strict=True):
        assert cause in answer
