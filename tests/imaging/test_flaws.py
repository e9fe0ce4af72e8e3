"""A file that is written sloppily, but has one meaning, is drawn as its film. One with two meanings is refused."""

import struct
import zlib

import imagecodecs
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from pydicom import Dataset, uid
from pydicom.encaps import encapsulate

from cxrviewer.imaging import Found, Location, Spacing, UnreadableImage, read_radiograph, scan
from tests.imaging.builders import (
    compress,
    dataset,
    deepen,
    dicom,
    difference,
    encode,
    full_window,
    lut,
    phantom,
    picture,
)

ITEM, ITEM_END, SEQUENCE_END = b"\xfe\xff\0\xe0", b"\xfe\xff\x0d\xe0\0\0\0\0", b"\xfe\xff\xdd\xe0\0\0\0\0"
UNDEFINED = b"\xff" * 4
NAME, PIXELS = b"\x10\0\x10\0PN", b"\xe0\x7f\x10\0"
COMMAND_SET = struct.pack("<HHIIHHIH", 0, 0, 4, 10, 0, 0x100, 2, 1)
CODE = b"\x08\0\x00\x01SH\x02\0AB"
CODECS = [uid.JPEGBaseline8Bit, uid.JPEGLosslessSV1, uid.JPEGLSLossless, uid.JPEG2000Lossless, uid.HTJ2KLossless]
each_codec = pytest.mark.parametrize("syntax", CODECS, ids=lambda syntax: syntax.keyword)


def dim(film, **attributes):
    """The film under a window that the automatic one would not find, so that a lost window shows."""
    stored = np.hstack([deepen(film, 10)[:, :-1], np.full((len(film), 1), 1500, np.uint16)])
    return dicom(stored, 12, **{"Manufacturer": "Maker", "StudyID": "", **full_window(10)} | attributes)


def assert_is_film(radiograph, film, tolerance=0):
    assert difference(radiograph.render()[:, :-1], film[:, :-1]) <= tolerance
    assert radiograph.metadata.patient_name == "Doe, Jane"
    assert list(scan([radiograph.location.path])) == [Found(radiograph.location, radiograph.metadata)]


def sequence(length, *parts):
    return b"\x08\0\x32\x11SQ\0\0" + length + b"".join(parts)


def size(count):
    return struct.pack("<I", count)


def relabelled(saved, syntax):
    start = saved.index(b"\x02\0\x10\0UI")
    label = syntax.encode() + b"\0" * (len(syntax) % 2)
    return saved[: start + 6] + struct.pack("<H", len(label)) + label + saved[start + 8 + saved[start + 6] :]


def meta_end(saved):
    return 144 + struct.unpack_from("<I", saved, 140)[0]


def with_pixel_data(film, syntax, length, value, **attributes):
    return encode(dataset(film, PixelData=None, **attributes), syntax) + PIXELS + b"OB\0\0" + length + value


STRAYS = {
    "item end": ITEM_END,
    "sequence end": SEQUENCE_END,
    "command set": COMMAND_SET,
    "file meta": b"\x02\0\x13\0SH\x02\0V1",
    "group out of order": b"\x53\x70\x10\0LO\x02\0ME",
    "implicit element": b"\x09\0\x10\0" + size(2) + b"ME",
    "long element without VR": b"\x09\0\x01\x10  \0\0" + size(6) + b"secret",
    "long VR with short length": b"\x09\0\x01\x10UN\x06\0secret",
    "delimiters after lengths": sequence(size(18), ITEM, size(10), CODE, ITEM_END, SEQUENCE_END),
    "no item end": sequence(UNDEFINED, ITEM, UNDEFINED, CODE, SEQUENCE_END),
    "no sequence end": sequence(UNDEFINED, ITEM, UNDEFINED, CODE, ITEM_END),
    "empty sequence without end": sequence(UNDEFINED),
    "sequence too short": sequence(size(12), ITEM, size(10), CODE),
    "sequence too long": sequence(size(23), ITEM, size(10), CODE),
    "blank VR in a sequence": sequence(UNDEFINED, ITEM, UNDEFINED, CODE.replace(b"SH", b"  "), ITEM_END, SEQUENCE_END),
}


@pytest.mark.parametrize("stray", STRAYS)
@pytest.mark.parametrize("before", [NAME, PIXELS], ids=["name", "pixels"])
def test_stray_groups_and_delimiters(read, film, stray, before):
    assert_is_film(read(dim(film).replace(before, STRAYS[stray] + before, 1)), film)


