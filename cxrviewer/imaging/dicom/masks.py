"""Padding, display shutters and overlay planes, each as a mask of the image."""

import numpy as np
from PIL import Image, ImageDraw
from pydicom import Dataset

from cxrviewer.imaging.dicom.attributes import as_16_bit, integer, integers, texts, words
from cxrviewer.imaging.dicom.pixels import Decoded
from cxrviewer.imaging.grayscale import Samples
from cxrviewer.imaging.radiograph import Mask

_OVERLAY_GROUPS = range(0x6000, 0x6020, 2)
_ROWS, _COLUMNS, _ORIGIN, _BITS_ALLOCATED, _BIT_POSITION, _DATA = 0x10, 0x11, 0x50, 0x100, 0x102, 0x3000
_FARTHEST_VERTEX = 2**17

type Shape = tuple[int, ...]


def union(masks: list[Mask | None]) -> Mask | None:
    """None where no mask marks anything."""
    combined = None
    for mask in masks:
        if mask is not None and mask.any():
            combined = mask if combined is None else combined | mask
    return combined


def padding(dataset: Dataset, samples: Samples) -> Mask | None:
    """One stored value, or a range of them (PS3.3 C.7.5.1.1.2)."""
    value, limit = integer(dataset, "PixelPaddingValue"), integer(dataset, "PixelPaddingRangeLimit")
    if value is None:
        return None
    low, high = sorted(as_16_bit(end, samples.dtype.kind == "i") for end in (value, value if limit is None else limit))
    return samples == low if low == high else (samples >= low) & (samples <= high)


def shuttered(dataset: Dataset, decoded: Decoded, pixel_aspect: float) -> Mask | None:
    """What lies outside any of the shutters (PS3.3 C.7.6.11, C.7.6.15). One that hides everything is ignored."""
    shape = decoded.cells.shape[:2]
    hidden = []
    for kind in {kind.upper() for kind in texts(dataset, "ShutterShape")}:
        if kind == "RECTANGULAR":
            hidden.append(_outside_rectangle(dataset, shape))
        elif kind == "CIRCULAR":
            hidden.append(_outside_circle(dataset, shape, pixel_aspect))
        elif kind == "POLYGONAL":
            hidden.append(_outside_polygon(dataset, shape))
    if (group := _shutter_group(dataset)) is not None:
        hidden.append(_overlay_plane(dataset, group, decoded))
    return union([mask for mask in hidden if mask is not None and not mask.all()])


def overlay(dataset: Dataset, decoded: Decoded) -> Mask | None:
    """All the overlay planes together (PS3.3 C.9.2)."""
    groups = set(_OVERLAY_GROUPS) - {_shutter_group(dataset)}
    return union([_overlay_plane(dataset, group, decoded) for group in groups])


def _shutter_group(dataset: Dataset) -> int | None:
    group = integer(dataset, "ShutterOverlayGroup")
    return group if group in _OVERLAY_GROUPS and "BITMAP" in texts(dataset, "ShutterShape") else None


def _outside_rectangle(dataset: Dataset, shape: Shape) -> Mask | None:
    edges = ("LeftVertical", "RightVertical", "UpperHorizontal", "LowerHorizontal")
    match [integer(dataset, f"Shutter{edge}Edge") for edge in edges]:
        case [int(left), int(right), int(top), int(bottom)] if left < right and top < bottom:
            rows, columns = np.ogrid[1 : shape[0] + 1, 1 : shape[1] + 1]
            return ((rows < top) | (rows > bottom)) | ((columns < left) | (columns > right))
    return None


def _outside_circle(dataset: Dataset, shape: Shape, pixel_aspect: float) -> Mask | None:
    center, radius = integers(dataset, "CenterOfCircularShutter"), integer(dataset, "RadiusOfCircularShutter") or 0
    if len(center) != 2 or radius <= 0:
        return None
    rows, columns = np.ogrid[1.0 : shape[0] + 1, 1.0 : shape[1] + 1]
    return (columns - center[1]) ** 2 > float(radius) ** 2 - ((rows - center[0]) * pixel_aspect) ** 2


def _outside_polygon(dataset: Dataset, shape: Shape) -> Mask | None:
    vertices = integers(dataset, "VerticesOfThePolygonalShutter")
    if len(vertices) < 6 or len(vertices) % 2 or max(map(abs, vertices)) > _FARTHEST_VERTEX:
        return None
    canvas = Image.new("1", (shape[1], shape[0]), 1)
    corners = [(column - 1, row - 1) for row, column in zip(vertices[::2], vertices[1::2], strict=True)]
    ImageDraw.Draw(canvas).polygon(corners, fill=0)
    return np.asarray(canvas.convert("L")) > 0


def _overlay_plane(dataset: Dataset, group: int, decoded: Decoded) -> Mask | None:
    rows, columns = integer(dataset, (group, _ROWS)) or 0, integer(dataset, (group, _COLUMNS)) or 0
    if rows <= 0 or columns <= 0:
        return None
    data = words(dataset, (group, _DATA)).view(np.uint8)
    if data.size * 8 < rows * columns:
        return _embedded_plane(dataset, group, decoded)
    plane = np.unpackbits(data, count=rows * columns, bitorder="little").reshape(rows, columns).view(bool)
    origin = integers(dataset, (group, _ORIGIN))
    top, left = (as_16_bit(value, signed=True) - 1 for value in (origin if len(origin) == 2 else (1, 1)))
    mask = np.zeros(decoded.cells.shape[:2], bool)
    plane, target = plane[max(-top, 0) :, max(-left, 0) :], mask[max(top, 0) :, max(left, 0) :]
    rows, columns = np.minimum(plane.shape, target.shape)
    target[:rows, :columns] = plane[:rows, :columns]
    return mask


def _embedded_plane(dataset: Dataset, group: int, decoded: Decoded) -> Mask | None:
    """Older equipment keeps a plane in an unused bit of each pixel."""
    cells, bit = decoded.cells, integer(dataset, (group, _BIT_POSITION)) or 0
    cell_bits = 8 * cells.itemsize
    if cells.ndim != 2 or cells.dtype.kind != "u" or integer(dataset, (group, _BITS_ALLOCATED)) != cell_bits:
        return None
    return cells & (1 << bit) != 0 if decoded.low_bit + decoded.bits <= bit < cell_bits else None