@pytest.mark.parametrize("vr", [b"  ", b"\0\0", b"??", b"xs", b"XX"])
@pytest.mark.parametrize(
    "tag", [0x00020010, 0x00080016, 0x00080070, 0x00100010, 0x00200010, 0x00280010, 0x00281050, 0x7FE00010], ids=hex
)
def test_an_odd_vr_on_any_element(read, film, tag, vr):
    saved = dim(film)
    at = saved.index(struct.pack("<HH", tag >> 16, tag & 0xFFFF)) + 4
    assert_is_film(read(saved[:at] + vr + saved[at + 2 :]), film)


@given(blanked=st.sets(st.sampled_from([b"UI", b"DA", b"CS", b"LO", b"PN", b"SH", b"US", b"DS", b"OW"]), min_size=1))
def test_any_number_of_blank_vrs(read, film, blanked):
    saved = bytearray(dim(film))
    position = meta_end(saved)
    while position < len(saved):
        vr, length = struct.unpack_from("<2sH", saved, position + 4)
        if vr in blanked:
            saved[position + 4 : position + 6] = b"  "
        position += len(saved) if vr == b"OW" else 8 + length
    assert_is_film(read(saved), film)


def test_a_command_set_before_everything(read, film):
    saved = dim(film)
    assert_is_film(read(saved[:132] + COMMAND_SET + saved[132:]), film)
    assert_is_film(read(saved[: meta_end(saved)] + COMMAND_SET + saved[meta_end(saved) :]), film)
    assert_is_film(read(COMMAND_SET + dim(film, syntax=uid.ImplicitVRLittleEndian, bare=True)), film)


def test_damage_in_a_header_is_not_called_cut_short(read, film):
    with pytest.raises(UnreadableImage, match=r"header is damaged at or before the element \(C8C7,CAC9\)"):
        read(dim(film).replace(NAME, bytes(range(199, 250)) + NAME))


@pytest.mark.parametrize("syntax", [uid.ImplicitVRLittleEndian, uid.ExplicitVRLittleEndian])
def test_decimal_commas(read, film, syntax):
    saved = dim(film, syntax=syntax, ImagerPixelSpacing=["0.875", "0.5"], RescaleSlope="2.0", **full_window(11))
    for number in (b"0.875\\0.5", b"2.0", b"1024.0", b"2048.0"):
        head, _, tail = saved.partition(b"CHEST")
        saved = head + b"CHEST" + tail.replace(number, number.replace(b".", b","), 1)
    assert_is_film(read(saved), film, tolerance=1)
    assert read(saved).metadata.spacing == Spacing(0.875, 0.5, at_detector=True)


UNCOMPRESSED = list(uid.UncompressedTransferSyntaxes)


@pytest.mark.parametrize("label", [*UNCOMPRESSED, uid.JPEGBaseline8Bit, uid.RLELossless, uid.UID("1.2.3")])
@pytest.mark.parametrize(
    "syntax",
    [uid.ImplicitVRLittleEndian, uid.ExplicitVRLittleEndian, uid.ExplicitVRBigEndian, uid.RLELossless, *CODECS[1:4]],
)
def test_any_encoding_under_any_label(read, film, syntax, label):
    assert_is_film(read(relabelled(dim(film, syntax=syntax), label)), film)


def test_a_deflated_file_with_a_zlib_header(read, film):
    saved = dim(film)
    meta = relabelled(saved[: meta_end(saved)], uid.DeflatedExplicitVRLittleEndian)
    assert_is_film(read(meta + zlib.compress(saved[meta_end(saved) :])), film)


def test_pixel_data_in_any_wrapping(read, film):
    frame, raw = bytes(compress(film, 8, uid.JPEGLSLossless)), film.tobytes()
    items = encapsulate([frame], 3)
    for length, value in [
        (UNDEFINED, items),
        (UNDEFINED, items + bytes(40)),
        (UNDEFINED, items + ITEM_END + SEQUENCE_END),
        (UNDEFINED, items[12:] + SEQUENCE_END),
        (UNDEFINED, ITEM + size(0) + ITEM + UNDEFINED + frame + SEQUENCE_END),
        (UNDEFINED, ITEM + size(0) + ITEM + size(len(frame) + 50) + frame),
        (size(len(items)), items),
        (size(len(frame)), frame),
        (UNDEFINED, raw + SEQUENCE_END),
        (UNDEFINED, encapsulate([raw]) + SEQUENCE_END),
        (size(len(raw) + 300), raw),
    ]:
        assert_is_film(read(with_pixel_data(film, uid.JPEGLSLossless, length, value)), film)


@each_codec
@pytest.mark.parametrize(
    "header",
    [{"Rows": 80, "Columns": 96}, {"Rows": 97}, {"Rows": None}, {"BitsAllocated": 12}, {"SamplesPerPixel": 3}],
    ids=str,
)
def test_a_compressed_image_knows_its_own_size(read, film, syntax, header):
    assert_is_film(read(encode(dataset(film, **header), syntax, compress(film, 8, syntax))), film, tolerance=4)


def test_a_spacing_stated_for_another_size_is_not_used(read, film):
    def spacing(rows, columns):
        image = dataset(film, Rows=rows, Columns=columns, ImagerPixelSpacing=[0.2, 0.2])
        return read(encode(image, uid.JPEGLSLossless, compress(film, 8, uid.JPEGLSLossless))).metadata.spacing

    assert spacing(192, 160) is None
    assert spacing(80, 96).row_mm == 0.2


@pytest.mark.parametrize("subsampling", ["4:2:0", "4:2:2", "4:4:4"])
@pytest.mark.parametrize("photometric", ["RGB", "MONOCHROME2", "MONOCHROME1"])
def test_ycbcr_without_a_marker_under_another_label(read, film, subsampling, photometric):
    stored = 255 - film if photometric == "MONOCHROME1" else film
    frame = picture(stored, "JPEG", "RGB", quality=98, subsampling=subsampling)
    image = dataset(np.dstack([film] * 3), PhotometricInterpretation=photometric, **full_window(8))
    assert_is_film(read(encode(image, uid.JPEGBaseline8Bit, frame[:2] + frame[20:])), film, tolerance=4)


@pytest.mark.parametrize("spare", [bytes(2400), bytes(160 * 96), b"\xff\x0f" * 999, bytes(range(250)) * 2], ids=len)
def test_spare_bytes_after_the_last_pixel(read, film, spare):
    stored = deepen(film, 12)
    assert_is_film(read(dicom(stored, 12, PixelData=stored.tobytes() + spare, **full_window(12))), film)


def test_a_wrong_width_is_refused_even_where_the_film_ends_in_black(read, film):
    with pytest.raises(UnreadableImage, match="does not match"):
        read(dicom(np.vstack([film, 0 * film]), Columns=78))


WRONG_HEADERS = [
    {"Rows": 160, "Columns": 192},
    {"PixelRepresentation": 1},
    {"BitsStored": 9, "HighBit": 8},
    {"HighBit": 12},
    {"BitsAllocated": 8},
    {"SamplesPerPixel": 3},
    {"PhotometricInterpretation": "MONOCHROME 2"},
    {"ModalityLUTSequence": [lut(np.arange(256) * 16, 12)]},
]


@pytest.mark.parametrize("syntax", [uid.ExplicitVRLittleEndian, uid.RLELossless], ids=["native", "rle"])
@pytest.mark.parametrize("header", WRONG_HEADERS, ids=lambda header: next(iter(header)))
def test_a_header_that_the_pixels_contradict(read, syntax, header):
    film = phantom(192, 160)
    stored = deepen(film, 12) ^ np.random.default_rng(0).integers(0, 8, film.shape, np.uint16)
    frame = compress(stored, 12, syntax) if syntax.is_compressed else None
    assert_is_film(read(encode(dataset(stored, 12, **full_window(12) | header), syntax, frame)), film, 1)


@pytest.mark.parametrize("allocated", [None, 12])
def test_the_length_of_the_pixel_data_tells_the_bits_allocated(read, film, allocated):
    assert_is_film(read(dim(film, BitsAllocated=allocated)), film)


@pytest.mark.parametrize(
    "header",
    [{"PlanarConfiguration": 1}, {"SamplesPerPixel": 1}, {"PhotometricInterpretation": "YBR_FULL_422"}],
    ids=str,
)
def test_a_gray_film_in_three_channels_under_a_wrong_header(read, film, header):
    assert_is_film(read(dicom(np.dstack([film] * 3), **full_window(8), **header)), film)


@pytest.mark.parametrize("length", [0, 3840, 7678])
def test_an_understated_length_where_the_file_holds_just_the_image(read, film, length):
    saved = with_pixel_data(film, uid.ExplicitVRLittleEndian, size(length), film.tobytes())
    assert_is_film(read(saved), film)
    with pytest.raises(UnreadableImage, match=r"cut short|cut off"):
        read(saved[:-2])


@given(seed=st.integers(0, 999), signed=st.booleans(), top=st.sampled_from([900, 2000, 4095]), noise=st.integers(0, 80))
def test_a_sound_header_is_never_overruled(read, seed, signed, top, noise):
    """Not by noise, nor by a border and burned-in text at the ends of the scale."""
    rng = np.random.default_rng(seed)
    film = phantom(*rng.integers(32, 130, 2), seed)
    stored = np.clip(film / 255 * top + rng.normal(0, noise, film.shape), 0, 4095)
    stored[:, :5], stored[:20, 10:30:2] = 0, 4095
    stored = (stored - 2048 * signed).astype(np.int16 if signed else np.uint16)
    radiograph = read(dicom(stored, 12))
    assert np.array_equal(radiograph.values(radiograph.pixels), stored)


def test_rle_with_a_spare_byte_in_its_segment(read, film):
    frame = struct.pack("<2I56x", 1, 64) + imagecodecs.packbits_encode(film.tobytes() + b"\0")
    assert_is_film(read(encode(dataset(film), uid.RLELossless, frame)), film)


@each_codec
@pytest.mark.parametrize("ending", [b"", b"\xff", bytes(2), bytes(100)], ids=len)
def test_a_stream_without_its_end_marker(read, film, syntax, ending):
    frame = bytes(compress(film, 8, syntax))
    whole = read(encode(dataset(film), syntax, frame)).render()
    assert_is_film(read(encode(dataset(film), syntax, frame[:-2] + ending)), whole)


@each_codec
@pytest.mark.parametrize("lost", [5, 8, 30, 200])
def test_a_stream_that_lost_more_than_its_end_marker_is_refused(read, film, syntax, lost):
    with pytest.raises(UnreadableImage, match="cut short"):
        read(encode(dataset(film), syntax, compress(film, 8, syntax)[:-lost]))


@pytest.mark.parametrize(
    ("kind", "options", "boundary"),
    [
        ("JPEG", {"progressive": True}, b"\xff\xda"),
        ("JPEG", {"restart_marker_rows": 1}, b"\xff\xd2"),
        ("JPEG2000", {"tile_size": (48, 48), "no_jp2": True}, b"\xff\x90\0\x0a"),
    ],
)
def test_a_stream_cut_between_its_parts_is_refused(read, film, kind, options, boundary):
    frame = picture(film, kind, **options)
    whole = read(encode(dataset(film), uid.JPEG2000, frame)).render()
    assert_is_film(read(encode(dataset(film), uid.JPEG2000, frame[:-2])), whole)
    with pytest.raises(UnreadableImage, match="cut short"):
        read(encode(dataset(film), uid.JPEG2000, frame[: frame.rindex(boundary)]))


@pytest.mark.parametrize(("kind", "ending"), [("JPEG", 2), ("PNG", 12)])
def test_a_picture_without_its_ending(read, film, kind, ending):
    saved = picture(film, kind)
    assert difference(read(saved[:-ending]).render(), read(saved).render()) == 0


@pytest.mark.parametrize(
    ("value", "meaning", "view"),
    [
        ("272479007", "", "PA"),
        ("R-10206", "von vorn", "AP"),
        ("399173006", "profil gauche", "LL"),
        ("LOCAL", "Lateral projection", "LATERAL"),
    ],
)
def test_the_view_comes_from_its_code(read, film, value, meaning, view):
    item = Dataset()
    item.CodeValue, item.CodeMeaning = value, meaning
    assert read(dicom(film, ViewPosition="", ViewCodeSequence=[item])).metadata.view == view


def test_the_reported_files_are_drawn_as_their_film(shared_data):
    folder = shared_data / "reported"
    with Image.open(folder / "film.png") as image:
        film = np.asarray(image.convert("L"), float)
    [on_disc] = [row.location.path for row in scan([folder / "disc"]) if isinstance(row, Found)]
    for path in [*folder.glob("*.dcm"), folder / "webp-called.png", on_disc]:
        assert np.abs(read_radiograph(Location(path)).render() - film).mean() < 1.5, path.name
